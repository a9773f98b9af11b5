"""The one place that reads users' files, as Notepad and Excel save them."""

import csv
import io
import os
import re
import tomllib
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from data_export.errors import SeatlabError, suggest

MAX_BYTES = 50_000_000  # of a file, and of a workbook once unpacked
MAX_ROWS = 200_000
MAX_COLUMNS = 200_000  # oTree's wide export has one for each field and round
MAX_CELLS = 25_000_000  # of a sheet
HEADER_WITHIN = 50  # rows that are not empty
MAX_TOML_CHARACTERS = 2_000_000
MAX_TOML_DEPTH = 32
MAX_NAME = 1000  # characters of a heading that count

# tomllib needs memory for the square of a dotted key's parts.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{MAX_TOML_DEPTH}}}")
_SUMMARY = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|count|anzahl|mean|average|mittelwert)(:? \d+|:)?", re.IGNORECASE
)

# Split at the wrong separator, a long row is one cell.
csv.field_size_limit(MAX_BYTES)

Record = tuple[int, list[str]]  # a line number and that line's cells


@dataclass(frozen=True)
class Row:
    line: int  # as an editor or a spreadsheet counts it
    cells: Mapping[str, str]  # by column_name()

    def __getitem__(self, column: str) -> str:
        return self.cells[column_name(column)]


@dataclass(frozen=True)
class Table:
    path: Path
    headings: dict[str, str]  # as the file spells them, by column_name()
    rows: list[Row]
    separator: str | None  # None in a workbook or a Stata file


def column_name(heading: str) -> str:
    """The same name for "Field of study", " FIELD OF  STUDY" and "field_of_study"."""
    return "_".join(unicodedata.normalize("NFC", heading[:MAX_NAME]).casefold().replace("_", " ").split())


