"""Anthropic's Messages API, which unlike its compatible endpoint has a prompt cache."""

from math import inf

from pydantic import ValidationError

from llm_bots.chat import Image, Message, ReplyMode
from llm_bots.providers.address import Address
from llm_bots.providers.backend import (
    DEFAULT_MAX_TOKENS,
    TOO_LONG,
    Call,
    Exchange,
    Parameters,
    ServerFacts,
    Tokens,
    schema_in,
    without_limits,
)
from llm_bots.providers.caching import cache_fields
from llm_bots.providers.completions import Count, Lenient
from llm_bots.providers.connection import Connection
from llm_bots.providers.failures import with_pause

_STOPS = {
    "max_tokens": "cut_off",
    "pause_turn": "cut_off",
    "refusal": "refusal",
    "model_context_window_exceeded": "too_long",
}


class AnthropicApi:
    # It has no JSON mode, so only the prompt asks for JSON. A changing schema would defeat the cache.
    preferred_reply: ReplyMode = "json"
    max_concurrency = inf

    def __init__(self, address: Address) -> None:
        self._connection = Connection(address)
        self.self_hosted = address.self_hosted

    async def prepare(self, model: str) -> ServerFacts:
        await self._connection.check_key("v1/models")
        return ServerFacts()

    def adapt(self, parameters: Parameters, call: Call) -> Parameters:
        sent = cache_fields(self._connection.address, call.settings, call.seat) | parameters
        sent.setdefault("max_tokens", DEFAULT_MAX_TOKENS)
        output = dict(sent.pop("output_config", {}))
        if schema := schema_in(sent):
            plain = without_limits(schema, ("minimum", "maximum", "maxLength"))
            output["format"] = {"type": "json_schema", "schema": plain}
        sent.pop("response_format", None)
        if effort := sent.pop("reasoning_effort", None):
            output["effort"] = effort
        if stop := sent.pop("stop", None):
            sent["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        return sent | ({"output_config": output} if output else {})

    async def send(self, parameters: Parameters, call: Call) -> Exchange:
        messages, connection = call.request.messages, self._connection
        body: Parameters = {"messages": [_written(each) for each in messages if each.role != "system"]}
        if system := "\n\n".join(each.text for each in messages if each.role == "system"):
            body["system"] = system
        response = await connection.post("v1/messages", body | parameters, call.settings.timeout)
        if isinstance(response, Exchange):
            return response
        exchange = _read(response.body) if response.status == 200 else None
        if exchange is None:
            exchange = connection.failure(response, call)
        return with_pause(exchange, response.headers)

    async def close(self) -> None:
        await self._connection.close()


def _written(message: Message) -> Parameters:
    content = [
        {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.data}}
        if isinstance(part, Image)
        else {"type": "text", "text": part}
        for part in message.parts
    ]
    return {"role": message.role, "content": content}


class _Details(Lenient):
    ephemeral_1h_input_tokens: Count | None = None
    thinking_tokens: Count | None = None


class _Usage(Lenient):
    input_tokens: Count  # without those that the cache had or took
    output_tokens: Count
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _Details | None = None
    output_tokens_details: _Details | None = None
    service_tier: str | None = None

    def tokens(self) -> Tokens:
        cached, written = self.cache_read_input_tokens, self.cache_creation_input_tokens
        return Tokens(
            input=self.input_tokens + (cached or 0) + (written or 0),
            output=self.output_tokens,
            cached=cached,
            cache_written=written,
            reasoning=(self.output_tokens_details or _Details()).thinking_tokens,
            written_for_an_hour=(self.cache_creation or _Details()).ephemeral_1h_input_tokens,
        )


class _Block(Lenient):
    text: str = ""
    thinking: str = ""


class _Message(Lenient):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


def _read(body: bytes) -> Exchange | None:
    try:
        message = _Message.model_validate_json(body)
    except ValidationError:
        return None
    outcome = _STOPS.get(message.stop_reason or "", "ok")
    return Exchange(
        outcome,
        "".join(block.text for block in message.content),
        problem=f"The transcript filled the model's context. {TOO_LONG}" if outcome == "too_long" else None,
        served_model=message.model,
        tokens=message.usage.tokens() if message.usage else None,
        hidden_reasoning="\n\n".join(block.thinking for block in message.content if block.thinking) or None,
        service_tier=message.usage.service_tier if message.usage else None,
        rest=message.rest({"content", "model"}),
    )
