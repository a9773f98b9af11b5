"""Analyses' frames as the tables on the page."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from data_export.exhibits import words
from data_export.exhibits.content import Cell, Line, Shown

MOST_ROWS = 120
_MOST_COLUMNS = 5


def view(frame: pd.DataFrame, columns: Mapping[str, Cell]) -> pd.DataFrame:
    def text(row: Any, cell: Cell) -> Shown:
        if callable(cell):
            return cell(row)
        value = getattr(row, cell)
        return value if isinstance(value, str) else words.whole(value)

    # One row more than the page shows, so that it can say that there are more.
    rows = [[text(row, cell) for cell in columns.values()] for row in frame.head(MOST_ROWS + 1).itertuples()]
    return pd.DataFrame(rows, columns=list(columns), dtype=object)


def stacked(first: str, *details: str, strong: bool = False) -> Shown:
    return (Line(first, strong=strong), *(Line(each, "small") for each in details if each))


def estimate(row: Any) -> Shown:
    """The value, and below it the interval and what it rests on."""
    basis = f"n {words.whole(row.n)} · {words.count(row.clusters, 'group')}"
    return stacked(words.level(row.estimate, row.binary), words.span(row.low, row.high, row.binary), basis)


def difference(row: Any) -> Shown:
    points = " points" if row.binary else ""
    value = words.amount(row.difference, row.binary, signed=True) + points
    return stacked(value, words.span(row.low, row.high, row.binary))


def test(row: Any) -> Shown:
    if pd.isna(row.p):
        return stacked("", row.note)
    return stacked(words.p_value(row.p_holm), f"uncorrected {words.p_value(row.p)}", strong=row.p_holm < 0.05)


def side(row: Any, prefix: str = "") -> Shown:
    value, n, clusters = (getattr(row, prefix + name) for name in ("estimate", "n", "clusters"))
    return stacked(words.level(value, row.binary), f"n {words.whole(n)} · {words.count(clusters, 'group')}")


def sides(one: str, other: str, tested: bool = True) -> dict[str, Cell]:
    """The columns of a contrast."""
    columns: dict[str, Cell] = {one: side, other: lambda row: side(row, "other_"), "Difference": difference}
    return columns | ({"Corrected p": test} if tested else {})


def grid(
    frame: pd.DataFrame, down: str, across: str, cell: Callable[[Any], Shown] = estimate
) -> pd.DataFrame:
    """One cell for each row of `frame`, turned so that the table is not wider than it needs to be."""
    if frame[across].nunique() > max(_MOST_COLUMNS, frame[down].nunique()):
        down, across = across, down
    cells = {(str(getattr(row, down)), str(getattr(row, across))): cell(row) for row in frame.itertuples()}
    rows, columns = (list(dict.fromkeys(key[place] for key in cells)) for place in (0, 1))
    body = [[row, *(cells.get((row, column), words.MISSING) for column in columns)] for row in rows]
    return pd.DataFrame(body, columns=[down.capitalize().replace("_", " "), *columns], dtype=object)


def decimal(column: str, digits: int = 1) -> Cell:
    return lambda row: words.number(getattr(row, column), digits)
