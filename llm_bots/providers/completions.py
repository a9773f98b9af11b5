"""Reads a chat completion. Compatible servers stray from OpenAI's types, so these are more lenient."""

import json
import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from llm_bots.providers.backend import Exchange, Tokens

Count = Annotated[int, Field(ge=0, le=10**9)]

_FINISHES = {
    "length": "cut_off",
    "model_length": "cut_off",
    "max_tokens": "cut_off",
    "content_filter": "filtered",
    "refusal": "refusal",
}
_BROKEN_FINISHES = ("error", "abort", "insufficient_system_resource")
_IN_THE_FORM_OF_A_REPLY = re.compile(r'\{\s*+"(answer|reason).*\}|answer\w*:.*', re.DOTALL | re.IGNORECASE)
_READ: Any = {
    **dict.fromkeys(["model", "system_fingerprint", "service_tier"], True),
    "choices": {0: {"logprobs": True, "message": {"content", "refusal", "reasoning_content", "reasoning"}}},
}


class Lenient(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    def rest(self, without: Any) -> dict[str, Any]:
        """Through JSON, which turns a NaN into null."""
        rest: dict[str, Any] = json.loads(self.model_dump_json(exclude=without, exclude_unset=True))
        return rest


class _Details(Lenient):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    upstream_inference_cost: Any = None


class _Usage(Lenient):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_cache_hit_tokens: Count | None = None  # DeepSeek's
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    cost: Any = None
    cost_details: _Details | None = None
    is_byok: bool | None = None

    def billed(self) -> float | None:
        """With the user's own provider key, OpenRouter's `cost` is only its fee."""
        upstream = (self.cost_details or _Details()).upstream_inference_cost if self.is_byok else 0
        parts = (self.cost, upstream)
        are_dollars = all(isinstance(part, int | float) and 0 <= part < 10**6 for part in parts)
        return sum(parts) if are_dollars else None

    def tokens(self) -> Tokens | None:
        if not self.prompt_tokens or self.completion_tokens is None:
            return None
        read, written = self.prompt_tokens_details, self.completion_tokens_details
        # Some providers count hidden reasoning in the total alone.
        uncounted = max(0, (self.total_tokens or 0) - self.prompt_tokens - self.completion_tokens)
        return Tokens(
            input=self.prompt_tokens,
            output=self.completion_tokens + uncounted,
            cached=read.cached_tokens if read else self.prompt_cache_hit_tokens,
            cache_written=read.cache_write_tokens if read else None,
            reasoning=uncounted or (written.reasoning_tokens if written else None),
        )


class _Part(Lenient):
    text: str = ""
    thinking: "str | list[_Part]" = ""  # Mistral's


def _joined(content: str | list[_Part] | None) -> str:
    return "".join(part.text for part in content) if isinstance(content, list) else content or ""


class _Message(Lenient):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None

    def thoughts(self) -> str:
        parts = self.content if isinstance(self.content, list) else []
        thoughts = [self.reasoning_content, self.reasoning, "".join(_joined(p.thinking) for p in parts)]
        return next((text for text in thoughts if text and isinstance(text, str)), "")


class _Candidate(Lenient):
    token: str
    bytes: list[Annotated[int, Field(ge=0, le=255)]] | None = None
    logprob: float | None = None


class _Token(_Candidate):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(Lenient):
    content: list[_Token] | None = None


class _Choice(Lenient):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | Any = Field(default=None, union_mode="left_to_right")
    error: Any = None


class _Completion(Lenient):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None
    service_tier: str | None = None


def read_completion(body: bytes, host: str, costs_are_dollars: bool = False) -> Exchange | None:
    """None if it is no completion."""
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        return None
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message or _Message()
    finish = (choice.finish_reason or "").partition(":")[0].lower()
    outcome = "refusal" if message.refusal else _FINISHES.get(finish, "ok")
    text, thoughts = message.refusal or _joined(message.content), message.thoughts()
    # Under a schema, some servers file the whole reply as thinking. Real thinking is no answer.
    if outcome == "ok" and not text.strip() and _IN_THE_FORM_OF_A_REPLY.fullmatch(thoughts.strip()):
        text, thoughts = thoughts, ""
    exchange = Exchange(
        outcome,
        text,
        served_model=completion.model,
        tokens=usage.tokens(),
        billed_usd=usage.billed() if costs_are_dollars else None,
        hidden_reasoning=thoughts or None,
        system_fingerprint=completion.system_fingerprint,
        service_tier=completion.service_tier,
        logprobs=choice.logprobs.rest(None).get("content")
        if isinstance(choice.logprobs, _Logprobs)
        else None,
        rest=completion.rest(_READ),
    )
    if choice.error or finish in _BROKEN_FINISHES or (outcome == "ok" and not choice.message):
        problem = f"{host} broke off its reply."  # and its error may repeat a key, so the rest is not kept
        return replace(exchange, outcome="server_error", problem=problem, retry=True, rest=None)
    return exchange
