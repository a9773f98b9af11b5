"""Every model of a run behind one budget, with one limiter for each endpoint."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from llm_bots.chat import REPLY_OUTCOMES, Chat, Reply, ReplyMode, Request, Result
from llm_bots.errors import CannotContinue
from llm_bots.journal import Prompt, SeatLog, spent
from llm_bots.providers.address import Address, outside_host
from llm_bots.providers.backend import TOO_LONG, Backend, Exchange, Parameters, parameters_of
from llm_bots.providers.budget import Budget
from llm_bots.providers.limiter import Limiter, RetryPolicy
from llm_bots.providers.local_model import LocalModel, check_local
from llm_bots.providers.prices import (
    BUDGET_MAX_TOKENS,
    Tariff,
    estimate_tokens,
    most_input_tokens,
    price_of,
    tariff_of,
)
from llm_bots.providers.prompt_cut import CutDetector
from llm_bots.settings import ModelSettings

__all__ = [
    "ModelPool",
    "RetryPolicy",
    "Totals",
    "check_offline",
    "estimate_tokens",
    "outside_host",
    "price_of",
    "spent",
]


def check_offline(settings: ModelSettings, budget_usd: float | None = None) -> None:
    """Raises CannotContinue for whatever can be seen to be wrong without the network."""
    if settings.provider == "local":
        check_local(settings)
    else:
        from llm_bots.providers.endpoint import check_endpoint  # aiohttp is slow to load

        check_endpoint(settings)
    if budget_usd is not None and price_of(settings) is None:
        raise CannotContinue(
            f"budget_usd needs the price of {settings.model}, which is not known; give its seats "
            "price = { input = ..., output = ... } in dollars for a million tokens."
        )


@dataclass
class Totals:
    """Live figures for this pool. Only `spent_usd` includes earlier runs."""

    _budget: Budget
    calls: int = 0  # requests that went out and have ended
    errors: int = 0  # of those, the ones without a reply
    unpriced: int = 0  # replies from models of unknown price, which `spent_usd` leaves out
    in_flight: int = 0
    last_error: str | None = None

    @property
    def spent_usd(self) -> float:
        return self._budget.spent_usd


class ModelPool:
    """Use as `async with`, within one event loop. An offline pool serves only what journals hold."""

    def __init__(
        self,
        budget_usd: float | None = None,
        spent_usd: float = 0,
        offline: bool = False,
        retry: RetryPolicy | None = None,
    ) -> None:
        self.offline = offline
        self.retry = retry or RetryPolicy()
        self.budget = Budget(budget_usd, spent_usd)
        self.totals = Totals(self.budget)
        self._routes: dict[Address | str, tuple[Backend, Limiter]] = {}
        self._prepared: set[Backend] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for backend, _limiter in self._routes.values():
            await backend.close()

    def check(self, settings: ModelSettings) -> None:
        """The part of `prepare` that needs no network."""
        if not self.offline:
            check_offline(settings, self.budget.cap_usd)

    async def prepare(self, settings: ModelSettings) -> None:
        """A free preflight, which also downloads and loads an embedded model. Raises CannotContinue."""
        if self.offline:
            return
        await asyncio.to_thread(tariff_of, settings)
        self.check(settings)
        backend, _ = self._route(settings)
        if backend not in self._prepared:
            await backend.prepare()
            self._prepared.add(backend)

    def chat(self, settings: ModelSettings, log: SeatLog) -> Chat:
        return _SeatChat(self, settings, log, *self._route(settings))

    @property
    def stopped(self) -> list[str]:
        """Why each stopped endpoint takes no more requests."""
        return [limiter.stopped for _, limiter in self._routes.values() if limiter.stopped]

    def resume(self) -> None:
        """Let stopped endpoints be tried again, once somebody has seen to the bill or the key."""
        for _, limiter in self._routes.values():
            limiter.resume()

    def _route(self, settings: ModelSettings) -> tuple[Backend, Limiter]:
        place = settings.model if settings.provider == "local" else Address.of(settings)
        if place not in self._routes:
            backend = _backend(place)
            self._routes[place] = backend, Limiter(backend.max_concurrency)
        self._routes[place][1].lower_ceiling(settings.max_concurrency)
        return self._routes[place]


def _backend(place: Address | str) -> Backend:
    if isinstance(place, str):
        return LocalModel(place)
    from llm_bots.providers.endpoint import Endpoint

    return Endpoint(place)


class _SeatChat:
    def __init__(
        self, pool: ModelPool, settings: ModelSettings, log: SeatLog, backend: Backend, limiter: Limiter
    ) -> None:
        self._pool, self._settings, self._log = pool, settings, log
        self._backend, self._limiter = backend, limiter
        self._cuts = CutDetector()

    @property
    def preferred_reply(self) -> ReplyMode:
        return self._backend.preferred_reply

    async def complete(self, request: Request) -> Reply:
        parameters = parameters_of(self._settings, request)
        prompt = self._log.prompt(request, parameters)
        if reply := self._log.reply_to(prompt):
            return reply
        try:
            await self._ask(prompt, parameters)
        except CannotContinue as error:
            self._pool.totals.last_error = str(error)
            raise
        reply = self._log.reply_to(prompt)
        assert reply is not None
        return reply

    def reject(self, request: Request, problem: str, refusal: bool = False) -> None:
        self._log.reject(self._log.prompt(request, parameters_of(self._settings, request)), problem, refusal)

    @cached_property
    def _tariff(self) -> Tariff | None:
        """First needed before the first request, so that a replay needs neither key nor price."""
        self._pool.check(self._settings)
        return tariff_of(self._settings)

    async def _ask(self, prompt: Prompt, parameters: Parameters) -> None:
        if self._pool.offline:
            raise CannotContinue(
                f"The journal holds no reply for seat {self._log.number} on {prompt.request.page}, "
                "and an offline run asks no model."
            )
        most_usd, tariff = 0.0, self._tariff
        if tariff and not tariff.free:
            output = self._settings.max_tokens or BUDGET_MAX_TOKENS
            most_usd = tariff.most(most_input_tokens(prompt.request.messages, parameters), output)
            if self._pool.budget.cap_usd is not None:
                parameters = parameters | {"max_tokens": output}
        latencies: list[float] = []
        retrying = self._pool.retry.retrying(self._limiter, lambda: sum(latencies))
        exchange: Exchange = await retrying(self._send_in_turn, prompt, parameters, most_usd, latencies)
        if exchange.retry:
            raise CannotContinue(
                f"{exchange.problem} Seatlab gave up after {len(latencies)} tries; resume later."
            )
        if exchange.outcome not in REPLY_OUTCOMES:
            raise CannotContinue(exchange.problem)

    async def _send_in_turn(
        self, prompt: Prompt, parameters: Parameters, most_usd: float, latencies: list[float]
    ) -> Exchange:
        # In this order, only requests that are about to leave hold back money.
        async with self._limiter.slot() as report, self._pool.budget.reserve(most_usd):
            self._limiter.raise_if_stopped()
            sent = self._backend.adapt(parameters)
            call = self._log.add_request(prompt, sent, most_usd)
            exchange, start = Exchange("cancelled"), time.perf_counter()
            self._pool.totals.in_flight += 1
            try:
                exchange = self._checked(
                    prompt, await self._backend.send(prompt.request.messages, sent, self._settings)
                )
                report(exchange)
                return exchange
            finally:
                self._pool.totals.in_flight -= 1
                latencies.append(time.perf_counter() - start)
                self._record(call, self._result(exchange, most_usd, latencies[-1]))

    def _checked(self, prompt: Prompt, exchange: Exchange) -> Exchange:
        tokens = exchange.tokens
        if not (exchange.may_cut_prompts and tokens and self._cuts.was_cut(prompt, tokens.input)):
            return exchange
        problem = (
            f"The server read only {tokens.input} tokens of a longer transcript. {TOO_LONG} "
            "Ollama takes its context length from OLLAMA_CONTEXT_LENGTH."
        )
        return replace(exchange, outcome="too_long", problem=problem, retry=False)

    def _result(self, exchange: Exchange, most_usd: float, seconds: float) -> Result:
        tokens = exchange.tokens
        cost = None if self._settings.price else exchange.billed_usd
        if cost is None and tokens and self._tariff:
            cost = self._tariff.cost(tokens)
        return Result(
            exchange.outcome,
            exchange.reply,
            exchange.problem,
            exchange.served_model,
            input_tokens=tokens.input if tokens else None,
            cached_tokens=tokens.cached if tokens else None,
            output_tokens=tokens.output if tokens else None,
            reasoning_tokens=tokens.reasoning if tokens else None,
            cost_usd=cost,
            counted_usd=cost if cost is not None else 0.0 if exchange.free else most_usd,
            latency_seconds=round(seconds, 4),
        )

    def _record(self, call: int, result: Result) -> None:
        totals = self._pool.totals
        self._pool.budget.spent_usd += result.counted_usd
        totals.calls += 1
        if result.outcome not in REPLY_OUTCOMES:
            totals.errors += 1
            totals.last_error = result.problem or totals.last_error
        elif result.cost_usd is None and self._tariff is None:
            totals.unpriced += 1
        self._log.add_result(call, result)
