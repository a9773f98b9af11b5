from split_app import rules
from tests.apps.conformance.case import Case, Secret


def payoffs(moves, settings):
    proposer, responder = moves
    return rules.payoffs(settings["pie"], int(proposer["offer"]), responder["accept"] == "1")


CASE = Case(
    app="split_app",
    settings={"rounds": 2, "matching": "stranger"},
    seats=4,
    payoffs=payoffs,
    choices=["offer", "accept"],
    outcomes=[],
    reveals=["Respond", "Results"],
    secrets=[Secret({"story": "investment", "own_goal": "own", "option_order": "reversed"})],
    banned=["ultimatum", "dictator", "proposer", "responder"],
)
