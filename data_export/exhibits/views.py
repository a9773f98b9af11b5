"""Analyses' frames as the tables on the page."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from data_export.exhibits import words
from data_export.exhibits.content import Cell, Line, Shown, Table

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


def shown(table: Table) -> pd.DataFrame:
    """What the page shows of a table: lines in every cell, and no column without content."""
    frame = table.view if isinstance(table.view, pd.DataFrame) else view(table.data, table.view or {})
    cells = frame.map(lambda cell: (Line(cell),) if isinstance(cell, str) else cell)
    filled = cells.map(lambda cell: any(line.text not in ("", words.MISSING) for line in cell))
    return cells.loc[:, filled.any().to_numpy(bool)]


def stacked(first: str, *details: str) -> Shown:
    return (Line(first), *(Line(each, "small") for each in details if each))


def estimate(row: Any) -> Shown:
    """The value, and below it the interval and what it rests on."""
    basis = f"n {words.whole(row.n)} · {words.count(row.clusters, 'group')}"
    return stacked(words.level(row.estimate, row.binary), words.span(row.low, row.high, row.binary), basis)


def difference(row: Any) -> Shown:
    points = " points" if row.binary else ""
    value = words.amount(row.difference, row.binary, signed=True) + points
    return stacked(value, words.span(row.low, row.high, row.binary))


def margin(row: Any) -> str:
    return f"±{words.short(100 * row.margin)} points" if row.binary else f"±{words.short(row.margin)}"


def verdict(row: Any) -> Shown:
    if pd.isna(row.p):
        detail = row.note
    elif row.verdict == "equivalent":
        detail = f"within {margin(row)}"
    else:
        needed = getattr(row, "groups_needed", None)
        detail = "" if pd.isna(needed) else f"needs {words.whole(needed)} a side"
    return (Line(row.verdict, row.verdict), *stacked("", detail)[1:])


def test(row: Any) -> Shown:
    return words.p_value(row.p_holm)


def side(row: Any, prefix: str = "") -> Shown:
    value, n, clusters = (getattr(row, prefix + name) for name in ("estimate", "n", "clusters"))
    return stacked(words.level(value, row.binary), f"n {words.whole(n)} · {words.count(clusters, 'group')}")


def sides(one: str, other: str, tested: bool = True) -> dict[str, Cell]:
    """The columns of a contrast."""
    columns: dict[str, Cell] = {one: side, other: lambda row: side(row, "other_"), "Difference": difference}
    return columns | ({"Corrected p": test, "Verdict": verdict} if tested else {})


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
