"""How far an arm's choices in Flip a Coin or Vote lie from the lab's, and whether chance explains it."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats  # type: ignore[import-untyped]

from data_export.analysis import flipvote, inference
from data_export.analysis.flipvote import CELL, STAGES, FlipVote
from data_export.analysis.plan import SHARES

ALL = "all"
SEED = 2021
FLOOR_DRAWS = 4_000
PERMUTATIONS = 9_999
IS_THE_LAB = "these are the lab's own choices"
TOOK_OVER = "it took over from people in mid-game"
NO_CELLS = "no cell in common with the lab"

_AT_ONCE = 500
_FEWEST_ARRANGEMENTS = 40  # with fewer, no arrangement is rare enough for the 5% level


def gaps(cells: pd.DataFrame, by: str = "arm") -> pd.DataFrame:
    """Cells with `n` and `chose_first`, each with its `gap` to the lab in points. Others are left out."""
    lab = flipvote.dataset_cells(flipvote.lab())
    lab = lab[CELL].assign(lab_n=lab["n"], lab_share=lab["chose_first"] / lab["n"])
    both = cells.loc[cells["n"] > 0, [by, *CELL, "n", "chose_first"]].merge(lab, on=CELL)
    return both.assign(gap=100 * (both["chose_first"] / both["n"] - both["lab_share"]))


def distances(cells: pd.DataFrame, by: str = "arm") -> pd.DataFrame:
    """Mean absolute and squared gap by stage and in all, beside the sampling floor.

    The floor is the distance between two independent samples from the lab's shares, in the same cells and
    with the same numbers of choices as these two.
    """
    found = dict(list(gaps(cells, by).groupby(by)))
    rows = []
    for name in cells[by].unique():
        if (own := found.get(name)) is None:
            rows += [{by: name, "stage": stage, "cells": 0, "n": 0} for stage in (*STAGES, ALL)]
            continue
        own = own.sort_values(CELL)
        noise = _noise(own)
        for stage, within in _stages(own["stage"].to_numpy()):
            row = {by: name, "stage": stage, "cells": within.sum(), "n": own["n"][within].sum()}
            rows.append(row | (_distance(own["gap"][within], noise[:, within]) if within.any() else {}))
    columns = ["cells", "n", "mean_abs", "floor_abs", "floor_low", "floor_high", "mean_sq", "floor_sq"]
    return pd.DataFrame(rows, columns=[by, "stage", *columns])


def _stages(of_cells: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield from ((stage, of_cells == stage) for stage in STAGES)
    yield ALL, np.ones(len(of_cells), dtype=bool)


def _noise(cells: pd.DataFrame) -> np.ndarray:
    generator, shape = np.random.default_rng(SEED), (FLOOR_DRAWS, len(cells))
    sizes = (cells[name].to_numpy(int) for name in ("n", "lab_n"))
    one, other = (generator.binomial(n, cells["lab_share"].to_numpy(float), shape) / n for n in sizes)
    return 100 * (one - other)


def _distance(gap: pd.Series, noise: np.ndarray) -> dict[str, float]:
    floor = np.abs(noise).mean(axis=1)
    low, high = np.quantile(floor, [0.025, 0.975])
    observed = {"mean_abs": gap.abs().mean(), "mean_sq": (gap**2).mean()}
    return observed | {
        "floor_abs": floor.mean(),
        "floor_low": low,
        "floor_high": high,
        "floor_sq": (noise**2).mean(),
    }


def from_lab(game: FlipVote) -> pd.DataFrame:
    """`distances` of every arm, with the test of whether it chooses as the lab's people did."""
    table = distances(flipvote.cells(game))
    lab = flipvote.choice_counts(flipvote.lab())
    tests = [
        permutation_test(own, lab).assign(arm=arm, at_most=upper_bounds(own, lab))
        for arm, own in flipvote.choice_counts(game).groupby("arm")
    ]
    columns = ["arm", "stage", "clusters", "other_clusters", "p", "note", "at_most"]
    table = table.merge(pd.concat(tests) if tests else pd.DataFrame(columns=columns), on=["arm", "stage"])
    table.loc[table["arm"].isin(game.lab_arms), ["p", "note"]] = np.nan, IS_THE_LAB
    table.loc[table["arm"].isin(game.arms.query("late == True")["arm"]), ["p", "note"]] = np.nan, TOOK_OVER
    # The totals answer the main question. Stages, and scripts as mere yardsticks, are families of their own.
    families = [table["stage"] == ALL, table["arm"].isin(game.of_kind("scripted")["arm"])]
    table["p_holm"] = table["p"].astype(float).groupby(families).transform(inference.holm)
    table["p_holm"] = (flipvote.LAB_FAMILIES * table["p_holm"]).clip(upper=1)
    table["at_most"] = table["at_most"].astype(float).where(table["p"].notna())
    table["margin"] = 100 * game.margins.get(SHARES, inference.SHARE_MARGIN)
    table["verdict"] = inference.verdicts(table["p_holm"], table["at_most"] < table["margin"])
    return table.assign(note=table.pop("note"))


