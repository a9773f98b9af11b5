"""A running lab: its sessions, its bots, and what the experimenter can do to them."""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from data_export.dataset.writing import write_private_csv
from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from llm_bots.providers.pool import ModelPool, check_offline
from llm_bots.seat import Accepted, Failure
from llm_bots.settings import ModelSettings
from seatlab.bridge import catalog, fingerprint
from seatlab.bridge.embed import sessions
from seatlab.bridge.embed.host import Host
from seatlab.bridge.fixes import timeouts
from seatlab.runs import seat_agents
from seatlab.runs.bots import Bots
from seatlab.runs.browser_pages import check_pages
from seatlab.storage import snapshot, store
from seatlab.storage.export import export_from, imbalances_of, payment_row
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat, SessionPlan
from seatlab.storage.stored import StoredSeat, StoredSession, Why
from seatlab.study.load import Study, load_study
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


@dataclass(frozen=True)
class Terms:
    """What a takeover means for the person."""

    why: Why
    amount: str

    @classmethod
    def of(cls, session: StoredSession, seat: StoredSeat) -> "Terms":
        return cls("dropout" if seat.has_come else "absent", payment_row(session, seat)["amount"])


class Lab:
    def __init__(self, folder: Folder, host: Host, pool: ModelPool, address: str) -> None:
        self.folder, self.host, self.pool, self.address = folder, host, pool, address
        self.bots = Bots(host, folder, partial(seat_agents.agent_for, pool), self._note)
        self.frozen: dict[int, str] = {}  # by session id: why it cannot go on
        self.warnings: list[str] = []  # for the start of the server
        self.imbalances: list[str] = []
        self.lacks = folder.lacks  # of the dataset, when it was last written
        self.trouble: dict[int, str] = {}  # by seat id: why its bot is not playing
        self.failing: dict[int, str] = {}  # by seat id: why its agent did not answer its latest page
        self.events: deque[BotEvent] = deque(maxlen=50)  # the latest answers and failures
        self.fallbacks = 0  # pages that a fallback has answered since the server started
        self.all_finished = asyncio.Event()
        self._bot_tasks: dict[int, asyncio.Task[None]] = {}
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
        for session, _ in self._playing():
            self._note_changed_code(session)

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
            tasks.create_task(timeouts.keep_deadlines(self.host, self.frozen))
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
        """All sessions share one cap. A new study may raise it, but takes nothing from those in play."""
        wanted, cap = study.limits.budget_usd, self.pool.budget.cap_usd
        return max(wanted or 0, cap) if cap and self._unfinished else wanted

    async def change_budget(self, usd: float) -> None:
        for settings in await self.models_in_play():
            await asyncio.to_thread(check_offline, settings, usd)
        self._set_budget(usd)

    async def open_study(self, study: Study, *, again: bool = False) -> list[str]:
        """Create the study's sessions that do not exist yet or, with `again`, as many new ones."""
        self.check_study(study)
        before = self.folder.state()["studies"].get(study.name)
        enrol(self.folder, study, alone=False)
        # Resuming an unchanged study must not undo a budget that was set in the console.
        if not before or before["study"].get("limits") != study.data.get("limits"):
            self._set_budget(self.budget_with(study))
        opened = []
        for cell, number in study.sessions():
            async with self.host.turn():
                while (exists := self._find(cell.session_name(number))) and again:
                    number += study.session_count(cell)
                if not exists:
                    opened.append(sessions.create(self.host, self._with_free_labels(cell.plan(number))).label)
        self._wake()
        return opened

    async def take_over(self, agreed: Mapping[int, Terms]) -> None:
        """Hand people's seats, by id, to their sessions' replacements, and lock their browsers out.

        It is all or none, and only on the terms that the experimenter has seen.
        """
        async with self.host.turn():
            seats = {seat.id: (session, seat) for session, seats in self._playing() for seat in seats}
            for seat_id, terms in agreed.items():
                session, seat = seats.get(seat_id, (None, None))
                if not session or not seat or seat.finished or seat.is_bot:
                    raise SeatlabError("That seat has finished, cannot go on, or is already played by a bot.")
                if Terms.of(session, seat) != terms:
                    raise SeatlabError(
                        f"Seat {seat.number} has arrived, or its payment has changed, "
                        "so nothing was handed over. Close this dialog and look again."
                    )
            for seat_id, terms in agreed.items():
                sessions.hand_over(self.host, seat_id, terms.why)

    async def free_label(self, seat_id: int) -> None:
        """The next browser that comes with this seat's label gets the seat."""
        async with self.host.turn():
            self.host.execute(store.seats.update(store.seats.c.id == seat_id), browser=None)

    async def models_in_play(self) -> list[ModelSettings]:
        async with self.host.turn():
            playing = self._playing()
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
        """Each unfinished session with its seats. Inside a turn."""
        rows = self._sessions(snapshot.UNFINISHED)
        return [(row, snapshot.seats_of(self.host.connection, row.id)) for row in rows]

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
        seats = (seat for _, seats in self._playing() for seat in seats) if plan.labels else ()
        in_use = {seat.label for seat in seats if not seat.finished}
        free = [label for label in plan.labels if label not in in_use]
        return replace(plan, labels=free) if len(free) >= sum(s.kind == "human" for s in plan.seats) else plan

    def _sessions(self, *conditions: Any) -> list[StoredSession]:
        return list(snapshot.sessions_in(self.host.connection, self.host.folder_id, *conditions))

    def _playing(self) -> list[tuple[StoredSession, list[StoredSeat]]]:
        return [entry for entry in self.open_sessions() if entry[0].id not in self.frozen]

    def _set_budget(self, usd: float | None) -> None:
        self.pool.budget.cap_usd = usd
        self.folder.save(budget_usd=usd)

    async def _look(self, tasks: asyncio.TaskGroup) -> None:
        async with self.host.turn():
            playing = self._playing()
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
            self.trouble[seat.id] = problem
            await asyncio.sleep(_RETRY_AFTER)
        del self._bot_tasks[seat.id]

    def _note(self, session: StoredSession, seat: StoredSeat, event: Accepted | Failure) -> None:
        self.trouble.pop(seat.id, None)
        if isinstance(event, Failure):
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

    def _wake(self) -> None:
        self._loop.call_soon_threadsafe(self._changed.set)  # oTree's admin pages call from a thread

    def _find(self, name: str) -> bool:
        session = store.sessions.c
        ours = (session.folder == self.host.folder_id) & (session.name == name)
        return self.host.execute(store.sessions.select(ours)).first() is not None

    def _plan_for_admin(self, config: str, seats: int, changed: dict[str, Any]) -> SessionPlan:
        """A session that is asked for in oTree's own admin pages or REST API."""
        wanted = catalog.bot_defaults(config) | changed
        bots, agent = wanted.pop("bot_seats"), wanted.pop("bot_agent")
        if not isinstance(bots, int) or not 0 <= bots <= seats:
            raise SeatlabError(
                f"bot_seats must be a whole number from 0 to {seats}, the number of participants."
            )
        tables = [{"agent": "human", "count": seats - bots}, {"agent": agent, "count": bots}]
        data = {"config": config, "seed": secrets.randbelow(10**9), "seats": tables}
        # oTree's REST API may also set keys that the session config does not have.
        known = catalog.default_settings(config) if config in catalog.config_names() else {}
        settings = catalog.plain_settings(wanted)
        study = load_study(data | {"settings": {key: settings[key] for key in settings.keys() & known}})
        check_pages(study.cells)
        for model in study.models():
            check_offline(model, self.pool.budget.cap_usd)
        plan = study.cells[0].plan(0)
        plan = replace(plan, settings=settings | plan.settings)
        # Without bots, seats keep the numbers that oTree's pages show.
        return plan if bots else replace(plan, order=sorted(plan.order))


def _bot_specs(session: StoredSession, seats: list[StoredSeat]) -> list[Seat]:
    """Every kind of bot that this session has or may get."""
    specs = [seat.spec for seat in seats if seat.kind != "human"]
    people = any(seat.kind == "human" for seat in seats)
    return [*specs, session.replacement] if people else specs
