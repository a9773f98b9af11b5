"""Notice that a model is down, stop paying for requests to it, and keep the room going until it is back."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from llm_bots.agent import Agent, Answer, Turn
from llm_bots.chat import REPLY_OUTCOMES
from llm_bots.errors import BotError, CannotContinue
from llm_bots.providers.backend import Exchange
from llm_bots.screen import Screen
from llm_bots.settings import ModelSettings
from seatlab.lab.trial import Route, route_of, try_out

FALLBACKS_AFTER = 20  # seconds for which a model is down before the room goes on without it
_SILENT_AFTER = 20  # seconds without a reply, after which the console asks
_FAILURES_IN_A_ROW = 5
_FORGET_AFTER = 60  # seconds after which a failure begins a new outage
_FIRST_TRIAL, _LONGEST_BETWEEN_TRIALS, _TRIAL_WITHIN = 1.0, 5.0, 30
_TICK = 0.2


class Health:
    """One model at one address. While it is down, only short trial requests go out."""

    def __init__(self, settings: ModelSettings, moving: asyncio.Event, has_bots: Callable[[], bool]) -> None:
        self.name = f"{settings.provider}:{settings.model}"
        self.reason = f"{self.name} was down."  # begins the reason of each fallback for it
        self.problem = ""
        self.up = asyncio.Event()
        self.up.set()
        self._settings, self._moving, self._has_bots = settings, moving, has_bots
        self._failures = 0
        self._failed_at = self._replied_at = -float(_FORGET_AFTER)
        self._wait_left = float(FALLBACKS_AFTER)
        self._between_trials = _FIRST_TRIAL
        self._asking: dict[asyncio.Timeout, float] = {}  # since when
        self._watching: asyncio.Task[None] | None = None

    @property
    def fallbacks_in(self) -> float | None:
        """Seconds, which stand still in a pause. None while the model is up."""
        return None if self.up.is_set() else max(self._wait_left, 0)

    @property
    def silent_for(self) -> float | None:
        """A slow model is no failed one, so what to do about this is left to the experimenter."""
        if not self._asking:
            return None
        seconds = time.monotonic() - max(min(self._asking.values()), self._replied_at)
        return seconds if seconds >= _SILENT_AFTER else None

    def note(self, exchange: Exchange) -> None:
        now = time.monotonic()
        if exchange.outcome in REPLY_OUTCOMES:
            self._replied_at = now
            self._forget()
            self.up.set()
        elif exchange.retry and exchange.outcome != "rate_limited":  # the limiter sees to those
            if self.up.is_set() and now - self._failed_at > _FORGET_AFTER:
                self._forget()
            self._failures += 1
            self._failed_at, self.problem = now, exchange.problem or ""
            if self._failures >= _FAILURES_IN_A_ROW:
                self._go_down()

    def use_fallbacks(self) -> None:
        if self.up.is_set():
            self.problem = "It sent no reply in time."
        self._wait_left = 0
        self._go_down()
        self._cut_off()

    async def ask(self, agent: Agent, screen: Screen, history: Sequence[Turn]) -> Answer:
        cut_off = asyncio.timeout(None)
        try:
            async with cut_off:
                self._asking[cut_off] = time.monotonic()
                return await agent.answer(screen, history)
        except TimeoutError:
            if not cut_off.expired():
                raise
            raise CannotContinue(f"{self.reason} {self.problem}") from None
        finally:
            del self._asking[cut_off]

    def _forget(self) -> None:
        self._failures, self._wait_left, self._between_trials = 0, FALLBACKS_AFTER, _FIRST_TRIAL

    def _go_down(self) -> None:
        self.up.clear()
        if not self._watching or self._watching.done():
            self._watching = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        trials = asyncio.create_task(self._try_until_back())
        try:
            while not self.up.is_set() and not trials.done() and self._has_bots():
                if self._moving.is_set():  # in a pause, the experimenter would rather wait for the model
                    if self._wait_left <= 0:
                        self._cut_off()
                    self._wait_left -= _TICK
                await asyncio.sleep(_TICK)
        finally:
            trials.cancel()
        # Until a seat has had a reply, the wait does not begin anew: a trial may pass where pages fail.
        self._failures = 0
        self.up.set()

    async def _try_until_back(self) -> None:
        while True:
            await asyncio.sleep(self._between_trials)
            self._between_trials = min(2 * self._between_trials, _LONGEST_BETWEEN_TRIALS)
            with suppress(BotError, TimeoutError):
                async with asyncio.timeout(_TRIAL_WITHIN):
                    return await try_out(self._settings, requests=1)

    def _cut_off(self) -> None:
        for asking in self._asking:
            if not asking.expired():
                asking.reschedule(0)


class Outages:
    """The pool's watcher. An embedded model has no provider that could be down."""

    def __init__(self, moving: asyncio.Event, has_bots: Callable[[], bool]) -> None:
        self._moving, self._has_bots = moving, has_bots
        self.models: dict[Route, Health] = {}

    async def before_request(self, settings: ModelSettings) -> None:
        if health := self.models.get(route_of(settings)):
            await health.up.wait()

    def after_request(self, settings: ModelSettings, exchange: Exchange) -> None:
        if health := self.models.get(route_of(settings)):
            health.note(exchange)

    def watched(self, agent: Agent, settings: ModelSettings | None) -> Agent:
        if not settings or settings.provider == "local":
            return agent
        route = route_of(settings)
        if route not in self.models:
            self.models[route] = Health(settings, self._moving, self._has_bots)
        return _Watched(agent, self.models[route])

    def use_fallbacks(self) -> None:
        """For every model that is down or silent."""
        for health in self.models.values():
            if health.fallbacks_in is not None or health.silent_for:
                health.use_fallbacks()


class _Watched:
    def __init__(self, agent: Agent, health: Health) -> None:
        self._agent, self._health = agent, health

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        return await self._health.ask(self._agent, screen, history)
