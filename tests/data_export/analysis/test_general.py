"""Any app: what is pooled, what is independent, and what is left out."""

from dataclasses import replace

import numpy as np
from pytest import approx
from scipy import stats

import data_export
from data_export.analysis import compare, dilemma, general, pairs, quality
from tests.data_export.analysis import made
from tests.data_export.analysis.made import PERSON

APP = "own_app"


def measured(folder, rows, calls=()):
    return general.measure(made.load(folder, APP, rows, calls), APP)


def seats(name, amounts, **own):
    return [{"session": f"{name}{number}", "amount": amount} | own for number, amount in enumerate(amounts)]


def test_each_decision_by_seat_kind_and_model(tmp_path):
    rows = [
        *seats("p", [1, 3], colour="red", comment="A long comment. " * 9, **PERSON),
        *seats("a", [5], colour="blue", model="a"),
        *seats("b", [7], model="b"),
        *seats("late", [99], model="b", source="timeout"),
        *seats("script", [9], **made.script("b")),
    ]
    table = general.decisions(made.load(tmp_path, APP, rows))
    assert {(row.who, row.measure): row.estimate for row in table.itertuples() if row.estimate} == {
        ("People", "amount"): 2,
        ("People", "colour = red"): 1,
        ("a", "amount"): 5,
        ("a", "colour = blue"): 1,
        ("b", "amount"): 7,
        ("script b", "amount"): 9,
    }


def test_settings_that_differ_within_a_cell_make_arms_or_are_named(tmp_path):
    rows = [
        *seats("cold", [1], temperature=0),
        *seats("warm", [1], temperature=1.5),
        *seats("talk", [1], cell="other", settings={"messages": True}),
        *seats("silent", [1], cell="other", settings={"messages": False}),
        *(
            {"session": case, "cell": "sampled", "participant": case, "case": case, "amount": 1}
            for case in ("upper", "lower")
        ),
    ]
    assert dict(measured(tmp_path, rows).arms[["arm", "pooled_over"]].values) == {
        "m (base, temperature 0)": "",
        "m (base, temperature 1.5)": "",
        "m (other, messages true)": "",
        "m (other, messages false)": "",
        "m (sampled)": "case",
    }


def test_a_model_is_named_as_it_was_served(tmp_path):
    rows = [*seats("a", [1], model="big"), *seats("b", [1], model="small")]
    calls = [made.call("a0", served_model="big-2025"), made.call("b0", served_model="another")]
    assert list(measured(tmp_path, rows, calls).arms["arm"]) == ["big", "small served as another"]


def test_groups_that_share_a_participant_are_one_cluster(tmp_path):
    sessions = {"a": ("p1", "p2"), "b": ("p2", "p3"), "c": ("p4", None), "d": (None, None)}
    rows = [
        {"session": name, "seat": seat, "participant": participant, "amount": 1}
        for name, pair in sessions.items()
        for seat, participant in enumerate(pair, 1)
    ]
    assert list(compare.summary(measured(tmp_path, rows))["clusters"]) == [3]


def test_people_in_mixed_groups_stand_against_people_who_played_the_same_game(tmp_path):
    cheap, dear = {"settings": {"price": 1, "quiz": True}}, {"settings": {"price": 2}}
    rows = [
        *seats("human", [10, 11, 12, 13, 14], cell="alone", **PERSON, **cheap),
        *seats("dear", [50, 51, 52, 53, 54], cell="dear", **PERSON, **dear),
        *seats("mixed", [4, 5, 6, 7, 8], cell="bots", group_kind="mixed", **PERSON, **cheap),
        *seats("mixed", [0, 1, 0, 1, 0], cell="bots", group_kind="mixed", seat=2, **cheap),
    ]
    game = measured(tmp_path, rows)
    cheaply = "People (price 1, quiz true)"  # two cells that differ only in their composition
    [row] = compare.mixed_groups(game).itertuples()
    assert (row.arm, row.against, row.difference) == (cheaply, cheaply, -6)
    assert (row.clusters, row.other_clusters, row.verdict) == (5, 5, "different")
    assert list(compare.against_people(game)["against"]) == [cheaply]


