"""The bots of the sessions that run in this process."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from weakref import WeakValueDictionary

from llm_bots.agent import Agent, Turn
from llm_bots.errors import CannotContinue, UnplayablePage
from llm_bots.journal import Journal, SeatLog
from llm_bots.pages.browser.clock import PILOT_START, Clock, SessionClock
from llm_bots.pages.mechanics import APP_HEADER
from llm_bots.pages.signs import Pictures
from llm_bots.screen import Screen
from llm_bots.seat import Accepted, Failure, Manner, play
from llm_bots.seat.rereading import reread
from llm_bots.transport import ServedPage
from seatlab.bridge.embed import pilot_time, records
from seatlab.bridge.embed.host import Host
from seatlab.bridge.embed.transport import EmbeddedTransport
from seatlab.runs import seat_agents
from seatlab.storage import store
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat
from seatlab.storage.stored import StoredSeat, StoredSession

_STUCK_AFTER = 3
_BEFORE_DEADLINE = 2.0  # seconds that pacing and pausing leave for the post

AgentFor = Callable[[Seat, Sequence[str], str, SeatLog], Agent]
OnEvent = Callable[[StoredSession, StoredSeat, Accepted | Failure], None]


class Bots:
    def __init__(self, host: Host, folder: Folder, agent_for: AgentFor, on_event: OnEvent) -> None:
        self._host, self._folder, self._agent_for, self._on_event = host, folder, agent_for, on_event
        self._journals: dict[int, tuple[Journal, int]] = {}  # with the number of seats that write to it
        self._clocks: WeakValueDictionary[int, SessionClock] = WeakValueDictionary()
        self.transports: dict[int, EmbeddedTransport] = {}  # of the seats in play
        self.moving = asyncio.Event()  # while it is clear, no bot posts a page
        self.moving.set()

    async def play(self, session: StoredSession, seat: StoredSeat, *, attended: bool) -> None:
        """Play one seat to its end. `attended`: people are in the session."""
        spec = session.sitter(seat)
        apps, seed = session.apps, f"{session.seed}/{seat.number}"
        clock = Clock() if self._host.keeps_deadlines else self._pilot_clock(session, apps).seat(seat.number)
        tells_time = not clock.is_real and pilot_time.applies_to(apps, session.settings)
        transport = EmbeddedTransport(self._host, seat, spec.templates, clock, tells_time=tells_time)
        self.transports[seat.id] = transport
        try:
            with self._journal(session) as journal:
                log = journal.seat(seat.number)
                if seat.replaced_why and not log.history():
                    await self._catch_up(seat, transport, log, spec.pictures)
                play_on = partial(
                    play,
                    transport,
                    seat_agents.if_disclosed(self._agent_for(spec, apps, seed, log), spec, session, attended),
                    log,
                    fallback=seat_agents.fallback_for(spec, apps, seed),
                    attended=attended or seat.kind == "human",  # in a rehearsal, a bot stands in for a person
                    deadlines=self._host.keeps_deadlines,
                    pace=partial(self._hold_back, transport, spec.pace if attended else None, seed),
                    on_event=partial(self._on_event, session, seat),
                    manner=Manner(clock, seed, spec.seconds_between_moves, spec.pictures),
                )
                await play_on()
                while await transport.pass_dead_end(attended=attended):
                    await play_on()
            async with self._host.bot_turn():
                records.mark_finished(self._host, seat.id)
            clock.rest()  # a seat that has failed holds its session's clock for good
        finally:
            del self.transports[seat.id]

    def _pilot_clock(self, session: StoredSession, apps: list[str]) -> SessionClock:
        start = PILOT_START if pilot_time.applies_to(apps, session.settings) else round(time.time())
        clock = self._clocks.get(session.id) or SessionClock(start, str(session.seed))
        self._clocks[session.id] = clock
        return clock

    async def _catch_up(
        self, seat: StoredSeat, transport: EmbeddedTransport, log: SeatLog, pictures: Pictures
    ) -> None:
        """Give a replacement the instructions that the person has read."""
        read = store.pages_read.c
        async with self._host.bot_turn():
            rows = self._host.execute(
                store.pages_read.select(read.seat_id == seat.id).order_by(read.id)
            ).fetchall()
        for row in rows:
            with suppress(UnplayablePage):
                page = ServedPage(row.path, row.html, {APP_HEADER: row.app})
                for screen in await reread(page, transport, pictures):
                    log.add_turn(Turn(screen))

    async def notice_deadlock(self, patience: int) -> None:
        """Raises once every seat waits for another. Seats that wait to be grouped get `patience` seconds."""
        seconds, before = 0, None
        while True:
            await asyncio.sleep(1)
            places = [(seat.waits_for, seat.path) for seat in self.transports.values()]
            waits = {awaited for awaited, _ in places}
            seconds = seconds + 1 if waits and None not in waits and places == before else 0
            if seconds > (patience if "arrivals" in waits else _STUCK_AFTER):
                raise CannotContinue("Every remaining seat is on a wait page that no other seat will reach.")
            before = places

    async def _hold_back(
        self,
        transport: EmbeddedTransport,
        pace: tuple[float, float] | None,
        seed: str,
        screen: Screen,
        spent: float,
        left: float | None,
    ) -> None:
        began = time.monotonic()
        room = None if left is None else left - _BEFORE_DEADLINE
        if pace:
            delay = random.Random(f"{seed}/pace/{screen.index}").uniform(*pace) - spent
            if (delay := delay if room is None else min(delay, room)) > 0:
                await asyncio.sleep(delay)
                transport.paced += delay
        if not self.moving.is_set():
            # A pause must not turn a bot's answer into a timeout.
            paused_at = time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.moving.wait(), None if room is None else began + room - paused_at)
            transport.paused += time.monotonic() - paused_at

    @contextmanager
    def _journal(self, session: StoredSession) -> Iterator[Journal]:
        journal, users = self._journals.get(session.id) or (Journal(self._folder.journal(session.name)), 0)
        self._journals[session.id] = journal, users + 1
        try:
            yield journal
        finally:
            users = self._journals.pop(session.id)[1] - 1
            if users:
                self._journals[session.id] = journal, users
            else:
                journal.close()
