"""Sessions of tests/projects/foreign, and what oTree must have stored after them, whatever the transport.

`Case.check(rows)` takes a function from an app's name to its rows, sorted by round and then seat. A row maps
"player.FIELD" and "group.FIELD" to text as oTree exports it, or to Python values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from llm_bots.screen import to_number

STANDARD = {
    "age": 30,
    "share": 1.25,
    "change": Decimal("-1.5"),
    "unbounded": -1000.125,
    "gift": Decimal("12.35"),
    "weight": Decimal("0.125"),
    "nickname": "Zoë & <b>=1+1",
    "story": "Once upon a time",
    "student": False,
    "colour": "g",
    "mood": 2,
    "price": 3,
    "rate": 1,
    "consent": True,
    "newsletter": True,
    "reminder": False,
}
LEFT_BLANK = dict.fromkeys(["siblings", "remark", "pet", "smoker"])
LATER = {"years_worked": 15, "shade": "Dark Green", "even": 4, "rest": 6}
HANDMADE = {
    "transport": "t2",
    "insured": True,
    "city": "c2",
    "motto": "Keep going",
    "confidence": 65,
    "tokens": 12,
    "trusting": 3,
    "patient": 1,
    "low_guess": 40,
    "high_guess": 90,
    "accept": False,
}
UNTOUCHED = {"version": "v2 & more", "endowment": 20, "locked": None}


def fixed_answers(state, rng):
    return STANDARD | LATER | HANDMADE | {"sent": 4, "returned": 12, "effort": 3, "bid": 7}


def tit_for_tat_against_alternator(state, rng):
    earlier = state["other_cooperated"]
    if state["seat"] == 1:
        return {"cooperate": earlier[-1] if earlier else True}
    return {"cooperate": "Project Green" if len(earlier) % 2 else "Project Blue"}


def second_door(state, rng):
    if state["page"] == "Doors":
        return {"action": "Right"}
    return {"action": "Next" if state["move"] else "Click as often as you like"}


def _comparable(value):
    if value is None or value == "":
        return None
    number = to_number(str(int(value) if isinstance(value, bool) else value))
    return value if number is None else number


@dataclass(frozen=True)
class Case:
    config: str
    participants: int
    stored: dict[str, dict[str, list]]  # by app and column, the value in each row
    strategy: Callable = fixed_answers

    def check(self, rows):
        for app, columns in self.stored.items():
            table = rows(app)
            found = {column: [_comparable(row[column]) for row in table] for column in columns}
            wanted = {column: [_comparable(value) for value in values] for column, values in columns.items()}
            assert found == wanted, f"{app} stored {found}, not {wanted}"


def _players(values, rows=1):
    return {f"player.{name}": [value] * rows for name, value in values.items()}


def _trust(seats):
    groups = {"group.sent": [4] * 2 * seats, "group.returned": [12] * 2 * seats}
    return groups | _players({"sent_by_all": 2 * seats}, 2 * seats)


def _arrival(seats):
    return _players({"effort": 3, "group_effort": 6}, seats)


ALL_FIELDS = Case("all_fields", 1, {"all_fields": _players(STANDARD | LEFT_BLANK | LATER)})
DILEMMA = Case(
    "dilemma",
    2,
    {"dilemma": {"player.cooperate": [True, False, False, True] * 5, "player.payoff": [0, 5, 5, 0] * 5}},
    tit_for_tat_against_alternator,
)
TRUST = Case("trust", 4, {"trust": _trust(4)})
CASES = [
    DILEMMA,
    ALL_FIELDS,
    TRUST,
    Case("handmade", 1, {"handmade": _players(HANDMADE | UNTOUCHED)}),
    Case("hidden_only", 1, {"script_only": _players({"clicks": 2})}, second_door),
    Case("arrival", 4, {"arrival": _arrival(4)}),
    Case("timed", 1, {"timed": _players({"bid": 7, "bid_timed_out": False, "pause_timed_out": True})}),
    Case("several", 2, {"arrival": _arrival(2), "trust": _trust(2), "handmade": _players(HANDMADE, 2)}),
]

# Session configs for one participant, and a pattern for the refusal of each where there is no browser.
UNPLAYABLE = {
    "live_only": "script_only/Market.*a live method",
    "hidden_only": "script_only/Counter.*a script",
    "click_only": "script_only/Doors.*a script",
}
