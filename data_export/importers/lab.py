"""The 2021 lab file as the sessions of Flip a Coin or Vote that it records."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from operator import attrgetter

from data_export.files import Table
from data_export.importers.checking import grouped
from data_export.importers.lab_rows import EX_ANTE_ROUNDS, QUESTIONNAIRE, LabRow, read_rows
from data_export.importers.recording import App, Record, Recording

CONFIG, APP = "flipvote", "flipvote_app"
PAGES = {"ChooseRule": ["choice"], "ApplyRule": ["report", "vote"], "Questionnaire": list(QUESTIONNAIRE)}

_BUDGET = 9
_COUNTDOWN = 40
_NOTES = [
    "The source is the lab file of Hoffmann and Renes (2021), doi:10.1007/s10683-021-09724-9.",
    "Transfers and payoffs are the lab's own. Each is within 0.007 of the rules.",
    f"The file has the seconds left on a countdown. `seconds` is {_COUNTDOWN} minus that. The file does not "
    f"state the countdown's length: {_COUNTDOWN} is the largest reading in the published file.",
    "The file marks no timeouts, and has nothing on consent, the quiz or the practice rounds.",
]


def import_lab(table: Table, apps: Mapping[str, App]) -> Recording:
    """`apps` are those of the session config."""
    recording = Recording("lab-2021", {name: app.fields for name, app in apps.items()}, notes=_NOTES)
    replications: Counter[str] = Counter()
    for rows in grouped(read_rows(table), attrgetter("session")).values():
        replications[rows[0].treatment] += 1
        _add_session(recording, rows, replications[rows[0].treatment])
    return recording


def _add_session(recording: Recording, rows: list[LabRow], replication: int) -> None:
    seats = dict(sorted(grouped(rows, attrgetter("seat")).items()))
    sizes = Counter(own[0].pool for own in seats.values())
    pools = {pool: number for number, pool in enumerate(sizes, 1)}
    paid = max(row.selected or 0 for row in rows)

    def identity(row: LabRow) -> Record:
        return {
            **{name: getattr(row, name) for name in ("session", "seat", "participant")},
            "matching_group": pools[row.pool],
            "cell": row.treatment,
            "seat_kind": "human",
        }

    for row in rows:
        row.stage = "ad_interim" if row.round > EX_ANTE_ROUNDS else "ex_ante"
        row.paid_round = row.round == paid if paid else None
        place = {name: getattr(row, name) for name in ("round", "group", "position", "payoff")}
        place |= {"group_kind": "human", "source": "imported", "after_fallback": False}
        values = {("player", name): value for name, value in vars(row).items()}
        recording.rounds.append((APP, identity(row) | place, values))
    for own in seats.values():
        payment = next((_BUDGET + row.payoff for row in own if row.paid_round), None)
        answers = {("player", name): getattr(own[0], name) for name in QUESTIONNAIRE}
        seat = {"agent": "human", "status": "finished", "fallbacks": 0, "payment": payment}
        recording.seats.append((identity(own[0]) | seat, {APP: answers}))
        recording.decisions += _decisions(own)
    last = rows[-1]
    settings = {
        "currency": "EUR",
        "participation_fee": _BUDGET,
        "treatment": last.treatment,
        "rounds": last.round,
        "ex_ante_rounds": min(EX_ANTE_ROUNDS, last.round),
        "matching_group_size": ", ".join(map(str, sizes.values())),
    }
    session = {"session": last.session, "study": recording.origin, "config": CONFIG, "cell": last.treatment}
    session |= {"replication": replication, "seats": len(seats), "complete": True}
    recording.sessions.append(session | {"settings": json.dumps(settings)})


def _decisions(own: list[LabRow]) -> Iterator[Record]:
    for row in own:
        common = {
            "session": row.session,
            "seat": row.seat,
            "app": APP,
            "round": row.round,
            "source": "imported",
        }
        for page, names in PAGES.items():
            for name in names:
                value, clock = getattr(row, name), getattr(row, f"{name}_clock", None)
                if row is own[-1] if name in QUESTIONNAIRE else value is not None:
                    seconds = None if clock is None or clock > _COUNTDOWN else _COUNTDOWN - clock
                    yield common | {"page": page, "field": name, "value": value, "seconds": seconds}
