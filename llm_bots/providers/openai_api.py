"""Chat Completions, at OpenAI and at every compatible server."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Any

from llm_bots.chat import Image, Message, ReplyMode
from llm_bots.providers.address import Address
from llm_bots.providers.backend import (
    Call,
    Exchange,
    Parameters,
    ServerFacts,
    schema_in,
    strict_format,
    without_limits,
)
from llm_bots.providers.caching import cache_fields
from llm_bots.providers.completions import read_completion
from llm_bots.providers.connection import Connection
from llm_bots.providers.failures import with_pause
from llm_bots.providers.servers import ask_server

_LIMITS = ("minimum", "maximum", "maxLength")
_LIMIT_REJECTED = re.compile(r"\b(minimum|maximum|maxLength)\b.* not (permitted|supported)")
# llama.cpp writes a rule for each character, and fails from 2,000 on.
_LONGEST_ENFORCED_TEXT = 1000


class OpenAIApi:
    max_concurrency = inf

    def __init__(self, address: Address) -> None:
        self._connection = Connection(address)
        self._service = service = address.service
        self.self_hosted = address.self_hosted
        self._names = {"seed": "random_seed"} if service == "mistral" else {}
        if service in ("openai", "azure"):  # Ollama ignores this name; reasoning models reject the other
            self._names["max_tokens"] = "max_completion_tokens"
        self._limits_left_out: tuple[str, ...] = ()
        if service in ("azure", "anthropic"):
            self._limits_left_out = _LIMITS
        elif service == "gemini":
            self._limits_left_out = ("maxLength",)
        self._unknown_cache_fields: set[str] = set()

    @property
    def preferred_reply(self) -> ReplyMode:
        """A schema that changes with each page would defeat a hosted provider's prompt cache."""
        return "schema" if self.self_hosted else "json"

    async def prepare(self, model: str) -> ServerFacts:
        # OpenRouter lists its models to anybody, so that list would not test the key.
        models = await self._connection.check_key("key" if self._service == "openrouter" else "models")
        return await ask_server(self._connection, model, models) if self.self_hosted else ServerFacts()

    def adapt(self, parameters: Parameters, call: Call) -> Parameters:
        fields = cache_fields(self._connection.address, call.settings, call.seat)
        sent = {name: value for name, value in fields.items() if name not in self._unknown_cache_fields}
        sent |= {self._names.get(name, name): value for name, value in parameters.items()}
        if call.settings.flex:
            sent["service_tier"] = "flex"
        if schema := schema_in(sent):
            left_out = self._limits_left_out + (("maxLength",) if _has_long_text(schema) else ())
            if left_out:
                sent["response_format"] = strict_format(without_limits(schema, left_out))
        elif self._service == "anthropic":  # it has no JSON mode, and the prompt asks for JSON anyway
            sent.pop("response_format", None)
        if self._service == "openrouter":  # or it would drop parameters, and shorten prompts, without a word
            sent["provider"] = {**sent.get("provider", {}), "require_parameters": True}
            sent["plugins"] = [*sent.get("plugins", []), {"id": "context-compression", "enabled": False}]
        return sent

    async def send(self, parameters: Parameters, call: Call) -> Exchange:
        messages, connection = call.request.messages, self._connection
        body = {"messages": [_written(message) for message in messages], **parameters}
        response = await connection.post("chat/completions", body, call.settings.timeout)
        if isinstance(response, Exchange):
            return response
        exchange = None
        if response.status == 200:
            # Only OpenRouter's cost is known to be in dollars.
            exchange = read_completion(response.body, connection.address.host, self._service == "openrouter")
        if exchange is None:
            exchange = connection.failure(response, call)
            if exchange.outcome == "rejected" and self._learn(exchange.problem or "", parameters, call):
                exchange = replace(exchange, retry=True)
        return with_pause(exchange, response.headers)

    async def close(self) -> None:
        await self._connection.close()

    def _learn(self, problem: str, sent: Parameters, call: Call) -> bool:
        """Whether the same wishes can be put another way."""
        if "max_tokens" in sent and re.search(r"[Uu]se .?max_completion_tokens", problem):
            self._names["max_tokens"] = "max_completion_tokens"
            return True
        schema, rejected = schema_in(sent), _LIMIT_REJECTED.search(problem)
        if schema and rejected and schema != without_limits(schema, _LIMITS):
            self._limits_left_out = _LIMITS
            return True
        ours = cache_fields(self._connection.address, call.settings, call.seat).keys() - call.settings.params
        unknown = {name for name in ours if name in sent and name in problem}
        self._unknown_cache_fields |= unknown
        return bool(unknown)


def _has_long_text(schema: Mapping[str, Any]) -> bool:
    parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    return schema.get("maxLength", 0) > _LONGEST_ENFORCED_TEXT or any(map(_has_long_text, parts))


def _written(message: Message) -> Parameters:
    """Plain text stays a string, since some servers take nothing else."""
    if len(message.parts) == 1 and isinstance(message.parts[0], str):
        return {"role": message.role, "content": message.parts[0]}
    content = [
        {"type": "image_url", "image_url": {"url": part.url}}
        if isinstance(part, Image)
        else {"type": "text", "text": part}
        for part in message.parts
    ]
    return {"role": message.role, "content": content}
