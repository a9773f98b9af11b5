"""The tests of Guo (2023), which count every decision as independent, beside those that respect pairs."""

import numpy as np
import pandas as pd
from scipy import stats  # type: ignore[import-untyped]
from statsmodels.stats.proportion import proportions_ztest  # type: ignore[import-untyped]

from data_export.analysis import compare, split
from data_export.analysis.measured import Measured


def tests(game: Measured) -> pd.DataFrame:
    """`compare.between_arms` with `p_naive`: a two-proportion z-test, or a rank-sum test on offers."""
    table = compare.between_arms(game)
    sums = game.tallies.groupby(["arm", "measure"])[["total", "n"]].sum()
    offers = dict(list(split.proposals(game).groupby("arm")["percent"])) if "percent" in game.rows else {}

    def naive(arms: list[str], measure: str) -> float:
        if measure == split.OFFER.name:
            return float(stats.mannwhitneyu(*(offers[arm].to_numpy(float) for arm in arms)).pvalue)
        hits, n = sums.loc[[(arm, measure) for arm in arms]].to_numpy().T
        return float(proportions_ztest(hits, n)[1]) if 0 < hits.sum() < n.sum() else np.nan

    table["p_naive"] = [
        np.nan if np.isnan(row.p) else naive([row.arm, row.against], row.measure)
        for row in table.itertuples()
    ]
    return table
