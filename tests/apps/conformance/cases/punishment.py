from dataclasses import replace
from decimal import Decimal

from tests.apps.conformance.cases import public_goods


def payoffs(moves, settings):
    share = Decimal(str(settings["multiplier"])) * sum(int(move["action"]) for move in moves) / len(moves)
    points = [[int(move.get(f"punish_{n + 1}") or 0) for n in range(len(moves))] for move in moves]
    return [
        20 - int(move["action"]) + share - sum(points[n]) - 3 * sum(row[n] for row in points)
        for n, move in enumerate(moves)
    ]


CASE = replace(
    public_goods.CASE,
    config="public_goods",
    settings={"players": 3, "rounds": 2, "multiplier": 1.5, "punishment": True},
    seats=6,
    payoffs=payoffs,
    choices=["action", "punish_1", "punish_2", "punish_3"],
    outcomes=["group_result", "payoff_before_punishment", "punishment_received"],
    reveals=["Punish", "Results"],
    banned=[*public_goods.CASE.banned, "punish"],
)
