"""Datasets written row by row, without a run."""

import json
from random import Random

import data_export
from data_export.dataset import columns
from data_export.dataset.columns import Column
from data_export.dataset.writer import write_dataset
from seatlab.storage import messages

rules = data_export.rules_of("flipvote_app")

_TYPES = {
    "text": "treatment stage rule_1 rule_2 choice group_rule game label_meaning description_order own_goal "
    "other_goal persona_group colour comment",
    "integer": "vote match match_round match_length pie offer quiz_score",
    "number": "valuation report amount",
    "boolean": "cooperate partner_cooperate should_cooperate accept quiz_passed",
}
_FIELDS = {
    "flipvote_app": "treatment stage rule_1 rule_2 valuation choice group_rule report vote",
    "pd_app": (
        "game match match_round match_length cooperate partner_cooperate should_cooperate label_meaning "
        "description_order own_goal other_goal"
    ),
    "split_app": "game match match_round match_length pie offer accept label_meaning",
    "own_app": "amount colour comment",
}
_ANSWERS = (
    "choice",
    "report",
    "vote",
    "cooperate",
    "offer",
    "accept",
    "amount",
    "colour",
    "comment",
    "quiz_1",
)
_SOURCES = {"human": "human", "llm": "model", "scripted": "scripted"}
PERSON = {"seat_kind": "human", "model": None}


def script(name):
    return {"seat_kind": "scripted", "model": name}


def _columns(names):
    kinds = {name: kind for kind, own in _TYPES.items() for name in own.split()}
    return [Column(name, kinds[name], name) for name in names.split()]


def write(folder, app, rows, calls=(), about=None, chat=()):
    """A row holds its seat's and its session's columns too. By default a model sits in the seat."""
    defaults = {"session": "s", "seat": 1, "round": 1, "group": 1, "matching_group": 1, "cell": "base"}
    defaults |= {"seat_kind": "llm", "model": "m", "status": "finished", "study": "made", "settings": {}}
    tables = {
        app: [*columns.ROUNDS, *_columns(_FIELDS[app]), columns.PAYOFF],
        "seats": [*columns.SEATS, *_columns("persona_group quiz_score quiz_passed")],
        "sessions": columns.SESSIONS,
        "decisions": columns.DECISIONS,
    }
    seats, sessions = {}, {}
    with write_dataset(folder, {"id": str(folder), "studies": {}} | (about or {})) as writer:
        for name, own in tables.items():
            writer.declare(name, own)
        for given in rows:
            row = defaults | given
            row.setdefault("source", _SOURCES[row["seat_kind"]])
            row.setdefault("group_kind", "human" if row["seat_kind"] == "human" else "bot")
            seats.setdefault((row["session"], row["seat"]), row)
            sessions.setdefault(row["session"], row)
            answers = {name: row[name] for name in _ANSWERS if row.get(name) is not None}
            for name, value in answers.items():
                source = row.get("sources", {}).get(name, row["source"])
                writer.add("decisions", row | {"app": app, "field": name, "value": value, "source": source})
            writer.add(
                app, row | (dict.fromkeys(answers) if row["source"] in ("timeout", "fallback") else {})
            )
        for row in seats.values():
            writer.add("seats", row)
        for row in sessions.values():
            writer.add("sessions", row | {"settings": json.dumps(row["settings"])})
        writer.declare("messages", messages.COLUMNS)
        for message in chat:
            writer.add("messages", {"app": app, "round": 1, "kind": "chat", "source": "human"} | message)
        for call in calls:
            writer.add_call(call)
    return folder


def load(folder, app, rows, calls=()):
    return data_export.load(write(folder, app, rows, calls))


def call(session="s", seat=1, prompt="A page", **more):
    message = {"role": "user", "id": prompt[:40], "content": prompt}
    known = {"app": "own_app", "page": "Page", "index": 1, "attempt": 1, "time": "2025-03-04T10:00:00+00:00"}
    known |= {
        "messages": [message],
        "parameters": {},
        "outcome": "ok",
        "reply": "A reply",
        "served_model": "m-1",
    }
    return known | {"session": session, "seat": seat} | more


def flipvote(groups, treatment="symmetric", values=None, rounds=18, **own):
    """Matching groups of three, each a session, who play the equilibrium."""
    random, values = Random(1), values or rules.TREATMENTS[treatment]
    for number in range(groups):
        for round_ in range(1, rounds + 1):
            pair, informed = rules.PAIRS[round_ % 6], round_ > 2 * rounds // 3
            drawn = random.choices(values, k=3)
            picks = [random.choice(rules.best_rules(values, pair, v if informed else None)) for v in drawn]
            votes = [rules.sincere_vote(v) for v in drawn]
            outcome = rules.play(values, picks[0], drawn, reports=drawn, votes=votes, coin=True)
            for seat in range(3):
                yield {
                    "session": f"{own.get('cell')} {own.get('model')} {treatment} {number}",
                    "seat": seat + 1,
                    "round": round_,
                    "treatment": treatment,
                    "stage": "ad_interim" if informed else "ex_ante",
                    "rule_1": pair[1],
                    "rule_2": pair[0],
                    "valuation": drawn[seat],
                    "choice": picks[seat],
                    "group_rule": picks[0],
                    "report": drawn[seat] if picks[0] == "AGV" else None,
                    "vote": votes[seat] if picks[0] == "SM" else None,
                    "payoff": outcome.payoffs[seat],
                } | own


def match(session, moves, partner_moves, first=(), second=(), **both):
    """Two seats' rows in a dilemma. A move is C, D, or ? for a fallback."""
    value = {"C": True, "D": False, "?": None}
    for seat, own, other, extra in ((1, moves, partner_moves, first), (2, partner_moves, moves, second)):
        for number, (move, answer) in enumerate(zip(own, other, strict=True), 1):
            row = {"session": session, "seat": seat, "round": number, "match": 1, "match_round": number}
            row |= {"game": "pd", "match_length": len(own), "own_goal": "none", "other_goal": "none"}
            row |= {"label_meaning": "standard", "description_order": "standard"}
            row |= {"cooperate": bool(value[move]), "partner_cooperate": value[answer]}
            yield row | both | dict(extra) | ({"source": "fallback"} if move == "?" else {})
