"""Play a finished run again from its journals, with no model."""

import csv
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.engine import Connection

from data_export.dataset.writer import MANIFEST
from data_export.errors import SeatlabError
from llm_bots.providers.pool import ModelPool
from seatlab.bridge import catalog
from seatlab.runs.pilot import Schedule, Slot, play_schedule
from seatlab.runs.results import RunResult
from seatlab.storage import files, snapshot, store
from seatlab.storage.export import export_from
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat, SessionPlan
from seatlab.study.schema import Limits

_TIMINGS = {"seconds", "paced_seconds"}


async def reproduce_run(original: Folder, folder: Folder, *, quiet: bool) -> RunResult:
    """Raises SeatlabError unless every table comes out the same, timings apart."""
    state = original.state()
    if folder.in_use or folder.path.is_relative_to(original.journals):
        raise SeatlabError(f"{folder.path} holds a run, or lies in its journals. Choose a new --out folder.")
    engine = original.connect()
    with ExitStack() as stack:
        stack.callback(engine.dispose)
        export_from(engine, original)
        connection = stack.enter_context(store.snapshot(engine))
        sessions = connection.execute(snapshot.sessions_of(state["id"])).fetchall()
        contents = files.stored(connection)
        slots = [_slot(connection, session, contents) for session in sessions]
        stack.enter_context(folder.claimed())
        folder.save(studies=state["studies"])
        shutil.copytree(original.journals, folder.journals, dirs_exist_ok=True)
        async with ModelPool(offline=True) as pool:
            schedule = Schedule(lambda: iter(slots), [], Limits().seats_at_once)
            result = await play_schedule(schedule, folder, pool, quiet=quiet)
    for name in folder.read_private(MANIFEST)["files"]:
        if name.endswith(".csv") and (line := _first_difference(original.path / name, folder.path / name)):
            raise SeatlabError(
                f"The run did not reproduce: {name} differs in row {line}. Compare the two folders."
            )
    return result


def _slot(connection: Connection, session: Any, contents: dict[str, str]) -> Slot:
    seats = snapshot.seats_of(connection, session.id)
    if any(seat.kind == "human" or not seat.finished for seat in seats):
        raise SeatlabError(
            f"Only finished sessions of bots alone can be reproduced, and {session.name} is none."
        )
    if session.config not in catalog.config_names():
        raise SeatlabError(f'Run this in the folder of the oTree project that has "{session.config}".')
    return Slot(session.name, len(seats), partial(_plan, connection, session, contents))


def _plan(connection: Connection, session: Any, contents: dict[str, str]) -> SessionPlan:
    seats = snapshot.seats_of(connection, session.id)
    return SessionPlan(
        **{name: session[name] for name in ("name", "study", "config", "cell", "replication", "factors")},
        settings=session.plan["settings"],
        seats=[Seat.model_validate(seat.spec) for seat in seats],
        order=[seat.number for seat in sorted(seats, key=lambda seat: seat.id)],
        info=session.plan["info"],
        replacement=Seat.model_validate(session.replacement),
        labels=[],
        draws=session.plan["draws"],
        files=contents,
    )


def _first_difference(first: Path, second: Path) -> int | None:
    """In any order, since an ExtraModel's rows stand as the seats happened to arrive."""
    unmatched, count = Counter(_row_hashes(second)), 0
    for count, row in enumerate(_row_hashes(first), 1):
        unmatched[row] -= 1
        if unmatched[row] < 0:
            return count
    return count + 1 if unmatched.total() else None


def _row_hashes(path: Path) -> Iterator[int]:
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield hash(tuple(cell for cell in row.items() if cell[0] not in _TIMINGS))
