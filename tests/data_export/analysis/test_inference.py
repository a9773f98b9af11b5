"""Seeded simulations with correlated groups, and agreement with scipy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

from data_export.analysis import distance, flipvote, inference

LAB = flipvote.choice_counts(flipvote.lab())
SHARES = flipvote.cells(flipvote.lab())[[*flipvote.CELL, "estimate"]]
LAB_SHAPE = LAB[["cluster", *flipvote.CELL, "n"]].merge(SHARES)
SMALL_GROUPS = LAB_SHAPE.assign(n=(LAB_SHAPE["n"] + 2) // 3)
LARGE_GROUPS = LAB_SHAPE.assign(n=LAB_SHAPE["n"] * 3)


def choices(random, shape, shift=0.0):
    """Each group has a taste of its own in every cell, and another that runs through all its cells."""
    taste = random.normal(0, 0.6, len(shape)) + random.normal(0, 0.4, 16)[shape["cluster"]]
    chance = special.expit(special.logit(shape["estimate"].clip(0.03, 0.97)) + taste + shift)
    return shape.assign(total=random.binomial(shape["n"], chance))


def rejections(shape, repeats, shift=0.0):
    random = np.random.default_rng(1)
    pairs = ((choices(random, shape, shift), choices(random, LAB_SHAPE)) for _ in range(repeats))
    return np.mean([distance.permutation_test(*pair, draws=199)["p"].iloc[-1] <= 0.05 for pair in pairs])


@pytest.mark.parametrize(("shape", "repeats"), [(LAB_SHAPE, 300), (SMALL_GROUPS, 100), (LARGE_GROUPS, 100)])
def test_the_distance_test_rejects_about_five_per_cent_of_true_nulls(shape, repeats):
    assert 0.01 <= rejections(shape, repeats) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / repeats)


def test_the_distance_test_finds_a_planted_difference():
    assert rejections(LAB_SHAPE, 30, shift=-1) >= 0.9


def test_groups_that_span_treatments_are_tested_within_each():
    random = np.random.default_rng(1)
    shape = pd.concat(SHARES.assign(cluster=number, n=6) for number in range(8))
    [far, near] = (
        distance.permutation_test(choices(random, shape, shift), choices(random, LAB_SHAPE)).iloc[-1]
        for shift in (-3, 0)
    )
    assert (far["clusters"], far["p"] < 0.05, near["p"] > 0.05) == (8, True, True)


def sides(groups, other_groups, shift=0.0, shared=False, studies=2000):
    random = np.random.default_rng(2)
    tastes = random.normal(0, 1, (studies, groups + other_groups))

    def side(clusters, shift):
        study, cluster = (each.ravel() for each in np.meshgrid(range(studies), clusters))
        n = random.integers(10, 40, len(study))
        total = random.binomial(n, special.expit(tastes[study, cluster] + random.normal(shift, 0.5, len(n))))
        return pd.DataFrame(
            {"study": study, "cluster": cluster, "n": n, "total": total, "binary": True, "stratum": 0}
        )

    start = 0 if shared else groups
    return side(range(groups), shift), side(range(start, start + other_groups), 0)


def naive_rejections(table):
    return (table["difference"].abs() > 1.96 * np.sqrt(0.25 / table["n"] + 0.25 / table["other_n"])).mean()


@pytest.mark.parametrize(
    "design", [(6, 6, 0, False), (15, 15, 0, False), (5, 30, 0, False), (12, 12, 0, True)]
)
def test_differences_reject_about_five_per_cent_where_a_naive_test_does_not(design):
    table = inference.differences(*sides(*design), ["study"])
    assert 0.025 < (table["p"] < 0.05).mean() < 0.065
    assert naive_rejections(table) > 0.15


def test_intervals_cover_the_truth():
    table = inference.estimates(sides(8, 1)[0], ["study"])
    assert 0.93 < ((table["low"] < 0.5) & (table["high"] > 0.5)).mean() < 0.97


def singles(values, start=0, **more):
    frame = {"key": "k", "cluster": range(start, start + len(values)), "n": 1, "total": values}
    return pd.DataFrame(frame | {"binary": False, "stratum": 0} | more)


def test_single_observations_give_welchs_test_and_shared_clusters_the_paired_one():
    a, b = [1.0, 4, 2, 8, 5, 7], [3.0, 9, 4, 12, 8, 9]
    [apart], [paired] = (
        inference.differences(singles(a), singles(b, start), ["key"])["p"] for start in (10, 0)
    )
    assert apart == approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert paired == approx(stats.ttest_rel(a, b).pvalue)


def test_the_other_side_is_weighted_to_the_same_mix():
    one = singles([10.0, 10, 10, 20], stratum=["low", "low", "low", "high"])
    other = singles([10.0, 20, 20, 20, 99], 10, stratum=["low", "high", "high", "high", "unmatched"])
    [row] = inference.differences(one, other, ["key"]).itertuples()
    assert (row.difference, row.other_n, row.other_clusters) == (approx(0), 4, 4)


def test_four_unanimous_groups_are_no_proof_against_groups_that_split():
    unanimous, split = singles([20.0] * 4, n=20, binary=True), singles([0.0, 20] * 15, 10, n=20, binary=True)
    assert inference.differences(unanimous, split, ["key"])["p"][0] > 0.05


@given(*[st.lists(st.tuples(st.integers(1, 50), st.floats(0, 1)), min_size=1, max_size=7)] * 2)
def test_shares_have_sound_intervals_or_a_reason_for_none(one, other):
    a, b = (
        singles([float(round(n * share)) for n, share in side], start, n=[n for n, _ in side], binary=True)
        for side, start in ((one, 0), (other, 10))
    )
    [level], [gap] = (
        inference.estimates(a, ["key"]).itertuples(),
        inference.differences(a, b, ["key"]).itertuples(),
    )
    if len(one) < inference.FEWEST_CLUSTERS:
        assert np.isnan([level.low, gap.low, gap.p]).all() and level.note == gap.note == inference.TOO_FEW
    else:
        assert 0 <= level.low <= level.estimate + 1e-9 <= level.high + 2e-9 < 1.001 and level.low < level.high
    assert bool(gap.note) == np.isnan(gap.p)
    assert gap.note or (gap.p < 0.05) == (gap.low > 0 or gap.high < 0)


def test_holm_skips_missing_values():
    assert list(inference.holm(pd.Series([0.01, None, 0.04])).fillna(-1)) == [0.02, -1, 0.04]


if __name__ == "__main__":  # the table in docs/analysis.md, with more repeats than a test can afford
    for name, shape, repeats, shift in [
        ("lab", LAB_SHAPE, 2000, 0),
        ("small", SMALL_GROUPS, 1000, 0),
        ("large", LARGE_GROUPS, 1000, 0),
        ("lab", LAB_SHAPE, 200, -0.5),
        ("lab", LAB_SHAPE, 200, -1),
    ]:
        print(f"Headline, {name} groups, shift {shift}: {rejections(shape, repeats, shift):.2%}")
