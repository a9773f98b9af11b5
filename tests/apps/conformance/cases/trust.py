from tests.apps.conformance.case import Case, Secret


def payoffs(moves, settings):
    sent, returned = int(moves[0]["sent"]), int(moves[1].get("returned", 0))
    return settings["endowment"] - sent + returned, settings["multiplier"] * sent - returned


CASE = Case(
    app="trust_app",
    settings={"rounds": 2, "matching": "stranger"},
    seats=4,
    payoffs=payoffs,
    choices=["sent", "returned"],
    outcomes=[],
    reveals=["SendBack", "Results"],
    secrets=[Secret({"story": "investment", "own_goal": "own"})],
    banned=["trust", "sender", "receiver"],
)
