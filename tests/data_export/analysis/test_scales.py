"""The recorded BFI-44 answers, and scores whose effects are known by construction."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from data_export.analysis import scales, scales_effects
from seatlab.study.presets import FOLDER
from tests.support.needs import reference_data

TRAITS = ["openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism"]
# Words by which the recorded data tell each trait's high and low pole.
POLES = [
    ("adventurous", "routine"),
    ("organized", "spontaneous"),
    ("full of energy", "reserved"),
    ("compassionate", "competitive"),
    ("instability", "consistent moods"),
]


def answers(respondents, rows):
    known = dict.fromkeys([*scales.FORMAT, *scales.SEAT_FACTORS, "steering", "cell"])
    known |= {"arm": "m", "seat_kind": "llm", "dataset": "d", "study": "s", "instrument": "i", "seed": 1}
    known |= {"seat": respondents.index, "cluster": respondents.index}
    respondents = respondents.assign(**{k: v for k, v in known.items() if k not in respondents})
    rows = rows.assign(scale_points=5, item_count=rows["item"].nunique())
    return scales.Answers(rows, respondents.astype({"steering": "string"}))


def scored(*groups):
    """Each group is its scores on a single item, and what is known of its respondents."""
    frame = pd.concat([pd.DataFrame({"response": own} | about) for own, about in groups], ignore_index=True)
    rows = frame[["response"]].assign(respondent=frame.index, item="a", subscale="calm", reversed=False)
    return answers(frame.drop(columns="response"), rows)


@pytest.fixture(scope="module")
def recorded():
    return pd.read_csv(reference_data("questionnaire/bfi_responses.csv.gz"), encoding="utf-8")


@pytest.fixture(scope="module")
def bfi(recorded):
    key = pd.read_csv(FOLDER / "scales/bfi44.csv", skiprows=1, usecols=range(3), encoding="utf-8")
    rows = recorded.reset_index(names="respondent").melt("respondent", key["item"], "item", "response")
    who = pd.DataFrame({"item_language": recorded["language"], "scale_order": recorded["order"]})
    for trait, poles in zip(TRAITS, POLES, strict=True):
        for side, word in zip(("high", "low"), poles, strict=True):
            who.loc[recorded["steering"].str.contains(word, na=False), "steering"] = f"{side}_{trait}"
    return answers(who, rows.merge(key.assign(reversed=key["reversed"] == "yes")))


def test_every_recorded_questionnaire_gives_its_five_scores(bfi, recorded):
    scores = bfi.scores.pivot(index="respondent", columns="subscale", values="score")[TRAITS]
    assert scores.shape == (4900, 5)
    assert (scores - recorded[TRAITS]).abs().to_numpy().max() < 1e-6


def test_the_factorial_gives_its_means_spreads_and_alphas(bfi):
    assert (
        scales.summary(bfi).set_index("subscale").loc[TRAITS].round(4).to_dict("list").items()
        >= {
            "items": [10, 9, 8, 9, 8],
            "n": [2500] * 5,
            "mean": [4.3064, 4.1466, 3.8946, 4.1273, 2.3462],
            "sd": [0.4411, 0.3866, 0.4259, 0.3758, 0.4166],
            "alpha": [0.7451, 0.7033, 0.5493, 0.6073, 0.6182],
        }.items()
    )


def test_all_ten_steering_shifts_are_the_published_ones(bfi):
    aimed = scales_effects.shifts(bfi).query("targeted").set_index("steering")
    assert set(zip(aimed["n"], aimed["other_n"], strict=True)) == {(240, 2500)}
    shifts = {side: [aimed["difference"][f"{side}_{trait}"] for trait in TRAITS] for side in ("high", "low")}
    assert shifts["high"] == approx([0.307, 0.369, 0.210, 0.438, 1.027], abs=5e-4)
    assert shifts["low"] == approx([-0.747, -0.836, -1.709, -0.338, -0.451], abs=5e-4)


def test_a_factors_effect_is_welchs_test_against_the_other_levels(bfi, recorded):
    effects = scales_effects.factor_effects(bfi).set_index(["factor", "level", "subscale"])
    assert len(effects) == (10 + 1) * 5
    factorial = recorded.query("study == 'factorial'")
    sides = [own["neuroticism"] for _, own in factorial.groupby(factorial["language"] != "De")]
    row = effects.loc["item_language", "De", "neuroticism"]
    assert row["difference"] == approx(sides[0].mean() - sides[1].mean(), abs=1e-6)
    assert np.log(row["p"]) == approx(np.log(stats.ttest_ind(*sides, equal_var=False).pvalue), abs=1e-3)


def test_the_map_is_the_first_two_principal_components(bfi, recorded):
    places, axes = scales.profile_map(bfi.scores)
    variances = np.linalg.eigvalsh(recorded[TRAITS].cov())[::-1]
    assert list(places.var()) == approx(variances[:2], abs=1e-5)
    assert list(axes["variance_share"]) == approx(variances[:2] / variances.sum(), abs=1e-5)


def test_another_datasets_level_does_not_pass_for_a_factors_effect():
    given = scored(
        ([1, 2, 1, 2], {"dataset": "a", "item_language": "de"}),
        ([1, 2, 1, 2], {"dataset": "a", "item_language": "en"}),
        ([5, 4, 5, 4], {"dataset": "b", "item_language": "en"}),
    )
    effects = scales_effects.factor_effects(given)
    assert dict(effects[["factor", "difference"]].values) == {"item_language": 0, "dataset": 3}


def test_a_model_stands_against_people_who_got_its_instrument_and_format():
    people = {"arm": "People", "seat_kind": "human", "instrument": "i", "label_style": "words"}
    model = people | {"arm": "m", "seat_kind": "llm"}
    given = scored(
        ([2, 3, 2, 3] * 2, people),
        ([1, 1], people | {"instrument": "another"}),
        ([4, 5, 4, 5] * 2, model),
        ([1, 1], model | {"label_style": "digits"}),
        ([1, 1], model | {"steering": "low_calm"}),
    )
    [row] = scales_effects.against_people(given).itertuples()
    assert (row.arm, row.difference, row.n, row.other_n, row.p < 0.01) == ("m", 2, 8, 8, True)


def test_a_drift_lowers_the_icc_but_not_r():
    seats = {"seat": [1, 2, 3, 4]}
    given = scored(([1, 2, 3, 4], seats | {"dataset": "may"}), ([2, 3, 4, 5], seats | {"dataset": "june"}))
    [row] = scales_effects.retest(given).itertuples()
    # The mean squares are 10/3 between seats, 2 between occasions, and 0 for error.
    assert (row.first, row.n, row.mean_absolute_change, row.r, row.icc) == ("may", 4, 1, 1, approx(10 / 13))


def test_somebody_who_stopped_halfway_has_no_score():
    rows = pd.DataFrame({"respondent": [0, 0, 1], "item": ["a", "b", "a"], "response": [5, 2, 5]})
    given = answers(pd.DataFrame(index=[0, 1]), rows.assign(subscale="calm", reversed=rows["item"] == "b"))
    assert scales.summary(given)[["n", "left_out", "mean"]].values.tolist() == [[1, 1, 4.5]]
