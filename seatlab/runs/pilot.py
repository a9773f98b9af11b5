"""Play a study's sessions that have no human seat."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from llm_bots.providers.pool import ModelPool
from llm_bots.settings import ModelSettings
from seatlab.bridge.embed.host import Host
from seatlab.runs import seat_agents, spending
from seatlab.runs.bots import AgentFor
from seatlab.runs.browser_pages import check_pages, seats_at_once
from seatlab.runs.carrying_on import carry_on
from seatlab.runs.context_fit import context_warnings
from seatlab.runs.pilot_sessions import COMMIT_EVERY, PilotSessions
from seatlab.runs.progress import Tally, reporting
from seatlab.runs.results import RunResult, failures_in
from seatlab.runs.workers.cluster import Cluster, connected
from seatlab.runs.workers.coordinator import Coordinator
from seatlab.storage import snapshot
from seatlab.storage.export import export_from
from seatlab.storage.folder import Folder
from seatlab.storage.plan import SessionPlan
from seatlab.study.load import Study
from seatlab.study.resume import check_unchanged, enrol

_DRAIN_SECONDS = 30
_MOST_WORKERS = 1000
_GOES_ON = (
    "Nothing is lost: the same command continues the run. "
    "If you change the app or the study first, add --accept-changes."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Slot:
    """A session to play. Its plan is made only if the session does not exist yet."""

    name: str
    seats: int
    plan: Callable[[], SessionPlan]


@dataclass(frozen=True)
class Schedule:
    slots: Callable[[], Iterator[Slot]]  # made anew each time, so that a large study is never in memory
    models: list[ModelSettings]
    seats_at_once: int
    workers: int | None = None  # processes, this one included; None: as many as pay off
    cluster: Cluster | None = None


async def run_pilot(
    study: Study,
    folder: Folder,
    *,
    quiet: bool,
    workers: int | None = None,
    ray: str | None = None,
    accept_changes: bool = False,
) -> RunResult:
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise SeatlabError(f"--workers must be from 1 to {_MOST_WORKERS}, not {workers}.")
    if any(cell.people for cell in study.cells):
        raise SeatlabError("This study has human seats, so it needs a server: use `seatlab serve`.")
    check_unchanged(folder, study, alone=True, accept_changes=accept_changes)
    check_pages(study.cells)

    def slots() -> Iterator[Slot]:
        for cell, number in study.sessions():
            yield Slot(cell.session_name(number), cell.seats, partial(cell.plan, number))

    async with ModelPool(study.limits.budget_usd) as pool, contextlib.AsyncExitStack() as stack:
        cluster = stack.enter_context(connected(ray)) if ray else None
        schedule = Schedule(slots, study.models(), seats_at_once(study), workers, cluster)
        if not folder.in_use:
            await _prepare(schedule, pool)  # before the folder exists, so that a typo leaves nothing behind
            for warning in await context_warnings(study, pool):
                log.warning("%s", warning)
        with folder.claimed():
            for note in carry_on(folder, study, alone=True, accept_changes=accept_changes):
                log.warning("%s", note)
            enrol(folder, study, alone=True)
            folder.save(budget_usd=study.limits.budget_usd)  # for a server that is started on this folder
            async with spending.counting(folder, pool.budget):
                agent_for = partial(seat_agents.agent_for, pool)
                return await play_schedule(schedule, folder, pool, agent_for, quiet=quiet)


async def play_schedule(
    schedule: Schedule, folder: Folder, pool: ModelPool, agent_for: AgentFor, *, quiet: bool
) -> RunResult:
    """The caller has claimed the folder. The dataset is written however the play ends."""
    engine = folder.connect(durable=False)
    with Host(engine, folder.state()["id"], folder.backups, commit_every=COMMIT_EVERY) as host:
        pilot = _Pilot(schedule, folder, host, pool, agent_for)
        if pilot.tally.sessions_done < pilot.tally.sessions:
            await _prepare(schedule, pool)
        try:
            async with reporting(pilot.tally, pool, quiet=quiet):
                await pilot.play()
        finally:
            host.commit()
            export_from(engine, folder)
        failures = failures_in(engine, host.folder_id)
    return RunResult(folder.path, pilot.tally.sessions, pool.totals.calls, pool.totals.spent_usd, failures)


async def _prepare(schedule: Schedule, pool: ModelPool) -> None:
    for settings in schedule.models:
        await pool.prepare(settings)


class _Pilot:
    def __init__(
        self, schedule: Schedule, folder: Folder, host: Host, pool: ModelPool, agent_for: AgentFor
    ) -> None:
        self._schedule, self._folder, self._host, self._pool = schedule, folder, host, pool
        self._free_seats = schedule.seats_at_once
        self._session_ended = asyncio.Event()
        stored = partial(snapshot.sessions_in, host.connection, host.folder_id)
        with host.transaction():
            self._finished = {row.name for row in stored(snapshot.FINISHED)}
            self._begun = {row.name for row in stored(snapshot.UNFINISHED)}
        done = Counter(slot.name in self._finished for slot in schedule.slots())
        self.tally = Tally(sessions=done.total(), sessions_done=done[True])
        self._sessions = PilotSessions(host, folder, agent_for, self.tally)

    async def play(self) -> None:
        spread = self._schedule.workers, self._schedule.cluster
        coordinator = Coordinator(self._sessions, self._host, self._folder, self._pool, *spread)
        try:
            await self._sessions.run(self._play_all(coordinator), self._let_calls_land)
        finally:
            await coordinator.close()
        if self._sessions.stopped.done():
            error = self._sessions.stopped.result()
            if isinstance(error, BotError) and not self._pool.offline:
                raise SeatlabError(f"{error} {_GOES_ON}") from error
            raise error

    async def _play_all(self, coordinator: Coordinator) -> None:
        async with asyncio.TaskGroup() as tasks:
            for place, slot in enumerate(self._schedule.slots()):
                if slot.name in self._finished:
                    continue
                while self._free_seats < min(slot.seats, self._schedule.seats_at_once):
                    self._session_ended.clear()
                    await self._session_ended.wait()
                if self._sessions.stopped.done():
                    return
                self._free_seats -= slot.seats
                tasks.create_task(self._play_session(coordinator, slot, place))
                await asyncio.sleep(0)  # the first sessions' seats need not wait for the last plan

    async def _play_session(self, coordinator: Coordinator, slot: Slot, place: int) -> None:
        with self._sessions.stopping_on_error():
            await coordinator.play(
                slot.name, slot.seats, None if slot.name in self._begun else slot.plan(), place
            )
        self._free_seats += slot.seats
        self._session_ended.set()

    async def _let_calls_land(self) -> None:
        """Calls in flight are paid for, so their replies belong in the journal."""
        give_up = time.monotonic() + _DRAIN_SECONDS
        while self._pool.totals.in_flight and time.monotonic() < give_up:
            await asyncio.sleep(0.05)
