"""The tables and tests of Hutschemaekers (2024), for comparison with that thesis and not as a verdict.

Its tests treat a stage's 24 cells as independent observations. The first rejects even for two samples of
the same people, since a distance is never negative. `distance.from_lab` has the test to rely on.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats  # type: ignore[import-untyped]

from data_export.analysis import distance, flipvote
from data_export.analysis.flipvote import CELL, STAGES, FlipVote

CONTROLS = {
    "wording": ["run1", "run2"],
    "reasoning": ["run3", "run4"],
    "role": ["run5", "run6", "run7"],
    "persona": ["run8", "run9", "run10"],
    "temperature": ["run11", "run12", "run13"],
}
_FEWEST_CELLS = 3


def published() -> pd.DataFrame:
    """Tables 7 to 12 as printed, in points and per cent."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def _errors(cells: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """For each stage and metric, a row for each cell and a column for each arm."""
    gaps = distance.gaps(cells)
    for stage in STAGES:
        own = gaps[gaps["stage"] == stage].pivot(index=CELL, columns="arm", values="gap")
        own = own.reindex(columns=cells["arm"].unique()).astype(float)
        yield from (({"stage": stage, "metric": m}, e) for m, e in {"abs": own.abs(), "sq": own**2}.items())


def _p(test: Callable[..., Any], errors: pd.DataFrame, **options: Any) -> float:
    """Over the cells that all the columns have."""
    if len(errors := errors.dropna()) < _FEWEST_CELLS:
        return np.nan
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # equal errors give no p-value
        return float(test(*errors.to_numpy().T, **options).pvalue)


def t_tests(cells: pd.DataFrame, baselines: Mapping[str, str]) -> pd.DataFrame:
    """Tables 7 and 10. `p_lab` tests errors against 0. `p_baseline` is paired, one-sided as they fell."""
    rows = [
        {"arm": arm, **key, "cells": errors[arm].count(), "mean": errors[arm].mean()}
        | {"p_lab": _p(stats.ttest_1samp, errors[[arm]], popmean=0), "baseline": baselines.get(arm)}
        | ({"p_baseline": _p(stats.ttest_rel, errors[[arm, baselines[arm]]]) / 2} if arm in baselines else {})
        for key, errors in _errors(cells)
        for arm in errors
    ]
    return pd.DataFrame(
        rows, columns=["arm", "stage", "metric", "cells", "mean", "p_lab", "baseline", "p_baseline"]
    )


def anova(cells: pd.DataFrame, controls: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """One-way ANOVA between the arms of each control."""
    rows = [
        {"control": control, **key, "arms": len(arms), "p": _p(stats.f_oneway, errors[list(arms)])}
        for key, errors in _errors(cells)
        for control, arms in controls.items()
    ]
    return pd.DataFrame(rows, columns=["control", "stage", "metric", "arms", "p"])


def design(arms: pd.DataFrame) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each arm's baseline, which is its model's first arm, and the controls among cells named run1 and on."""
    baselines: dict[str, str] = {}
    controls = {}
    for _, own in arms.groupby(["dataset", "who"], sort=False):
        first, *others = own.sort_values("condition", key=lambda names: names != "run0", kind="stable")["arm"]
        baselines |= dict.fromkeys(others, first)
        for control, names in CONTROLS.items():
            if len(found := list(own.loc[own["condition"].isin(names), "arm"])) > 1:
                controls[f"{control} ({found[0]} and others)"] = found
    return baselines, controls


def overview(game: FlipVote) -> pd.DataFrame:
    """Table 6: the smallest, mean and largest distance among each model's arms."""
    table = distance.distances(flipvote.cells(game)).merge(game.of_kind("llm")[["arm", "dataset", "who"]])
    spans = {
        f"{name}_{metric}": (f"mean_{metric}", name)
        for metric in ("abs", "sq")
        for name in ("min", "mean", "max")
    }
    grouped = table.dropna().groupby(["dataset", "who", "stage"], sort=False)
    return grouped.agg(arms=("arm", "size"), **spans, floor_abs=("floor_abs", "mean")).reset_index()


def scores(game: FlipVote) -> pd.DataFrame:
    """Tables 8, 9, 11 and 12 in per cent. As there, a pick between equally good rules is not efficient."""
    columns = {
        "efficient": ("efficient", None),
        **{f"efficient_{stage}": ("efficient", stage) for stage in STAGES},
        **{f"rational_{stage}": ("rational", stage) for stage in STAGES[1:]},
        "truth": ("truth", None),
        "true_sign": ("true_sign", None),
        **{
            f"{name}_{sign}": (name, sign)
            for name in ("true_sign", "sincere")
            for sign in ("positive", "negative")
        },
    }
    table = game.arms[["arm"]].set_index("arm")
    for column, (counted, stage) in columns.items():
        own = game.counts[game.counts["stage"] == stage] if stage else game.counts
        hits = own[own["counted"] == counted].groupby("arm")["total"].sum()
        base = own[own["counted"] == ("chose_first" if counted == "efficient" else counted)]
        n = base.groupby("arm")["n"].sum()
        table[column] = 100 * hits.reindex(n.index, fill_value=0) / n
    return table.reset_index()
