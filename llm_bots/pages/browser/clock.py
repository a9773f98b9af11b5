"""A seat's time: the real one beside people, and in a pilot one that stands still while anybody works."""

import asyncio
import random
import time
from contextlib import suppress
from typing import Literal

PILOT_START = 1_893_499_200.0  # noon UTC on 1 January 2030, so that every run shows the same times
_SIGNAL_HOPS = 12  # turns of the event loop in which oTree's signals reach the seats that wait for them


class Clock:
    is_real = True

    def __init__(self) -> None:
        self._woken = asyncio.Event()

    def now(self) -> float:
        return time.time()

    async def sleep(self, until: float) -> None:
        """May end early."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), until - self.now())
        self._woken.clear()

    def wake_by(self, moment: float) -> None:
        self._woken.set()

    def work(self) -> None:
        """The seat goes on without looking at the clock, as on plain pages."""

    def rest(self) -> None:
        """The seat waits for others, or has finished."""


class SessionClock:
    """Wakes one seat at a time, ties in an order drawn from the seed, and skips ahead when all are asleep."""

    def __init__(self, start: float, seed: str) -> None:
        self.now, self._start, self._seed = start, start, seed
        self.seats: list[SeatClock] = []
        self._waking: asyncio.Task[None] | None = None
        self._is_unsettled = False

    def seat(self, number: int) -> "SeatClock":
        self.seats.append(clock := SeatClock(self, number))
        return clock

    def reconsider(self) -> None:
        self._is_unsettled = True
        if self._waking is None and any(seat.state == "asleep" for seat in self.seats):
            self._waking = asyncio.create_task(self._wake_next())

    def lot(self, number: int, until: float) -> tuple[int, float]:
        """A place in the order of waking. Milliseconds, so that rounding decides nothing."""
        moment = round((max(until, self.now) - self._start) * 1000)
        return moment, random.Random(f"{self._seed}/{number}/{moment}").random()

    async def _wake_next(self) -> None:
        while self._is_unsettled:
            self._is_unsettled = False
            for _ in range(_SIGNAL_HOPS):
                await asyncio.sleep(0)
        self._waking = None
        states = {seat.state for seat in self.seats}
        if "on turn" in states or "asleep" not in states:
            return
        first = min((seat for seat in self.seats if seat.state == "asleep"), key=lambda seat: seat.place)
        moment = self._start + first.place[0] / 1000
        if moment <= self.now or "working" not in states:
            self.now = moment
            first.take_turn()


class SeatClock(Clock):
    is_real = False

    def __init__(self, session: SessionClock, number: int) -> None:
        super().__init__()
        self._session, self._number = session, number
        self.state: Literal["working", "resting", "asleep", "on turn"] = "working"
        self.place = (0, 0.0)

    def now(self) -> float:
        return self._session.now

    async def sleep(self, until: float) -> None:
        self.state, self.place = "asleep", self._session.lot(self._number, until)
        self._woken.clear()
        self._session.reconsider()
        await self._woken.wait()

    def wake_by(self, moment: float) -> None:
        if self.state == "asleep":
            self.place = min(self.place, self._session.lot(self._number, moment))
            self._session.reconsider()

    def take_turn(self) -> None:
        self.state = "on turn"
        self._woken.set()

    def work(self) -> None:
        if self.state != "asleep":  # the signal of a wait page that it has left may come late
            self.state = "working"
            self._session.reconsider()

    def rest(self) -> None:
        self.state = "resting"
        self._session.reconsider()
