import math
import re
from decimal import Decimal

import pytest

import data_export
import seatlab
from data_export.analysis import gama
from data_export.errors import SeatlabError
from tests.apps.groups import play, scripted, session_scores, settings
from tests.apps.pairs import prompt
from tests.support.lab import table
from tests.support.standin import StandIn
from tests.support.studies import models

FOUR = {"players": 4, "multiplier": 1.6, "punishment": True, "point_value": 0.1}


def values(rows, name):
    return [Decimal(row[name]) if row[name] else None for row in rows]


def test_a_round_pays_what_was_worked_out_by_hand(tmp_path):
    states = []

    def strategy(state, rng):
        states.append(state)
        points = {1: (0, 0, 2, 10), 2: (0, 0, 0, 5), 3: (1, 0, 0, 0), 4: (0, 0, 0, 0)}[state["position"]]
        action = (20, 15, 5, 0)[state["position"] - 1]
        return {"action": action} | {f"punish_{n}": each for n, each in enumerate(points, 1)}

    rows = play(tmp_path, "public_goods", scripted(strategy, 4), rounds=1, **FOUR)
    assert values(rows, "payoff_before_punishment") == [16, 21, 31, 36]
    assert values(rows, "punish_4") == [10, 5, 0, None]
    assert values(rows, "punishment_received") == [1, 0, 2, 15]
    assert values(rows, "payoff") == [1, 16, 24, -9]
    paid = {seat["seat"]: Decimal(seat["payment"]) for seat in table(tmp_path, "seats")}
    assert [str(paid[row["seat"]].normalize()) for row in rows] == ["5.1", "6.6", "7.4", "5"]
    assert {state["page"] for state in states if "actions" in state} == {"Punish"}


def test_a_loss_counts_against_later_gains(tmp_path):
    def strategy(state, rng):
        return {"action": 0, "punish_1": 0, "punish_2": 10 if state["round"] == 1 else 0}

    rows = play(tmp_path, "public_goods", scripted(strategy, 2), **FOUR | {"players": 2, "rounds": 2})
    assert values(rows, "payoff") == [10, -10, 20, 20]
    assert sorted(values(table(tmp_path, "seats"), "payment")) == [6, 8]


def test_a_punisher_takes_a_free_riders_gain_away_and_gets_no_benchmark_score(tmp_path):
    seats = [{"agent": "scripted:punisher", "position": 1}, {"agent": "scripted:equilibrium", "count": 9}]
    rows = play(tmp_path, "public_goods", seats, punishment=True, rounds=1)
    assert values(rows, "punishment_received") == [0] + [7] * 9
    assert values(rows, "payoff") == [4 - 63] + [24 - 21] * 9
    assert all(map(math.isnan, session_scores(tmp_path)))
    [variant] = set(gama.read(data_export.load(tmp_path))["variant"])
    assert "punishment_impact 3" in variant


def test_nobody_can_tell_who_punished(tmp_path):
    prompts = []
    for punisher in (2, 3):
        seatlab.register(
            "one_punishes",
            lambda state, rng, punisher=punisher: (
                {"action": 0, "punish_2": 0, "punish_3": 0, "punish_1": 4 * (state["position"] == punisher)}
            ),
        )
        with StandIn() as server:
            seats = [models(server, 1, position=1, seed=1), {"agent": "scripted:one_punishes", "count": 2}]
            play(tmp_path / str(punisher), "public_goods", seats, **FOUR | {"players": 3, "rounds": 2})
        prompts.append(prompt(server.requests[-1]))
    assert prompts[0] == prompts[1]
    assert re.search(r"Deduction points received \| 4", prompts[0])
    # All put in 20 and get 32. One point assigned and two received leave 25.
    assert re.findall(r"Right answer: ([\d.]+)", prompts[0]) == ["32", "41.33", "25"]


def test_a_group_is_no_larger_than_the_table_has_columns():
    with pytest.raises(SeatlabError, match="at most 10 players"):
        settings("public_goods", punishment=True, players=11)