def upper_bounds(one: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    """By stage, a one-sided 95% bound on the true distance, from a jackknife over both sides' clusters.

    It is cautious, since sampling noise adds to the distance that is observed.
    """
    cells = one[CELL].drop_duplicates().merge(other[CELL].drop_duplicates())
    stages = np.column_stack([within for _, within in _stages(cells["stage"].to_numpy())]).astype(float)
    if cells.empty:
        return np.full(stages.shape[1], np.nan)

    def shares(side: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """In all, and without each cluster. A cell that only this cluster has stays as it is."""
        sums = side.merge(cells.reset_index()).groupby(["cluster", "index"])[["n", "total"]].sum()
        n, total = (sums[name].unstack(fill_value=0).to_numpy(float) for name in ("n", "total"))
        whole, rest = total.sum(axis=0) / n.sum(axis=0), n.sum(axis=0) - n
        return whole, np.where(rest > 0, (total.sum(axis=0) - total) / np.maximum(rest, 1), whole)

    def mean_gap(gaps: np.ndarray) -> np.ndarray:
        return 100 * np.abs(gaps) @ stages / np.where(stages.any(axis=0), stages.sum(axis=0), np.nan)

    (a, without_a), (b, without_b) = shares(one), shares(other)
    jackknives = [mean_gap(without_a - b), mean_gap(a - without_b)]
    se = np.sqrt(sum((len(each) - 1) * each.var(axis=0) for each in jackknives))
    return mean_gap(a - b) + stats.t.isf(inference.ALPHA, max(min(map(len, jackknives)) - 1, 1)) * se


def permutation_test(one: pd.DataFrame, other: pd.DataFrame, draws: int = PERMUTATIONS) -> pd.DataFrame:
    """By stage: could whole clusters, swapped within treatments, lie this far apart?

    Both sides have `cluster`, the cell's columns, `n` and `total`, and they share no cluster.
    """
    common = one[CELL].drop_duplicates().merge(other[CELL].drop_duplicates())
    both = pd.concat([one.merge(common).assign(first=True), other.merge(common).assign(first=False)])
    stages = [*STAGES, ALL]
    counts = pd.concat([both, both.assign(stage=ALL)]).groupby(["first", "stage"])["cluster"].nunique()
    table = pd.DataFrame({"stage": stages})
    for name, first in {"clusters": True, "other_clusters": False}.items():
        table[name] = [counts.get((first, stage), 0) for stage in stages]
    fewest = table[["clusters", "other_clusters"]].min(axis=1)
    table["p"] = np.nan
    if fewest.max() >= inference.FEWEST_CLUSTERS:
        # Participants who play several treatments cannot be swapped as a whole: Bonferroni over treatments.
        spanning = both.groupby(["first", "cluster"])["treatment"].nunique().max() > 1
        parts = [part for _, part in both.groupby("treatment")] if spanning else [both]
        p = pd.DataFrame([_p_values(part, draws) for part in parts])
        table["p"] = (p.min() * p.count()).clip(upper=1).where(fewest >= inference.FEWEST_CLUSTERS)
    return table.assign(note=np.select([fewest == 0, table["p"].isna()], [NO_CELLS, inference.TOO_FEW], ""))


def _p_values(both: pd.DataFrame, draws: int) -> np.ndarray:
    unit = both.groupby(["treatment", "first", "cluster"]).ngroup().to_numpy()
    cell = both.groupby(CELL).ngroup().to_numpy()
    n, total = np.zeros((2, unit.max() + 1, cell.max() + 1))
    np.add.at(n, (unit, cell), both["n"].to_numpy(float))
    np.add.at(total, (unit, cell), both["total"].to_numpy(float))
    units, cells = (both.iloc[np.unique(codes, return_index=True)[1]] for codes in (unit, cell))
    blocks = [own.to_numpy(float) for _, own in units.groupby("treatment")["first"]]
    if math.prod(math.comb(len(block), int(block.sum())) for block in blocks) < _FEWEST_ARRANGEMENTS:
        return np.full(len(STAGES) + 1, np.nan)
    stages = np.column_stack([within for _, within in _stages(cells["stage"].to_numpy())]).astype(float)
    observed = _statistic(np.concatenate(blocks)[None], n, total, stages)[0]
    generator, as_far = np.random.default_rng(SEED), np.zeros(stages.shape[1])
    for done in range(0, draws, _AT_ONCE):
        size = min(_AT_ONCE, draws - done)
        sides = np.hstack([generator.permuted(np.tile(block, (size, 1)), axis=1) for block in blocks])
        as_far += (_statistic(sides, n, total, stages) >= observed - 1e-9).sum(axis=0)
    return (as_far + 1) / (draws + 1)


def _statistic(sides: np.ndarray, n: np.ndarray, total: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The mean squared gap by stage, each gap in units of its standard error.

    Raw gaps would make a side of small clusters look far away merely for being small.
    """
    share, correlation = total.sum(axis=0) / n.sum(axis=0), _correlation(n, total)
    own = [sides @ each for each in (n, total, n**2)]
    rest = [each.sum(axis=0) - part for each, part in zip((n, total, n**2), own, strict=True)]
    known = (own[0] > 0) & (rest[0] > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = own[1] / own[0] - rest[1] / rest[0]
        spread = sum(
            (1 - correlation) / size + correlation * squares / size**2 for size, _, squares in (own, rest)
        )
        scores = np.nan_to_num(gap**2 / (share * (1 - share) * spread), posinf=0) * known
        return np.nan_to_num((scores @ stages) / (known @ stages))


def _correlation(n: np.ndarray, total: np.ndarray) -> float:
    """Between two choices of one cluster in one cell. It ignores the sides, so swapping cannot change it."""
    share = total.sum(axis=0) / n.sum(axis=0)
    alike = ((total - n * share) ** 2 - total * (1 - share) ** 2 - (n - total) * share**2).sum()
    possible = (n * (n - 1) * share * (1 - share)).sum()
    return float(np.clip(alike / possible, 0, 1)) if possible else 0.0
