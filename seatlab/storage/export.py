"""Refresh a folder's dataset from one snapshot of its database."""

import shutil
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection, Engine

from data_export.dataset import columns
from data_export.dataset.layout import TableLayout
from data_export.dataset.writer import CALLS, DatasetWriter, locked, pack, write_dataset
from data_export.errors import SeatlabError
from data_export.files import typed_path
from seatlab.errors import DatasetIncomplete
from seatlab.storage import extra_tables, messages, page_notes, snapshot, store
from seatlab.storage.balance import GroupAtStart, imbalances
from seatlab.storage.extras import extra_rows, participant_vars
from seatlab.storage.folder import EVERY_CELL, Folder
from seatlab.storage.journal_check import JournalCheck
from seatlab.storage.pauses import Pauses
from seatlab.storage.payments import payments_in, write_payments
from seatlab.storage.session_rows import SessionRows
from seatlab.storage.stored import ExtraModel, StoredSession

_PARTICIPANT = "participant"


def export(out: str | Path, *, formats: Iterable[str] = (), zip_to: str | Path | None = None) -> Path:
    """Refresh the dataset in `out`, also while a session runs.

    `formats` adds copies as "parquet", "xlsx" or "stata". `zip_to` packs the files that may be shared.
    """
    folder, archive = Folder(out), typed_path(zip_to) if zip_to else None
    if archive and (archive.suffix.lower() != ".zip" or archive.is_dir()):  # it might replace the database
        raise SeatlabError(f"--zip needs a file name that ends in .zip, such as dataset.zip, not {zip_to}.")
    # An imported or joined dataset has no database to be refreshed from.
    if folder.has_database or not folder.has_dataset:
        engine = folder.connect()
        try:
            export_from(engine, folder)
        finally:
            engine.dispose()
    if formats := [formats] if isinstance(formats, str) else list(formats):
        from data_export.formats import write_formats  # needs pandas, which is slow to load

        write_formats(folder.path, formats)
    if archive:
        pack(folder.path, archive)
    if folder.lacks:
        warnings.warn("\n".join(folder.lacks), DatasetIncomplete, stacklevel=2)
    return folder.path


def export_from(engine: Engine, folder: Folder) -> None:
    """payments.csv needs only the database, so it is written even if the dataset cannot be."""
    state = folder.state()
    with locked(folder.path), store.snapshot(engine) as plain:
        connection = plain.execution_options(compiled_cache={})
        payments = payments_in(connection, state["id"])
        try:
            _write_dataset(connection, folder, state)
        finally:
            if payments:
                write_payments(folder.payments, payments)


def _write_dataset(connection: Connection, folder: Folder, state: Mapping[str, Any]) -> None:
    studies = state["studies"]
    lacks: list[str] = []
    about = {"id": state["id"], "studies": {name: entry["study"] for name, entry in studies.items()}}
    changes = {
        name: [(change["cells"], set(change["kept"])) for change in entry.get("changes", [])]
        for name, entry in studies.items()
    }
    sessions = partial(snapshot.sessions_in, connection, state["id"], snapshot.REAL)
    about["declared_analyses"] = {name: entry.get("declared_analysis", {}) for name, entry in studies.items()}
    about |= {"imbalances": imbalances_of(sessions()), "lacks": lacks}
    pauses = Pauses(connection, state["id"])
    with write_dataset(folder.path, about) as dataset:
        tables = _Tables(connection, _survey(connection, sessions()), dataset)
        for session in sessions():
            seats, visits = (
                snapshot.seats_of(connection, session.id),
                snapshot.visits_of(connection, session.id),
            )
            tables.add(
                SessionRows(session, seats, visits, pauses),
                _changes_for(session, changes.get(session.study, [])),
            )
            journal = JournalCheck(folder.journal(session.name), session, seats, visits)
            numbers = {seat.id: seat.number for seat in seats}
            rounds = {(numbers[visit.seat_id], visit.page_index): visit.round for visit in visits}
            for call in journal.calls():
                dataset.add_call({"session": session.name} | call, rounds.get((call["seat"], call["index"])))
            lacks += journal.lacks()
        if set(lacks) - set(folder.lacks):
            _keep_earlier_calls(folder)


def _changes_for(session: StoredSession, accepted: list[tuple[dict[str, list[str]], set[str]]]) -> str:
    found = [
        difference
        for cells, kept in accepted
        if session.name not in kept
        for difference in (*cells.get(EVERY_CELL, ()), *cells.get(session.cell, ()))
    ]
    return "; ".join(dict.fromkeys(found))


