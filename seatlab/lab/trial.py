"""One short request that shows whether a model answers. It stays out of the dataset and the budget."""

import tempfile
from pathlib import Path

from llm_bots.chat import Message, Request
from llm_bots.journal import Journal
from llm_bots.providers.limiter import RetryPolicy
from llm_bots.providers.pool import ModelPool
from llm_bots.settings import ModelSettings

Route = tuple[str | None, ...]

_MOST_TOKENS = 256
_TRIAL = Request([Message.of("user", "Reply with the word OK.")], "text", None, "", "preflight", 1, 1)


def route_of(settings: ModelSettings) -> Route:
    """Equal for settings that differ only in prompt or sampling."""
    return settings.provider, settings.model, settings.base_url, settings.api_key_env


async def try_out(settings: ModelSettings, *, requests: int) -> None:
    """Only a real request shows a mistyped model or an empty account. Raises BotError."""
    settings = settings.model_copy(update={"max_tokens": settings.max_tokens or _MOST_TOKENS})
    with tempfile.TemporaryDirectory() as scratch, Journal(Path(scratch, "trial.jsonl")) as journal:
        async with ModelPool(retry=RetryPolicy(requests=requests)) as pool:
            await pool.prepare(settings)
            await pool.chat(settings, journal.seat(1)).complete(_TRIAL)
