from pirate_app import rules
from tests.apps.conformance.case import Case, Secret

GOLD, PIRATES = 100, 3
SHARES = rules.SHARE_FIELDS[:PIRATES]


def payoffs(moves, settings):
    proposer, *voters = moves
    plan = [int(proposer[field]) for field in SHARES[: len(moves)]]
    return rules.payoffs(plan, [voter["accept"] == "1" for voter in voters])


def fit(shares):
    others = [share // PIRATES for share in shares[1:]]
    return [GOLD - sum(others), *others]


CASE = Case(
    app="pirate_app",
    settings={"players": PIRATES},
    seats=6,
    payoffs=payoffs,
    choices=[*SHARES, "offer", "accept"],
    outcomes=["passed"],
    reveals=["Vote", "Results"],
    secrets=[Secret({"history": False, "quiz": False})],
    banned=["equilibri", "optimal", "induction"],
    eliminates=True,
    fit=fit,
)