def _keep_earlier_calls(folder: Folder) -> None:
    """They may be the only copy of what a journal has lost."""
    if (folder.path / CALLS).exists():
        folder.backups.mkdir(exist_ok=True)
        shutil.copyfile(
            folder.path / CALLS, folder.backups / f"calls_{datetime.now():%Y%m%d_%H%M%S_%f}.jsonl"
        )


def imbalances_of(sessions: Iterable[StoredSession]) -> list[str]:
    """A study's sessions count together, since one can make up for another."""
    groups: dict[str, list[GroupAtStart]] = defaultdict(list)
    for session in sessions:
        groups[session.study] += session.plan.get("groups_at_start", [])
    return [sentence for each in groups.values() for sentence in imbalances(each)]


class _Tables:
    def __init__(self, connection: Connection, design: "_Design", dataset: DatasetWriter) -> None:
        self._connection, self._dataset = connection, dataset
        fields = {row.name: row.fields for row in connection.execute(store.apps.select())}
        self._readers = {app: snapshot.AppReader(app, fields[app]) for app in design.most_rounds}
        # To the layout, participant fields are an app that has nothing but seat fields.
        fields[_PARTICIPANT] = [extra_tables.participant_field(name) for name in design.participant_fields]
        self._layout = TableLayout(dataset, fields, design.most_rounds | {_PARTICIPANT: 1}, design.factors)
        self._messages = messages.MessageReader(connection)
        dataset.declare("messages", messages.COLUMNS)
        self._has_notes = page_notes.exist(connection)
        dataset.declare("page_notes", page_notes.COLUMNS)
        self._extras = design.extras
        for name, model in design.extras.items():
            dataset.declare(name, extra_tables.extra_columns(model))

    def add(self, rows: SessionRows, changes: str) -> None:
        for entry in rows.session.layout:
            app = entry["app"]
            players = self._readers[app].players(self._connection, rows.session.id)
            rounds = rows.rounds(entry, players, self._layout.apps[app])
            for seat_id, row in rounds if app in self._layout.tables else ():
                self._layout.add(self._layout.tables[app], row, rows.factors(seat_id))
            for model in (self._extras[known["table"]] for known in entry["extras"]):
                stored = extra_rows(self._connection, model, rows.session.id)
                for row in extra_tables.named_rows(model, stored, rows.seats):
                    self._dataset.add(model["table"], row | {"session": rows.session.name})
        declared = self._layout.apps[_PARTICIPANT].seats
        kept = participant_vars(self._connection, rows.session.id) if declared else {}
        for seat_id, row in rows.seat_rows():
            row |= {
                column: extra_tables.field_text(kept[seat_id].get(name))
                for (_, name), column in declared.items()
            }
            self._layout.add("seats", row, rows.factors(seat_id))
        self._layout.add("sessions", rows.summary() | {"changes": changes}, rows.session.factors)
        for row in rows.decisions():
            self._dataset.add("decisions", row)
        for row in self._messages.rows(rows.session, rows.seats, rows.visits):
            self._dataset.add("messages", row)
        for row in page_notes.rows(self._connection, rows.session, rows.seats) if self._has_notes else ():
            self._dataset.add("page_notes", row)


class _Design(NamedTuple):
    factors: dict[str, str]  # each one's type
    most_rounds: dict[str, int]  # by app
    extras: dict[str, ExtraModel]  # by table, as the latest session has them
    participant_fields: list[str]


def _survey(connection: Connection, sessions: Iterable[StoredSession]) -> _Design:
    models: dict[str, ExtraModel] = {}
    declared: dict[str, None] = {}
    examples: dict[str, dict[type, Any]] = defaultdict(dict)
    most_rounds: dict[str, int] = {}

    specs = sa.select([store.seats.c.spec]).where(store.seats.c.session_id == sa.bindparam("session"))

    def note(factors: Mapping[str, Any]) -> None:
        for name, level in factors.items():
            examples[name][type(level)] = level

    for session in sessions:
        note(session.factors)
        for (spec,) in connection.execute(specs, session=session.id):
            note(spec.get("factors", {}))
        declared |= dict.fromkeys(session.plan["participant_fields"])
        for entry in session.layout:
            models |= {model["table"]: model for model in entry["extras"]}
            most_rounds[entry["app"]] = max(entry["rounds"], most_rounds.get(entry["app"], 0))
    factors = {name: columns.type_of(levels.values()) for name, levels in examples.items()}
    return _Design(factors, most_rounds, models, list(declared))
