"""Reads what an OpenAI-compatible server sent back, whatever its status claims."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from llm_bots.providers.backend import TOO_LONG, Exchange, Tokens

# A window's reset can lie hours ahead although the next request is allowed far sooner.
LONGEST_RESET_WAIT = 60.0
MAX_ERROR_BYTES = 2**18  # room for Groq's errors, which hold a whole reply

_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|usage_limit_exceeded"
    r"|billing_(hard_limit|not_active)|credit balance is too low"
)
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect|a valid)[ _]api[ _]key")
_OVERLONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|request too large"
    r"|maximum (model|prompt) length|input token count"
)
_FILTER = re.compile(r"content_filter|content_policy|invalid_prompt|flagged")
_REPLY_MODE = re.compile(r"response_format|json_object|json mode|handle the requested parameters")
_SHORTEST_SECRET = 6  # local servers are given placeholders such as "x", which every message holds
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_FINISHES = {
    "length": "cut_off",
    "model_length": "cut_off",
    "max_tokens": "cut_off",
    "content_filter": "filtered",
    "refusal": "refusal",
}
_BROKEN_FINISHES = ("error", "abort", "insufficient_system_resource")
_PROBLEMS = {
    "billing": "stopped for billing ({}). Add credit or raise the limit, then resume.",
    "unauthorized": "refused the key ({}). Check the key and api_key_env, then resume.",
    "too_long": "found the transcript too long ({}). " + TOO_LONG,
    "rate_limited": "is limiting the rate of requests ({}).",
    "server_error": "failed ({}).",
    "filtered": "filtered the prompt ({}).",
    "rejected": "rejected the request ({}). Correct that setting in the study; Seatlab drops none by itself.",
}
_HINTS = {
    3: "redirects to another address ({}). Set base_url to the final address.",
    404: "does not know this model or address ({}). Check the model's name and base_url.",
}
_OTHER_REPLY = ' If the model does not take this form of reply, set reply = "text".'


class _Details(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    reasoning_tokens: NonNegativeInt | None = None
    upstream_inference_cost: Any = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    cost: Any = None
    cost_details: _Details | None = None
    is_byok: bool | None = None

    def billed(self) -> float | None:
        """With the user's own provider key, OpenRouter's `cost` is only its fee."""
        upstream = (self.cost_details or _Details()).upstream_inference_cost if self.is_byok else 0
        parts = (self.cost, upstream)
        return sum(parts) if all(isinstance(part, int | float) and part >= 0 for part in parts) else None

    def tokens(self) -> Tokens | None:
        if not self.prompt_tokens or self.completion_tokens is None:
            return None
        read, written = self.prompt_tokens_details or _Details(), self.completion_tokens_details or _Details()
        # Some providers count hidden reasoning in the total alone.
        uncounted = max(0, (self.total_tokens or 0) - self.prompt_tokens - self.completion_tokens)
        reasoning = uncounted or written.reasoning_tokens
        output = self.completion_tokens + uncounted
        return Tokens(self.prompt_tokens, output, read.cached_tokens, read.cache_write_tokens, reasoning)


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    def text(self) -> str:
        return (
            "".join(part.text for part in self.content)
            if isinstance(self.content, list)
            else self.content or ""
        )


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None


def read_response(
    status: int, headers: Mapping[str, str], body: bytes, host: str, key: str | None
) -> Exchange:
    exchange = _read_completion(body, host) if status == 200 else None
    if exchange is None:
        exchange = _read_error(status, scrub(body[:MAX_ERROR_BYTES].decode("utf-8", "replace"), key), host)
    asked = _retry_after(headers) if exchange.retry else None
    return replace(
        exchange, pause=max(exchange.pause, _until_reset(headers, exchange) if asked is None else asked)
    )


def scrub(text: str, key: str | None) -> str:
    """Providers echo keys, whole or masked, and connection errors can name a proxy's password."""
    if key and len(key) >= _SHORTEST_SECRET:
        text = text.replace(key, "[key]").replace(key.replace("/", r"\/"), "[key]")
    return re.sub(r"\bsk-[\w*.-]{6,}|(?<=://)[^/\s@]{1,500}(?=@)", "[key]", text)