def test_a_model_stands_against_people_from_another_dataset(tmp_path):
    people = made.write(tmp_path / "lab", APP, seats("p", [1, 2, 3, 4], settings={"fee": 9}, **PERSON))
    pilot = made.write(
        tmp_path / "pilot", APP, seats("m", [3, 4, 5, 6], settings={"fee": 9.0, "quiz": False})
    )
    [row] = compare.against_people(general.measure(data_export.load(people, pilot), APP)).itertuples()
    assert (row.arm, row.against, row.difference) == ("m (pilot)", "People (lab)", 2)


def test_a_persons_decision_never_passes_for_that_of_the_bot_that_took_over(tmp_path):
    rows = list(made.match("s", "CCD", "CCC", PERSON | {"replaced_by": "openai:m"}, PERSON))
    rows[1] |= {"seat_kind": "llm", "model": "m", "sources": {"cooperate": "human"}}
    rows[2] |= {"seat_kind": "llm", "model": "m"}
    data = made.load(tmp_path, dilemma.APP, rows)
    own = compare.summary(dilemma.measure(data)).query("measure == 'Cooperation'")
    assert own[["arm", "n", "estimate"]].values.tolist() == [["People", 4, 1], ["m (seat taken over)", 1, 0]]
    assert quality.sources(data)[["who", "replaced", "answers"]].values.tolist() == [
        ["People", 1, 5],
        ["m", 0, 1],
    ]


def test_a_replacements_fallback_is_not_counted_against_people(tmp_path):
    rows = list(made.match("s", "C?", "CC", PERSON | {"replaced_by": "openai:m"}, PERSON))
    rows[1] |= {"seat_kind": "llm", "model": "m"}
    counts = quality.sources(made.load(tmp_path, dilemma.APP, rows))
    assert counts[["who", "answers", "fallback"]].values.tolist() == [["People", 3, 0], ["m", 1, 1]]


def test_a_fallbacks_lucky_guess_is_not_the_models_understanding(tmp_path):
    rows = [
        *seats("own", [1], quiz_1=2, quiz_score=0, quiz_passed=True),
        *seats("lucky", [1], quiz_1=1, quiz_score=1, quiz_passed=True, sources={"quiz_1": "fallback"}),
    ]
    data = made.load(tmp_path, APP, rows)
    [quiz] = quality.understanding(data, general.measure(data, APP).rows).itertuples()
    assert (quiz.quiz_seats, quiz.quiz_right) == (1, 0)
    assert list(pairs.failed_quiz(data)["session"]) == ["lucky0"]


def test_exclusions_invalid_replies_and_cost_are_counted(tmp_path):
    sources = ["model", "repaired", "fallback", "timeout", "timeout"]
    rows = [{"round": n, "amount": 1, "source": s, "after_fallback": n > 2} for n, s in enumerate(sources, 1)]
    calls = [made.call(cost_usd=0.25), made.call(outcome="invalid"), made.call(outcome="server_error")]
    data = made.load(tmp_path, APP, rows, calls)
    [counts] = quality.sources(data).itertuples()
    assert (counts.answers, counts.repaired, counts.fallback, counts.timeout, counts.after_fallback) == (
        5,
        1,
        1,
        2,
        3,
    )
    [replies] = quality.understanding(data, general.measure(data, APP).rows).itertuples()
    assert (replies.replies, replies.invalid) == (2, 1)
    [cost] = quality.cost(data).itertuples()
    assert (cost.served_as, cost.requests, cost.cost_usd, cost.unpriced) == ("m-1", 3, 0.25, 1)


def test_a_pilot_says_how_many_groups_a_difference_needs(tmp_path):
    def needed(name, amounts):
        game = measured(tmp_path / name, seats("m", amounts))
        game = replace(game, measures=[replace(game.measures[0], scale=None)])
        return next(compare.groups_needed(game, [0.1]).itertuples())

    small = needed("small", [8, 8, 10, 12, 12])
    large = needed("large", 10 + 2 * stats.zscore(np.arange(400), ddof=1))
    assert (small.difference, small.sd, large.sd) == (1, approx(2), approx(2))
    assert large.groups in (64, 65)  # the textbook's n for half an SD
    assert large.groups < small.groups < small.groups_cautious
