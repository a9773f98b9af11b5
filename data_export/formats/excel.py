"""Tables as one Excel workbook. What passes Excel's limits is split, never cut."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from data_export.dataset.cells import inert
from data_export.dataset.writing import short_name
from data_export.errors import SeatlabError

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
_MAX_TEXT = 32_767  # UTF-16 units
_PART = 4_000  # characters; they fit a cell even if each needs an escape
_EXACT = 10**15
_LONG_TEXT = "long_text"
# What XML cannot hold, and text that looks like Excel's escape for it.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    book = _Book()
    for name, frame in tables.items():
        if len(frame.columns) > MAX_COLUMNS:
            raise SeatlabError(f"{name} has more than Excel's {MAX_COLUMNS:,} columns. Use another format.")
    for name, frame in tables.items():
        book.add(name, frame)
    if book.long_texts:
        book.add(
            _LONG_TEXT, pd.DataFrame(book.long_texts, columns=["sheet", "row", "column", "part", "text"])
        )
    book.workbook.save(path)


class _Book:
    def __init__(self) -> None:
        self.workbook = Workbook(write_only=True)
        self.long_texts: list[tuple[str, int, str, int, str]] = []
        self._titles = {"history"}  # Excel keeps this one for itself

    def add(self, name: str, frame: pd.DataFrame) -> None:
        names = list(frame.columns)
        for start in range(0, max(len(frame), 1), MAX_ROWS):
            sheet = self.workbook.create_sheet(short_name(name, 31, self._titles))
            sheet.freeze_panes = "A2"
            sheet.append([_text_cell(sheet, column) for column in names])
            rows = frame.iloc[start : start + MAX_ROWS].astype(object).itertuples(index=False, name=None)
            for number, row in enumerate(rows, 2):
                sheet.append([self._cell(sheet, number, *pair) for pair in zip(names, row, strict=True)])

    def _cell(self, sheet: Any, row: int, column: str, value: Any) -> Any:
        if isinstance(value, int):
            return int(value) if abs(value) < _EXACT else _text_cell(sheet, str(value))
        if not isinstance(value, str):
            return None if value is pd.NA else value
        text = value.replace("\r\n", "\n")  # Excel's line break
        if len(text) > _PART and len(_escaped(text).encode("utf-16-le")) > 2 * _MAX_TEXT:
            parts = [text[start : start + _PART] for start in range(0, len(text), _PART)]
            self.long_texts += [(sheet.title, row, column, *part) for part in enumerate(parts, 1)]
            text = f"[Too long for one cell: see the sheet {_LONG_TEXT}]"
        return _text_cell(sheet, text)


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type = "s"  # openpyxl would take "=1+1" for a formula, and "#N/A" for an error
    if inert(text) != text:
        cell.quotePrefix = True  # it stays text even when somebody edits the cell
    return cell
