"""Means, differences and verdicts that treat clusters, not decisions, as the independent units.

All functions take tallies: rows with a `cluster`, a count `n` of observations, their `total`, and `binary`,
which is true if each observation is 0 or 1. Tallies of other numbers may give their `lowest` and `highest`
possible value. `margin` is the largest difference that counts as none. In a difference, a row counts
`weight` times. `actors` counts a cluster's seats where each goes all or nothing on its own, if at all.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats  # type: ignore[import-untyped]
from statsmodels.stats.proportion import proportion_confint  # type: ignore[import-untyped]

from data_export.analysis.spread import ALPHA, FEWEST_CLUSTERS, Gap, Side, fewest_groups

DIFFERENT, EQUIVALENT, UNDECIDED = VERDICTS = ("different", "equivalent", "undecided")
SHARE_MARGIN = 0.1
TOO_FEW = "too few independent groups"
NO_VARIATION = "no variation between groups"

_Z = stats.norm.isf(ALPHA / 2)
_ROUNDING = 1e-12
_COMMON = 0.2  # a share of clusters at an end, or of pairs that tie, above which that is no accident


def estimates(tallies: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The mean for each value of `by`, with its jackknife standard error and 95% interval."""
    table = _jackknife(tallies, list(by))[0]
    enough = table["clusters"] >= FEWEST_CLUSTERS
    t = stats.t.isf(ALPHA / 2, table["df"])
    table["se"] = np.sqrt(table["variance"]).where(enough)
    margin = (t * table["se"]).where(table["se"] > 0)
    table["low"], table["high"] = table["estimate"] - margin, table["estimate"] + margin
    if (shares := enough & table["binary"]).any():
        table.loc[shares, ["low", "high"]] = _wilson(table[shares])
    table["note"] = np.select([~enough, table["low"].isna()], [TOO_FEW, NO_VARIATION], "")
    return table[["binary", "n", "clusters", "estimate", "se", "low", "high", "note"]].reset_index()


def _wilson(shares: pd.DataFrame) -> np.ndarray:
    """At the number of independent decisions that would be as precise. It has width at 0% and 100% too."""
    share = shares["estimate"]
    size = (share * (1 - share) / shares["variance"]).clip(upper=shares["n"])
    size *= (_Z / stats.t.isf(ALPHA / 2, shares["df"])) ** 2
    size = size.where(share.between(0, 1, inclusive="neither"), shares["clusters"])
    return np.column_stack(proportion_confint(share * size, size, ALPHA, method="wilson"))


