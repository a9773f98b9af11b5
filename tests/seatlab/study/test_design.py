"""From a study to its cells, sessions and seats."""

from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from seatlab.bridge.startup import load_project
from seatlab.storage.plan import Seat
from seatlab.study.seating import draw_order

PD = {
    "config": "pd",
    "seats": [{"agent": "openai:x", "temperature": 1}, {"name": "other", "agent": "scripted:grim"}],
}


def load(study, **overrides):
    load_project()
    from seatlab.study.load import load_study

    return load_study(study, **overrides)


def plans(study, **overrides):
    return [cell.plan(number) for cell, number in load(study, **overrides).sessions()]


def test_crossed_factors_reach_games_models_and_named_tables():
    factors = {
        "rounds": [2, 3],
        "temperature": [0, 1],
        "other": {"agent": ["scripted:grim", "scripted:random"]},
    }
    found = {
        (p.settings["rounds"], p.seats[0].model.temperature, p.seats[1].agent)
        for p in plans(PD | {"factors": factors})
    }
    assert found == {(r, t, a) for r in (2, 3) for t in (0, 1) for a in factors["other"]["agent"]}


def test_one_at_a_time_varies_each_factor_against_one_baseline():
    study = PD | {
        "design": "one_at_a_time",
        "factors": {"temperature": [0, 1], "memory": ["full", "none"], "rounds": [2]},
    }
    baseline = {"temperature": 1, "memory": "full", "rounds": 5}
    assert {plan.cell: plan.factors for plan in plans(study)} == {
        "base": baseline,
        "temperature=0": baseline | {"temperature": 0},
        "memory=none": baseline | {"memory": "none"},
        "rounds=2": baseline | {"rounds": 2},
    }


def test_sampled_participants_keep_their_id_and_attributes_in_every_condition():
    participants = {"count": 40, "sampled": {"case": ["upper", "lower"], "labels": ["colours", "digits"]}}
    people = {}
    for plan in plans(PD | {"sessions": 2, "participants": participants, "factors": {"rounds": [2, 3]}}):
        seat = plan.seats[0]
        assert seat.factors == {"case": seat.model.case, "labels": seat.settings["labels"]}
        people.setdefault(seat.participant, []).append(tuple(seat.factors.values()))
    assert {(len(seen), len(set(seen))) for seen in people.values()} == {(4, 1)}
    assert len({seen[0] for seen in people.values()}) == 4
    assert len(people) == 40


def test_the_command_line_overrides_picks_and_slices():
    study = PD | {
        "sessions": 10,
        "factors": {"temperature": [0, 1]},
        "cells": {"short": {"rounds": 1}, "long": {}},
    }
    whole = plans(study)
    assert len({plan.name for plan in whole}) == 40
    assert plans(study, scale=0.2) == whole[:8]
    assert {plan.cell for plan in plans(study, only="sh* temperature=0")} == {"short temperature=0"}
    changed = plans(study, model="openai:y", changes={"temperature": 0.3, "other.agent": "scripted:random"})
    assert {(p.seats[0].agent, p.seats[0].model.temperature, p.seats[1].agent) for p in changed} == {
        ("openai:y", 0.3, "scripted:random")
    }
    assert plans(PD, changes={"temperature": "default"})[0].seats[0].model.temperature is None
    assert [p.factors["model"] for p in plans(PD, model=["openai:a", "local:b"])] == ["openai:a", "local:b"]


def test_set_has_the_last_word_over_cells_and_levels():
    study = PD | {"cells": {"short": {"rounds": 1}}, "factors": {"mood": {"hot": {"temperature": 2}}}}
    [plan] = plans(study, changes={"rounds": 3, "temperature": 0.1})
    assert (plan.settings["rounds"], plan.seats[0].model.temperature) == (3, 0.1)


def test_consent_names_every_outside_provider_and_no_local_one():
    hosted = {"agent": "openai:x", "base_url": "https://models.example/v1", "name": "spare", "count": 0}
    study = {"config": "pd", "seats": [{"agent": "human"}, {"agent": "local:x"}, hosted]}
    assert plans(study)[0].info["providers"] == []
    assert plans(study | {"lab": {"replacement": "spare"}})[0].info["providers"] == ["models.example"]


def seats(people, bots, fixed=0):
    human = Seat(agent="human", kind="human")
    placed = [human.model_copy(update={"position": 1})] * fixed
    return [*placed, *[human] * (people - fixed), *[Seat(agent="scripted:random", kind="scripted")] * bots]


@given(
    st.integers(2, 5),
    st.lists(st.tuples(st.integers(1, 4), st.integers(0, 5)), min_size=1),
    st.integers(),
    st.booleans(),
)
def test_every_group_gets_its_people_and_fixed_positions_hold(size, blocks, seed, fix):
    assume(all(people <= size for _, people in blocks))
    wanted = [people for groups, people in blocks for _ in range(groups)]
    table = seats(sum(wanted), size * len(wanted) - sum(wanted), fix * sum(map(bool, wanted)))
    order = draw_order(
        table, size, [size * groups for groups, _ in blocks], [people for _, people in blocks], seed
    )
    assert sorted(order) == list(range(1, len(table) + 1))
    groups = [[table[number - 1] for number in order[at : at + size]] for at in range(0, len(order), size)]
    counts = iter(sum(seat.kind == "human" for seat in group) for group in groups)
    dealt = [[next(counts) for _ in range(groups)] for groups, _ in blocks]
    assert sorted(dealt) == sorted([people] * groups for groups, people in blocks)
    assert all(seat.position in (None, place) for group in groups for place, seat in enumerate(group, 1))


@pytest.mark.parametrize("people_per_group", [None, [1]])
def test_a_persons_position_is_drawn_evenly(people_per_group):
    places = Counter(draw_order(seats(2, 4), 3, [6], people_per_group, seed).index(1) for seed in range(1200))
    assert all(160 < places[place] < 240 for place in range(6))
