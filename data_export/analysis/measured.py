"""One game's data in the form that all comparisons share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from data_export.analysis.plan import SHARES

TALLY = ["arm", "cluster", "group_kind", "stratum"]


@dataclass(frozen=True)
class Measure:
    name: str
    binary: bool = True
    tested: bool = False  # the others only describe, so that they do not weaken the corrected tests
    accuracy: bool = False  # 1 is the choice of somebody who maximises their payoff or follows their goal
    selfish: bool = False  # what is right here costs the others, so it is no skill that people lack
    scale: tuple[float, float] | None = None  # of a number: its lowest and highest value
    margin: float | None = None  # a tenth of the scale, unless it is given
    given: str = ""  # a column that must be the same where kinds of players are compared


@dataclass(frozen=True)
class Measured:
    rows: pd.DataFrame  # the game's table, with `arm`, `who` and `cluster`
    arms: pd.DataFrame
    measures: Sequence[Measure]
    tallies: pd.DataFrame  # TALLY, `measure`, `binary`, `n`, `total`, and perhaps `weight` and `given`
    values: Mapping[Measure, pd.Series] = field(default_factory=dict, kw_only=True)  # for some of `rows`
    margins: Mapping[str, float] = field(default_factory=dict, kw_only=True)  # the study's own

    def tested(self) -> pd.DataFrame:
        """The tallies that are tested, with each measure's scale and margin."""
        rows = []
        for each in (each for each in self.measures if each.tested):
            low, high = each.scale or ((0, 1) if each.binary else (math.nan, math.nan))
            default = self.margins.get(SHARES) if each.binary else each.margin
            rows.append((each.name, low, high, self.margins.get(each.name, default or (high - low) / 10)))
        scales = pd.DataFrame(rows, columns=["measure", "lowest", "highest", "margin"])
        return self.tallies.merge(scales.astype({"measure": "str"}), on="measure")

    def of_kind(self, *kinds: str) -> pd.DataFrame:
        return self.arms[self.arms["seat_kind"].isin(kinds)]

    def ordered(self, table: pd.DataFrame) -> pd.DataFrame:
        """By arm and measure, each in its own order."""
        orders = {"arm": self.arms["arm"], "measure": [measure.name for measure in self.measures]}
        places = {key: {name: place for place, name in enumerate(order)} for key, order in orders.items()}
        by = [key for key in orders if key in table]
        return table.sort_values(by, key=lambda c: c.map(places[c.name]), kind="stable", ignore_index=True)


def tally(rows: pd.DataFrame, values: pd.Series, by: Sequence[str]) -> pd.DataFrame:
    """`n` and `total` of the values that are not missing. `values` may cover only some of the rows."""
    known = values.dropna().astype(float)
    grouped = rows.loc[known.index, list(by)].assign(value=known).groupby(list(by), sort=False, dropna=False)
    return grouped["value"].agg(n="size", total="sum").reset_index()


def measured(
    rows: pd.DataFrame, arms: pd.DataFrame, values: Mapping[Measure, pd.Series], margins: Mapping[str, float]
) -> Measured:
    """`rows` have the columns in TALLY, and `weight`."""
    tallies = stack(
        (tally(rows.assign(given=rows.get(each.given, 0)), own, [*TALLY, "weight", "given"]), each)
        for each, own in values.items()
    )
    return Measured(rows, arms, list(values), tallies, values=values, margins=margins)


def stack(tallies: Iterable[tuple[pd.DataFrame, Measure]]) -> pd.DataFrame:
    parts = [own.assign(measure=measure.name, binary=measure.binary) for own, measure in tallies]
    empty = pd.DataFrame(columns=[*TALLY, "measure", "binary", "n", "total"])
    types = {"arm": "str", "measure": "str", "binary": bool, "n": int, "total": float}
    return (pd.concat(parts, ignore_index=True) if parts else empty).astype(types)


def numbered(rows: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """One number for each combination of the columns' values."""
    return rows.groupby(list(columns), sort=False, dropna=False).ngroup()
