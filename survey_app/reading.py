"""Read an instrument from a CSV or Excel file. docs/questionnaires.md describes its rows and columns."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from data_export.errors import SeatlabError, suggest
from data_export.files import Row, find_table

from .instrument import MOST_ITEMS, Instrument, Item, column
from .rules import MOST_POINTS

_REQUIRED = ("item", "subscale", "reversed")
_KINDS = ("item", "subscale", "option", "instruction")
_TEXT_COLUMN = re.compile(r"text(?:_([a-z]{2,3}(?:-[a-z0-9]{2,8})?))?(?:_v?([1-9]\d?))?")
_YES = {"1", "yes", "y", "true", "x", "r", "ja", "wahr"}
_NO = {"", "0", "no", "n", "false", "nein", "falsch"}
_NO_VALUE = {"NA", "N/A", "NaN", "NULL", "#N/A", "#REF!", "#VALUE!", "#NAME?"}
_LONGEST_TEXT = 5000
_DECLARE = "give it a second item, or list all subscales in rows of the kind subscale"


def read_instrument(path: Path) -> Instrument:
    """Raises SeatlabError with the line, and what to change there."""
    table = find_table(path, [*_REQUIRED, "kind"], required=_REQUIRED)
    sheet = _Sheet(path, _text_columns(path, table.headings))
    rows: dict[str, list[Row]] = {kind: [] for kind in _KINDS}
    for row in map(_composed, table.rows):
        kind = row.cells.get("kind", "").casefold() or "item"
        if kind not in rows:
            raise sheet.error(row, f'there is no kind "{row["kind"]}". {suggest(kind, _KINDS)}')
        rows[kind].append(row)
    if not 0 < len(rows["item"]) <= MOST_ITEMS:
        raise SeatlabError(f"{path} has {len(rows['item']):,} items. Give it 1 to {MOST_ITEMS:,}.")
    for kind, own in rows.items():
        sheet.check_names(kind, own)
    return Instrument(
        items=sheet.items(rows["item"], rows["subscale"]),
        options=sheet.options(rows["option"]),
        instructions=sheet.numbered("instruction", rows["instruction"]),
    )


def _composed(row: Row) -> Row:
    """Pasted text can spell an accented letter in two ways that look the same."""
    return Row(row.line, {name: normalize("NFC", cell) for name, cell in row.cells.items()})


def _text_columns(path: Path, headings: dict[str, str]) -> dict[str, tuple[str, int]]:
    """The language and wording of each column of text. Other columns are the author's notes."""
    found: dict[str, tuple[str, int]] = {}
    for name, heading in headings.items():
        if match := _TEXT_COLUMN.fullmatch(name):
            version = (match[1] or "en", int(match[2] or 1))
            if version in found.values():
                raise SeatlabError(f'{path}: "{heading}" is a second column {column(*version)}. Keep one.')
            found[name] = version
    if not found:
        raise SeatlabError(
            f'{path} has no column with the wording of its items. Name it "text_en" for English, '
            '"text_de" for German, "text_en_2" for a second English wording, and so on.'
        )
    return found


