"""Settings that a model rejects, or accepts and then disregards, which would report a false null."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llm_bots.errors import CannotContinue
from llm_bots.providers.address import Address
from llm_bots.settings import ModelSettings

_PENALTIES = "presence_penalty frequency_penalty"
_HAVE_FLEX = ("openai", "azure", "gemini", "openrouter")
_HOT = "a temperature above 1"


@dataclass(frozen=True)
class Fact:
    who: str
    does: str
    settings: str
    service: str | None = None  # None: any but a self-hosted server
    models: str = ""  # a pattern for their names
    unless: Callable[[ModelSettings], bool] = lambda settings: False
    remedy: str = ""


def _does_not_think(settings: ModelSettings) -> bool:
    switched = settings.params.get("thinking")
    return switched == {"type": "disabled"} or (not switched and settings.model == "deepseek-chat")


# From the providers' documents and source. docs/providers.md has the same table.
FACTS = (
    Fact(
        "Gemini from 3.5 Flash-Lite on",
        "ignores",
        "temperature top_p top_k",
        models=r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9]|flash(-lite)?-latest)",
    ),
    Fact(
        "Gemini from 3.5 Flash-Lite on",
        "has no",
        "probabilities",
        models=r"gemini-(3\.5-flash-lite|3\.[6-9])",
    ),
    Fact("Gemini", "rejects", "seed store", service="gemini"),
    Fact(
        "DeepSeek, while it thinks,",
        "ignores",
        f"temperature top_p {_PENALTIES}",
        service="deepseek",
        unless=_does_not_think,
        remedy='set params = { thinking = { type = "disabled" } }',
    ),
    Fact(
        "GPT from 6 on, while it reasons,",
        "rejects",
        "temperature top_p probabilities",
        models=r"gpt-[6-9]",
        unless=lambda settings: settings.reasoning_effort == "none",
        remedy='set reasoning_effort = "none" where the model has that',
    ),
    Fact(
        "Claude from Opus 4.7 on",
        "rejects",
        "temperature top_p top_k",
        models=r"claude-(opus-4[-.][7-9]|[a-z]+-[5-9])",
    ),
    Fact("Claude", "has no", "probabilities", models="claude"),
    Fact("Anthropic's API", "ignores", f"seed {_PENALTIES} logit_bias hot", service="anthropic"),
    Fact(
        "Anthropic's compatible endpoint",
        "ignores",
        "reasoning_effort",
        service="anthropic",
        unless=lambda settings: settings.provider == "anthropic",
        remedy="write the agent as anthropic:MODEL",
    ),
    Fact("Groq", "has no", "probabilities", service="groq"),
    Fact(
        "Ollama",
        "ignores",
        "top_k min_p repeat_penalty repetition_penalty num_ctx logit_bias",
        service="ollama",
        remedy="set that in the model's Modelfile",
    ),
)


def check_treatment(settings: ModelSettings, software: str | None = None) -> None:
    """Raises CannotContinue for a setting without effect. `software` is what a server says it is."""
    address = Address.of(settings)
    service, chosen = software or address.service, _chosen(settings)
    for fact in FACTS:
        is_here = service == fact.service if fact.service else not address.self_hosted
        unmet = [_HOT if name == "hot" else name for name in fact.settings.split() if name in chosen]
        if unmet and is_here and re.search(fact.models, settings.model) and not fact.unless(settings):
            ways = ", ".join(filter(None, ["Take that out of the study", fact.remedy]))
            raise CannotContinue(
                f"{fact.who} {fact.does} {' and '.join(unmet)}, so {settings.model} would not get this "
                f"treatment. {ways}, or use another model."
            )
    if settings.provider == "anthropic" and (unmet := [n for n in ("seed", "probabilities") if n in chosen]):
        raise CannotContinue(f"The Messages API has no {' and no '.join(unmet)}; take that out of the study.")
    if settings.flex and (service not in _HAVE_FLEX or settings.provider == "anthropic"):
        raise CannotContinue(
            f"{address.host} has no flex tier that Seatlab knows of; take flex out of the study."
        )


def _chosen(settings: ModelSettings) -> set[str]:
    """A temperature of 1 is what all these models apply in any case."""
    values: dict[str, Any] = settings.params | {
        "temperature": None if settings.temperature == 1 else settings.temperature,
        "hot": (settings.temperature or 0) > 1,
        **{name: getattr(settings, name) for name in ("top_p", "seed", "reasoning_effort", "probabilities")},
    }
    return {name for name, value in values.items() if value is not None and value is not False}
