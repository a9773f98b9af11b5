"""How far the truth can lie from a difference of two means, and how that shrinks with more clusters.

A few clusters that all agree, or that go all or nothing, understate their spread: a kind of cluster that
does the opposite may just not have come up. So the error toward each end of the scale allows for two such
unseen clusters, as far as the seen ones are lumpy. All arrays have an entry for each comparison.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special, stats  # type: ignore[import-untyped]

ALPHA = 0.05
FEWEST_CLUSTERS = 4
_MOST_CLUSTERS = 2**20
_TAIL_CLUSTERS = 8  # set by benchmarks/verdicts.py
_TINY = 1e-30


@dataclass(frozen=True)
class Side:
    estimate: np.ndarray
    variance: np.ndarray  # of the estimate
    floor: np.ndarray  # a share is never surer than independent decisions make it
    clusters: np.ndarray
    df: np.ndarray
    lumpy: np.ndarray  # from 0 to 1
    actors: np.ndarray  # in a cluster; unseen ones come singly
    skewed: np.ndarray  # 1 for an amount on a known scale
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Side":
        floor = (table["estimate"] * (1 - table["estimate"]) / table["n"]).where(table["binary"], 0)
        columns = table.assign(floor=floor)[list(cls.__dataclass_fields__)]
        return cls(*columns.to_numpy(float).T)

    def unseen(self, way: int) -> np.ndarray:
        """The variance that unseen clusters add upwards (1) or downwards (-1)."""
        distance = (self.highest if way > 0 else self.lowest) - self.estimate
        return (2 * self.lumpy * distance / ((self.df + 1) * self.actors + 3)) ** 2

    def seen(self, way: int) -> np.ndarray:
        """Amounts near one end have a long tail toward the other, which a few clusters seldom show."""
        middle, half = (self.highest + self.lowest) / 2, (self.highest - self.lowest) / 2 + _TINY
        tail = np.clip(way * (middle - self.estimate) / half, 0, 1) * self.skewed
        return np.maximum(self.variance * (1 + _TAIL_CLUSTERS * tail / self.clusters), self.floor)

    def with_groups(self, groups: np.ndarray) -> "Side":
        shrink = self.clusters / groups
        df = np.maximum((self.df + 1) / shrink - 1, 1)
        return replace(
            self, variance=self.variance * shrink, floor=self.floor * shrink, clusters=groups, df=df
        )


@dataclass(frozen=True)
class Gap:
    """`one` minus `other`. `shared` clusters are on both sides."""

    one: Side
    other: Side
    covariance: np.ndarray | float = 0
    shared: np.ndarray | float = 0

    def error(self, way: int) -> tuple[np.ndarray, np.ndarray]:
        """The standard error upwards (1) or downwards (-1), and Welch's degrees of freedom."""
        a, b = self.one, self.other
        seen = a.seen(way), b.seen(-way)
        estimated = np.maximum(sum(seen) - 2 * self.covariance, a.floor + b.floor) + _TINY
        variance = estimated + a.unseen(way) + b.unseen(-way)
        first, second = (own + _TINY for own in seen)
        df = (first + second) ** 2 / (first**2 / a.df + second**2 / b.df)
        df = np.minimum(df, np.maximum(a.clusters + b.clusters - self.shared - 1, 1))
        # The allowance for unseen clusters is no estimate, so it adds no doubt of its own.
        return np.sqrt(variance), np.minimum(df * (variance / estimated) ** 2, _MOST_CLUSTERS)

    def reach(self, way: int, tail: float | np.ndarray) -> np.ndarray:
        se, df = self.error(way)
        return -special.stdtrit(df, tail) * se

    def p_value(self, difference: np.ndarray) -> np.ndarray:
        """Two-sided, with the error toward zero."""
        se, df = np.where(difference > 0, self.error(-1), self.error(1))
        return 2 * stats.t.sf(np.abs(difference) / np.maximum(se, 1e-9), df)

    def with_groups(self, groups: np.ndarray) -> "Gap":
        a, b = self.one, self.other
        growth = groups / np.sqrt(a.clusters * b.clusters)
        shared = np.minimum(self.shared * growth, groups)
        return Gap(a.with_groups(groups), b.with_groups(groups), self.covariance / growth, shared)


def fewest_groups(is_enough: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """By bisection. NaN where no number is enough."""
    too_few, enough = np.full(size, FEWEST_CLUSTERS - 1.0), np.full(size, float(_MOST_CLUSTERS))
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        found = is_enough(middle)
        too_few, enough = np.where(found, too_few, middle), np.where(found, middle, enough)
    return np.where(enough < _MOST_CLUSTERS, enough, np.nan)


def groups_for_power(
    pilot: Side, binary: np.ndarray, size: np.ndarray, level: np.ndarray, power: float
) -> np.ndarray:
    """Clusters in each of two arms, so that `Gap`'s test at `level` finds a true difference of `size`.

    The second arm lies toward the middle of the scale. A share's spread grows with p(1 - p).
    """
    down = pilot.estimate > (pilot.lowest + pilot.highest) / 2
    moved = pilot.estimate + np.where(down, -size, size)
    before, after = (np.clip(share * (1 - share), 0, None) for share in (pilot.estimate, moved))
    growth = np.where(binary, after / np.maximum(before, 1e-12), 1)
    # Where the pilot always or never did it, nothing says that the other arm is not all or nothing.
    variance = np.where(binary & (before == 0), after / pilot.clusters, pilot.variance * growth)
    gap = Gap(pilot, replace(pilot, estimate=moved, variance=variance, floor=pilot.floor * growth))

    def is_enough(groups: np.ndarray) -> np.ndarray:
        study = gap.with_groups(groups)
        se, df = np.where(down, study.error(-1), study.error(1))
        true_se = np.sqrt(study.one.variance + study.other.variance)
        return size >= stats.t.isf(level / 2, df) * se + stats.t.ppf(power, df) * true_se

    return fewest_groups(is_enough, len(size))
