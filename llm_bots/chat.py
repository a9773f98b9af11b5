"""The narrow interface between prompts and providers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

ReplyMode = Literal["schema", "json", "text"]
Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True)
class Image:
    media_type: Literal["image/png", "image/jpeg", "image/webp", "image/gif"]
    data: str = field(repr=False)  # base64

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.data.encode("ascii")).hexdigest()[:16]


Part = str | Image


class Message(NamedTuple):
    role: Role
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, role: Role, *parts: Part) -> "Message":
        """Neighbouring texts become the paragraphs of one."""
        joined: list[Part] = []
        for part in filter(None, parts):
            if isinstance(part, str) and joined and isinstance(joined[-1], str):
                part = f"{joined.pop()}\n\n{part}"
            joined.append(part)
        return cls(role, tuple(joined) or ("",))

    @property
    def text(self) -> str:
        """For records and people. An image is named by its id."""
        if len(self.parts) == 1 and isinstance(self.parts[0], str):
            return self.parts[0]
        return "\n\n".join(part if isinstance(part, str) else f"[image {part.id}]" for part in self.parts)

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]


@dataclass(frozen=True)
class WeighedChoice:
    """A question whose options' probabilities are wanted."""

    key: str  # in the reply
    field: str
    options: Mapping[str, str]  # what the form posts, by the label as the prompt shows it


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    reply: ReplyMode
    schema: Mapping[str, Any] | None  # this page's strict JSON schema when `reply` is "schema"
    app: str
    page: str
    index: int
    attempt: int  # counts the requests for this page from 1, across refusals and moves too
    choices: Sequence[WeighedChoice] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    outcome: Literal["ok", "refusal", "cut_off", "filtered"] = "ok"


REPLY_OUTCOMES = ("ok", "refusal", "cut_off", "filtered")


@dataclass(frozen=True)
class Result:
    """What became of one request that went out. None is unknown. docs/providers.md explains the fields."""

    outcome: str
    reply: str | None = None
    problem: str | None = None
    served_model: str | None = None
    input_tokens: int | None = None  # those read from the cache and written to it included
    cached_tokens: int | None = None
    output_tokens: int | None = None  # hidden reasoning included
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    counted_usd: float = 0.0  # against the budget: the cost or, where the usage is unknown, its upper bound
    latency_seconds: float | None = None
    cache_write_tokens: int | None = None
    hidden_reasoning: str | None = None
    system_fingerprint: str | None = None
    service_tier: str | None = None
    logprobs: Sequence[Mapping[str, Any]] | None = None
    probabilities: Sequence[Mapping[str, Any]] | None = None
    server_defaults: Mapping[str, Any] | None = None
    rest_of_response: Mapping[str, Any] | None = None


class Chat(Protocol):
    """One seat's line to its model: limited, retried, paid for and journalled."""

    @property
    def preferred_reply(self) -> ReplyMode: ...

    async def complete(self, request: Request) -> Reply:
        """Raises CannotContinue when the provider cannot be made to reply."""

    def reject(self, request: Request, problem: str, refusal: bool = False) -> None:
        """Record that the reply to this request held no valid answer, or was a refusal in plain words."""