def typed_path(name: str | Path) -> Path:
    """A path as somebody typed it, on any system. Notebooks and Windows' shells leave "~" as it is."""
    if re.search("[\b\t\n\f\r]", text := str(name)):
        raise SeatlabError(f"In {text!r}, a backslash has become a control character. Write the path with /.")
    return Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 (pathlib's fails on "~draft")


def read_text(path: Path) -> str:
    """The file's text, with "\\n" for every kind of line end."""
    matches = from_bytes(_read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    # Not .best(), which takes a short UTF-8 text such as "€" for cp1252.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in (text := str(match)):
        raise SeatlabError(f"{path} is not a text file. Save it as text in the UTF-8 encoding.")
    if text.startswith("{\\rtf"):
        raise SeatlabError(f"{path} is rich text, as Word and TextEdit save it. Save it as plain text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return parse_toml(text, str(path))
    except tomllib.TOMLDecodeError as error:
        raise SeatlabError(f"{path} is not valid TOML: {error}.{_toml_advice(text, str(error))}") from None


def parse_toml(text: str, source: str) -> dict[str, Any]:
    """Raises TOMLDecodeError for bad syntax, and SeatlabError for what would exhaust time or memory."""
    if len(text) > MAX_TOML_CHARACTERS:
        raise SeatlabError(f"{source} has more than {MAX_TOML_CHARACTERS:,} characters. Keep what is needed.")
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise SeatlabError(f"{source}, line {line}: a key may have {MAX_TOML_DEPTH} parts. Remove some dots.")
    try:
        data = tomllib.loads(text)
        _check_depth(data, MAX_TOML_DEPTH)
    except RecursionError:
        raise SeatlabError(f"{source} nests lists or tables too deeply. Remove some brackets.") from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        raise SeatlabError(f"{source} has a number with thousands of digits. Shorten it.") from None
    return data


def _check_depth(value: object, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels - 1)


def is_summary(caption: str) -> bool:
    """Whether a row that begins with this cell sums up those above it."""
    return bool(_SUMMARY.fullmatch(caption))


def read_table(path: Path, expect: Collection[str]) -> list[Row]:
    """The rows of a CSV, TSV, xlsx or Stata file, below the header that has the columns in `expect`."""
    return find_table(path, expect, required=expect).rows


def find_table(path: Path, likely: Collection[str], required: Collection[str] = ()) -> Table:
    """The table below the header that has most of the `likely` columns."""
    wanted, suffix, separator = [column_name(name) for name in likely], path.suffix.lower(), None
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise SeatlabError(f"{path} is in a format that Seatlab does not read. Save it as .xlsx or .csv.")
    if suffix in (".xlsx", ".xlsm"):
        records = _workbook_records(path, wanted)
    elif suffix == ".dta":
        records = list(_filled(path, _stata_records(path)))
    else:
        separator, records = _text_records(path, wanted)
    if not records:
        raise SeatlabError(f"{path} is empty. It needs a row of column names and rows below it.")
    start = _find_header(records, wanted)[1]
    names = _column_names(path, records[start], required)
    body = records[start + 1 :]
    _check_shape(path, names, body)
    rows = [
        Row(line, {name: _plain(cell) for name, cell in zip(names, cells, strict=False) if name})
        for line, cells in body
    ]
    headings = {name: heading for name, heading in zip(names, records[start][1], strict=True) if name}
    return Table(path, headings, rows, separator)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        nearby = (file.name for file in path.parent.glob("*.*"))
        advice = suggest(path.name, nearby, "Check its name and its folder.")
        raise SeatlabError(f"{path} does not exist. {advice}") from None
    except OSError as error:
        if path.is_dir():
            raise SeatlabError(f"{path} is a folder. Name a file in it.") from None
        raise SeatlabError(
            f"{path} cannot be read ({error.strerror}). Name a file that no other program holds open."
        ) from None
    _check_size(path, len(data))
    return data


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SeatlabError(f"{path} holds more than {MAX_BYTES // 1_000_000} MB. Keep only what is needed.")


def _toml_advice(text: str, error: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if re.search("[“”„‘’]", line):
        return ' Replace the curly quotation marks on that line with straight ones (").'
    if re.search("[\xa0\u202f\u200b\u2013\u2212]", line):
        return " That line has a word processor's space or dash. Type it again in a plain text editor."
    if "\\" in line:
        return " Write a path with / or between single quotation marks."
    return f" The line reads: {line.strip()[:200]}" if line.strip() else ""


def _filled(path: Path, records: Iterable[Record]) -> Iterator[Record]:
    for line, cells in records:
        if line > MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise SeatlabError(
                f"{path}, line {line}: a table may have {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. "
                "Keep only what is needed."
            )
        if any(stripped := [cell.strip() for cell in cells]):
            yield line, stripped


def _find_header(records: Iterable[Record], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the best row fits (wanted names, then filled cells), and its position."""
    fits = [
        (len(set(map(column_name, cells)).intersection(wanted)), sum(map(bool, cells)))
        for _, cells in islice(records, HEADER_WITHIN)
    ]
    return (max(fits), fits.index(max(fits))) if fits else ((0, 0), 0)


def _text_records(path: Path, wanted: Collection[str]) -> tuple[str, list[Record]]:
    text = read_text(path)
    delimiters = ",;\t|"
    if declared := re.match(r'"?sep=([^"\n])"?.*', text, re.IGNORECASE):
        delimiters, text = declared[1], text[declared.end() :]

    def fit(delimiter: str) -> tuple[int, int]:
        return _find_header(_filled(path, _split(path, text, delimiter, strict=False)), wanted)[0]

    best = max(delimiters, key=fit)
    return best, list(_filled(path, _split(path, text, best, strict=True)))


def _split(path: Path, text: str, delimiter: str, *, strict: bool) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise SeatlabError(
            f"{path}, line {line}: a cell cannot be read ({error}). Check its quotation marks."
        ) from None


def _workbook_records(path: Path, wanted: Collection[str]) -> list[Record]:
    sheets = _read_sheets(path)
    fits = {title: _find_header(records, wanted)[0] for title, records in sheets.items()}
    needed = max(max(fits.values(), default=(0, 0))[0], bool(wanted))
    complete = [title for title, (found, filled) in fits.items() if filled and found == needed]
    if len(complete) > 1:
        raise SeatlabError(
            f"{path} has the needed columns on several sheets ({', '.join(complete)}). Keep one of them."
        )
    records = sheets[max(fits, key=fits.__getitem__)] if sheets else []
    width = max((len(cells) for _, cells in records), default=0)
    if width * len(records) > MAX_CELLS:
        raise SeatlabError(f"{path} spans more than {MAX_CELLS:,} cells. Keep only what is needed.")
    return [(line, cells + [""] * (width - len(cells))) for line, cells in records]


def _read_sheets(path: Path) -> dict[str, list[Record]]:
    from openpyxl import load_workbook  # slow to import, and most studies need no workbook

    data = io.BytesIO(_read_bytes(path))
    try:
        _check_size(path, sum(part.file_size for part in zipfile.ZipFile(data).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no values
            book = load_workbook(data, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: list(_filled(path, _sheet_records(sheet))) for sheet in shown}
    except SeatlabError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML readers raise
        raise SeatlabError(
            f"{path} cannot be read as an Excel workbook. Save it again as .xlsx, without a password."
        ) from None


def _sheet_records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    for line, row in enumerate(sheet.iter_rows(), 1):
        yield line, [_cell_text(cell) for cell in row]


def _cell_text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if "%" in cell.number_format:
            return f"{value * 100:.15g}%"
        case float():
            return f"{value:.15g}"  # Excel's own precision
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _stata_records(path: Path) -> list[Record]:
    """Values as their labels. A row's line is its observation number."""
    from pandas.io.stata import StataReader  # slow to import

    data = io.BytesIO(_read_bytes(path))
    try:
        with warnings.catch_warnings(action="ignore"), StataReader(data) as reader:
            frame, labels = reader.read(), reader.variable_labels()
    except Exception:  # pandas passes on whatever unpacking the bytes raises
        raise SeatlabError(f"{path} cannot be read as a Stata file. Save it again, or as .csv.") from None
    # Stata allows no dot in a name, and keeps such a heading as the variable's label.
    header = [label if re.fullmatch(r"\w+(\.\w+)+", label) else name for name, label in labels.items()]
    cells = frame.astype(str).where(frame.notna(), "")
    return [(0, header), *enumerate(cells.to_numpy().tolist(), 1)]


def _plain(cell: str) -> str:
    return cell[:-2] if cell.endswith(".0") and re.fullmatch(r"-?\d+\.0", cell) else cell


def _column_names(path: Path, header: Record, expect: Collection[str]) -> list[str]:
    line, cells = header
    names = [column_name(cell) for cell in cells]
    for needed in expect:
        if column_name(needed) not in names:
            advice = suggest(needed, filter(None, cells))
            raise SeatlabError(f'{path}, line {line}: there is no column "{needed}". {advice}')
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise SeatlabError(
                f'{path}, line {line}: {count} columns are named "{name}". Rename or remove one.'
            )
    return names


def _check_shape(path: Path, names: Sequence[str], body: Sequence[Record]) -> None:
    """A stray or missing separator shifts values into the wrong columns, so every row must fit."""
    width = max(position for position, name in enumerate(names, 1) if name)
    all_alike = len({len(cells) for _, cells in body}) == 1
    for line, cells in body:
        if len(cells) < width or any(cells[width:]) or not (all_alike or len(cells) in (width, len(names))):
            raise SeatlabError(
                f"{path}, line {line}: this row has {len(cells)} cells, but the header names {width}. Give "
                "each column one name and one cell, and put text that holds the separator in quotation marks."
            )
        if all(column_name(cell) == name for cell, name in zip(cells[:width], names, strict=False)):
            raise SeatlabError(f"{path}, line {line}: the header appears a second time. Remove this row.")
