"""Say what is wrong with a study, and where."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from data_export.errors import SeatlabError, suggest
from seatlab.kit.configs import add_ons

# The way to a value, such as ("seats", 0, "temperature").
KeyPath = tuple[str | int, ...]

_HEADER = re.compile(r"\s*(\[\[?)([^\[\]=]+)\]\]?\s*(#.*)?$")
_KEY = re.compile(r"""\s*((?:[\w-]+|"[^"]*")(?:\s*\.\s*(?:[\w-]+|"[^"]*"))*)\s*=""")


class Problem(Exception):
    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def unknown(path: KeyPath, what: str, name: object, valid: Iterable[object]) -> Problem:
    missing = (add_on["without_app"] for add_on in add_ons().values() if add_on["setting"] == name)
    advice = next(missing, None) or suggest(name, valid)
    return Problem(path, f'there is no {what} "{name}". {advice}')


@contextmanager
def at(*path: str | int, model: type[BaseModel] | None = None) -> Iterator[None]:
    """Blame this part of the study for any bad value inside the block."""
    try:
        yield
    except ValidationError as error:
        raise _from_pydantic(error, path, model) from None
    except (ValueError, SeatlabError) as error:
        raise Problem(path, str(error)) from None


def _from_pydantic(error: ValidationError, path: KeyPath, model: type[BaseModel] | None) -> Problem:
    # A misspelt key also leaves the right one missing; the misspelling is the cause.
    first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    place = tuple(part for part in first["loc"] if not re.search(r"^(int|str|float)$|\[", str(part)))
    path, given = (*path, *place), first["input"]
    key = next((part for part in reversed(path) if isinstance(part, str)), "")
    match first["type"]:
        case "extra_forbidden":
            return unknown(path, "key", key, _field_names(model, place[:-1]))
        case "list_type" if key == "seats":
            return Problem(path, "each table of seats begins with [[seats]], in double brackets.")
        case "missing" if path[:-1] == ("settings",):
            return Problem(
                (), f'the setting "{key}" has no default. Add one to the game.toml or session config.'
            )
        case "missing":
            return Problem(path, f'"{key}" is missing.')
        case "literal_error":
            return unknown(path, key, given, re.findall(r"'([^']*)'", first["ctx"]["expected"]))
        case "value_error":
            return Problem(path, str(first["ctx"]["error"]))
    return Problem(path, f"{key} = {given!r:.60} does not fit. {first['msg']}.")


def _field_names(model: Any, place: KeyPath) -> list[str]:
    for part in place:
        if isinstance(part, str):
            annotation = model.model_fields[part].annotation
            model = next(m for m in (annotation, *get_args(annotation)) if hasattr(m, "model_fields"))
    return list(model.model_fields) if model else []


def describe_place(path: KeyPath, source: str, text: str) -> str:
    """For instance: `study.toml, line 9, [[seats]] table 2`."""
    if path[:1] in (("--set",), ("--model",)):
        return " ".join(map(str, path))
    lines = _lines(text)
    known = next((path[:end] for end in range(len(path), 0, -1) if path[:end] in lines), None)
    parts = [source, f"line {lines[known]}"] if known else [source]
    if path[:1] == ("seats",) and len(path) > 1:
        parts.append(f"[[seats]] table {int(path[1]) + 1}")
    elif len(path) > 1:
        parts.append(f"[{path[0]}]")
    return ", ".join(parts)


def _lines(text: str) -> Mapping[KeyPath, int]:
    lines: dict[KeyPath, int] = {}
    table: KeyPath = ()
    repeats: dict[KeyPath, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if header := _HEADER.match(line):
            table = _split(header[2])
            if header[1] == "[[":
                repeats[table] = repeats.get(table, -1) + 1
                lines.setdefault(table, number)
            if table[:1] in repeats:
                table = (table[0], repeats[table[:1]], *table[1:])
            lines.setdefault(table, number)
        elif key := _KEY.match(line):
            lines.setdefault((*table, *_split(key[1])), number)
    return lines


def _split(dotted: str) -> KeyPath:
    return tuple(part.strip('"') for part in re.findall(r'"[^"]*"|[\w-]+', dotted))
