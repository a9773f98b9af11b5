"""Every model of a run behind one budget, with one limiter for each endpoint."""

import asyncio
import logging
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

from llm_bots.chat import REPLY_OUTCOMES, Chat, Message, Reply, ReplyMode, Request, Result, WeighedChoice
from llm_bots.errors import CannotContinue
from llm_bots.journal import Prompt, SeatLog
from llm_bots.journal.file import digest
from llm_bots.providers.address import Address
from llm_bots.providers.anthropic_api import AnthropicApi
from llm_bots.providers.backend import (
    DEFAULT_MAX_TOKENS,
    TOO_LONG,
    Backend,
    Call,
    Exchange,
    Parameters,
    ServerFacts,
    parameters_of,
    takes_no_pictures,
)
from llm_bots.providers.budget import Budget
from llm_bots.providers.caching import CacheWatch, Prefixes, shortest_cached
from llm_bots.providers.limiter import Limiter, RetryPolicy
from llm_bots.providers.local_model import LocalModel, check_local
from llm_bots.providers.openai_api import OpenAIApi
from llm_bots.providers.prices import Tariff, most_input_tokens, price_of, tariff_of
from llm_bots.providers.probabilities import probabilities_in
from llm_bots.providers.prompt_cut import CutDetector
from llm_bots.providers.treatments import check_treatment
from llm_bots.settings import ModelSettings

_NO_LOGPROBS = "gives no log-probabilities; take probabilities out of the study, or use another server."
_TRIAL = Request(
    [Message.of("user", "Yes or no?")], "text", None, "", "", 0, 1, [WeighedChoice("answer", "", {})]
)


def check_offline(settings: ModelSettings, budget_usd: float | None = None) -> None:
    """Raises CannotContinue for whatever can be seen to be wrong without the network."""
    if settings.provider == "local":
        check_local(settings)
    else:
        check_treatment(settings)
        Address.of(settings).secrets()
    if budget_usd is not None and price_of(settings) is None:
        raise CannotContinue(
            f"budget_usd needs the price of {settings.model}, which is not known; give its seats "
            "price = { input = ..., output = ... } in dollars for a million tokens."
        )


@dataclass
class Totals:
    """Live figures for this pool. Only the dollars can include earlier runs."""

    _budget: Budget
    calls: int = 0  # requests that went out and have ended
    errors: int = 0  # of those, the ones without a reply
    unpriced: int = 0  # replies from models of unknown price, which `spent_usd` leaves out
    known_usd: float = 0  # of `spent_usd`; the rest is the upper bound of requests with unknown usage
    in_flight: int = 0
    last_error: str | None = None

    @property
    def spent_usd(self) -> float:
        return self._budget.spent_usd


class Watcher(Protocol):
    """Sees each request, retries too, and may hold it up."""

    async def before_request(self, settings: ModelSettings) -> None: ...

    def after_request(self, settings: ModelSettings, exchange: Exchange) -> None: ...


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
        self.watcher: Watcher | None = None
        self._routes: dict[Address | str, tuple[Backend, Limiter]] = {}
        self._facts: dict[tuple[Backend, str], ServerFacts] = {}  # by model too
        self._give_logprobs: set[tuple[Backend, str]] = set()
        self._cache_watches: dict[str, CacheWatch] = defaultdict(CacheWatch)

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
        backend, limiter = self._route(settings)
        facts, model = await self.ask_about(settings), (backend, settings.model)
        if facts.software:
            check_treatment(settings, facts.software)
        if facts.slots:  # as many again wait in its queue, so that no slot idles
            limiter.lower_ceiling(2 * facts.slots)
        if settings.probabilities and backend.self_hosted and model not in self._give_logprobs:
            await _try_logprobs(backend, settings)
            self._give_logprobs.add(model)

    async def ask_about(self, settings: ModelSettings) -> ServerFacts:
        """The part of `prepare` that asks the server, and no model."""
        backend, _ = self._route(settings)
        if (backend, settings.model) not in self._facts:
            self._facts[backend, settings.model] = await backend.prepare(settings.model)
        return self.facts(settings)

    def facts(self, settings: ModelSettings) -> ServerFacts:
        """What `prepare` has learnt."""
        return self.facts_at(self._route(settings)[0], settings.model)

    def facts_at(self, backend: Backend, model: str) -> ServerFacts:
        return self._facts.get((backend, model)) or ServerFacts()

    def watch_cache(self, model: str, expected: int, served: int) -> None:
        if warning := self._cache_watches[model].add(model, expected, served):
            logging.getLogger(__name__).warning("%s", warning)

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
            self._routes[place] = backend, Limiter(backend.max_concurrency, may_queue=backend.self_hosted)
        self._routes[place][1].lower_ceiling(settings.max_concurrency)
        return self._routes[place]


def _backend(place: Address | str) -> Backend:
    if isinstance(place, str):
        return LocalModel(place)
    return AnthropicApi(place) if place.provider == "anthropic" else OpenAIApi(place)


async def _try_logprobs(backend: Backend, settings: ModelSettings) -> None:
    """One token from the user's own server. Other faults are left to the run, which retries them."""
    call = Call(_TRIAL, settings, "")
    parameters = parameters_of(settings, _TRIAL) | {"max_tokens": 1}
    exchange = await backend.send(backend.adapt(parameters, call), call)
    if exchange.outcome == "rejected":
        raise CannotContinue(exchange.problem)
    if exchange.reply and exchange.outcome in REPLY_OUTCOMES and not exchange.logprobs:
        raise CannotContinue(f"The server of {settings.model} {_NO_LOGPROBS}")


