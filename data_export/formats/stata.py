"""A table as a Stata file, with variable and value labels."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.stata import StataParser

from data_export.dataset.columns import LEVELS, Column
from data_export.dataset.writing import short_name

_UNICODE_FORMAT: Any = 118  # Stata 14 and later
_MAX_LABEL = 80
_MAX_FIXED_TEXT = 244  # bytes; a longer text makes its column strL, which pads nothing
_EXACT = 2**53
_RESERVED = {*StataParser().RESERVED_WORDS, "if", "in", "using"}


def write_stata(frame: pd.DataFrame, columns: list[Column], path: Path) -> None:
    taken: set[str] = set()
    data, labels, value_labels, long_texts = {}, {}, {}, []
    for column in columns:
        name = short_name(_legal(column.name), 32, taken)
        data[name], levels = _encoded(frame[column.name], column)
        label = " ".join(
            (column.meaning if name == column.name else f"{column.name}: {column.meaning}").split()
        )
        labels[name] = label if len(label) <= _MAX_LABEL else f"{label[: _MAX_LABEL - 3]}..."
        if levels:
            value_labels[name] = levels
        if data[name].dtype == object and any(len(text.encode()) > _MAX_FIXED_TEXT for text in data[name]):
            long_texts.append(name)
    pd.DataFrame(data).to_stata(
        path,
        version=_UNICODE_FORMAT,
        write_index=False,
        variable_labels=labels,
        value_labels=value_labels,
        convert_strl=long_texts,
    )


def _legal(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    if not name[0].isalpha():
        return f"v{name}"
    return f"{name}_" if name in _RESERVED or re.fullmatch(r"str\d+", name) else name


def _encoded(values: pd.Series, column: Column) -> tuple[pd.Series, dict[float, str]]:
    """Only a fixed list of levels gets codes: codes that varied by dataset would append wrongly."""
    if column.type == "boolean":
        return values.astype("Int8"), {0: "no", 1: "yes"}
    levels = LEVELS.get(column, ())
    if levels and values.dropna().isin(levels).all():
        codes = {level: code for code, level in enumerate(levels, 1)}
        return values.map(codes).astype("Int8"), {code: level for level, code in codes.items()}
    if column.type == "text" or (column.type == "integer" and (values.abs() > _EXACT).any()):
        # NUL would end a Stata string.
        return values.astype("string").fillna("").str.replace("\0", "\ufffd").astype(object), {}
    is_long = column.type == "integer" and not (values.abs() > 2_000_000_000).any()
    return values.astype("Int32" if is_long else "float64"), {}
