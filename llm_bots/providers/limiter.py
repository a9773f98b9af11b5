"""When the next request to an endpoint may leave."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_exponential, wait_random_exponential

from llm_bots.errors import CannotContinue
from llm_bots.providers.backend import Exchange

LONGEST_PAUSE = 300  # seconds; a provider that asks for more has run out of a daily quota
_DECREASE = 0.7  # the share of concurrency that is kept after a 429
_INCREASE = 0.25  # concurrency gained with each reply


class Limiter:
    """Shared by all seats of an endpoint. Serves them in order of arrival."""

    def __init__(self, ceiling: float) -> None:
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
    async def slot(self) -> AsyncIterator[Callable[[Exchange], None]]:
        """Gives a function that takes the request's end, from which the limiter learns."""
        async with self._queue:
            await self._wait_for_room()
            self._in_flight += 1
        decreases = self._decreases
        try:
            yield lambda exchange: self._learn(exchange, decreases)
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
            elif self._in_flight + 1 > self.limit:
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
                self.limit = max(1, min(self.limit, self._in_flight) * _DECREASE)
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
