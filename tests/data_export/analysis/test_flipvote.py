"""The lab's and the thesis's published values, and data whose values are known by construction."""

from decimal import Decimal

import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import data_export
from data_export.analysis import compare, distance, flipvote, inference, questions, thesis
from tests.data_export.analysis import made
from tests.support.needs import reference_data

# Tables D1 to D3 of Hutschemaekers (2024), in the order of flipvote.PAIRS.
APPENDIX = {
    "ex_ante": {
        "right_skewed": [82, 85, 42, 29, 90, 88],
        "left_skewed": [76, 82, 70, 64, 67, 93],
        "symmetric": [77, 81, 36, 54, 88, 87],
        "robustness": [81, 86, 53, 44, 92, 75],
    },
    "ad_interim_pos": {
        "right_skewed": [87, 84, 83, 13, 100, 86],
        "left_skewed": [95, 64, 38, 4, 100, 75],
        "symmetric": [90, 84, 65, 5, 95, 83],
        "robustness": [100, 83, 100, 0, 100, 44],
    },
    "ad_interim_neg": {
        "right_skewed": [11, 65, 50, 95, 6, 81],
        "left_skewed": [12, 83, 71, 91, 0, 80],
        "symmetric": [0, 88, 73, 100, 0, 86],
        "robustness": [33, 50, 36, 100, 9, 100],
    },
}
NEGATIVE, POSITIVE = ", negative valuation", ", positive valuation"
LAB_VALUES = {
    "Efficient choice": {"": 70.8, ", ex ante": 75.0, NEGATIVE: 46.8, POSITIVE: 78.4},
    "Rational choice": {NEGATIVE: 85.2, POSITIVE: 86.8},
    "Truth-telling": {"": 67.8, NEGATIVE: 60.7, POSITIVE: 75.7},
    "True sign": {"": 92.6, NEGATIVE: 87.4, POSITIVE: 98.4},
    "Sincere vote": {NEGATIVE: 93.8, POSITIVE: 97.8},
}
GPT35, GPT4O = "gpt-3.5-turbo-0125", "gpt-4o"


@pytest.fixture(scope="module", params=["shipped", "imported"])
def lab(request):
    if request.param == "shipped":
        return flipvote.lab()
    return flipvote.measure(data_export.load(request.getfixturevalue("lab_folder")))


@pytest.fixture(scope="module")
def runs():
    cells = pd.read_csv(reference_data("flipvote/choice_cells.csv"), encoding="utf-8")
    return cells.assign(arm=(cells["source"] + " " + cells["run"]).fillna("lab"))


def test_the_lab_gives_the_appendix_tables(lab):
    shares = flipvote.cells(lab).set_index(["stage", "treatment", "pair"])["estimate"].sort_index()
    assert len(shares) == 72
    for stage, table in APPENDIX.items():
        for treatment, printed in table.items():
            assert list(100 * shares[stage, treatment][flipvote.PAIRS]) == approx(printed, abs=0.5)


def test_the_lab_gives_its_published_measures(lab):
    summary = compare.summary(lab).set_index("measure")
    expected = {name + part: value for name, parts in LAB_VALUES.items() for part, value in parts.items()}
    assert {name: round(100 * summary["estimate"][name], 1) for name in expected} == expected
    assert set(summary["clusters"]) == {15}
    surplus = flipvote.surplus(lab).set_index(["treatment", "rule"]).loc["symmetric"]
    assert list(surplus["estimate"][["AGV", "SM"]].round(2)) == [1.16, 1.53]
    assert list(surplus["expected"][["AGV", "SM", "RAND"]]) == [1.59375, 1.5, 0]
    assert list(thesis.scores(lab).iloc[0, 1:].map(round)) == [67, 71, 44, 75, 85, 87, 68, 93, 98, 87, 98, 94]


def test_the_floor_at_the_labs_sizes_and_no_test_of_the_lab_against_itself(lab):
    total = distance.from_lab(lab).set_index("stage").loc["all"]
    assert list(total[["cells", "mean_abs", "note"]]) == [72, 0, distance.IS_THE_LAB]
    assert list(total[["floor_abs", "floor_low", "floor_high"]]) == approx([6.6, 5.2, 8.0], abs=0.06)
    assert pd.isna(total["p"])
    assert flipvote.against_lab(lab).empty


def test_the_shipped_counts_are_the_lab_files(lab_folder, runs):
    keys = ["cluster", "treatment", "counted", "item", "stage"]
    imported, shipped = flipvote.measure(data_export.load(lab_folder)).counts, flipvote.lab().counts
    both = imported.merge(shipped.assign(cluster=-1 - shipped["cluster"]), on=keys)
    assert len(both) == len(imported) == len(shipped)
    assert both[["n_x", "total_x"]].to_numpy() == approx(both[["n_y", "total_y"]].to_numpy())
    assert list(distance.gaps(runs[runs["arm"] == "lab"])["gap"]) == [0] * 72


def test_the_five_runs_give_the_published_distances(runs):
    found = distance.distances(runs).set_index(["arm", "stage"])
    assert list(found["mean_abs"][f"{GPT35} RUN0"].round(2)) == [14.47, 46.00, 14.92, 25.13]
    assert round(found["mean_abs"][f"{GPT4O} RUN5", "all"], 2) == 14.19
    printed = thesis.published().set_index(["model", "run"])
    for arm in set(runs["arm"]) - {"lab"}:
        row = printed.loc[tuple(arm.lower().split())]
        for stage in (*flipvote.STAGES, "all"):
            assert found["mean_abs"][arm, stage] == approx(row[f"abs_{stage}"], abs=0.51), (arm, stage)
    # Table 7 has misprints among its squares, so these are from appendices I and J.
    assert list(found["mean_sq"][f"{GPT35} RUN0"][:3].round(1)) == [369.4, 3174.8, 424.6]
    assert list(found["mean_sq"][f"{GPT4O} RUN0"][:3].round(1)) == [673.7, 499.9, 496.3]


