"""Reads a response that holds no reply, and the wait that any response asks for."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

from llm_bots.providers.backend import TOO_LONG, Call, Exchange, takes_no_pictures

# A window's reset can lie hours ahead although the next request is allowed far sooner.
LONGEST_RESET_WAIT = 60.0
MAX_ERROR_BYTES = 2**18  # room for Groq's errors, which hold a whole reply

_BILLING = re.compile(
    r"insufficient_quota|credit_balance_exhausted|usage_limit_exceeded|billing_(hard_limit|not_active)"
    r"|credit balance is too low|spend(ing)?[ _](limit|cap)|api usage limits"
    r'|"quotaid": "[\w-]{0,100}perday|prepay(ment)? credits|prepaid credits'
)
_TOO_MANY_AT_ONCE = "in_flight_budget_exhausted"  # OpenRouter's, with the status of a bill
_CROWDED = "context size has been exceeded"  # llama-server's slots share one context
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect|a valid)[ _]api[ _]key")
_OVERLONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|request too large"
    r"|maximum (model|prompt) length|input token count"
)
_NO_IMAGES = re.compile(
    r"support(s|ed)? (for )?(image|vision|multi-?modal)|not a (multi-?modal|vision)|text-only"
    r"|(image|vision|multi-?modal)[\w ]{0,20} (is |are )?(not|only) (supported|enabled)"
    r"|unknown variant .?image|content.{0,20} must be a string"
)
_FILTER = re.compile(r"content_filter|content_policy|invalid_prompt|flagged")
_REPLY_MODE = re.compile(r"response_format|json_object|json mode|handle the requested parameters")
_SHORTEST_SECRET = 6  # local servers are given placeholders such as "x", which every message holds
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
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


def scrub(text: str, secrets: Sequence[str]) -> str:
    """Providers echo keys, whole or masked, and connection errors can name a proxy's password."""
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]").replace(secret.replace("/", r"\/"), "[key]")
    return re.sub(r"\bsk-[\w*.-]{6,}|(?<=://)[^/\s@]{1,500}(?=@)", "[key]", text)


def read_failure(
    status: int, body: bytes, host: str, secrets: Sequence[str], call: Call | None = None
) -> Exchange:
    text = scrub(body[:MAX_ERROR_BYTES].decode("utf-8", "replace"), secrets)
    error = _error_in(text)
    if status == 200 and not error:
        return Exchange("malformed", text[:2000], f"{host} sent something that is no completion.", retry=True)
    code = error.get("code")
    if code == "json_validate_failed":  # Groq sends a reply that is no valid JSON as an error
        reply = str(error.get("failed_generation") or "")
        return Exchange("cut_off") if "max completion tokens reached" in text else Exchange("ok", reply)
    if status == 200 and isinstance(code, int) and code >= 400:
        status = code
    whole = (json.dumps(error) if error else text).lower()
    said = " ".join((_cause_in(error) or text).split())[:400].rstrip(".")
    said = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    if call and _NO_IMAGES.search(whole) and any(message.images for message in call.request.messages):
        return Exchange("rejected", problem=f"{takes_no_pictures(call)} ({said}.)", free=True)
    outcome = _classify(status, whole)
    wording = _HINTS.get(status) or _HINTS.get(status // 100) or _PROBLEMS[outcome]
    if outcome == "rejected" and _REPLY_MODE.search(whole):
        wording += _OTHER_REPLY
    delay = re.search(r'"retryDelay":\s*"([\d.]+s)"', text)  # Gemini's Retry-After
    return Exchange(
        outcome,
        problem=f"{host} {wording.format(said)}",
        free=outcome != "server_error" or status in (503, 529),
        retry=outcome in ("rate_limited", "server_error"),
        pause=_duration(delay[1]) if delay else 0,
        crowded=_CROWDED in whole,
    )


def with_pause(exchange: Exchange, headers: Mapping[str, str]) -> Exchange:
    """`headers` have their names in lower case."""
    asked = _retry_after(headers) if exchange.retry else None
    pause = _until_reset(headers, exchange) if asked is None else asked
    return replace(exchange, pause=pause) if pause > exchange.pause else exchange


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


def _cause_in(error: dict[str, Any]) -> str:
    """OpenRouter says "Provider returned error", and puts what the provider said beside it."""
    metadata = error.get("metadata")
    raw = str(metadata.get("raw") or "") if isinstance(metadata, dict) else ""
    return ": ".join(
        filter(None, [str(error.get("message") or ""), str(_error_in(raw).get("message") or raw)])
    )


def _classify(status: int, text: str) -> str:
    if _TOO_MANY_AT_ONCE in text or _CROWDED in text:
        return "rate_limited"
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
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return _duration(value)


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
