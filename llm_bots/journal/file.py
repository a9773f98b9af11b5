"""The journal's file: a header, then one JSON entry a line, with each text stored once under its hash."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from llm_bots.errors import CannotContinue

FORMAT = 1
KINDS = frozenset({"text", "turn", "request", "result", "rejection", "restart", "reuse"})

Entry = dict[str, Any]

# ASCII output keeps every entry on one line, whatever a page or a model wrote.
to_json = json.JSONEncoder(separators=(",", ":")).encode
_HEADER = to_json({"seatlab_journal": FORMAT}).encode("ascii") + b"\n"
_ANY_HEADER = re.compile(rb'{"seatlab_journal":\d+}\n')


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


class Reader:
    """Sees the file as it was when the reader was made, so several passes agree while a session runs.

    It passes over damaged lines, and notes them: nobody's payment may wait for a journal.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.line = 0
        self.whole_bytes = 0  # up to the end of the last whole line
        self.damaged_lines: set[int] = set()
        self._size = path.stat().st_size

    def entries(self) -> Iterator[Entry]:
        self.line = self.whole_bytes = 0
        with self.path.open("rb") as file:
            for line in file:
                if not line.endswith(b"\n") or self.whole_bytes + len(line) > self._size:
                    return  # torn by a crash, or still being written
                self.line += 1
                self.whole_bytes += len(line)
                if self.line == 1 and line.rstrip() == _HEADER.rstrip():
                    continue
                if self.line == 1 and _ANY_HEADER.match(line):
                    raise CannotContinue(f"{self.path} is not a Seatlab journal of format {FORMAT}.")
                with self.skipping_damage():
                    yield _parse(line)

    @contextmanager
    def skipping_damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError):
            self.damaged_lines.add(self.line)


def _parse(line: bytes) -> Entry:
    entry: Entry = json.loads(line)
    if entry["kind"] not in KINDS or (entry["kind"] == "text" and digest(str(entry["text"])) != entry["id"]):
        raise ValueError("not an entry that Seatlab wrote")
    return entry


class Writer:
    """Appends after the last whole line. What the disk does not take is held, and written before the next."""

    def __init__(self, path: Path, whole_bytes: int, texts: dict[str, str]) -> None:
        self._ids = {text: text_id for text_id, text in texts.items()}
        self._path, self._size = path, whole_bytes
        self._file = path.open("r+b", buffering=0)
        self._file.truncate(whole_bytes)
        self._held = bytearray()
        self._add(b"" if whole_bytes else _HEADER)

    def append(self, entry: Entry) -> None:
        self._add(_line(entry))

    def append_or_refuse(self, entry: Entry) -> None:
        """The entry has reached the operating system when this returns, and never will if it raises."""
        held = len(self._held)
        self._held += _line(entry)
        try:
            self._flush()
        except OSError as error:
            del self._held[held:]
            raise CannotContinue(
                f"Cannot write to {self._path}: {error.strerror}. Free some space."
            ) from None

    def append_file(self, content: bytes) -> None:
        self._add(content.removeprefix(_HEADER))

    def store(self, text: str) -> str:
        """The text's id. Only a new text is hashed, and it is written with the entry that uses it."""
        text_id = self._ids.get(text)
        if text_id is None:
            text_id = self._ids[text] = digest(text)
            self._held += _line({"kind": "text", "id": text_id, "text": text})
        return text_id

    def close(self) -> None:
        if not self._file.closed:
            self._add(b"")
            self._file.close()

    def _add(self, lines: bytes) -> None:
        self._held += lines
        with suppress(OSError):
            self._flush()

    def _flush(self) -> None:
        written = 0
        try:
            self._file.seek(self._size)
            while written < len(self._held):
                written += self._file.write(self._held[written:])
        except OSError:
            self._file.truncate(self._size)
            raise
        self._size += written
        self._held.clear()


def _line(entry: Entry) -> bytes:
    return to_json(entry).encode("ascii") + b"\n"
