"""What calls cost: by the study's price, else by the list that comes with genai-prices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

from llm_bots.chat import Message
from llm_bots.journal.file import to_json
from llm_bots.providers.address import DOMAINS, Address
from llm_bots.providers.backend import Parameters, Tokens
from llm_bots.settings import ModelSettings, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_IMAGE_TOKENS = 1500  # about what a picture of a screen's size takes
_MOST_IMAGE_TOKENS = 50_000  # as gpt-4o-mini counts a large one
_MESSAGE_TOKENS = 16  # at most, for the marks that a chat template puts around a message
_PREAMBLE_TOKENS = 256  # at most, for text that a provider puts before the prompt
_MILLION = 1e6


@dataclass(frozen=True)
class Tariff:
    price: Price

    @property
    def free(self) -> bool:
        return self.price.input == self.price.output == 0

    def cost(self, tokens: Tokens) -> float:
        price, cached = self.price, min(tokens.cached or 0, tokens.input)
        cached_rate = price.input if price.cached_input is None else price.cached_input
        written = min(tokens.cache_written or 0, tokens.input - cached)
        write_rate = price.input if price.cache_write is None else price.cache_write
        read = (tokens.input - cached - written) * price.input + cached * cached_rate + written * write_rate
        return (read + tokens.output * price.output) / _MILLION

    def most(self, input_tokens: int, output_tokens: int) -> float:
        ways = [(0, 0), (input_tokens, 0), (0, input_tokens)]
        return max(self.cost(Tokens(input_tokens, output_tokens, *way)) for way in ways)


@dataclass(frozen=True)
class _ListedTariff(Tariff):
    """Listed rates can depend on the hour, the prompt's length and writes to the cache."""

    model: "ModelInfo"
    context: dict[str, Any]
    dearest: Tariff
    request_usd: float

    def cost(self, tokens: Tokens) -> float:
        from genai_prices import Usage

        cached = min(tokens.cached or 0, tokens.input)
        written = min(tokens.cache_written or 0, tokens.input - cached)
        for_an_hour = min(tokens.written_for_an_hour or 0, written)
        usage = Usage(
            input_tokens=tokens.input,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            output_tokens=tokens.output,
            **({"cache_write_1h_tokens": for_an_hour} if for_an_hour else {}),
        )
        return float(self.model.get_prices(datetime.now(UTC), self.context).calc_price(usage)["total_price"])

    def most(self, input_tokens: int, output_tokens: int) -> float:
        return self.dearest.most(input_tokens, output_tokens) + self.request_usd


def tariff_of(settings: ModelSettings, served_tier: str | None = None) -> Tariff | None:
    """A provider may serve a request in another tier than the one asked for, and bills that one."""
    if settings.provider == "local":
        return Tariff(Price(input=0, output=0))
    if settings.price:
        return Tariff(settings.price)
    address = Address.of(settings)
    if address.self_hosted:
        return None
    maker = {"gemini": "google"}.get(address.service or "", address.service)
    where = ("provider_id", maker) if address.service in DOMAINS else ("provider_api_url", str(address))
    return _listed(settings.model, where, served_tier or settings.service_tier)


def price_of(settings: ModelSettings) -> Price | None:
    """Dollars for a million tokens, or None when nobody knows."""
    tariff = tariff_of(settings)
    return tariff.price if tariff else None


def estimate_tokens(messages: Sequence[Message]) -> int:
    """A rough count for planning, at four bytes a token. Tables of numbers take more."""
    parts = (part for message in messages for part in message.parts)
    sizes = (math.ceil(_size(part) / 4) if isinstance(part, str) else _IMAGE_TOKENS for part in parts)
    return sum(sizes) + 4 * len(messages)


def most_input_tokens(messages: Sequence[Message], parameters: Parameters) -> int:
    """No token is shorter than a byte. The parameters count since a schema becomes part of the prompt."""
    parts = (part for message in messages for part in message.parts)
    contents = sum(_size(part) if isinstance(part, str) else _MOST_IMAGE_TOKENS for part in parts)
    return contents + _MESSAGE_TOKENS * len(messages) + len(to_json(parameters)) + _PREAMBLE_TOKENS


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))


@cache
def _listed(name: str, where: tuple[str, Any], service_tier: str) -> Tariff | None:
    from genai_prices import Usage, calc_price  # takes half a second to load

    try:
        model = calc_price(Usage(), name, **dict([where])).model
    except LookupError:
        return None
    context = {"service_tier": service_tier} if service_tier else {}
    day = [model.get_prices(datetime.now(UTC) + timedelta(hours=half / 2), context) for half in range(48)]
    inputs, outputs, cached, written = (
        _rates(day[:1], f"{kind}_mtok") for kind in ("input", "output", "cache_read", "cache_write")
    )
    if not inputs or not outputs:
        return None
    price = Price(
        input=inputs[0],
        output=outputs[0],
        cached_input=next(iter(cached), None),
        cache_write=next(iter(written), None),
    )
    dearest = Price(
        input=max(_rates(day, "input_mtok", "cache_write_mtok", "cache_write_1h_mtok", "cache_read_mtok")),
        output=max(_rates(day, "output_mtok", "output_reasoning_mtok")),
    )
    request_usd = max(_rates(day, "requests_kcount"), default=0) / 1000
    return _ListedTariff(price, model, context, Tariff(dearest), request_usd)


def _rates(prices: "list[ModelPrice]", *keys: str) -> list[float]:
    """Every rate under these keys, each base rate before its tiers."""
    from genai_prices.types import TieredPrices

    rates = []
    for rate in (getattr(price, key, None) for price in prices for key in keys):
        if isinstance(rate, TieredPrices):
            rates += [float(rate.base), *(float(tier.price) for tier in rate.tiers)]
        elif rate is not None:
            rates.append(float(rate))
    return rates
