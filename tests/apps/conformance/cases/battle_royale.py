from royale_app import rules
from seatlab.kit.groups.game import stored
from tests.apps.conformance.case import Case, Secret


def payoffs(moves, settings):
    [shot] = [move for move in moves if "target" in move]
    target, positions = int(shot["target"]), [int(move["position"]) for move in moves]
    hit = rules.hits(target, int(shot["hit_rate"]), int(shot["luck"]))
    left = set(positions) - ({target} if hit else set())
    terms = int(shot["round"]), settings["max_turns"], settings["prize"]
    return [stored(rules.payoff(position, left, *terms)) for position in positions]


CASE = Case(
    app="royale_app",
    settings={"players": 3, "max_turns": 4},
    seats=6,
    payoffs=payoffs,
    choices=["target"],
    outcomes=["shooter", "eliminated"],
    reveals=["Results"],
    secrets=[Secret({"history": False, "quiz": False})],
    banned=["royale", "equilibri", "strongest", "luck"],
    eliminates=True,
)
