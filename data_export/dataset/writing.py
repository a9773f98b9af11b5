"""Write files so that they appear whole or not at all."""

import csv
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from data_export.dataset.cells import cell_text, inert
from data_export.errors import SeatlabError


@contextmanager
def whole_path(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block has ended well."""
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    except PermissionError:
        raise SeatlabError(
            f"Cannot write {path}. If it is open in Excel, close it and try again. Is its folder writable?"
        ) from None
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, *, private: bool = False) -> Iterator[TextIO]:
    with whole_path(path) as scratch:
        scratch.touch(0o600 if private else 0o666)
        with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


def csv_row(columns: Iterable[str], row: Mapping[str, Any]) -> list[str]:
    return [inert(cell_text(row.get(name))) for name in columns]


def short_name(name: str, limit: int, taken: set[str]) -> str:
    """At most `limit` characters, and numbered if it is in `taken`, to which it is added."""
    short, number = name[:limit], 1
    while short.casefold() in taken:
        number += 1
        short = f"{name[: limit - len(str(number)) - 1]}_{number}"
    taken.add(short.casefold())
    return short


def write_private_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with whole_file(path, private=True) as file:
        csv.writer(file).writerows([columns, *(csv_row(columns, row) for row in rows)])
