"""Personas from a template and a table with one row for each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from data_export.errors import SeatlabError
from data_export.files import Row, is_summary, read_table
from llm_bots.prompts.template import fill, placeholders

# What R, pandas, Stata, databases and Excel write where there is no value.
_MISSING = re.compile(r"NA|N/A|n/a|NaN|nan|NULL|<NA>|\.|#N/A|#NV|#[A-Z/0]+[!?]")
_NOTHING = "(none)"


@dataclass(frozen=True)
class Persona:
    text: str
    number: int  # counts the table's rows from 1
    line: int  # where that row is in the file
    cells: Mapping[str, str]  # the whole row, by data_export.files.column_name()


def fill_personas(template: str, path: Path) -> list[Persona]:
    """One persona for each row, from a template such as "You are {age} years old."."""
    try:
        columns = placeholders(template)
    except ValueError as error:
        raise SeatlabError(f"The persona for {path} {error}") from None
    if not columns:
        raise SeatlabError(f"The persona uses no column of {path}. Name one in braces, as in {{age}}.")
    rows = read_table(path, columns)
    if not rows:
        raise SeatlabError(f"{path} has no row below its header. Add one for each persona.")
    _refuse_summary(path, rows[-1])
    return [
        Persona(
            fill(template, {name: _value(path, row, name) for name in columns}), number, row.line, row.cells
        )
        for number, row in enumerate(rows, 1)
    ]


def _refuse_summary(path: Path, last: Row) -> None:
    caption = next(filter(None, last.cells.values()), "")
    if is_summary(caption):
        raise SeatlabError(f'{path}, line {last.line}: the row "{caption}" describes no persona. Remove it.')


def _value(path: Path, row: Row, column: str) -> str:
    cell = row[column]
    if not cell or _MISSING.fullmatch(cell):
        state = f'holds "{cell}", which marks a missing value' if cell else "is empty"
        raise SeatlabError(
            f'{path}, line {row.line}: the cell in column "{column}" {state}. '
            f"Write the value out, write {_NOTHING} for no text, or remove the row."
        )
    return "" if cell == _NOTHING else cell