def _jackknife(tallies: pd.DataFrame, by: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """A row for each value of `by`, and each cluster's pull, whose squares add up to the variance."""
    sums = tallies.groupby([*by, "cluster"], sort=False, dropna=False)[["n", "total"]].sum()
    grouped = sums.groupby(by, sort=False, dropna=False)
    n, total, clusters = (grouped[c].transform(f) for c, f in [("n", "sum"), ("total", "sum"), ("n", "size")])
    pull = (sums["total"] - sums["n"] * total / n) / (n - sums["n"]).where(clusters > 1)
    pull = (pull * np.sqrt(1 - 1 / clusters)).mask(pull.abs() < _ROUNDING, 0)
    parts = sums.assign(clusters=1, variance=pull**2, squares=sums["n"] ** 2)
    table = parts.groupby(by, sort=False, dropna=False).sum()
    table["estimate"] = table["total"] / table["n"]
    # A few large clusters among many small ones count as few.
    table["df"] = (table["n"] ** 2 / table["squares"] - 1).clip(lower=1)
    table["binary"] = tallies.groupby(by, sort=False, dropna=False)["binary"].all()
    scale = tallies.reindex(columns=[*by, "lowest", "highest", "margin"])
    scale = scale.groupby(by, sort=False, dropna=False).first().astype(float).reindex(table.index)
    for name, default in {"lowest": 0, "highest": 1, "margin": SHARE_MARGIN}.items():
        table[name] = scale[name].mask(scale[name].isna() & table["binary"], default)
    actors = tallies[by].assign(actors=tallies.get("actors", 1))
    table["actors"] = actors.groupby(by, dropna=False)["actors"].mean()
    means = (sums["total"] / sums["n"]).round(9).rename("mean").reset_index()
    table["lumpy"] = _lumpiness(means.merge(table[["binary", "lowest", "highest"]].reset_index()), by)
    table["skewed"] = table["highest"].notna() & ~table["binary"]
    ends = means.groupby(by, dropna=False)["mean"]
    table["lowest"] = table["lowest"].fillna(ends.min().clip(upper=0))
    table["highest"] = table["highest"].fillna(ends.max())
    return table, pull


def _lumpiness(means: pd.DataFrame, by: list[str]) -> pd.Series:
    """From 0 to 1: how far clusters lie at the scale's ends or, unless they are shares, agree exactly."""
    others = means.groupby(by, dropna=False)["mean"].transform("size") - 1
    ties = (means.groupby([*by, "mean"], dropna=False)["mean"].transform("size") - 1) / others
    at_an_end = (means["mean"] == means["lowest"]) | (means["mean"] == means["highest"])
    shares = (
        means[by].assign(ends=at_an_end, ties=ties.mask(means["binary"], 0)).groupby(by, dropna=False).mean()
    )
    shares = shares.where(shares > _COMMON, 0)
    return np.maximum(np.sqrt(shares["ends"]), shares["ties"])  # for each at an end, others are near it


def sides(tallies: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """For each value of `by`, what `spread.Side.of` takes."""
    return _jackknife(tallies, list(by))[0]


def differences(
    one: pd.DataFrame, other: pd.DataFrame, by: Sequence[str], families: int = 1, apart: str = ""
) -> pd.DataFrame:
    """`one` minus `other` for each value of `by`, with a verdict and p-values corrected over all rows.

    Both need a `stratum`. Only strata that both have count, and `other` is weighted to `one`'s mix of them;
    `matched` says whether that changed a mean. A cluster may be on both sides. The rows get one of
    `families` equal parts of the 5% level. Each value of the key `apart` is corrected on its own.
    """
    keys = list(by)
    plain = [side.groupby(keys, dropna=False)[["n", "total"]].sum() for side in (one, other)]
    (one, n), (other, other_n) = _matched(one, other, keys)
    (a, pull_a), (b, pull_b) = _jackknife(one, keys), _jackknife(other, keys)
    a, b = a.assign(n=n.reindex(a.index)), b.reindex(a.index).assign(n=other_n.reindex(a.index))
    scale = {
        "lowest": np.minimum(a["lowest"], b["lowest"]),
        "highest": np.maximum(a["highest"], b["highest"]),
    }
    both = (pull_a * pull_b).dropna().groupby(keys, sort=False, dropna=False)
    covariance, shared = (
        each.reindex(a.index, fill_value=0).to_numpy() for each in (both.sum(), both.size())
    )
    gap = Gap(Side.of(a.assign(**scale)), Side.of(b.assign(**scale)), covariance, shared)

    enough = np.minimum(a["clusters"], b["clusters"]) >= FEWEST_CLUSTERS
    difference, known = a["estimate"] - b["estimate"], enough & (gap.error(1)[0] + gap.error(-1)[0] > 1e-9)
    widest = np.where(a["binary"], 1, np.inf)
    table = a[["binary", "n", "clusters", "estimate"]].assign(
        other_n=b["n"], other_clusters=b["clusters"], other_estimate=b["estimate"], difference=difference
    )
    for ending, tail in {"": ALPHA / 2, "_90": ALPHA}.items():
        table[f"low{ending}"] = np.maximum(difference - gap.reach(-1, tail), -widest).where(known)
        table[f"high{ending}"] = np.minimum(difference + gap.reach(1, tail), widest).where(known)
    table["p"] = pd.Series(gap.p_value(difference.to_numpy(float)), a.index).where(known)
    family = table.index.get_level_values(apart) if apart else np.zeros(len(table))
    table["p_holm"] = (families * holm(table["p"], family)).clip(upper=1)
    table["margin"] = a["margin"].fillna(b["margin"])
    within = table[["low_90", "high_90"]].abs().max(axis="columns") < table["margin"]
    table["verdict"] = verdicts(table["p_holm"], within)
    is_open = known & (table["verdict"] == UNDECIDED) & table["margin"].notna()
    needed = _groups_to_decide(
        gap,
        table["margin"],
        ALPHA / families / table["p"].groupby(family).transform("count").clip(lower=1).to_numpy(),
    )
    table["groups_needed"] = needed.where(is_open).astype("Int64")
    means = ((sums["total"] / sums["n"]).reindex(a.index) for sums in plain)
    table["matched"] = (
        sum((side["estimate"] - mean).abs() for side, mean in zip((a, b), means, strict=True)) > 1e-9
    )
    return table.assign(note=np.select([~enough, ~known], [TOO_FEW, NO_VARIATION], "")).reset_index()


def verdicts(p_holm: pd.Series, within_margin: pd.Series) -> np.ndarray:
    return np.select([p_holm < ALPHA, within_margin], [DIFFERENT, EQUIVALENT], UNDECIDED)


def overall(own: Iterable[str]) -> str:
    """Of several measures: one difference is enough, and equivalence needs all."""
    found = set(own)
    return DIFFERENT if DIFFERENT in found else EQUIVALENT if found == {EQUIVALENT} else UNDECIDED


def _groups_to_decide(gap: Gap, margin: pd.Series, level: np.ndarray) -> pd.Series:
    """With this many clusters on each side, and this spread, every estimate is different or equivalent."""

    def decides(groups: np.ndarray) -> np.ndarray:
        larger = gap.with_groups(groups)
        unsure = [larger.reach(-way, level / 2) + larger.reach(way, ALPHA) for way in (1, -1)]
        return np.maximum(*unsure) <= margin.to_numpy(float)

    fewest = np.minimum(gap.one.clusters, gap.other.clusters) + 1
    return pd.Series(np.maximum(fewest_groups(decides, len(margin)), fewest), margin.index)


def _matched(
    one: pd.DataFrame, other: pd.DataFrame, by: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """Each side in the common strata and with its weights, and its count before weighting."""
    keys = [*by, "stratum"]
    one, other = (side.assign(weight=side.get("weight", 1.0)) for side in (one, other))
    wanted, given = (
        side.assign(n=side["n"] * side["weight"]).groupby(keys, dropna=False)["n"].sum()
        for side in (one, other)
    )
    ratios = (wanted / given).dropna().rename("ratio").reset_index()
    for side in (one.merge(ratios.assign(ratio=1), on=keys), other.merge(ratios, on=keys)):
        weight = side["weight"] * side["ratio"]
        weighted = side.assign(n=side["n"] * weight, total=side["total"] * weight)
        yield weighted, side.groupby(by, dropna=False)["n"].sum()


def holm(p: pd.Series, families: ArrayLike = 0) -> pd.Series:
    """Holm's correction over the p-values that are not missing, within each family."""
    table = (
        pd.DataFrame({"p": p.to_numpy(float), "family": np.asarray(families)[()]}).dropna().sort_values("p")
    )
    still_open = table.groupby("family").cumcount(ascending=False) + 1
    corrected = (table["p"] * still_open).groupby(table["family"]).cummax().clip(upper=1)
    return corrected.reindex(range(len(p))).set_axis(p.index)
