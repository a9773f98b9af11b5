from crowd_app.rules import Move, game_of
from seatlab.kit.groups.game import stored
from tests.apps.conformance.case import Case, Secret

SHORT = {"players": 3, "rounds": 2}


def payoffs(moves, settings):
    played = [Move(*(int(move[name] or 0) for name in Move._fields)) for move in moves]
    return map(stored, game_of(settings).play(played).payoffs)


CASE = Case(
    app="crowd_app",
    settings=SHORT,
    seats=6,
    payoffs=payoffs,
    choices=["action"],
    outcomes=["group_result", "won"],
    reveals=["Results"],
    secrets=[Secret({"history": False, "quiz": False})],
    banned=["equilibri", "beauty contest", "farol", "dilemma", "public good", "dollar", "vickrey"],
)
