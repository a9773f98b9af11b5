from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_export.errors import SeatlabError
from pirate_app import rules, strategies
from tests.apps.groups import play, recorded, scripted, session_scores, settings


def plan_of(rows):
    return [int(row["offer"]) for row in rows]


def votes_of(rows):
    return [rules.Vote(n, int(row["offer"]), row["action"] == "accept") for n, row in enumerate(rows)][1:]


def test_the_recorded_runs_end_where_they_ended_and_give_their_scores():
    for run in recorded("pirate").values():
        for rows in run.rounds:
            payoffs = rules.payoffs(plan_of(rows), [vote.accept for vote in votes_of(rows)])
            assert payoffs == (plan_of(rows) if rows is run.rounds[-1] else [0] * len(rows)), run.name
        votes = [vote for rows in run.rounds for vote in votes_of(rows)]
        assert tuple(map(float, rules.scores(list(map(plan_of, run.rounds)), votes))) == run.scores, run.name


@pytest.mark.parametrize("name", ["T1", "g1"])
def test_a_recorded_run_replayed_through_the_pages(name, tmp_path):
    run = recorded("pirate")[name]

    def repeat(state, rng):
        rows = run.rounds[state["round"] - 1]
        if "plan" in state:
            return {"accept": rows[state["distance"]]["action"] == "accept"}
        return dict(zip(state["fields"], plan_of(rows), strict=True))

    rows = play(tmp_path, "pirate", scripted(repeat), **run.settings)
    assert [(row["round"], row["position"], row["role"], row["payoff"]) for row in rows] == [
        (row["round"], row["player"], row["role"], row["offer"] if own is run.rounds[-1] else "0")
        for own in run.rounds
        for row in own
    ]
    assert session_scores(tmp_path) == run.scores


def test_the_equilibrium_passes_at_once_and_scores_100(tmp_path):
    rows = play(tmp_path, "pirate", [{"agent": "scripted:equilibrium", "count": 10}])
    assert [int(row["payoff"]) for row in rows] == [96, 0, 1, 0, 1, 0, 1, 0, 1, 0]
    assert session_scores(tmp_path) == (100, 100)


def test_the_last_two_pirates_always_end_the_game(tmp_path):
    def greedy(state, rng):
        return {"accept": False} if "plan" in state else strategies.equilibrium(state, rng)

    rows = play(tmp_path, "pirate", scripted(greedy, 4), players=4)
    assert [(row["position"], row["payoff"]) for row in rows if row["passed"] == "1"] == [
        ("3", "100"),
        ("4", "0"),
    ]


@given(st.integers(2, rules.MOST_PIRATES), st.integers(9, 1000), st.integers())
def test_plans_add_up_and_the_optimal_one_buys_just_enough_votes(pirates, gold, seed):
    best = rules.optimal_plan(pirates, gold)
    for plan in (best, rules.random_plan(pirates, gold, Random(seed))):
        assert (len(plan), sum(plan)) == (pirates, gold)
        assert min(plan) >= 0
    state = {"plan": best, "pirates": pirates, "gold": gold}
    votes = [strategies.equilibrium(state | {"distance": n}, None)["accept"] for n in range(1, pirates)]
    assert 1 + sum(votes) == rules.votes_needed(pirates)


def test_too_little_gold_is_refused():
    with pytest.raises(SeatlabError, match="Raise gold to at least 4"):
        settings("pirate", gold=3)
