"""Play a finished run again from its journals, with no model."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.engine import Connection

from data_export.dataset.columns import NOT_CHOSEN
from data_export.dataset.writer import MANIFEST
from data_export.errors import SeatlabError
from seatlab.bridge import catalog, fingerprint
from seatlab.bridge.embed.page_signs import signed_pages
from seatlab.runs.browser_pages import SEATS_IN_BROWSERS
from seatlab.runs.pilot import Schedule, Slot, play_schedule
from seatlab.runs.reproduce.recorded import RecordedModels
from seatlab.runs.reproduce.rewording import page_differences, prompt_difference
from seatlab.runs.results import RunResult
from seatlab.storage import files, snapshot, store
from seatlab.storage.export import export_from
from seatlab.storage.folder import Folder
from seatlab.storage.plan import SessionPlan
from seatlab.storage.stored import StoredSession
from seatlab.study.schema import Limits

WORDING = "wording.diff"

_TIMINGS = {"seconds", "paced_seconds", "paused_seconds", "session_seconds"}
# Today's code has other versions and may add settings. The recorded settings are the ones played.
_OF_THE_CODE = {"settings", "versions"}
_MOST_LISTED = 10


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
        sessions = list(snapshot.sessions_in(connection, state["id"]))
        contents = files.stored(connection)
        slots = [_slot(connection, session, contents) for session in sessions]
        stack.enter_context(folder.claimed())
        folder.save(studies=state["studies"])
        shutil.copytree(original.journals, folder.journals, dirs_exist_ok=True)
        same_code = all(session.versions == fingerprint.versions(session.apps) for session in sessions)
        in_browsers = any(signed_pages(app, "undescribed") for session in sessions for app in session.apps)
        at_once = SEATS_IN_BROWSERS if in_browsers else Limits().seats_at_once
        async with RecordedModels() as models:
            # Only this process has the questions as they were asked.
            schedule = Schedule(lambda: iter(slots), [], at_once, None if same_code else 1)
            result = await play_schedule(schedule, folder, models, models.agent_for, quiet=quiet)
    notes = _rewording(original, folder, models) if models.reworded or not same_code else []
    for name in original.read_private(MANIFEST)["files"]:
        is_table = name.endswith(".csv") and name != "codebook.csv"
        if is_table and (difference := _difference(original.path / name, folder.path / name)):
            problem = f"The run did not reproduce: {name} {difference}. Compare the two folders."
            raise SeatlabError("\n".join([problem, *notes]))
    return replace(result, notes=tuple(notes))


def _rewording(original: Folder, folder: Folder, models: RecordedModels) -> list[str]:
    """Writes an example of each difference, and gives the sentences that lead to it."""
    pages: dict[str, str] = {}
    for journal in sorted(original.all_journals()):
        for page, difference in page_differences(journal, folder.journals / journal.name):
            pages.setdefault(page, difference)
    notes, examples = [], list(pages.values())
    if pages:
        more = f", and {len(pages) - _MOST_LISTED} more pages" if len(pages) > _MOST_LISTED else ""
        notes.append(f"Today's wording differs on {', '.join(list(pages)[:_MOST_LISTED])}{more}.")
    if models.first_reworded:
        notes.append(f"{models.reworded} prompt(s) differ from those that the recorded replies answered.")
        examples.append(prompt_difference(original.journals, models.first_reworded))
    if any(examples):
        (folder.path / WORDING).write_text("\n\n".join(examples) + "\n", "utf-8", errors="replace")
        notes.append(f"{folder.path / WORDING} shows how.")
    return notes


def _slot(connection: Connection, session: StoredSession, contents: dict[str, str]) -> Slot:
    seats = snapshot.seats_of(connection, session.id)
    if any(seat.kind == "human" or not seat.finished for seat in seats):
        raise SeatlabError(
            f"Only finished sessions of bots alone can be reproduced, and {session.name} is none."
        )
    if session.config not in catalog.config_names():
        raise SeatlabError(f'Run this in the folder of the oTree project that has "{session.config}".')
    return Slot(session.name, len(seats), partial(_plan, connection, session, contents))


def _plan(connection: Connection, session: StoredSession, contents: dict[str, str]) -> SessionPlan:
    seats = snapshot.seats_of(connection, session.id)
    return SessionPlan(
        **{
            name: getattr(session, name)
            for name in ("name", "study", "config", "cell", "replication", "factors")
        },
        settings=_settings(session),
        seats=[seat.spec for seat in seats],
        order=[seat.number for seat in sorted(seats, key=lambda seat: seat.id)],
        info=session.plan["info"],
        replacement=session.replacement,
        labels=[],
        draws=session.plan["draws"],
        files=contents,
    )


def _settings(session: StoredSession) -> dict[str, Any]:
    """The study's own, and the recorded value of each default that has changed since."""
    defaults = json.loads(json.dumps(catalog.default_settings(session.config), default=str))
    changed = {key: value for key, value in session.settings.items() if defaults.get(key, value) != value}
    return changed | dict(session.plan["settings"])


def _difference(recorded: Path, again: Path) -> str | None:
    """In any order, since an ExtraModel's rows stand as the seats happened to arrive. New columns pass."""
    if not again.exists():
        return "is missing"
    ignored = _TIMINGS | (_OF_THE_CODE if recorded.stem == "sessions" else set())
    with recorded.open(encoding="utf-8", newline="") as file:
        columns = [name for name in next(csv.reader(file)) if name not in ignored]
    unmatched, count = Counter(_row_hashes(again, columns)), 0
    for count, row in enumerate(_row_hashes(recorded, columns), 1):
        unmatched[row] -= 1
        if unmatched[row] < 0:
            return f"differs in row {count}"
    return f"differs in row {count + 1}" if unmatched.total() else None


def _row_hashes(path: Path, columns: list[str]) -> Iterator[int]:
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if path.stem == "decisions" and row["source"] in NOT_CHOSEN:
                row["reason"] = ""  # Seatlab's words for the failure, not the seat's
            yield hash(tuple(row.get(name, "") for name in columns))
