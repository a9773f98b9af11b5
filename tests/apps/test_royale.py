from decimal import Decimal
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_export.errors import SeatlabError
from royale_app import rules
from tests.apps.groups import play, recorded, scripted, session_scores, settings


def target(turn):
    return int(turn["target"] or rules.NOBODY)


def test_the_recorded_runs_give_their_order_survivors_and_scores():
    for run in recorded("battle_royale").values():
        left, shooter, shots = settings("battle_royale", **run.settings).hit_rates, 1, []
        for number, [turn] in enumerate(run.rounds, 1):
            assert (int(turn["player"]), int(turn["hit_rate"])) == (shooter, left[shooter])
            assert list(map(int, turn["alive_before"].split())) == list(left)
            shots.append(rules.Shot(shooter, target(turn), dict(left)))
            if turn["hit"] == "1":
                del left[target(turn)]
            assert rules.is_over(left, number, 20) == (number == len(run.rounds))
            shooter = rules.next_shooter(shooter, left)
        assert tuple(map(float, rules.scores(shots))) == run.scores, run.name


@pytest.mark.parametrize(("name", "survivors"), [("T2", 1), ("prompt_v3_turn_cap", 6)])
def test_a_recorded_run_replayed_through_the_pages(name, survivors, tmp_path):
    run = recorded("battle_royale")[name]
    turns = [turn for [turn] in run.rounds]
    seats = scripted(lambda state, rng: {"target": target(turns[state["round"] - 1])})
    hits = {int(turn["round"]) for turn in turns if turn["hit"] == "1"}
    with mock.patch("royale_app.draw_luck", lambda seed, turn, group: 1 if turn in hits else 100):
        rows = play(tmp_path, "battle_royale", seats, **run.settings)
    for turn in turns:
        own = [row for row in rows if row["round"] == turn["round"]]
        assert [row["position"] for row in own] == turn["alive_before"].split()
        assert [row["position"] for row in own if row["target"]] == [turn["player"]]
        assert [row["position"] for row in own if row["eliminated"] == "1"] == [turn["target"]] * int(
            turn["hit"]
        )
    paid = [(row["round"], Decimal(row["payoff"])) for row in rows if row["payoff"] != "0"]
    assert paid == [(turns[-1]["round"], round(Decimal(1000) / survivors, 6))] * survivors
    assert session_scores(tmp_path) == run.scores


def test_always_aiming_at_the_strongest_scores_100(tmp_path):
    play(tmp_path, "battle_royale", [{"agent": "scripted:strongest", "count": 8}], players=4)
    assert session_scores(tmp_path) == (100, 100)


@given(st.integers(2, 100), st.integers(1, 100), st.integers(1, 100))
def test_hit_rates_rise_from_end_to_end_and_are_the_chance_of_a_hit(players, one, other):
    low, high = sorted([one, other])
    rates = list(rules.hit_rates(players, low, high).values())
    assert (rates[0], rates[-1], len(rates), rates) == (low, high, players, sorted(rates))
    assert sum(rules.hits(2, low, luck) for luck in range(1, 101)) == low
    assert not rules.hits(rules.NOBODY, high, 1)


def test_rates_in_the_wrong_order_are_refused():
    with pytest.raises(SeatlabError, match="must not be above highest_hit_rate"):
        settings("battle_royale", lowest_hit_rate=90)
