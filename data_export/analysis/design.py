"""Treatment by composition by player: means, curves, distributions, a regression, and rank tests."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm  # type: ignore[import-untyped]
from scipy import stats  # type: ignore[import-untyped]

from data_export.analysis import compare, inference
from data_export.analysis.arms import SEAT_PART
from data_export.analysis.measured import Measured, tally
from data_export.analysis.plan import COMPOSITION

_CELL = ["arm", COMPOSITION, "measure"]
_MOST_STEPS = 100


def means(game: Measured) -> pd.DataFrame:
    """Each tested measure in each arm and assigned composition."""
    tallies = game.tested().rename(columns={"group_kind": COMPOSITION})
    return game.ordered(inference.estimates(tallies, _CELL))


def observations(game: Measured) -> pd.DataFrame:
    """A row for each value of a tested measure."""
    about = game.rows.filter(["dataset", "session", "seat", "round", "cluster", "arm", "group_kind"])
    parts = [
        about.join(values.dropna().astype(float).rename("value"), how="inner").assign(
            measure=each.name, binary=each.binary
        )
        for each, values in game.values.items()
        if each.tested
    ]
    empty = about.iloc[:0].assign(value=0.0, measure="", binary=False)
    return pd.concat(parts or [empty], ignore_index=True).rename(columns={"group_kind": COMPOSITION})


def by_round(game: Measured) -> pd.DataFrame:
    rows, keys = observations(game).dropna(subset="round"), [*_CELL, "round"]
    tallies = tally(rows, rows["value"], [*keys, "cluster", "binary"])
    return game.ordered(inference.estimates(tallies, keys).sort_values("round"))


def distributions(game: Measured) -> pd.DataFrame:
    """For each number, the share of values that are `at_most` a value."""
    rows = observations(game).query("not binary")
    parts = []
    for _, own in rows.groupby("measure", sort=False):
        steps = np.unique(own["value"])
        if len(steps) > _MOST_STEPS:
            steps = np.unique(np.quantile(own["value"], np.linspace(0, 1, _MOST_STEPS), method="nearest"))
        for key, cell in own.groupby(_CELL, sort=False, dropna=False):
            shares = stats.ecdf(cell["value"]).cdf.evaluate(steps)
            parts.append(
                pd.DataFrame({**dict(zip(_CELL, key, strict=True)), "value": steps, "at_most": shares})
            )
    return game.ordered(pd.concat(parts) if parts else pd.DataFrame(columns=[*_CELL, "value", "at_most"]))


def regression(game: Measured) -> pd.DataFrame:
    """Least squares on the player, on the treatments and mixed groups for each player, and on the round.

    Errors are clustered as by Stata's vce(cluster). `factor`, `level` and `who` name a term. Scripts, and
    bots that took over in mid-game, are left out.
    """
    arms = game.of_kind("human", "llm").query("not late")
    rows = (
        observations(game)
        .merge(arms[["arm", "who", "treatment"]])
        .sort_values(
            "arm",
            key=lambda names: names.map({arm: place for place, arm in enumerate(arms["arm"])}),
            kind="stable",
        )
    )
    fits = [_fit(own).assign(measure=name) for name, own in rows.groupby("measure", sort=False)]
    columns = ["measure", "factor", "level", "who", "coefficient", "se", "p", "n", "clusters"]
    return game.ordered(pd.concat(fits)[columns] if fits else pd.DataFrame(columns=columns))


def _fit(rows: pd.DataFrame) -> pd.DataFrame:
    levels = pd.DataFrame(list(rows["treatment"]), rows.index).drop(columns=SEAT_PART, errors="ignore")
    players = {who: rows["who"] == who for who in rows["who"].unique()}
    candidates = {("constant", "", ""): pd.Series(1, rows.index)}
    candidates |= {("player", "", who): players[who] for who in list(players)[1:]}
    for who, is_own in players.items():
        for name, own in levels.items():
            candidates |= {
                (str(name), level, who): is_own & (own == level)
                for level in own[is_own].dropna().unique()[1:]
            }
        candidates[COMPOSITION, "mixed", who] = is_own & rows[COMPOSITION].isin(["mixed"])
    if rows["round"].notna().all():
        candidates["round", "", ""] = rows["round"] - rows["round"].min()
    terms: dict[tuple[str, str, str], np.ndarray] = {}
    for key, values in candidates.items():  # without any that the earlier ones add up to
        x = np.column_stack([*terms.values(), values.to_numpy(float)])
        if np.linalg.matrix_rank(x.T @ x, hermitian=True) > len(terms):
            terms[key] = x[:, -1]
    x, cluster = np.column_stack(list(terms.values())), pd.factorize(rows["cluster"])[0]
    model = sm.OLS(rows["value"].to_numpy(), x)
    table = pd.DataFrame(list(terms), columns=["factor", "level", "who"])
    table = table.assign(
        coefficient=model.fit().params, se=np.nan, p=np.nan, n=len(rows), clusters=cluster.max() + 1
    )
    # Clustered errors are far too small for a cell that few groups stand behind.
    thinnest = rows.groupby(["arm", COMPOSITION], dropna=False)["cluster"].nunique().min()
    if thinnest >= inference.FEWEST_CLUSTERS and len(rows) > len(terms):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            fit = model.fit(cov_type="cluster", cov_kwds={"groups": cluster}, use_t=True)
            table[["se", "p"]] = np.where(
                fit.bse[:, None] > 1e-9, np.column_stack([fit.bse, fit.pvalues]), np.nan
            )
    return table


def rank_tests(game: Measured, contrasts: pd.DataFrame) -> pd.DataFrame:
    """`contrasts` with the uncorrected `p_rank` of a test on the groups' means.

    That is Mann and Whitney's on the groups that are on one side only or, if more are on both, Wilcoxon's
    signed-rank test on those.
    """
    tallies, pairs = game.tested(), contrasts[["arm", "against", "contrast"]].drop_duplicates()
    one, other = compare.sides(pairs, tallies, tallies)
    common = (
        one[[*compare.KEYS, "stratum"]]
        .drop_duplicates()
        .merge(other[[*compare.KEYS, "stratum"]].drop_duplicates())
    )
    sums = (
        side.merge(common).groupby([*compare.KEYS, "cluster"])[["n", "total"]].sum() for side in (one, other)
    )
    both = pd.concat([(each["total"] / each["n"]).round(9) for each in sums], axis="columns")
    rows = [(*key, *_rank_test(own)) for key, own in both.groupby(compare.KEYS)]
    found = pd.DataFrame(rows, columns=[*compare.KEYS, "rank_test", "p_rank"])
    return contrasts.merge(found.astype(dict.fromkeys(compare.KEYS, "str")), how="left")


def _rank_test(means: pd.DataFrame) -> tuple[str, float]:
    shared = means.dropna()
    one, other = (means[side].drop(shared.index).dropna() for side in (0, 1))
    apart = min(len(one), len(other))
    if max(apart, len(shared)) < inference.FEWEST_CLUSTERS:
        return "", np.nan
    if apart >= len(shared):
        tied = pd.concat([one, other]).nunique() == 1
        return "Mann–Whitney", 1.0 if tied else float(stats.mannwhitneyu(one, other).pvalue)
    gaps = (shared[0] - shared[1]).round(9)
    return "signed-rank", float(stats.wilcoxon(gaps).pvalue) if gaps.any() else 1.0