@dataclass(frozen=True)
class _Sheet:
    path: Path
    columns: dict[str, tuple[str, int]]

    def error(self, row: Row, message: str) -> SeatlabError:
        return SeatlabError(f"{self.path}, line {row.line}: {message}")

    def check_names(self, kind: str, rows: list[Row]) -> None:
        first: dict[str, Row] = {}
        for row in rows:
            if not row["item"]:
                raise self.error(row, f'this {kind} has no name. Give it one in the column "item".')
            if (earlier := first.setdefault(row["item"].casefold(), row)) is not row:
                raise self.error(
                    row, f'the {kind} "{row["item"]}" is on line {earlier.line} too. Rename or remove one.'
                )

    def items(self, rows: list[Row], declared: list[Row]) -> list[Item]:
        subscales = self._subscales(rows, declared)
        texts = {column(*self.columns[name]): self._texts(rows, name) for name in self._filled(rows)}
        if not texts:
            raise SeatlabError(
                f"{self.path} has a key, but no item has any wording. Copy the file, fill in its text "
                "columns, and name your copy as the instrument."
            )
        return [
            Item(
                name=row["item"],
                subscale=subscales[row["subscale"].casefold()],
                reversed=self._is_reversed(row),
                texts={name: own[place] for name, own in texts.items()},
            )
            for place, row in enumerate(rows)
        ]

    def options(self, rows: list[Row]) -> dict[str, list[str]]:
        if rows and not 2 <= len(rows) <= MOST_POINTS:
            raise self.error(rows[-1], f"a scale has 2 to {MOST_POINTS} options, not {len(rows)}.")
        return self.numbered("option", rows)

    def numbered(self, kind: str, rows: list[Row]) -> dict[str, list[str]]:
        """By language, in the order of the rows' numbers, so that sorting the file changes nothing."""
        rows = sorted(rows, key=_number)
        for number, row in enumerate(rows, 1):
            if _number(row) != number:
                raise self.error(row, f'number the {kind}s from 1 to {len(rows)} in the column "item".')
        texts = {}
        for name in self._filled(rows):
            language, wording = self.columns[name]
            if wording > 1:
                row = next(row for row in rows if row[name])
                raise self.error(row, f'an {kind} has one wording in a language. Empty its cell "{name}".')
            texts[language] = self._texts(rows, name)
        if rows and not texts:
            raise self.error(rows[0], f"this {kind} has no wording. Fill it in, or remove the row.")
        return texts

    def _filled(self, rows: list[Row]) -> list[str]:
        return sorted(name for name in self.columns if any(row[name] for row in rows))

    def _texts(self, rows: list[Row], name: str) -> list[str]:
        lines: dict[str, int] = {}
        for row in rows:
            text = " ".join(row[name].split())
            if not text or text in _NO_VALUE:
                raise self.error(row, f'"{row["item"]}" has no wording in the column "{name}". Fill it in.')
            if len(text) > _LONGEST_TEXT:
                raise self.error(row, f'"{name}" has more than {_LONGEST_TEXT:,} characters. Shorten it.')
            if lines.setdefault(text, row.line) != row.line:
                raise self.error(row, f'"{name}" is the same as on line {lines[text]}. Change or remove one.')
        return list(lines)

    def _is_reversed(self, row: Row) -> bool:
        given = row["reversed"].casefold()
        if given not in _YES | _NO:
            raise self.error(row, f'"reversed" is "{row["reversed"]}". Write yes or no.')
        return given in _YES

    def _subscales(self, items: list[Row], declared: list[Row]) -> dict[str, str]:
        """Each one's spelling, by its name in any letter case. Undeclared, a lone one is taken for a slip."""
        uses = Counter(row["subscale"].casefold() for row in items)
        shared = [row["subscale"] for row in reversed(items) if uses[row["subscale"].casefold()] > 1]
        known = {name.casefold(): name for name in [row["item"] for row in declared] or shared if name}
        for row in items:
            if (name := row["subscale"]) in _NO_VALUE:
                raise self.error(row, f'"{name}" is no subscale. Name one, or leave the cell empty.')
            if name and name.casefold() not in known:
                guess = f" {suggest(name, known.values())}" if known else ""
                add = "add a row of the kind subscale for it" if declared else _DECLARE
                raise self.error(row, f'there is no subscale "{name}".{guess} If the name is right, {add}.')
        for row in declared:
            if not uses[row["item"].casefold()]:
                raise self.error(
                    row, f'no item has the subscale "{row["item"]}". Remove this row, or add one.'
                )
        return known | {"": ""}


def _number(row: Row) -> float:
    try:
        return float(row["item"])
    except ValueError:
        return 0
