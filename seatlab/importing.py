"""`seatlab import`: recognise outside data, describe their apps to the importer, and write the dataset."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_export.dataset.writer import MANIFEST
from data_export.errors import SeatlabError
from data_export.files import Table, find_table, typed_path
from data_export.game_rules import built_in_apps
from data_export.importers import lab, lab_rows, otree_columns
from data_export.importers.otree_columns import squashed
from data_export.importers.otree_exports import import_otree
from data_export.importers.otree_rows import PAGE_TIMES, Export, read_page_times
from data_export.importers.recording import App, Recording
from seatlab.bridge.startup import load_project
from seatlab.kit.configs import built_in_configs
from seatlab.storage.folder import Folder

_LAB, _EXPORT, _TIMES = "lab", "export", "page times"
_HEADINGS = {
    _LAB: [heading for heading, _ in lab_rows.REQUIRED.values()],
    _EXPORT: list(otree_columns.REQUIRED),
    _TIMES: list(PAGE_TIMES),
}


@dataclass(frozen=True)
class ImportResult:
    folder: Path
    sessions: int
    seats: int
    left_out: Mapping[str, int]
    notes: Sequence[str]

    def describe(self) -> str:
        left_out = [f"Left out: {count:,} {what}." for what, count in self.left_out.items()]
        start = f"Imported {self.sessions:,} session(s) with {self.seats:,} seats into {self.folder}."
        return "\n".join([start, *left_out, *self.notes])


def import_files(*files: str | Path, out: str | Path, app: str | None = None) -> ImportResult:
    """`files` are the 2021 lab file, or oTree's wide export or per-app exports, perhaps with its page times.

    `app` names the app of a per-app export whose file was renamed.
    """
    folder = Folder(out)
    earlier = _earlier_import(folder)
    recording = _read([_table(typed_path(file)) for file in files], app)
    if earlier and earlier != recording.identity():
        raise SeatlabError(f"{folder.path} holds another import. Choose an empty --out folder.")
    try:
        recording.write(folder.path)
    except OSError as error:
        raise SeatlabError(
            f"Cannot write to {folder.path}: {error.strerror}. Choose another --out."
        ) from None
    return ImportResult(
        folder.path, len(recording.sessions), len(recording.seats), +recording.left_out, recording.notes
    )


def _earlier_import(folder: Folder) -> str | None:
    """The same sessions and apps may be imported again, say with page times. Nothing else is replaced."""
    try:
        return str(json.loads((folder.path / MANIFEST).read_text("utf-8"))["imported"]["identity"])
    except (OSError, ValueError, LookupError, TypeError):
        if folder.in_use or folder.has_dataset:
            raise SeatlabError(
                f"{folder.path} holds a run or another dataset. Choose an empty --out folder."
            ) from None
        folder.refuse_other_data()
        return None


def _table(path: Path) -> tuple[str, Table]:
    if (path / MANIFEST).exists():
        raise SeatlabError(f"{path} is a dataset already. Name it wherever a dataset is asked for.")
    table = find_table(path, [heading for headings in _HEADINGS.values() for heading in headings])
    found = set(map(squashed, table.headings))
    shares = {kind: len(found & set(map(squashed, own))) / len(own) for kind, own in _HEADINGS.items()}
    kind = max(shares, key=shares.__getitem__)
    if shares[kind] < 0.4:
        raise SeatlabError(
            f"{path} is neither the 2021 lab file nor one of oTree's exports (wide, per app, page times). "
            f"Its columns begin with {', '.join(list(table.headings.values())[:5])[:200]}."
        )
    if not table.rows:
        raise SeatlabError(f"{path} has no rows below its header.")
    return kind, table


def _read(tables: list[tuple[str, Table]], app: str | None) -> Recording:
    labs, exports, times = ([table for own, table in tables if own == kind] for kind in _HEADINGS)
    if labs and len(tables) == 1:
        known = _Apps()
        from seatlab.bridge.catalog import settings_class

        [apps] = [config["app_sequence"] for config in built_in_configs() if config["name"] == lab.CONFIG]
        for name in (name for name in apps if not settings_class(name)):
            raise SeatlabError(
                f"This project has a {name} of its own. Import the lab file from another folder."
            )
        return lab.import_lab(labs[0], {name: known[name] for name in apps})
    if labs or not exports or len(times) > 1:
        raise SeatlabError(
            "Name either the lab file alone, or oTree's wide or per-app exports with at most one file of "
            "page times. Import other data into a folder of their own."
        )
    if app and len(exports) > 1:
        raise SeatlabError("--app names the app of a single export. Name each file after its app instead.")
    known = _Apps()
    return import_otree(
        [Export(table, known, app) for table in exports], read_page_times(*times) if times else {}
    )


class _Apps(Mapping[str, App]):
    """The apps of the project in the working folder, and the built-in ones."""

    def __init__(self) -> None:
        load_project()
        from seatlab.bridge import (
            catalog,  # oTree must be loaded first
            questioning,
        )

        self._names = list(dict.fromkeys([*catalog.all_apps(), *built_in_apps()]))
        self._describe = questioning.describe_app

    def __getitem__(self, name: str) -> App:
        if name not in self._names:
            raise KeyError(name)
        return self._describe(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
