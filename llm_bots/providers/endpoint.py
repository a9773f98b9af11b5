"""The client for an OpenAI-compatible server: one POST to Chat Completions."""

import json
import math
import re
from dataclasses import replace

import aiohttp

from llm_bots.chat import ReplyMode
from llm_bots.errors import CannotContinue
from llm_bots.providers.address import Address
from llm_bots.providers.backend import Exchange, Messages, Parameters, map_values, schema_in, strict_format
from llm_bots.providers.responses import read_response, scrub
from llm_bots.settings import ModelSettings

MAX_RESPONSE_BYTES = 2**23
PREFLIGHT_SECONDS = 15

_AZURE = ("azure.com", "azure-api.net")
_BOUNDS = ("minimum", "maximum", "maxLength")
_BOUNDS_REJECTED = re.compile(r"schema.*\b(minimum|maximum|maxLength)\b.* not (permitted|supported)")
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, aiohttp.InvalidURL)


def check_endpoint(settings: ModelSettings) -> None:
    address = Address.of(settings)
    address.key()
    if address.is_at("anthropic.com"):
        _check_anthropic(settings)


def _check_anthropic(settings: ModelSettings) -> None:
    """Its compatible endpoint accepts these settings and then disregards them."""
    ignored = [name for name in ("seed", "reasoning_effort") if getattr(settings, name) is not None]
    ignored += [
        name for name in ("presence_penalty", "frequency_penalty", "logit_bias") if name in settings.params
    ]
    if (settings.temperature or 0) > 1:
        ignored.append("a temperature above 1")
    if ignored:
        raise CannotContinue(
            f"Anthropic's endpoint ignores {' and '.join(ignored)}; take that out of the study."
        )


class Endpoint:
    max_concurrency = math.inf

    def __init__(self, address: Address) -> None:
        self.address = address
        self._proxy = address.proxy()
        self._session: aiohttp.ClientSession | None = None
        self._openrouter = address.is_at("openrouter.ai")
        self._anthropic = address.is_at("anthropic.com")
        self._self_hosted = address.self_hosted
        # Ollama ignores the newer name, and OpenAI's reasoning models reject the older one.
        self._cap_name = "max_completion_tokens" if address.is_at("openai.com", *_AZURE) else "max_tokens"
        self._takes_bounds = not address.is_at(*_AZURE)

    @property
    def preferred_reply(self) -> ReplyMode:
        """A schema that changes with each page would defeat a hosted provider's prompt cache."""
        return "schema" if self._self_hosted else "json"

    async def prepare(self) -> None:
        # OpenRouter lists its models to anybody, so that list would not test the key.
        exchange = await self._request(
            "GET", "key" if self._openrouter else "models", None, PREFLIGHT_SECONDS
        )
        problem = exchange.problem or ""
        # A key may be allowed to chat but not to list models.
        bad_key = exchange.outcome == "unauthorized" and not re.search("HTTP 403|[Ss]cope", problem)
        if bad_key:
            name = self.address.key_variable
            advice = f"check the key in {name}" if name else "name its key with api_key_env"
            raise CannotContinue(f"{self.address.host} does not accept the key; {advice}.")
        if exchange.outcome in ("connection_error", "timeout"):
            reason = (
                problem.removesuffix(".") if exchange.outcome != "timeout" else f"{self.address} is silent"
            )
            raise CannotContinue(f"{reason}; check base_url and that the server is running.")

    def adapt(self, parameters: Parameters) -> Parameters:
        sent = {self._cap_name if name == "max_tokens" else name: value for name, value in parameters.items()}
        if not self._takes_bounds and (schema := schema_in(sent)):
            sent["response_format"] = strict_format(map_values(schema, _without_bounds))
        if self._anthropic and not schema_in(
            sent
        ):  # it has no JSON mode, and the prompt asks for JSON anyway
            sent.pop("response_format", None)
        if self._openrouter:  # or it would drop parameters, and shorten long prompts, without a word
            sent["provider"] = {**sent.get("provider", {}), "require_parameters": True}
            sent["plugins"] = [*sent.get("plugins", []), {"id": "context-compression", "enabled": False}]
        return sent

    async def send(self, messages: Messages, parameters: Parameters, settings: ModelSettings) -> Exchange:
        body = json.dumps({"messages": messages, **parameters}, separators=(",", ":"), default=dict)
        exchange = await self._request(
            "POST", "chat/completions", body.encode("ascii"), settings.request_timeout
        )
        return replace(
            exchange,
            retry=exchange.retry or (exchange.outcome == "rejected" and self._learn(exchange, parameters)),
            billed_usd=exchange.billed_usd if self._openrouter else None,  # others' units are unknown
            may_cut_prompts=exchange.may_cut_prompts or self._self_hosted,
        )

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _learn(self, rejection: Exchange, sent: Parameters) -> bool:
        """Whether the same wishes can be put another way. Seats check bounds themselves in any case."""
        problem, schema = rejection.problem or "", schema_in(sent)
        if "max_tokens" in sent and re.search(r"[Uu]se .?max_completion_tokens", problem):
            self._cap_name = "max_completion_tokens"
            return True
        if schema and _BOUNDS_REJECTED.search(problem) and schema != map_values(schema, _without_bounds):
            self._takes_bounds = False
            return True
        return False

    async def _request(self, method: str, path: str, body: bytes | None, seconds: float) -> Exchange:
        key, host = self.address.key(), self.address.host
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0)  # the limiter decides
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        try:
            async with self._session.request(
                method,
                self.address.route(path),
                data=body,
                headers=self._headers(key),
                proxy=self._proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=seconds),
            ) as response:
                data = await _read_limited(response)
        except TimeoutError:
            return Exchange(
                "timeout", problem=f"{host} sent no reply within {seconds:g} seconds.", retry=True
            )
        except (aiohttp.ClientError, OSError) as error:
            problem = f"The connection to {self.address} failed ({scrub(_cause(error), key)})."
            return Exchange(
                "connection_error", problem=problem, free=isinstance(error, _NEVER_SENT), retry=True
            )
        if data is None:
            return Exchange("malformed", problem=f"{host} sent more than {MAX_RESPONSE_BYTES >> 20} MB.")
        return read_response(response.status, response.headers, data, host, key)

    def _headers(self, key: str | None) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        if key and self._anthropic:  # its list of models is not part of the compatible API
            headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        return headers


def _without_bounds(schema: Parameters) -> Parameters:
    return {name: value for name, value in schema.items() if name not in _BOUNDS}


def _cause(error: Exception) -> str:
    """Without the full URL, whose query may hold a secret."""
    cause = getattr(error, "strerror", None) or getattr(error, "message", None)
    return " ".join(cause.split())[:200] if isinstance(cause, str) else type(error).__name__


async def _read_limited(response: aiohttp.ClientResponse) -> bytes | None:
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > MAX_RESPONSE_BYTES:
            return None
    return bytes(data)
