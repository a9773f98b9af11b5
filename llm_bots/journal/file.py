"""The journal's file: a header, then one JSON entry a line, with each text stored once under its hash."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from llm_bots.errors import CannotContinue

FORMAT = 1
KINDS = frozenset({"text", "turn", "request", "result", "rejection"})

Entry = dict[str, Any]

# ASCII output keeps every entry on one line, whatever a page or a model wrote.
to_json = json.JSONEncoder(separators=(",", ":")).encode
_HEADER = to_json({"seatlab_journal": FORMAT}).encode("ascii") + b"\n"


class DamagedJournal(CannotContinue):
    """The file is not as Seatlab wrote it."""


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


class Reader:
    """Sees the file as it was when the reader was made, so several passes agree while a session runs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.line = 0
        self.intact_bytes = 0
        self._size = path.stat().st_size

    def entries(self) -> Iterator[Entry]:
        with self.path.open("rb") as file:
            header = file.readline(len(_HEADER))
            self.line, self.intact_bytes = 1, 0
            if not _HEADER.startswith(header):
                raise DamagedJournal(f"{self.path} is not a Seatlab journal of format {FORMAT}.")
            if header != _HEADER:
                return
            self.intact_bytes = len(header)
            for line in file:
                if not line.endswith(b"\n") or self.intact_bytes + len(line) > self._size:
                    return  # torn by a crash, or still being written
                self.line += 1
                self.intact_bytes += len(line)
                yield _parse(line)

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError) as error:
            raise DamagedJournal(
                f"Line {self.line} of the journal {self.path} is damaged. "
                "Restore the file from a copy, or run the study into a new folder."
            ) from error


def _parse(line: bytes) -> Entry:
    entry: Entry = json.loads(line)
    if entry["kind"] not in KINDS or (entry["kind"] == "text" and digest(str(entry["text"])) != entry["id"]):
        raise ValueError("not an entry that Seatlab wrote")
    return entry


class Writer:
    """Appends after the last whole line. Each entry reaches the operating system before `append` returns."""

    def __init__(self, path: Path, intact_bytes: int, texts: dict[str, str]) -> None:
        self._ids = {text: text_id for text_id, text in texts.items()}
        self._file = path.open("ab")
        self._file.truncate(intact_bytes)
        if not intact_bytes:
            self._file.write(_HEADER)
            self._file.flush()

    def append(self, entry: Entry) -> None:
        self._write(entry)
        self._file.flush()

    def append_file(self, content: bytes) -> None:
        self._file.write(content.removeprefix(_HEADER))
        self._file.flush()

    def _write(self, entry: Entry) -> None:
        self._file.write(to_json(entry).encode("ascii") + b"\n")

    def store(self, text: str) -> str:
        """The text's id. Only a new text is hashed and written."""
        text_id = self._ids.get(text)
        if text_id is None:
            text_id = digest(text)
            self._write({"kind": "text", "id": text_id, "text": text})  # the entry that uses it flushes
            self._ids[text] = text_id
        return text_id

    def close(self) -> None:
        self._file.close()
