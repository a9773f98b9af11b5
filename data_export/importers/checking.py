"""Collect what is wrong with a file, so that one message lists it all by line."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from data_export.errors import SeatlabError
from data_export.files import Row, Table
from data_export.numbers import Values

_MOST_LISTED = 20

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class Checker:
    """Columns go by their `column_name`."""

    def __init__(self, table: Table, numeric: Collection[str]) -> None:
        self.table = table
        self._values = Values(table, numeric)
        self._problems: dict[tuple[int, str], None] = {}

    def report(self, line: int, problem: str) -> None:
        self._problems[line, problem] = None

    def reject(self, row: Row, column: str, why: str) -> None:
        self.report(row.line, f'{self.table.headings[column]} "{row.cells[column][:60]}" {why}')

    def value(self, row: Row, column: str, kind: str, *, required: bool = False) -> Any:
        """None for an empty cell, a column that the file lacks, or a cell that is reported."""
        text = row.cells.get(column, "")
        if required and not text:
            self.report(row.line, f"{self.table.headings[column]} is empty")
        try:
            return self._values.read(text, kind)
        except ValueError as error:
            self.reject(row, column, str(error))
            return None

    def same(self, what: str, within: str, values: Mapping[int, Any]) -> None:
        """Reports the lines in `values` that differ from the commonest."""
        by_value = grouped(values, values.__getitem__)
        usual = max(by_value.values(), key=len, default=[])
        for line in values.keys() - usual:
            self.report(line, f"{what} differs from line {usual[0]}, which is of the same {within}")

    def stop_if_wrong(self) -> None:
        if self._problems:
            unit = "observation" if self.table.path.suffix.lower() == ".dta" else "line"
            lines = [f"  {unit} {line}: {problem}" for line, problem in sorted(self._problems)]
            more = [f"  and {len(lines) - _MOST_LISTED:,} more"] if len(lines) > _MOST_LISTED else []
            start = f"{self.table.path} has rows that cannot be right. Correct them and import it again."
            raise SeatlabError("\n".join([start, *lines[:_MOST_LISTED], *more]))
