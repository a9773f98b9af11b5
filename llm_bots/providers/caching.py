"""Each service's prompt cache: how to turn it on, and what to expect of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from llm_bots.chat import Message, Request
from llm_bots.providers.address import Address
from llm_bots.providers.backend import Parameters
from llm_bots.settings import ModelSettings

WATCHED_CALLS = 20  # that should have been served from the cache, before a verdict
_LEAST_SHARE = 0.5  # of the expected hits
_CHARGES_FOR_WRITES = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_SHORTEST_PREFIX = {"gemini": 4096, "haiku-4": 4096, "opus-4": 4096}  # tokens, by model; else 1,024
_CACHE_BY_THEMSELVES = ("openai", "azure", "gemini", "deepseek")


def cache_fields(address: Address, settings: ModelSettings, seat: str) -> Parameters:
    """A write costs extra, and pays only if the next request begins with this one."""
    grows = settings.memory == "full"
    if _needs_a_marker(address, settings):
        return {"cache_control": {"type": "ephemeral"}} if grows else {}
    if address.service not in ("openai", "azure", "mistral"):
        return {}
    if not grows and _CHARGES_FOR_WRITES.search(settings.model):
        return {"prompt_cache_options": {"mode": "explicit"}}  # with no breakpoint, nothing is written
    return {"prompt_cache_key": seat}  # one key for all seats would overflow to machines without the prefix


def shortest_cached(settings: ModelSettings) -> int | None:
    """The tokens from which a repeated prefix is served from a cache. None if Seatlab expects no cache."""
    if settings.provider == "local" or settings.memory != "full":
        return None
    address = Address.of(settings)
    maker = settings.model.partition("/")[0] if address.service == "openrouter" else None
    by_itself = address.service in _CACHE_BY_THEMSELVES or maker in ("openai", "google", "deepseek")
    if address.self_hosted or not (by_itself or _needs_a_marker(address, settings)):
        return None
    return next((tokens for name, tokens in _SHORTEST_PREFIX.items() if name in settings.model), 1024)


def _needs_a_marker(address: Address, settings: ModelSettings) -> bool:
    return address.provider == "anthropic" or (address.service == "openrouter" and "claude" in settings.model)


class Prefixes:
    """For one seat: how many tokens of a request an earlier one has left in the cache."""

    def __init__(self) -> None:
        # By schema, since that comes first in the prompt.
        self._earlier: dict[str, tuple[Sequence[Message], int]] = {}

    def repeated(self, request: Request, input_tokens: int) -> int:
        schema = repr(request.schema)
        messages, tokens = self._earlier.get(schema, ((), 0))
        self._earlier[schema] = request.messages, input_tokens
        return tokens if list(request.messages[: len(messages)]) == list(messages) else 0


@dataclass
class CacheWatch:
    """For one model: whether the hits come that its cost was estimated with."""

    calls: int = 0
    expected: int = 0
    served: int = 0
    has_warned: bool = False

    def add(self, model: str, expected: int, served: int) -> str | None:
        """Gives a warning, once, if too few have come."""
        self.calls += 1
        self.expected += expected
        self.served += min(served, expected)
        if self.has_warned or self.calls < WATCHED_CALLS or self.served >= _LEAST_SHARE * self.expected:
            return None
        self.has_warned = True
        return (
            f"The prompt cache of {model} is not working: it served only {self.served / self.expected:.0%} "
            f"of the repeated tokens in {self.calls} calls. The run may cost several times its estimate. "
            "A gateway may be dropping the cache's fields, or calls may be too far apart."
        )
