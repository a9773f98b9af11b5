"""Write a dataset: its tables row by row, then the codebook and the manifest."""

import csv
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import filelock

from data_export.dataset import columns as standard
from data_export.dataset.columns import Column
from data_export.dataset.writing import csv_row, whole_file, whole_path

FORMAT = 1
MANIFEST = "manifest.json"
CALLS = "calls.jsonl"
OUTDATED = "outdated"

CODEBOOK = [
    Column("table", "text", "The file"),
    Column("column", "text", "The column"),
    Column("type", "text", "text, integer, number or boolean (0 and 1); a missing value is empty"),
    Column("meaning", "text", "What the column holds"),
]


class DatasetWriter:
    def __init__(self, folder: Path, files: ExitStack) -> None:
        self._folder, self._files = folder, files
        self._tables: dict[str, tuple[Any, list[str]]] = {}
        self._calls = files.enter_context(whole_file(folder / CALLS))
        self.rows = {CALLS: 0}
        self.questions: dict[str, dict[str, Any]] = {}  # for the manifest: by app and field
        self.declare("codebook", CODEBOOK)
        self._describe(CALLS, standard.CALLS)

    def declare(self, table: str, columns: Sequence[Column]) -> None:
        writer = csv.writer(self._files.enter_context(whole_file(self._folder / f"{table}.csv")))
        names = [column.name for column in columns]
        writer.writerow(csv_row(names, dict(zip(names, names, strict=True))))
        self._tables[table], self.rows[f"{table}.csv"] = (writer, names), 0
        self._describe(f"{table}.csv", columns)

    def _describe(self, file: str, columns: Sequence[Column]) -> None:
        for row in standard.codebook_rows(file, columns):
            self.add("codebook", row)

    def add(self, table: str, row: Mapping[str, Any]) -> None:
        writer, names = self._tables[table]
        writer.writerow(csv_row(names, row))
        self.rows[f"{table}.csv"] += 1

    def add_call(self, call: Mapping[str, Any], round_number: int | None = None) -> None:
        self._calls.write(json.dumps({**call, "round": round_number}) + "\n")
        self.rows[CALLS] += 1
        if call.get("probabilities") and call["outcome"] == "ok" and not call["superseded"]:
            if "probabilities" not in self._tables:
                self.declare("probabilities", standard.PROBABILITIES)
            for option in call["probabilities"]:
                self.add("probabilities", {**call, **option, "round": round_number})


def locked(folder: Path) -> filelock.BaseFileLock:
    """Held by whoever needs a dataset's files and its manifest to agree. A thread may take it twice."""
    return filelock.FileLock(folder.resolve() / ".export.lock", is_singleton=True)


@contextmanager
def write_dataset(folder: Path, about: Mapping[str, Any]) -> Iterator[DatasetWriter]:
    """No file changes unless the whole block succeeds. `about` joins the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        with ExitStack() as files:
            writer = DatasetWriter(folder, files)
            yield writer
        manifest = {
            "format": FORMAT,
            "exported": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": {name: version(name) for name in ("seatlab", "otree")},
            **about,
            "questions": writer.questions,
            "files": {
                name: {"rows": rows, "sha256": _checksum(folder / name)} for name, rows in writer.rows.items()
            },
        }
        earlier = _earlier_manifest(folder)
        if earlier.get("copies") and earlier["files"] == manifest["files"]:
            manifest["copies"] = earlier["copies"]
        elif earlier.get("copies"):
            _set_aside(folder, earlier["copies"])
        _write_manifest(folder, manifest)


def _earlier_manifest(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / MANIFEST).read_text("utf-8")))
    return {}


def _write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    with whole_file(folder / MANIFEST) as file:
        json.dump(manifest, file, indent=1, ensure_ascii=False, default=str)


def record_copies(folder: Path, names: Iterable[str]) -> None:
    """Notes files that hold today's tables in another format, so that a later refresh can set them aside."""
    manifest, names = _earlier_manifest(folder), list(names)
    _write_manifest(folder, manifest | {"copies": sorted({*manifest.get("copies", ()), *names})})
    for name in names:
        _warning(folder, name).unlink(missing_ok=True)


def _set_aside(folder: Path, copies: Iterable[str]) -> None:
    """Moved, not deleted, since somebody may have worked in them."""
    (folder / OUTDATED).mkdir(exist_ok=True)
    for name in (Path(copy).name for copy in copies):
        try:
            (folder / name).replace(folder / OUTDATED / name)
        except FileNotFoundError:
            continue
        except OSError:  # on Windows, while it is open in Excel
            _warning(folder, name).write_text("The dataset has changed. Export this format again.\n", "utf-8")


def _warning(folder: Path, name: str) -> Path:
    return folder / f"{name} IS OUTDATED.txt"


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pack(folder: Path, target: Path) -> None:
    """Zip the files that may be shared, which are those that the manifest lists."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        copies = [name for name in manifest.get("copies", ()) if (folder / name).exists()]
        names = [MANIFEST, *manifest["files"], *copies]
        with whole_path(target) as scratch, ZipFile(scratch, "w", ZIP_DEFLATED) as archive:
            for name in names:
                archive.write(folder / name, name)