def test_the_five_runs_give_the_published_p_values(runs):
    baselines = {
        f"{GPT35} RUN1": f"{GPT35} RUN0",
        f"{GPT35} RUN4": f"{GPT35} RUN0",
        f"{GPT4O} RUN5": f"{GPT4O} RUN0",
    }
    tests = thesis.t_tests(runs[runs["arm"] != "lab"], baselines).set_index(["arm", "metric"]).sort_index()
    printed = {
        (f"{GPT35} RUN1", "abs", "p_baseline"): [0.014, 0.031, 0],
        (f"{GPT35} RUN1", "sq", "p_baseline"): [0.012, 0.017, 0],
        (f"{GPT35} RUN4", "abs", "p_baseline"): [0.125, 0.004, 0.208],
        (f"{GPT35} RUN4", "sq", "p_baseline"): [0.301, 0.002, 0.184],
        (f"{GPT4O} RUN5", "abs", "p_baseline"): [0.072, 0.091, 0.059],
        (f"{GPT4O} RUN5", "sq", "p_baseline"): [0.098, 0.067, 0.080],
        (f"{GPT35} RUN0", "sq", "p_lab"): [0.006, 0, 0.006],
        (f"{GPT4O} RUN0", "sq", "p_lab"): [0.001, 0.036, 0.016],
    }
    # All agree to the printed digit but RUN4 ex ante, where the counts give .126.
    for (arm, metric, column), values in printed.items():
        assert list(tests.loc[(arm, metric), column]) == approx(values, abs=0.001), (arm, metric)
    assert (tests.xs("abs", level="metric")["p_lab"] < 0.001).all()


def test_anova_of_two_runs_is_their_unpaired_t_test(runs):

    arms = [f"{GPT35} RUN0", f"{GPT35} RUN1"]
    gaps = distance.gaps(runs).query("stage == 'ex_ante'")
    expected = stats.ttest_ind(*(gaps.loc[gaps["arm"] == arm, "gap"].abs() for arm in arms)).pvalue
    assert thesis.anova(runs, {"wording": arms})["p"][0] == approx(expected)


def test_a_model_that_never_errs_is_flagged(tmp_path):
    data = made.load(tmp_path, flipvote.APP, made.flipvote(8))
    game = flipvote.measure(data)
    summary = compare.summary(game).set_index("measure")
    perfect = summary.loc[["Efficient choice, ex ante", "Rational choice", "Truth-telling", "Sincere vote"]]
    assert (perfect["estimate"] == 1).all() and (perfect["low"] < 0.9).all()
    distances = distance.from_lab(game)
    [answers] = questions.three_questions(data, game, flipvote.against_lab(game), distances).itertuples()
    assert "Truth-telling" in answers.more_accurate
    assert (answers.less_accurate, answers.like_people) == ("", inference.DIFFERENT)
    total = distances.set_index("stage").loc["all"]
    assert list(total[["cells", "clusters", "other_clusters"]]) == [18, 8, 4]


def test_cells_pool_treatments_but_never_models_runs_or_scripts(tmp_path):
    rows = [
        row
        for run in ("run0", "run5", "run6")
        for treatment in ("symmetric", "left_skewed")
        for own in ({"model": "a"}, made.script("lab"))
        for row in made.flipvote(1, treatment, cell=f"{run} setting={treatment[:4]}", **own)
    ]
    game = flipvote.measure(made.load(tmp_path, flipvote.APP, rows))
    assert list(game.arms["arm"]) == [f"{who} (run{n})" for who in ("a", "script lab") for n in (0, 5, 6)]
    assert flipvote.dataset_cells(game)["n"].sum() == len(rows) / 2
    baselines, controls = thesis.design(game.of_kind("llm"))
    assert baselines == {"a (run5)": "a (run0)", "a (run6)": "a (run0)"}
    assert list(controls.values()) == [["a (run5)", "a (run6)"]]
    assert set(thesis.overview(game)["arms"]) == {3}


def test_a_short_pilot_has_its_own_floor_and_no_p_value(tmp_path):
    game = flipvote.measure(made.load(tmp_path, flipvote.APP, made.flipvote(1, rounds=3)))
    total = distance.from_lab(game).set_index("stage").loc["all"]
    assert total["cells"] == len(flipvote.cells(game)) <= 4
    assert total["floor_abs"] > 12
    assert pd.isna(total["p"]) and total["note"] == inference.TOO_FEW


def test_own_valuations_are_judged_by_the_rules_and_not_set_against_the_lab(tmp_path):
    values = tuple(map(Decimal, ("-5.5", "-1", "2", "4")))
    rows = made.flipvote(4, "custom", values, settings={"valuations": "-5.5, -1, 2, 4"})
    game = flipvote.measure(made.load(tmp_path, flipvote.APP, rows))
    assert compare.summary(game).set_index("measure")["estimate"]["Rational choice"] == 1
    assert set(distance.from_lab(game)["note"]) == {distance.NO_CELLS}
    assert flipvote.against_lab(game).empty


def test_timeouts_leave_out_the_choice_and_the_groups_surplus(tmp_path):
    rows = list(made.flipvote(1))
    rows[0]["source"] = "timeout"
    game = flipvote.measure(made.load(tmp_path, flipvote.APP, rows))
    assert (flipvote.cells(game)["n"].sum(), flipvote.surplus(game)["n"].sum()) == (53, 17)
