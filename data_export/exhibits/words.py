"""Numbers and lists as a reader gets them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

MISSING = "–"
PEOPLE = "People"


def number(value: Any, digits: int = 1, signed: bool = False) -> str:
    if pd.isna(value):
        return MISSING
    rounded = round(float(value), digits) + 0.0  # no minus before a zero
    return format(rounded, f"{'+' if signed and rounded else ''},.{digits}f").replace("-", "−")


def whole(value: Any) -> str:
    return number(value, 0)


def percent(share: Any) -> str:
    return MISSING if pd.isna(share) else f"{number(100 * share)}%"


def amount(value: Any, binary: bool, signed: bool = False) -> str:
    """In points for a share, without the unit."""
    if binary or pd.isna(value):
        return number(100 * value, signed=signed)
    if 0 < abs(value) < 0.001:
        return format(value, "+.2g" if signed else ".2g").replace("-", "−")
    return number(value, 3 if 0 < abs(value) < 0.1 else 2, signed)


def short(value: float) -> str:
    """A number that somebody chose, such as a margin."""
    return format(round(value, 9), ",.9f").rstrip("0").removesuffix(".")


def level(value: Any, binary: bool) -> str:
    return percent(value) if binary else amount(value, binary)


def span(low: Any, high: Any, binary: bool) -> str:
    return "" if pd.isna(low) else f"{amount(low, binary)} to {amount(high, binary)}"


def p_value(p: Any) -> str:
    if pd.isna(p):
        return MISSING
    return "< .001" if p < 0.001 else "> .999" if p > 0.999 else f"{p:.3f}".removeprefix("0")


def p_phrase(p: float) -> str:
    text = p_value(p)
    return "corrected " + f"p {text if text[0] in '<>' else f'= {text}'}".replace(" ", "\u00a0")


def count(n: Any, noun: str, plural: str = "") -> str:
    return f"{whole(n)} {noun if n == 1 else plural or noun + 's'}"


def groups(n: Any) -> str:
    return count(n, "independent group")


def listed(items: Iterable[Any], most: int = 8, last: str = "and") -> str:
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def lowered(name: str) -> str:
    """A measure's name within a sentence. Those of users' apps are field names, and stay as they are."""
    return (
        name[0].lower() + name[1:] if name[1:2].islower() and " = " not in name and "_" not in name else name
    )


def player(arm: str) -> str:
    """An arm's name within a sentence."""
    return f"the {arm[0].lower()}{arm[1:]}" if arm.split(" (")[0] == PEOPLE else arm


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def dollars(value: Any) -> str:
    return "unknown" if pd.isna(value) else f"${number(value, 4 if 0 < value < 0.1 else 2)}"


def extent(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(number(end, 2) for end in (values.min(), values.max())))


def printable(text: object) -> str:
    """Without the characters that XML cannot hold."""
    return "".join(each if each.isprintable() else " " for each in str(text))
