"""When the next request to an endpoint may leave."""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_exponential, wait_random_exponential

from llm_bots.chat import REPLY_OUTCOMES
from llm_bots.errors import CannotContinue
from llm_bots.providers.backend import Exchange

LONGEST_PAUSE = 300  # seconds; a provider that asks for more has run out of a daily quota
_DECREASE = 0.7  # the share of concurrency that is kept after a 429
_INCREASE = 0.25  # concurrency gained with each reply
_WAIT_SHARE = 0.5  # of the timeout, that a request may spend in a server's queue


class Capacity:
    """How many requests a server that queues them can hold and still answer each in good time."""

    def __init__(self) -> None:
        self.replies = 0
        self._rates: deque[float] = deque(maxlen=256)  # replies a second, as each recent request saw them
        self._fastest = math.inf
        self._queues = False

    def after_reply(self, replies_before: int, seconds: float, timeout: float) -> float:
        """The best recent rate counts, since a lower one may only show that we sent too little."""
        self.replies += 1
        self._rates.append((self.replies - replies_before) / seconds)
        self._fastest = min(self._fastest, seconds)
        self._queues |= seconds > max(timeout * _WAIT_SHARE, 3 * self._fastest)
        if not self._queues:
            return math.inf
        return max(2, max(self._rates) * max(timeout * _WAIT_SHARE, 2 * self._fastest))


class Limiter:
    """Shared by all seats of an endpoint. Serves them in order of arrival."""

    def __init__(self, ceiling: float, *, may_queue: bool = False) -> None:
        self._capacity = Capacity() if may_queue else None
        self._room = math.inf  # as the server's latency shows it
        self.ceiling = self.limit = ceiling
        self.stopped: str | None = None
        self._in_flight = 0
        self._paused_until = 0.0
        self._decreases = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._stop = asyncio.Event()

    def lower_ceiling(self, ceiling: float) -> None:
        self.ceiling, self.limit = min(self.ceiling, ceiling), min(self.limit, ceiling)

    @contextlib.asynccontextmanager
    async def slot(self, timeout: float = math.inf) -> AsyncIterator[Callable[[Exchange], None]]:
        """Gives a function that takes the request's end, from which the limiter learns."""
        async with self._queue:
            await self._wait_for_room()
            self._in_flight += 1
        decreases, capacity = self._decreases, self._capacity
        start, replies = time.perf_counter(), capacity.replies if capacity else 0

        def report(exchange: Exchange) -> None:
            self._learn(exchange, decreases)
            if capacity and exchange.outcome in REPLY_OUTCOMES:
                self._room = capacity.after_reply(replies, time.perf_counter() - start, timeout)

        try:
            yield report
        finally:
            self._in_flight -= 1
            self._freed.set()

    async def sleep(self, seconds: float) -> None:
        """Ends early when the endpoint is stopped."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stop.wait()

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise CannotContinue(self.stopped)

    def resume(self) -> None:
        self.stopped = None
        self._stop.clear()

    async def _wait_for_room(self) -> None:
        while True:
            self.raise_if_stopped()
            if (pause := self._paused_until - time.monotonic()) > 0:
                await self.sleep(pause)
            elif self._in_flight + 1 > min(self.limit, self._room):
                self._freed.clear()
                await self._freed.wait()
            else:
                return

    def _learn(self, exchange: Exchange, decreases_at_start: int) -> None:
        if exchange.outcome in ("billing", "unauthorized"):
            self._halt(exchange.problem)
        elif exchange.pause > LONGEST_PAUSE:
            self._halt(
                f"{exchange.problem} It asks for a wait of {exchange.pause / 60:.0f} minutes; resume then."
            )
        else:
            self._paused_until = max(self._paused_until, time.monotonic() + exchange.pause)
        if exchange.outcome == "rate_limited":
            if decreases_at_start == self._decreases:  # one burst of 429s counts once
                self._decreases += 1
                at_once = min(self.limit, self._in_flight)
                self.limit = max(1, at_once * _DECREASE)
                if exchange.crowded:  # for good, since transcripts only grow
                    self.lower_ceiling(max(1, at_once // 2))
        elif not exchange.retry:
            self.limit = min(self.ceiling, self.limit + _INCREASE)

    def _halt(self, reason: str | None) -> None:
        self.stopped = reason
        self._stop.set()


@dataclass(frozen=True)
class RetryPolicy:
    """With faults on a third of requests, 16 in a row come about once in 43 million calls."""

    requests: int = 16
    first_wait: float = 0.05  # seconds, doubled after each failure
    longest_wait: float = 20
    patience: float = 600  # seconds that the failed requests of one call may take together

    def for_flex(self) -> "RetryPolicy":
        """That tier is often out of capacity for minutes, and turning a request away costs nothing."""
        return replace(self, requests=self.requests * 4, patience=self.patience * 4)

    def retrying(self, limiter: Limiter, seconds_lost: Callable[[], float]) -> AsyncRetrying:
        """Gives the last exchange, even a failed one. The limiter adds the waits that a provider asks for."""

        def exhausted(state: RetryCallState) -> bool:
            return state.attempt_number >= self.requests or seconds_lost() >= self.patience

        half, longest_half = self.first_wait / 2, self.longest_wait / 2
        return AsyncRetrying(
            sleep=limiter.sleep,
            retry=retry_if_result(lambda exchange: exchange.retry),
            wait=wait_exponential(half, max=longest_half) + wait_random_exponential(half, max=longest_half),
            stop=exhausted,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