class _SeatChat:
    def __init__(
        self, pool: ModelPool, settings: ModelSettings, log: SeatLog, backend: Backend, limiter: Limiter
    ) -> None:
        self._pool, self._settings, self._log = pool, settings, log
        self._backend, self._limiter = backend, limiter
        self._cuts, self._prefixes = CutDetector(), Prefixes()
        self._seat = digest(f"{log.file_name} {log.number}")  # a journal's name holds the study's seed

    @property
    def preferred_reply(self) -> ReplyMode:
        return self._backend.preferred_reply

    @property
    def _facts(self) -> ServerFacts:
        return self._pool.facts_at(self._backend, self._settings.model)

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
        drops_images = self._facts.drops_images
        if drops_images and any(message.images for message in prompt.request.messages):
            raise CannotContinue(takes_no_pictures(Call(prompt.request, self._settings, self._seat)))
        most_usd, tariff = 0.0, self._tariff
        if tariff and not tariff.free:
            output = self._settings.max_tokens or DEFAULT_MAX_TOKENS
            most_usd = tariff.most(most_input_tokens(prompt.request.messages, parameters), output)
            if self._pool.budget.cap_usd is not None:
                parameters = parameters | {"max_tokens": output}
        latencies: list[float] = []
        policy = self._pool.retry.for_flex() if self._settings.service_tier == "flex" else self._pool.retry
        retrying = policy.retrying(self._limiter, lambda: sum(latencies))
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
        watcher = self._pool.watcher
        if watcher:
            await watcher.before_request(self._settings)
        # In this order, only requests that are about to leave hold back money.
        async with self._limiter.slot(self._settings.timeout) as report, self._pool.budget.reserve(most_usd):
            self._limiter.raise_if_stopped()
            call = Call(prompt.request, self._settings, self._seat)
            sent = self._backend.adapt(parameters, call)
            number = self._log.add_request(prompt, sent, most_usd)
            exchange, start = Exchange("cancelled"), time.perf_counter()
            self._pool.totals.in_flight += 1
            try:
                exchange = self._checked(prompt, await self._backend.send(sent, call))
                report(exchange)
                if watcher:
                    watcher.after_request(self._settings, exchange)
                self._watch_cache(prompt.request, exchange)
                return exchange
            finally:
                self._pool.totals.in_flight -= 1
                latencies.append(time.perf_counter() - start)
                self._record(number, self._result(prompt.request, sent, exchange, most_usd, latencies[-1]))

    def _checked(self, prompt: Prompt, exchange: Exchange) -> Exchange:
        tokens = exchange.tokens
        if prompt.request.choices and exchange.outcome == "ok" and exchange.reply and not exchange.logprobs:
            return replace(exchange, outcome="rejected", problem=f"{self._settings.model} {_NO_LOGPROBS}")
        may_cut = self._backend.self_hosted or exchange.system_fingerprint == "fp_ollama"
        if not (may_cut and tokens and self._cuts.was_cut(prompt, tokens.input)):
            return exchange
        problem = (
            f"The server read only {tokens.input} tokens of a longer transcript. {TOO_LONG} "
            "Ollama takes its context length from OLLAMA_CONTEXT_LENGTH."
        )
        return replace(exchange, outcome="too_long", problem=problem, retry=False)

    @cached_property
    def _shortest_cached(self) -> int | None:
        return shortest_cached(self._settings)

    def _watch_cache(self, request: Request, exchange: Exchange) -> None:
        if self._shortest_cached and exchange.tokens:
            expected = self._prefixes.repeated(request, exchange.tokens.input)
            if expected >= self._shortest_cached:
                self._pool.watch_cache(self._settings.model, expected, exchange.tokens.cached or 0)

    def _cost(self, exchange: Exchange) -> float | None:
        if exchange.billed_usd is not None and not self._settings.price:
            return exchange.billed_usd
        tariff = tariff_of(self._settings, exchange.service_tier) if exchange.service_tier else self._tariff
        return tariff.cost(exchange.tokens) if tariff and exchange.tokens else None

    def _result(
        self, request: Request, sent: Parameters, exchange: Exchange, most_usd: float, seconds: float
    ) -> Result:
        tokens, cost, probabilities = exchange.tokens, self._cost(exchange), None
        if request.choices and exchange.logprobs:
            enforced = request.reply == "schema"
            probabilities = probabilities_in(exchange.logprobs, request.choices, enforced=enforced)
        defaults = self._facts.sampling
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
            cache_write_tokens=tokens.cache_written if tokens else None,
            hidden_reasoning=exchange.hidden_reasoning,
            system_fingerprint=exchange.system_fingerprint,
            service_tier=exchange.service_tier,
            logprobs=exchange.logprobs,
            probabilities=probabilities,
            server_defaults={name: value for name, value in defaults.items() if name not in sent} or None,
            rest_of_response=exchange.rest,
        )

    def _record(self, number: int, result: Result) -> None:
        totals = self._pool.totals
        self._pool.budget.spent_usd += result.counted_usd
        totals.known_usd += result.cost_usd or 0
        totals.calls += 1
        if result.outcome not in REPLY_OUTCOMES:
            totals.errors += 1
            totals.last_error = result.problem or totals.last_error
        elif result.cost_usd is None and self._tariff is None:
            totals.unpriced += 1
        self._log.add_result(number, result)
