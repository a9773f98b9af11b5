"""Read numbers as spreadsheets write them, and never guess what a point or a comma means."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal

from data_export.files import Table

_BOOLEANS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_LARGEST = 2**63
_MOST_CHARACTERS = 1100  # a float written out in full
_AMOUNT = re.compile(r"(-?)(\D{0,9}?)(-?\d(?:.*\d)?)(\D{0,16})")


def _spelling(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}'’\s]\d{{3}})+"
    return re.compile(rf"([-+]?)(?=[{mark}]?\d)({whole})?(?:[{mark}](\d+))?([eE][-+]?\d{{1,3}})?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def readings(text: str) -> dict[str, Decimal]:
    """The value of `text` under each decimal mark with which it is a number."""
    found: dict[str, Decimal] = {}
    if len(text) > _MOST_CHARACTERS:
        return found
    for mark, spelling in _SPELLINGS.items():
        if match := spelling.fullmatch(text.replace("−", "-")):
            sign, whole, fraction, exponent = match.groups("")
            found[mark] = Decimal(f"{sign}0{''.join(filter(str.isdecimal, whole))}.{fraction}{exponent}")
    return found


def without_currency(text: str) -> str:
    """oTree and spreadsheets write "-$5.00", "5,00 kr." and "33 points". Other text is returned as it is."""
    match = _AMOUNT.fullmatch(text) if len(text) <= _MOST_CHARACTERS else None
    if not match or match[2].endswith((".", ",")):
        return text
    sign, before, number, after = match.groups()
    kinds = {unicodedata.category(character) for character in (before + after).replace(".", "")}
    is_currency = all(kind in ("Sc", "Zs", "Cf") or kind[0] in "LM" for kind in kinds)
    return sign + number if kinds and is_currency else text


class Values:
    """Reads one file's cells. Its `numeric` columns show which decimal mark it uses."""

    def __init__(self, table: Table, numeric: Collection[str]) -> None:
        texts = {row.cells[name] for row in table.rows for name in numeric}
        self._readings = {text: readings(text) for text in texts}
        self.marks = {mark for found in self._readings.values() if len(found) == 1 for mark in found}
        self._points_are_native = table.separator in (",", None)

    def read(self, text: str, kind: str) -> str | bool | int | Decimal | None:
        """`kind` is a type of the codebook, or "money". A ValueError completes a sentence about the cell."""
        if not text or kind == "text":
            return text or None
        if kind == "boolean":
            if text.casefold() in _BOOLEANS:
                return _BOOLEANS[text.casefold()]
            if set(readings(text).values()) not in ({0}, {1}):
                raise ValueError("is neither 0 nor 1")
            return bool(self._number(text))
        if kind == "money" and (bare := without_currency(text)) != text:
            return _unambiguous(readings(bare))  # written in the pages' language, not the file's
        number = self._number(text)
        if kind == "integer" and (number != number.to_integral_value() or abs(number) >= _LARGEST):
            raise ValueError("is not a whole number of at most 18 digits")
        return int(number) if kind == "integer" else number

    def _number(self, text: str) -> Decimal:
        found = self._readings.get(text) or readings(text)
        if len(found) > 1 and len(self.marks) == 1:
            return found[next(iter(self.marks))]
        if len(found) > 1 and not self.marks and self._points_are_native and "." in text:
            return found["."]
        return _unambiguous(found)


def _unambiguous(found: dict[str, Decimal]) -> Decimal:
    values = set(found.values())
    if not values:
        raise ValueError("is not a number")
    if len(values) > 1:
        raise ValueError(
            f"could be {min(values, key=abs)} or {max(values, key=abs)}; write it without a thousands "
            "separator, or with a fourth decimal"
        )
    return values.pop()
