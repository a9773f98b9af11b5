"""What the pool needs from a place where models run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from llm_bots.chat import ReplyMode, Request
from llm_bots.settings import ModelSettings

Parameters = dict[str, Any]

DEFAULT_MAX_TOKENS = 4096  # the output cap where a budget or a provider needs one and the study sets none
MOST_ALTERNATIVES = 20  # for each token, as many as any server gives
TOO_LONG = 'Set memory = "last:N" or "notes", or use a model with a longer context.'


@dataclass(frozen=True)
class Call:
    request: Request
    settings: ModelSettings
    seat: str  # stands for one seat of one session under the study's seed, and names nobody


@dataclass(frozen=True)
class Tokens:
    input: int  # those read from the cache and written to it included
    output: int  # hidden reasoning included
    cached: int | None = None
    cache_written: int | None = None
    reasoning: int | None = None
    written_for_an_hour: int | None = None  # of cache_written


@dataclass(frozen=True)
class Exchange:
    """How one request ended."""

    outcome: str
    reply: str | None = None
    problem: str | None = None  # whole sentences, free of keys
    served_model: str | None = None
    tokens: Tokens | None = None
    billed_usd: float | None = None  # the provider's own figure
    free: bool = False  # turned away before any work
    retry: bool = False
    pause: float = 0  # seconds for which the endpoint wants no further request
    crowded: bool = False  # the server had no room for this request beside the others
    hidden_reasoning: str | None = None
    system_fingerprint: str | None = None
    service_tier: str | None = None
    logprobs: Sequence[Mapping[str, Any]] | None = None
    rest: Mapping[str, Any] | None = None  # whatever else the response holds


@dataclass(frozen=True)
class ServerFacts:
    """What a self-hosted server or the embedded model tells about itself."""

    software: str | None = None
    context: int | None = None  # tokens
    slots: int | None = None  # requests that it works on at once
    sampling: Mapping[str, Any] = field(default_factory=dict)  # its own defaults
    drops_images: bool = False  # it would answer as if it had seen them


class Backend(Protocol):
    @property
    def preferred_reply(self) -> ReplyMode: ...

    @property
    def max_concurrency(self) -> float: ...

    @property
    def self_hosted(self) -> bool:
        """Whether it is a server that may queue requests and cut prompts."""

    async def prepare(self, model: str) -> ServerFacts:
        """Raises CannotContinue if no request could succeed. Costs nothing."""

    def adapt(self, parameters: Parameters, call: Call) -> Parameters:
        """The same wishes in this backend's dialect."""

    async def send(self, parameters: Parameters, call: Call) -> Exchange: ...

    async def close(self) -> None: ...


def parameters_of(settings: ModelSettings, request: Request) -> Parameters:
    """What the study asks for, under OpenAI's names. Whatever it leaves unset is left out."""
    names = ("model", "temperature", "top_p", "seed", "max_tokens", "reasoning_effort")
    parameters = {name: value for name in names if (value := getattr(settings, name)) is not None}
    if request.reply == "json":
        parameters["response_format"] = {"type": "json_object"}
    elif request.reply == "schema":
        parameters["response_format"] = strict_format(request.schema)
    if request.choices:
        parameters |= {"logprobs": True, "top_logprobs": MOST_ALTERNATIVES}
    return parameters | settings.params


def takes_no_pictures(call: Call) -> str:
    return (
        f"{call.settings.model} takes no pictures, and {call.request.app}/{call.request.page} or a page "
        "before it shows one. Use a model that sees images, describe the picture in its alt text, or set "
        "images = false to play without it."
    )


def strict_format(schema: Mapping[str, Any] | None) -> Parameters:
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}


def schema_in(parameters: Parameters) -> Mapping[str, Any] | None:
    schema: Mapping[str, Any] | None = (
        parameters.get("response_format", {}).get("json_schema", {}).get("schema")
    )
    return schema


def map_values(schema: Mapping[str, Any], change: Callable[[Parameters], Parameters]) -> Parameters:
    """A copy of the schema with `change` applied to the part for each single value."""
    if "properties" in schema:
        return {
            **schema,
            "properties": {key: map_values(v, change) for key, v in schema["properties"].items()},
        }
    if "anyOf" in schema:
        return {**schema, "anyOf": [map_values(option, change) for option in schema["anyOf"]]}
    return change(dict(schema))


def without_limits(schema: Mapping[str, Any], names: Sequence[str]) -> Parameters:
    """For a server that takes no such keywords. Seats check the limits themselves in any case."""
    return map_values(schema, lambda value: {name: value[name] for name in value if name not in names})
