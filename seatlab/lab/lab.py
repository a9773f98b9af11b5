"""A running lab: its sessions, their bots and their budget."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from data_export.dataset.writing import write_private_csv
from data_export.errors import SeatlabError
from llm_bots.agent import Agent
from llm_bots.errors import BotError
from llm_bots.journal import SeatLog
from llm_bots.providers.budget import BUDGET_REACHED
from llm_bots.providers.pool import ModelPool, check_offline
from llm_bots.seat import Accepted, Failure
from llm_bots.settings import ModelSettings
from seatlab.bridge import catalog, fingerprint
from seatlab.bridge.embed import sessions
from seatlab.bridge.embed.host import Host
from seatlab.bridge.fixes import timeouts
from seatlab.lab import holders
from seatlab.lab.admin_sessions import plan_for_admin
from seatlab.lab.outages import Outages
from seatlab.runs import seat_agents
from seatlab.runs.bots import Bots
from seatlab.runs.browser_pages import check_pages
from seatlab.storage import snapshot, store
from seatlab.storage.export import export_from, imbalances_of
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat, SessionPlan
from seatlab.storage.stored import StoredSeat, StoredSession
from seatlab.study.load import Study
from seatlab.study.resume import check_unchanged, enrol

MOST_OPEN_SEATS = 5_000

_LOOK_EVERY = 1.0
_RETRY_AFTER = 5.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BotEvent:
    at: float
    session: str
    seat: int
    event: Accepted | Failure


class Lab:
    def __init__(self, folder: Folder, host: Host, pool: ModelPool, address: str) -> None:
        self.folder, self.host, self.pool, self.address = folder, host, pool, address
        self.bots = Bots(host, folder, self._agent_for, self._note)
        self.outages = pool.watcher = Outages(self.bots.moving, lambda: bool(self.bots.transports))
        self.frozen: dict[int, str] = {}  # by session id: why it cannot go on
        self.closed: set[int] = set()  # session ids
        self.halted: set[int] = set()  # the frozen and the closed
        self.warnings: list[str] = []  # for the start of the server
        self.imbalances: list[str] = []
        self.lacks = folder.lacks  # of the dataset, when it was last written
        self.trouble: dict[int, str] = {}  # by seat id: why its bot is not playing
        self.failing: dict[int, str] = {}  # by seat id: why its agent did not answer its latest page
        self.events: deque[BotEvent] = deque(maxlen=50)  # the latest answers and failures
        self.fallbacks = 0  # pages that a fallback has answered since the server started
        self.all_finished = asyncio.Event()
        self._bot_tasks: dict[int, asyncio.Task[None]] = {}
        self._pause_id: int | None = None
        self._changed = asyncio.Event()
        self._unfinished: set[int] = set()
        self._loop = asyncio.get_running_loop()
        host.keeps_deadlines = True
        host.plan_session = self._plan_for_admin
        host.on_new_bots = self._wake
        with host.transaction():
            self._recover()

    def _recover(self) -> None:
        for session in self._sessions():
            if change := catalog.layout_change(session.layout) or catalog.currency_change(session.id):
                self.frozen[session.id] = change
        self._note_halted(self._sessions(snapshot.UNFINISHED))
        for session, seats in self.playing():
            self._note_changed_code(session)
            holders.adopt_first_release(self.host.connection, seats)

    def _note_halted(self, unfinished: list[StoredSession]) -> None:
        """Afresh, since SQLite gives a deleted session's id to the next."""
        self.closed = {session.id for session in unfinished if session.closed}
        self.halted.clear()
        self.halted.update(self.closed, self.frozen)

    def _note_changed_code(self, session: StoredSession) -> None:
        """A fault may have to be mended in mid-session, so play goes on, but the dataset says so."""
        recorded = session.versions
        for part, digest in fingerprint.versions(session.apps).items():
            if not (before := recorded.get(part, "unrecorded")).endswith(digest):
                recorded[part] = f"{before} then {digest}"
                self.warnings.append(f"{part} has changed since session {session.name} began.")
        ours = store.sessions.update(store.sessions.c.id == session.id)
        self.host.execute(ours, plan=session.plan | {"versions": recorded})

    async def run(self) -> None:
        """Keep the deadlines and the bots going, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(timeouts.keep_deadlines(self.host, self.halted))
            while True:
                self._changed.clear()
                try:
                    await self._look(tasks)
                except Exception:
                    log.exception("The lab could not check its sessions. It keeps trying.")
                await asyncio.wait(
                    [waiting := asyncio.create_task(self._changed.wait())], timeout=_LOOK_EVERY
                )
                waiting.cancel()

    @property
    def has_open_sessions(self) -> bool:
        return bool(self._unfinished)

    def check_study(self, study: Study) -> None:
        """Raises SeatlabError if this lab cannot take the study."""
        check_unchanged(self.folder, study, alone=False)
        check_pages(study.cells)
        if (seats := sum(cell.seats * study.session_count(cell) for cell in study.cells)) > MOST_OPEN_SEATS:
            raise SeatlabError(
                f"This would open {seats:,} seats at once, and a server takes {MOST_OPEN_SEATS:,}. "
                "Open a part with --only, or use `seatlab run` for models alone."
            )

    def budget_with(self, study: Study) -> float | None:
        """All sessions share one cap. A study that is started in the console only sets one where none is."""
        cap = self.pool.budget.cap_usd
        return study.limits.budget_usd if cap is None else cap

    async def change_budget(self, usd: float | None) -> None:
        if usd is not None:
            for settings in await self.models_in_play():
                await asyncio.to_thread(check_offline, settings, usd)
        self._set_budget(usd)

    async def open_study(self, study: Study, *, again: bool = False) -> list[str]:
        """Create the study's sessions that do not exist yet or, with `again`, as many new ones."""
        self.check_study(study)
        before = self.folder.state()["studies"].get(study.name)
        enrol(self.folder, study, alone=False)
        wanted = study.limits.budget_usd
        if again:
            self._set_budget(self.budget_with(study))
        # The command line decides where the study's budget is new. Else one from the console stays.
        elif wanted != (before["study"].get("limits", {}).get("budget_usd") if before else None):
            self._set_budget(wanted)
        opened = []
        for cell, number in study.sessions():
            async with self.host.turn():
                while (exists := self._find(cell.session_name(number))) and again:
                    number += study.session_count(cell)
                if not exists:
                    plan = self._with_free_labels(cell.plan(number))
                    self._make_room_for(plan)
                    opened.append(sessions.create(self.host, plan).label)
        self._wake()
        return opened

    async def pause(self, paused: bool) -> None:
        (self.bots.moving.clear if paused else self.bots.moving.set)()  # even if the disk is full
        async with self.host.turn():
            self._extend_pause()
            if not paused:
                self._pause_id = None
            elif self._pause_id is None:
                now = time.time()
                begun = self.host.execute(
                    store.pauses.insert(), folder=self.host.folder_id, began=now, ended=now
                )
                self._pause_id = begun.inserted_primary_key[0]

    def halt(self, session_id: int, seats: list[StoredSeat]) -> None:
        """Stop the clocks and bots of a session that has just been closed."""
        self.closed.add(session_id)
        self.halted.add(session_id)
        for seat in seats:
            self.trouble.pop(seat.id, None)
            self.failing.pop(seat.id, None)
            if task := self._bot_tasks.pop(seat.id, None):
                task.cancel()
        self._wake()

    def is_over_for_people(self, session_id: int) -> bool:
        """Inside a turn."""
        seats = snapshot.seats_of(self.host.connection, session_id)
        return session_id in self.halted or all(seat.is_bot or seat.finished for seat in seats)

    async def models_in_play(self) -> list[ModelSettings]:
        async with self.host.turn():
            playing = self.playing()
        models = (spec.model for entry in playing for spec in _bot_specs(*entry) if spec.model)
        return list({settings.model_dump_json(): settings for settings in models}.values())

    def export(self) -> None:
        """Call it in a thread."""
        export_from(self.host.engine, self.folder)
        self.lacks = self.folder.lacks

    async def check_balance(self) -> list[str]:
        async with self.host.turn():
            self.imbalances = imbalances_of(self._sessions(snapshot.ATTENDED))
        return self.imbalances

    def open_sessions(self) -> list[tuple[StoredSession, list[StoredSeat]]]:
        """Each session that has neither finished nor been closed, with its seats. Inside a turn."""
        rows = self._sessions(snapshot.UNFINISHED)
        self._note_halted(rows)
        return [(row, snapshot.seats_of(self.host.connection, row.id)) for row in rows if not row.closed]

    def playing(self) -> list[tuple[StoredSession, list[StoredSeat]]]:
        return [entry for entry in self.open_sessions() if entry[0].id not in self.frozen]

    def link(self, seat: StoredSeat) -> str:
        return f"{self.address}/InitializeParticipant/{seat.code}"

    async def write_links(self) -> list[dict[str, Any]]:
        async with self.host.turn():
            rows = [
                {"session": session.name, "seat": seat.number, "url": self.link(seat)}
                for session in self._sessions()
                for seat in snapshot.seats_of(self.host.connection, session.id)
                if seat.kind == "human"
            ]
        try:
            write_private_csv(self.folder.links, ("session", "seat", "url"), rows)
        except SeatlabError as error:  # a file that is open in Excel must not hold up a restart
            log.warning("%s", error)
        return rows

    def _with_free_labels(self, plan: SessionPlan) -> SessionPlan:
        """Sessions side by side get different computers. With too few labels, they use them in turn."""
        seats = (seat for _, seats in self.playing() for seat in seats) if plan.labels else ()
        in_use = {seat.label for seat in seats if not seat.finished}
        free = [label for label in plan.labels if label not in in_use]
        return replace(plan, labels=free) if len(free) >= sum(s.kind == "human" for s in plan.seats) else plan

    def _sessions(self, *conditions: Any) -> list[StoredSession]:
        return list(snapshot.sessions_in(self.host.connection, self.host.folder_id, *conditions))

    def _make_room_for(self, plan: SessionPlan) -> None:
        """A new session is for the next people, so computers of those that are over may take its seats."""
        if any(seat.kind == "human" for seat in plan.seats):
            for session in self._sessions(holders.HELD):
                if self.is_over_for_people(session.id):
                    holders.release(self.host.connection, session.id)

    def _extend_pause(self) -> None:
        if self._pause_id is not None:
            self.host.execute(store.pauses.update(store.pauses.c.id == self._pause_id), ended=time.time())

    def _agent_for(self, seat: Seat, apps: Sequence[str], seed: str, log: SeatLog) -> Agent:
        return self.outages.watched(seat_agents.agent_for(self.pool, seat, apps, seed, log), seat.model)

    def _set_budget(self, usd: float | None) -> None:
        self.pool.budget.cap_usd = usd
        self.folder.save(budget_usd=usd)

    async def _look(self, tasks: asyncio.TaskGroup) -> None:
        async with self.host.turn():
            playing = self.playing()
            self._extend_pause()
        for session, seats in playing:
            attended = any(seat.kind == "human" for seat in seats)
            for seat in seats:
                if seat.is_bot and not seat.finished and seat.id not in self._bot_tasks:
                    self._bot_tasks[seat.id] = tasks.create_task(self._play(session, seat, attended))
        before, self._unfinished = self._unfinished, {session.id for session, _ in playing}
        if self._unfinished - before:
            self.all_finished.clear()
            await self.write_links()
            await self.check_balance()
        if before - self._unfinished:
            self.host.outdated |= before - self._unfinished  # frees their rows
            tasks.create_task(self._export_finished())

    async def _export_finished(self) -> None:
        try:
            await asyncio.to_thread(self.export)
        except Exception as error:  # or the deadlines and bots would end with it
            log.error("The dataset was not refreshed: %s", error)
        if not self._unfinished:
            self.all_finished.set()

    async def _play(self, session: StoredSession, seat: StoredSeat, attended: bool) -> None:
        try:
            await self.bots.play(session, seat, attended=attended)
            self.trouble.pop(seat.id, None)
            self.failing.pop(seat.id, None)
        except Exception as error:
            problem = str(error) if isinstance(error, BotError | SeatlabError) else repr(error)
            if self.trouble.get(seat.id) != problem:
                log.error("Seat %s of %s stopped and will try again: %s", seat.number, session.name, problem)
            if not self._has_own_alert(problem):
                self.trouble[seat.id] = problem
            await asyncio.sleep(_RETRY_AFTER)
        del self._bot_tasks[seat.id]

    def _note(self, session: StoredSession, seat: StoredSeat, event: Accepted | Failure) -> None:
        self.trouble.pop(seat.id, None)
        if isinstance(event, Failure):
            if not self._has_own_alert(event.problem):
                self.failing[seat.id] = event.problem
            log.warning(
                "Seat %s of %s did not answer %s: %s", seat.number, session.name, event.page, event.problem
            )
        elif event.turn.answer and event.turn.answer.source == "fallback":
            self.fallbacks += 1
        elif event.turn.answer:
            self.failing.pop(seat.id, None)
        if isinstance(event, Failure) or event.turn.answer:
            self.events.append(BotEvent(time.time(), session.name, seat.number, event))

    def _has_own_alert(self, problem: str) -> bool:
        """An outage, a bill or the budget stops many seats at once, and its one alert ends with the cure."""
        is_down = any(problem.startswith(health.reason) for health in self.outages.models.values())
        return (
            is_down
            or problem in self.pool.stopped
            or (self.pool.budget.is_reached and problem.startswith(BUDGET_REACHED))
        )

    def _wake(self) -> None:
        self._loop.call_soon_threadsafe(self._changed.set)  # oTree's admin pages call from a thread

    def _find(self, name: str) -> bool:
        session = store.sessions.c
        ours = (session.folder == self.host.folder_id) & (session.name == name)
        return self.host.execute(store.sessions.select(ours)).first() is not None

    def _plan_for_admin(self, config: str, seats: int, changed: dict[str, Any]) -> SessionPlan:
        plan = plan_for_admin(config, seats, changed, self.pool.budget.cap_usd)
        self._make_room_for(plan)
        return plan


def _bot_specs(session: StoredSession, seats: list[StoredSeat]) -> list[Seat]:
    """Every kind of bot that this session has or may get."""
    specs = [seat.spec for seat in seats if seat.kind != "human"]
    people = any(seat.kind == "human" for seat in seats)
    return [*specs, session.replacement] if people else specs
