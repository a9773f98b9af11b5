"""Play a pilot's sessions in this process, and stop them all at the first error."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from data_export.errors import SeatlabError
from seatlab.bridge import catalog
from seatlab.bridge.embed import pilot_time, sessions
from seatlab.bridge.embed.host import Host
from seatlab.runs.bots import AgentFor, Bots
from seatlab.runs.progress import Tally
from seatlab.storage import snapshot
from seatlab.storage.folder import Folder
from seatlab.storage.plan import SessionPlan
from seatlab.storage.stored import StoredSeat, StoredSession

COMMIT_EVERY = 2
_UNGROUPED_AFTER = 900


class PilotSessions:
    def __init__(self, host: Host, folder: Folder, agent_for: AgentFor, tally: Tally) -> None:
        self._host, self.tally = host, tally
        self._bots = Bots(host, folder, agent_for, tally.note)
        self.stopped: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    async def run(
        self,
        work: Coroutine[Any, Any, None],
        wind_down: Callable[[], Coroutine[Any, Any, None]] | None = None,
    ) -> None:
        """Until `work` is done, or `stopped` holds an error."""
        async with asyncio.TaskGroup() as tasks:
            running = [tasks.create_task(each) for each in (work, self._watch(), self._keep_saving())]
            either: list[asyncio.Future[Any]] = [running[0], self.stopped]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if wind_down:
                await wind_down()
            for task in running:
                task.cancel()

    async def play(self, name: str, plan: SessionPlan | None, place: int) -> StoredSession:
        """Without a plan, the session exists and goes on."""
        session, seats = await self._open(name, plan, place)
        self.tally.open(session, seats)
        async with asyncio.TaskGroup() as tasks:
            for seat in seats:
                if not seat.finished:
                    tasks.create_task(self._play_seat(session, seat))
        async with self._host.bot_turn():
            sessions.forget(session)
        if not self.stopped.done():
            self.tally.close(name)
        return session

    @contextlib.contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._bots.moving.clear()
            if not self.stopped.done():
                self.stopped.set_result(error)

    async def _open(
        self, name: str, plan: SessionPlan | None, place: int
    ) -> tuple[StoredSession, list[StoredSeat]]:
        host = self._host
        async with host.bot_turn():
            if plan:
                with pilot_time.while_creating(
                    catalog.app_sequence(plan.config, plan.settings), plan.settings
                ):
                    sessions.create(host, plan, place)
            row = snapshot.session_named(host.connection, host.folder_id, name)
            if change := catalog.layout_change(row.layout) or catalog.currency_change(row.id):
                raise SeatlabError(f"Session {name} cannot go on, because {change}.")
            return row, snapshot.seats_of(host.connection, row.id)

    async def _play_seat(self, session: StoredSession, seat: StoredSeat) -> None:
        with self.stopping_on_error():
            await self._bots.play(session, seat, attended=False)

    async def _keep_saving(self) -> None:
        """Also while every seat waits for its model, so that an export shows what has been played."""
        with self.stopping_on_error():
            while True:
                await asyncio.sleep(COMMIT_EVERY)
                async with self._host.bot_turn():
                    pass

    async def _watch(self) -> None:
        with self.stopping_on_error():
            await self._bots.notice_deadlock(_UNGROUPED_AFTER)
