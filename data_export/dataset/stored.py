"""Read one dataset, from its folder or its zip, and make sure that it is what was exported."""

import csv
import hashlib
import io
import json
import os
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from data_export.dataset import columns
from data_export.dataset.cells import original
from data_export.dataset.columns import Column
from data_export.dataset.writer import CALLS, CODEBOOK, FORMAT, MANIFEST, locked
from data_export.dataset.writing import csv_row
from data_export.errors import SeatlabError
from data_export.files import column_name, find_table
from data_export.numbers import Values

DTYPES: dict[str, Any] = {
    "text": pd.StringDtype(),
    "integer": pd.Int64Dtype(),
    "number": pd.Float64Dtype(),
    "boolean": pd.BooleanDtype(),
}
_ARROW = {"text": pa.string(), "integer": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
_BLOCK_BYTES = 2**26  # no row may be longer


class Stored:
    """All of it comes from one export, however often the folder is refreshed. Calls are read on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with locked(path) if (path / MANIFEST).exists() and os.access(path, os.W_OK) else nullcontext():
            self.manifest = self._read_manifest()
            codebook = _parse(self._verified("codebook.csv", CODEBOOK), {c.name: c.type for c in CODEBOOK})
            self.columns: dict[str, list[Column]] = defaultdict(list)  # by table
            for file, name, kind, meaning in codebook.itertuples(index=False):
                if file not in (CALLS, "codebook.csv"):
                    self.columns[file.removesuffix(".csv")].append(Column(name, kind, meaning))
            self._bytes = {name: self._verified(f"{name}.csv", own) for name, own in self.columns.items()}
            self._calls = self._hold_calls()

    def _hold_calls(self) -> IO[bytes] | None:
        """A refresh replaces the file, and leaves one that is open as it was. None in a zip."""
        file: IO[bytes] | None = None
        with suppress(OSError):
            file = (self.path / CALLS).open("rb")
        if file and os.name == "nt":  # there, an open file cannot be replaced
            with file as source:
                file = tempfile.TemporaryFile()  # noqa: SIM115
                shutil.copyfileobj(source, file)
        if file:
            weakref.finalize(self, file.close)
        return file

    def frame(self, table: str, types: Mapping[str, str] | None = None) -> pd.DataFrame:
        """`types` replaces the codebook's. Raises ValueError if a value does not fit."""
        own = {column.name: (types or {}).get(column.name, column.type) for column in self.columns[table]}
        return _parse(self._bytes[table], own)

    def calls(self) -> Iterator[dict[str, Any]]:
        digest = hashlib.sha256()
        position = 0
        with nullcontext(self._calls) if self._calls else self._open(CALLS) as file:
            while line := _line_at(file, position):  # several readers may share the file
                position += len(line)
                digest.update(line.rstrip(b"\r\n") + b"\n")  # Git on Windows changes line ends
                try:
                    yield json.loads(line)
                except ValueError:
                    raise self._changed(CALLS) from None
        if digest.hexdigest() != self.manifest["files"][CALLS]["sha256"]:
            raise self._changed(CALLS)

    def whole_calls(self) -> Iterator[dict[str, Any]]:
        """In the file, a message's content stands only in the first call that uses it."""
        contents: dict[str, str] = {}
        for call in self.calls():
            messages = [
                {"role": each["role"], "content": contents.setdefault(each["id"], each.get("content"))}
                for each in call["messages"]
            ]
            yield call | {"messages": messages}

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            if self.path.is_dir():
                with (self.path / name).open("rb") as file:
                    yield file
            else:
                with ZipFile(self.path) as archive, archive.open(name) as file:
                    yield file
        except (OSError, KeyError, BadZipFile):
            if name != MANIFEST:
                raise SeatlabError(f"{self.path / name} is missing or cannot be read. {_RESTORE}") from None
            raise SeatlabError(
                f"{self.path} is not a dataset: it has no {MANIFEST}. Name the --out folder of a run or an "
                "import, or a zip from `seatlab export`. Other files go through `seatlab import` first."
            ) from None

    def _read_manifest(self) -> dict[str, Any]:
        with self._open(MANIFEST) as file:
            text = file.read()
        try:
            manifest: dict[str, Any] = json.loads(text)
            if manifest["format"] > FORMAT:
                raise SeatlabError(
                    f"{self.path} has format {manifest['format']}, and this Seatlab reads up to {FORMAT}. "
                    "Upgrade Seatlab to load it."
                )
            manifest["files"] = {name: dict(entry) for name, entry in manifest["files"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SeatlabError(f"{self.path / MANIFEST} is damaged. {_RESTORE}") from None
        return manifest

    def _verified(self, name: str, own: Sequence[Column]) -> bytes:
        expected = self.manifest["files"].get(name, {}).get("sha256")
        with self._open(name) as file:
            data = file.read()
        if hashlib.sha256(data).hexdigest() == expected:
            return data
        try:
            data = _as_exported(self.path / name, own)
        except (SeatlabError, ValueError):
            raise self._changed(name) from None
        if hashlib.sha256(data).hexdigest() != expected:
            raise self._changed(name)
        return data

    def _changed(self, name: str) -> SeatlabError:
        return SeatlabError(
            f"{self.path / name} has changed since it was exported: its content no longer has the checksum "
            f"in {MANIFEST}. {_RESTORE} Make corrections in your analysis, not in the file."
        )


_RESTORE = "Restore it from a copy, or repeat `seatlab export` or `seatlab import`."


def _line_at(file: IO[bytes], position: int) -> bytes:
    file.seek(position)
    return file.readline()


def _as_exported(path: Path, own: Sequence[Column]) -> bytes:
    """A table that another program saved again, written our way. The checksum tells if anything was lost."""
    names = [column.name for column in own]
    table = find_table(path, names, required=names)
    values = Values(table, [column_name(column.name) for column in own if column.type == "number"])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    for row in table.rows:
        writer.writerow(csv_row(names, {c.name: values.read(original(row[c.name]), c.type) for c in own}))
    return text.getvalue().encode()


def _parse(data: bytes, types: Mapping[str, str]) -> pd.DataFrame:
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=1, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types={name: _ARROW[kind] for name, kind in types.items()},
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    frame = table.to_pandas(types_mapper={_ARROW[kind]: dtype for kind, dtype in DTYPES.items()}.get)
    for name in (name for name, kind in types.items() if kind == "text"):
        if (marked := frame[name].str.startswith("'", na=False)).any():
            frame.loc[marked, name] = frame.loc[marked, name].map(original)
    return frame


def typed_frame(rows: Sequence[Mapping[str, Any]], own: Sequence[Column]) -> pd.DataFrame:
    return pd.DataFrame({c.name: pd.array([row.get(c.name) for row in rows], DTYPES[c.type]) for c in own})


BULKY = ("messages", "images", "logprobs", "probabilities", "rest_of_response")
LIGHT_CALLS = [column for column in columns.CALLS if column.name not in BULKY]


def light_calls(dataset: Stored) -> pd.DataFrame:
    def text(value: object) -> object:
        if isinstance(value, dict):
            return json.dumps(value)
        # A provider can send half of a surrogate pair, which no column of text can hold.
        return value.encode(errors="replace").decode() if isinstance(value, str) else value

    rows = [{column.name: text(call.get(column.name)) for column in LIGHT_CALLS} for call in dataset.calls()]
    return typed_frame(rows, LIGHT_CALLS)