def _read_completion(body: bytes, host: str) -> Exchange | None:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        return None
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message or _Message()
    finish = (choice.finish_reason or "").partition(":")[0].lower()
    exchange = Exchange(
        "refusal" if message.refusal else _FINISHES.get(finish, "ok"),
        message.refusal or message.text(),
        served_model=completion.model,
        tokens=usage.tokens(),
        billed_usd=usage.billed(),
        may_cut_prompts=completion.system_fingerprint == "fp_ollama",
    )
    if choice.error or finish in _BROKEN_FINISHES or (exchange.outcome == "ok" and not choice.message):
        return replace(exchange, outcome="server_error", problem=f"{host} broke off its reply.", retry=True)
    return exchange


def _read_error(status: int, text: str, host: str) -> Exchange:
    error = _error_in(text)
    if status == 200 and not error:
        return Exchange("malformed", text[:2000], f"{host} sent something that is no completion.", retry=True)
    code = error.get("code")
    if code == "json_validate_failed":  # Groq sends a reply that is no valid JSON as an error
        reply = str(error.get("failed_generation") or "")
        return Exchange("cut_off") if "max completion tokens reached" in text else Exchange("ok", reply)
    if status == 200 and isinstance(code, int) and code >= 400:
        status = code
    outcome = _classify(status, (json.dumps(error) if error else text).lower())
    said = " ".join(str(error.get("message") or text).split())[:400].rstrip(".")
    wording = _HINTS.get(status) or _HINTS.get(status // 100) or _PROBLEMS[outcome]
    if outcome == "rejected" and _REPLY_MODE.search(text.lower()):
        wording += _OTHER_REPLY
    delay = re.search(r'"retryDelay":\s*"([\d.]+s)"', text)  # Gemini's Retry-After
    return Exchange(
        outcome,
        problem=f"{host} " + wording.format(f"HTTP {status}: {said}" if said else f"HTTP {status}"),
        free=outcome != "server_error" or status in (503, 529),
        retry=outcome in ("rate_limited", "server_error"),
        pause=_duration(delay[1]) if delay else 0,
    )


def _error_in(text: str) -> dict[str, Any]:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if not isinstance(body, dict):
        return {}
    error = body.get("error") or (body if body.get("object") == "error" else {})
    return error if isinstance(error, dict) else {"message": error}


def _classify(status: int, text: str) -> str:
    if status == 402 or _BILLING.search(text):
        return "billing"
    if status == 401 or _BAD_KEY.search(text):
        return "unauthorized"
    if status == 413 or _OVERLONG.search(text):
        return "too_long"
    if status == 429 or "rate_limit" in text:
        return "rate_limited"
    if status in (200, 400, 403) and _FILTER.search(text):
        return "filtered"
    if status == 403:
        return "unauthorized"
    transient = status >= 500 or status in (408, 409) or (status < 300 and "invalid_request" not in text)
    return "server_error" if transient else "rejected"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if milliseconds := _duration(headers.get("retry-after-ms", "")):
        return milliseconds / 1000
    value = headers.get("retry-after")
    if value is None:
        return None
    date = parsedate_tz(value)
    return max(0.0, mktime_tz(date) - time.time()) if date else _duration(value)


def _until_reset(headers: Mapping[str, str], exchange: Exchange) -> float:
    """The wait until another request like this one fits into the limits that the headers give."""
    needs = {"requests": 1, "tokens": exchange.tokens.input if exchange.tokens else 1}
    waits = [
        _duration(headers.get(f"x-ratelimit-reset-{unit}", ""))
        for unit, need in needs.items()
        if (left := headers.get(f"x-ratelimit-remaining-{unit}", "")).isdecimal() and float(left) < need
    ]
    return min(max(waits, default=0), LONGEST_RESET_WAIT)


def _duration(text: str) -> float:
    """Seconds in `6m0s`, `20ms` or a bare number."""
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[smh])?", text)
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)
