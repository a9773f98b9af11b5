"""The coordinator: it decides who plays a session, answers workers, and stores what they played."""

import asyncio
import logging
import os
import time
from typing import Any

from llm_bots.chat import Chat
from llm_bots.errors import CannotContinue
from llm_bots.journal import Journal
from llm_bots.providers.pool import ModelPool
from seatlab.bridge import catalog, fingerprint
from seatlab.bridge.embed import transfer
from seatlab.bridge.embed.host import Host
from seatlab.runs.pilot_sessions import PilotSessions
from seatlab.runs.workers import own_code
from seatlab.runs.workers.cluster import Cluster
from seatlab.runs.workers.messages import Ask, Failed, Play, Played, Progress, Reject, Replied, Setup
from seatlab.runs.workers.wire import Line, WorkerProcess
from seatlab.storage import files
from seatlab.storage.folder import Folder
from seatlab.storage.plan import SessionPlan

_LOOK_EVERY = 1.0
_BUSY = 0.7  # the share of time on the CPU above which a run waits for this process, not for its models
_WORTH_A_WORKER = 5.0  # CPU seconds of sessions not yet begun; starting one takes a fraction of that
_MOST_BY_DEFAULT = 8

log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.seats = 0
        self.inboxes: dict[str, asyncio.Queue[Ask | Reject | Played | None]] = {}
        self.has_delivered = False


class Coordinator:
    """`size` counts this process, which plays too. None starts as many workers as turn out to pay."""

    def __init__(
        self,
        sessions: PilotSessions,
        host: Host,
        folder: Folder,
        pool: ModelPool,
        size: int | None,
        cluster: Cluster | None,
    ) -> None:
        self._sessions, self._host, self._folder = sessions, host, folder
        self._pool, self._cluster = pool, cluster
        self._size = size or (1 + cluster.cores if cluster else 1)
        self._can_share = transfer.is_possible()
        self._workers: list[_Worker] = []
        self._own_seats = 0
        self._listeners: list[asyncio.Task[None]] = []
        self._sizing = None if size or cluster else asyncio.create_task(self._grow_when_it_pays())

    async def close(self) -> None:
        for task in filter(None, [self._sizing, *self._listeners]):
            task.cancel()
        await asyncio.gather(*(worker.line.close() for worker in self._workers))

    async def play(self, name: str, seats: int, plan: SessionPlan | None, place: int) -> None:
        """Without a plan, the session is already in the folder's database."""
        worker = self._choose(plan) if plan else None
        if plan and worker and await self._delegate(worker, plan, place):
            return
        self._own_seats += seats
        await self._sessions.play(name, plan, place)
        self._own_seats -= seats

    def _choose(self, plan: SessionPlan) -> _Worker | None:
        """The worker with the fewest seats in play, unless this process has no more."""
        if self._size == 1 or not self._can_share or own_code.uses_registered(plan):
            return None
        idlest = min(self._workers, key=lambda worker: worker.seats, default=None)
        if self._own_seats and (not idlest or idlest.seats) and len(self._workers) + 1 < self._size:
            return self._start_worker()
        return idlest if idlest and idlest.seats < self._own_seats else None

    def _start_worker(self) -> _Worker:
        worker = _Worker(Line(self._cluster.link() if self._cluster else WorkerProcess()))
        worker.line.send(Setup(self._host.folder_id, self._cluster.project if self._cluster else None))
        self._workers.append(worker)
        self._listeners.append(asyncio.create_task(self._listen(worker)))
        return worker

    async def _listen(self, worker: _Worker) -> None:
        tally = self._sessions.tally
        with self._sessions.stopping_on_error():
            while message := await worker.line.receive():
                match message:
                    case Failed(problem):
                        raise CannotContinue(problem)
                    case Progress(running, new_failures):
                        tally.running |= running
                        tally.failures += new_failures
                    case _:
                        worker.inboxes[message.session].put_nowait(message)
            log.warning(
                "A worker has ended. Its sessions are played again, with the replies paid for so far."
            )
            self._workers.remove(worker)
            if not worker.has_delivered:  # the next one would fare no better
                self._size -= 1
            for inbox in worker.inboxes.values():
                inbox.put_nowait(None)
            await worker.line.close()

    async def _delegate(self, worker: _Worker, plan: SessionPlan, place: int) -> bool:
        """False if the worker died."""
        path = self._folder.journal(plan.name)
        worker.seats += len(plan.seats)
        with Journal(path) as journal:
            chats = {
                number: self._pool.chat(seat.model, journal.seat(number))
                for number, seat in enumerate(plan.seats, 1)
                if seat.model
            }
            preferred = {number: chat.preferred_reply for number, chat in chats.items()}
            sources = own_code.sources(plan) if self._cluster else {}
            versions = fingerprint.for_workers(catalog.app_sequence(plan.config, plan.settings))
            worker.line.send(Play(path.name, plan, place, versions, preferred, sources))
            played = await self._serve(worker, path.name, chats)
            if not played:
                return False
            journal.adopt(played.journal)
        worker.seats -= len(plan.seats)
        worker.has_delivered = True
        async with self._host.bot_turn():
            files.keep(self._host.connection, plan.files)
            transfer.put(self._host, played.rows)
        self._sessions.tally.close(plan.name)
        return True

    async def _serve(self, worker: _Worker, session: str, chats: dict[int, Chat]) -> Played | None:
        inbox = worker.inboxes[session] = asyncio.Queue()
        async with asyncio.TaskGroup() as calls:  # even a dead worker's calls land in the journal
            while isinstance(message := await inbox.get(), Ask | Reject):
                if isinstance(message, Reject):
                    chats[message.seat].reject(message.request, message.problem, message.refusal)
                elif not self._sessions.stopped.done():
                    calls.create_task(self._ask(worker, chats[message.seat], message))
        del worker.inboxes[session]
        return message

    async def _ask(self, worker: _Worker, chat: Chat, ask: Ask) -> None:
        with self._sessions.stopping_on_error():
            worker.line.send(Replied(ask.session, ask.seat, await chat.complete(ask.request)))

    async def _grow_when_it_pays(self) -> None:
        tally = self._sessions.tally
        share_before, cpu_before = tally.share, time.thread_time()
        while self._size == 1:
            wall, cpu = time.monotonic(), time.thread_time()
            await asyncio.sleep(_LOOK_EVERY)
            is_busy = time.thread_time() - cpu > _BUSY * (time.monotonic() - wall)
            if is_busy and (played := (tally.share - share_before) * tally.sessions) > 0:
                not_begun = tally.sessions - tally.sessions_done - len(tally.running)
                ahead = not_begun * (time.thread_time() - cpu_before) / max(played, len(tally.running))
                self._size = min(1 + int(ahead / _WORTH_A_WORKER), _cores(), _MOST_BY_DEFAULT)


def _cores() -> int:
    allowed: Any = getattr(os, "sched_getaffinity", None)  # a cluster job may have only some of them
    return len(allowed(0)) if allowed else os.cpu_count() or 1
