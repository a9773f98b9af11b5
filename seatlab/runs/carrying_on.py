"""Before a study goes on in its folder, decide which sessions stay and which begin again.

No session of bots mixes two versions: a half-played one begins again, and its journal answers every prompt
that has stayed the same. A session that a person has opened goes on as it was made.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy.engine import Connection

from llm_bots.journal import Journal
from llm_bots.providers.address import outside_host
from seatlab.bridge.embed import pilot_time
from seatlab.storage import snapshot, store
from seatlab.storage.discarding import discard
from seatlab.storage.folder import EVERY_CELL, Folder
from seatlab.storage.journal_check import JournalCheck
from seatlab.storage.plan import HARMLESS, Seat, SessionPlan
from seatlab.storage.stored import StoredSeat, StoredSession
from seatlab.study.load import Study
from seatlab.study.resume import Changes, check_unchanged, record_changes


def carry_on(folder: Folder, study: Study, *, alone: bool, accept_changes: bool) -> list[str]:
    """The caller has claimed the folder, and nothing plays yet. Returns what to tell the user."""
    changes = check_unchanged(folder, study, alone=alone, accept_changes=accept_changes)
    notes, kept = [], []
    if folder.has_database:
        engine = folder.connect()
        with engine.begin() as connection:
            if store.sessions.exists(connection):
                notes = _sort_out(connection, folder, study, changes, alone=alone)
                kept = [row.name for row in snapshot.sessions_in(connection, folder.state()["id"])]
        engine.dispose()
    if changes:
        # After a crash, or with workers, a journal can be all that a session has left.
        for path in set(folder.all_journals()) - set(map(folder.journal, kept)):
            with Journal(path) as journal:
                journal.restart()
        record_changes(folder, study, changes, kept, alone=alone)
        notes.append(f"{len(kept)} session(s) are kept. sessions.csv records the change for all others.")
    return notes


def _sort_out(
    connection: Connection, folder: Folder, study: Study, changes: Changes, *, alone: bool
) -> list[str]:
    unfinished = list(snapshot.sessions_in(connection, folder.state()["id"], snapshot.UNFINISHED))
    plans: dict[str, Callable[[], SessionPlan]] = {
        cell.session_name(number): partial(cell.plan, number)
        for cell, number in (study.sessions() if unfinished else ())
    }
    notes, renewed = [], 0
    for session in unfinished:
        if not alone and session.name not in plans:
            continue
        seats = snapshot.seats_of(connection, session.id)
        is_changed = EVERY_CELL in changes or session.cell in changes
        if any(seat.kind == "human" and (seat.has_come or seat.replaced_why) for seat in seats):
            if is_changed:
                notes.append(f"People have opened {session.name}, so it keeps its settings and its bots.")
        elif is_changed:
            discard(connection, session.id)
            renewed += 1
            continue
        elif alone and (reason := _reason_to_begin_again(connection, folder, session, seats)):
            discard(connection, session.id)
            with Journal(folder.journal(session.name)) as journal:
                journal.restart()
            notes.append(f"{session.name} begins again, because {reason}.")
            continue
        if session.name in plans:
            _refresh(connection, session, seats, plans[session.name]())
    if renewed:
        notes.append(f"{renewed} unfinished session(s) begin again{'' if alone else ', with new links'}.")
    return notes


def _reason_to_begin_again(
    connection: Connection, folder: Folder, session: StoredSession, seats: list[StoredSeat]
) -> str | None:
    visits = snapshot.visits_of(connection, session.id)
    if not JournalCheck(folder.journal(session.name), session, seats, visits).restores_every_memory:
        return "its journal lacks pages that its models have seen"
    if pilot_time.applies_to((entry["app"] for entry in session.layout), session.settings):
        return "its scripts or chats cannot go on from the middle. Its journal repeats every reply"
    return None


def _refresh(
    connection: Connection, session: StoredSession, seats: list[StoredSeat], plan: SessionPlan
) -> None:
    replacement = _refreshed(session.replacement, plan.replacement)
    connection.execute(
        store.sessions.update(store.sessions.c.id == session.id), replacement=replacement.stored()
    )
    for seat, planned in zip(seats, plan.seats, strict=False):
        spec = _refreshed(seat.spec, planned)
        connection.execute(store.seats.update(store.seats.c.id == seat.id), spec=spec.stored())


def _refreshed(stored: Seat, planned: Seat) -> Seat:
    """A study may name another key, price, port or folder. Nothing that shapes a decision is taken over."""
    if stored.agent != planned.agent:
        return stored
    update: dict[str, Any] = {"code_folder": planned.code_folder, "pace": planned.pace}
    if stored.model and planned.model and outside_host(stored.model) == outside_host(planned.model):
        harmless = {name: getattr(planned.model, name) for name in HARMLESS}
        update["model"] = stored.model.model_copy(update=harmless)
    return stored.model_copy(update=update)
