"""How one value is written in a dataset."""

import math
import re
from decimal import Decimal

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def number_text(value: Decimal | float | str) -> str:
    """Exact, with a decimal point, no exponent and no trailing zeros."""
    if isinstance(value, float):
        if not math.isfinite(value):
            return ""
        value = repr(float(value))  # NumPy's floats print their type too
    text = format(Decimal(value), "f")
    text = text.rstrip("0").removesuffix(".") if "." in text else text
    return "0" if text == "-0" else text


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(int(value))
    return number_text(value) if isinstance(value, Decimal | float) else str(value)


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. `original` undoes that."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def original(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
