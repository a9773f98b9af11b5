from decimal import Decimal

from pd_app import rules
from tests.apps.conformance.case import Case, Secret

OTHER_FRAMING = {"labels": "colours", "story": "investment", "pronoun": "she", "own_goal": "common"}


def payoffs(moves, settings):
    table = rules.Payoffs(*(Decimal(str(settings[name])) for name in rules.Payoffs._fields))
    first, second = (move["cooperate"] == "1" for move in moves)
    return rules.payoff(table, first, second), rules.payoff(table, second, first)


CASE = Case(
    app="pd_app",
    settings={"rounds": 2, "matches": 2, "paid_matches": "one"},
    seats=4,
    payoffs=payoffs,
    choices=["cooperate", "partner_cooperate"],
    outcomes=[],
    reveals=["Results"],
    secrets=[Secret(OTHER_FRAMING | {"label_meaning": "reversed", "other_goal": "own"})],
    banned=["cooperat", "defect", "dilemma", "prisoner", r"\bstag\b", r"\bhare\b", "sucker", "temptation"],
)
