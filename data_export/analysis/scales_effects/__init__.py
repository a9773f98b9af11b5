"""What moves a questionnaire's scores: who answers, the format, steering, and asking again."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from data_export.analysis import inference, scales
from data_export.analysis.measured import numbered
from data_export.analysis.scales import FORMAT, OCCASION, SEAT_FACTORS, STEERING, UNSTEERED, Answers

MOST_LEVELS = 20  # a column with more describes individuals, not conditions
_FEWEST_PAIRS = 3


def against_people(given: Answers) -> pd.DataFrame:
    """Each model minus the people who got the same instrument in the same formats, without steering."""
    scores = given.unsteered.dropna(subset="score")
    tallies = scales.tallies(scores).assign(stratum=numbered(scores, ["instrument", *FORMAT]))
    models, people = (tallies[scores["seat_kind"] == kind] for kind in ("llm", "human"))
    return _differences(
        [models], [people.assign(arm=arm) for arm in models["arm"].unique()], ["arm", "subscale"]
    )


def factor_effects(given: Answers) -> pd.DataFrame:
    """Each level of each factor against that factor's other levels pooled, among unsteered respondents.

    Of two levels, only the second is listed. A factor that varies within datasets is compared within them.
    """
    at_level, elsewhere = [], []
    for _, own in given.unsteered.dropna(subset="score").groupby("arm"):
        tallies = scales.tallies(own)
        for factor, levels in _factors(own, given.design):
            within = levels.groupby(own["dataset"]).nunique().max() > 1
            names = sorted(levels.dropna().unique())
            for level in names[len(names) == 2 :]:
                named = tallies.assign(factor=factor, level=level, stratum=own["dataset"] if within else "")
                at_level.append(named[levels == level])
                elsewhere.append(named[levels.notna() & (levels != level)])
    return _differences(at_level, elsewhere, ["arm", "factor", "level", "subscale"])


def _factors(scores: pd.DataFrame, design: Sequence[str]) -> Iterator[tuple[str, pd.Series]]:
    """Those that vary, without any that only repeats an earlier one."""
    candidates = scores.reindex(columns=[*FORMAT, *design, *SEAT_FACTORS, "cell", "dataset"]).astype("string")
    candidates[SEAT_FACTORS] = candidates[SEAT_FACTORS].fillna("default")
    if "described" in scores:  # the first release did not export a replacement's settings
        candidates.loc[~scores["described"].astype(bool), SEAT_FACTORS] = None
    candidates["cell"] = candidates["cell"].str.replace(r" ?\S+=\S+", "", regex=True).replace("", None)
    seen = set()
    for name, levels in candidates.items():
        codes, distinct = pd.factorize(levels)
        if 1 < len(distinct) <= MOST_LEVELS and codes.tobytes() not in seen:
            seen.add(codes.tobytes())
            yield name, levels.astype("str")


def shifts(given: Answers, by: Sequence[str] = ()) -> pd.DataFrame:
    """Steered minus unsteered scores, for each steering and each level of the factors in `by`.

    The baseline is the dataset's own control, matched on its other factors, or else all of the arm's
    unsteered respondents. `targeted` marks the subscale that a level such as high_openness names.
    """
    scores, unsteered = (each.dropna(subset="score") for each in (given.scores, given.unsteered))
    steered, baselines = [], []
    for (arm, dataset), own in scores.drop(unsteered.index).groupby(["arm", "dataset"]):
        others = unsteered[unsteered["arm"] == arm]
        control = others[(others["dataset"] == dataset) & others[STEERING].eq(UNSTEERED).fillna(False)]
        matched = list(given.design) if len(control) else []
        both = pd.concat([own, control if len(control) else others])
        tallies = scales.tallies(both).assign(stratum=numbered(both, ["arm", *matched]), dataset=dataset)
        for levels, part in own.groupby([STEERING, *by]):
            named = tallies.assign(**dict(zip([STEERING, *by], levels, strict=True)))
            steered.append(named.loc[part.index])
            baselines.append(named.iloc[len(own) :])
    table = _differences(steered, baselines, ["arm", "dataset", STEERING, *by, "subscale"])
    aims = zip(table[STEERING], table["subscale"].map(str.casefold), strict=True)
    targeted = [level.casefold() in (f"high_{name}", f"low_{name}") for level, name in aims]
    return table.assign(targeted=np.array(targeted, bool))


def _differences(ones: list[pd.DataFrame], others: list[pd.DataFrame], by: list[str]) -> pd.DataFrame:
    if not any(map(len, others)):
        return pd.DataFrame(columns=by)
    one, other = (pd.concat(side, ignore_index=True) for side in (ones, others))
    return inference.differences(one, other, by)


def retest(given: Answers) -> pd.DataFrame:
    """Agreement of each later occasion, or later dataset of the same study, with the first.

    A pair is one bot seat under the same draws and settings. A dataset does not say which people came twice.
    """
    scores = given.scores[given.scores["seat_kind"] != "human"].dropna(subset="score")
    same = ["study", "seed", "seat", "subscale", STEERING, *FORMAT, *SEAT_FACTORS]
    same += [name for name in given.design if name != OCCASION]
    when = [name for name in ("dataset", OCCASION) if name in scores and scores[name].nunique() > 1]
    rows = []
    for (arm, _), own in scores.groupby(["arm", "study"]) if when else ():
        own = own.assign(pair=numbered(own, same)).drop_duplicates([*when, "pair"], keep=False)
        waves = [(" ".join(map(str, filter(pd.notna, name))), wave) for name, wave in _waves(own, when)]
        for name, later in waves[1:]:
            pairs = waves[0][1].merge(later[["pair", "score"]], on="pair", suffixes=("", "_later"))
            for subscale, part in pairs.groupby("subscale"):
                rows.append(
                    (arm, waves[0][0], name, subscale, *_agreement(part["score"], part["score_later"]))
                )
    figures = ["n", "first_mean", "later_mean", "mean_absolute_change", "r", "icc"]
    return pd.DataFrame(rows, columns=["arm", "first", "later", "subscale", *figures])


def _waves(scores: pd.DataFrame, when: list[str]) -> list[tuple[tuple[object, ...], pd.DataFrame]]:
    return list(scores.groupby(when, sort=False, dropna=False))


def _agreement(first: pd.Series, later: pd.Series) -> tuple[float, ...]:
    """Ends with Pearson's r and the ICC for absolute agreement, ICC(A,1) of McGraw and Wong (1996)."""
    n, change = len(first), later - first
    r = icc = np.nan
    if n >= _FEWEST_PAIRS and min(first.std(), later.std()) > 1e-9:
        between, error, drift = (first + later).var() / 2, change.var() / 2, n * change.mean() ** 2 / 2
        r, icc = first.corr(later), (between - error) / (between + error + 2 * (drift - error) / n)
    return n, first.mean(), later.mean(), change.abs().mean(), r, icc
