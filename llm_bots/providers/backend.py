"""What the pool needs from a place where models run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from llm_bots.chat import ReplyMode, Request
from llm_bots.settings import ModelSettings

Parameters = dict[str, Any]
Messages = Sequence[Mapping[str, str]]

TOO_LONG = 'Set memory = "last:N" or "notes", or use a model with a longer context.'


@dataclass(frozen=True)
class Tokens:
    input: int  # cached ones included
    output: int  # hidden reasoning included
    cached: int | None = None
    cache_written: int | None = None
    reasoning: int | None = None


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
    may_cut_prompts: bool = False


class Backend(Protocol):
    @property
    def preferred_reply(self) -> ReplyMode: ...

    @property
    def max_concurrency(self) -> float: ...

    async def prepare(self) -> None:
        """Raises CannotContinue if no request could succeed. Costs nothing."""

    def adapt(self, parameters: Parameters) -> Parameters:
        """The same wishes in this backend's dialect."""

    async def send(self, messages: Messages, parameters: Parameters, settings: ModelSettings) -> Exchange: ...

    async def close(self) -> None: ...


def parameters_of(settings: ModelSettings, request: Request) -> Parameters:
    """What the study asks for, under OpenAI's names. Whatever it leaves unset is left out."""
    names = ("model", "temperature", "top_p", "seed", "max_tokens", "reasoning_effort")
    parameters = {name: value for name in names if (value := getattr(settings, name)) is not None}
    if request.reply == "json":
        parameters["response_format"] = {"type": "json_object"}
    elif request.reply == "schema":
        parameters["response_format"] = strict_format(request.schema)
    return parameters | settings.params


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
