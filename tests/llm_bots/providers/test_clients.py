"""Both makers' clients, and each service's dialect, against the stand-in."""

import asyncio
import json
from collections.abc import Iterator

import pytest
from anthropic.types import Message as AnthropicMessage
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from llm_bots.chat import Image, Message, Reply, Request
from llm_bots.errors import CannotContinue
from llm_bots.journal import read_calls
from llm_bots.providers.address import outside_host
from llm_bots.providers.pool import check_offline
from llm_bots.settings import ModelSettings
from tests.support.billing import Bill
from tests.support.chats import SCHEMA, ask, in_turn, model_at, request, seats
from tests.support.standin import Raw, StandIn, anthropic_message, completion, error, schema_of

KEY = "test-key/0123456789"
DOT = Image("image/png", "iVBORw0KGgo=")
TALK = [
    Message.of("system", "Take part."),
    Message.of("user", "Look.", DOT, "Vote."),
    Message.of("assistant", "Yes"),
    Message.of("user", "Again."),
]
WITH_IMAGE = Request(TALK, "schema", SCHEMA, "app", "Chart", 1, 1)
PROVIDERS = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def whole(value):
    """pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return [whole(item) for item in value] if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize(
    ("provider", "request_type", "more"),
    [
        ("openai", CompletionCreateParamsNonStreaming, {"flex": True, "temperature": 0.5, "seed": 1}),
        ("openai", CompletionCreateParamsNonStreaming, {"model": "gpt-6-luna", "memory": "none"}),
        ("anthropic", MessageCreateParamsNonStreaming, {}),
    ],
)
def test_requests_fit_the_clients_own_types(path, provider, request_type, more):
    own = {"max_tokens": 50, "reasoning_effort": "low", "params": {"stop": "END"}}
    with StandIn() as server:
        reply = ask(path, model_at(server, provider=provider, service=provider, **own | more), WITH_IMAGE)
    [body] = server.requests
    adapter = TypeAdapter(request_type)
    assert whole(adapter.validate_python(body)) == body  # so it has no field that the type lacks either
    assert json.loads(reply.text)["vote"] in ("Yes", "No")
    assert DOT.data in json.dumps(body["messages"][-3]["content"][1])
    [row] = read_calls(path)
    assert row["messages"][1]["content"] == f"Look.\n\n[image {DOT.id}]\n\nVote."
    assert row["images"] == {DOT.id: DOT.url}


def test_the_stand_ins_responses_fit_the_clients_own_types():
    body = {"model": "m", "messages": [{"role": "user", "content": "Vote."}]}
    ChatCompletion.model_validate(completion("Yes", usage=Bill("openai").usage(body, "Yes", False)).body)
    AnthropicMessage.model_validate(
        anthropic_message("Yes", usage=Bill("anthropic").usage(body, "Yes", True)).body
    )


def test_anthropic_gets_its_own_form(path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with StandIn() as server:
        ask(path, model_at(server, provider="anthropic", reasoning_effort="low"), WITH_IMAGE)
    [body], headers = server.requests, {name.lower(): value for name, value in server.headers[0].items()}
    assert (body["system"], body["max_tokens"], body["output_config"]["effort"]) == (
        "Take part.",
        4096,
        "low",
    )
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]
    assert schema_of(body)["properties"]["offer"] == {"type": "integer"}
    assert (headers["x-api-key"], "authorization" in headers) == (KEY, False)
    assert headers["anthropic-version"]


@pytest.mark.parametrize(
    ("stop_reason", "outcome"), [("end_turn", "ok"), ("max_tokens", "cut_off"), ("refusal", "refusal")]
)
def test_anthropics_response_is_kept_whole(path, stop_reason, outcome):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    usage |= {
        "output_tokens": 30,
        "output_tokens_details": {"thinking_tokens": 20},
        "service_tier": "standard",
    }
    usage |= {"cache_creation": {"ephemeral_1h_input_tokens": 100, "ephemeral_5m_input_tokens": 100}}
    content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": "Yes"}]
    with StandIn(reply=in_turn(anthropic_message(content, stop_reason, usage))) as server:
        settings = model_at(server, provider="anthropic", service="anthropic", model="claude-sonnet-5-6")
        assert ask(path, settings) == Reply("Yes", outcome)
    [row] = read_calls(path)
    kinds = ("input", "cached", "cache_write", "output", "reasoning")
    assert [row[f"{kind}_tokens"] for kind in kinds] == [1205, 1000, 200, 30, 20]
    assert row["cost_usd"] == pytest.approx((5 * 2 + 1000 * 0.1 + 100 * 2.5 + 100 * 4 + 30 * 10) / 1e6)
    assert (row["hidden_reasoning"], row["service_tier"]) == ("Hm.", "standard")
    assert row["rest_of_response"]["stop_reason"] == stop_reason


def test_a_completion_is_kept_whole(path):
    response = completion("Yes")
    tokens = [{"token": "Yes", "logprob": -0.5, "top_logprobs": [{"token": "No", "logprob": -1.0}]}]
    response.body |= {"system_fingerprint": "fp_1", "service_tier": "default", "provider": "Somebody"}
    response.body["choices"][0] |= {"logprobs": {"content": tokens}, "score": float("nan")}
    response.body["choices"][0]["message"]["reasoning_content"] = "Hm."
    with StandIn(reply=in_turn(response)) as server:
        ask(path, model_at(server))
    [row] = read_calls(path)
    kept = [row[name] for name in ("hidden_reasoning", "system_fingerprint", "service_tier", "logprobs")]
    assert kept == ["Hm.", "fp_1", "default", tokens]
    assert row["rest_of_response"]["provider"] == "Somebody"
    assert row["rest_of_response"]["choices"] == [
        {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"}, "score": None}
    ]


@pytest.mark.parametrize(
    ("thinking", "finish", "text"),
    [
        ('{"answer": "Yes", "reason": "So."}', "stop", '{"answer": "Yes", "reason": "So."}'),
        ("answer: Yes\nreason: So.", "stop", "answer: Yes\nreason: So."),
        ('I will choose Yes. Or {"answer": "No"}', "stop", ""),
        ('{"answer": "Yes"}', "length", ""),
    ],
)
def test_a_reply_that_was_filed_as_thinking_is_taken_but_thinking_is_not(path, thinking, finish, text):
    response = completion("", finish, usage={"prompt_tokens": 0, "completion_tokens": 0})
    response.body["choices"][0]["message"]["reasoning_content"] = thinking
    with StandIn(reply=in_turn(response)) as server:
        assert ask(path, model_at(server)).text == text


@pytest.mark.parametrize(
    "response",
    [
        error(404, "No endpoints found that support image input"),
        error(400, "this model does not support image input"),
        error(400, "Invalid content type. image_url is only supported by certain models."),
        error(400, "unknown variant `image_url`, expected `text`"),
        error(400, "smol is not a multimodal model"),
        error(500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
def test_a_model_that_takes_no_pictures_stops_the_seat_at_once(path, response):
    message = "takes no pictures.*app/Chart.*images = false"
    with StandIn(reply=lambda body: response) as server, pytest.raises(CannotContinue, match=message):
        ask(path, model_at(server), WITH_IMAGE)
    assert server.calls == 1


@PROVIDERS
def test_further_headers_come_from_the_environment_and_stay_out_of_records(path, monkeypatch, provider):
    monkeypatch.setenv("TEAM_KEY", KEY)
    with StandIn(reply=in_turn(error(401, f"Who is {KEY}?"))) as server:
        settings = model_at(server, provider=provider, headers_env={"X-Team": "TEAM_KEY"})
        with pytest.raises(CannotContinue, match=r"Who is \[key\]"):
            ask(path, settings)
    headers = {name.lower(): value for name, value in server.headers[0].items()}
    assert (headers["x-team"], headers.keys() & {"authorization", "x-api-key"}) == (KEY, set())
    assert KEY not in path.read_text("ascii")
    monkeypatch.delenv("TEAM_KEY")
    with pytest.raises(CannotContinue, match="set the environment variable TEAM_KEY"):
        check_offline(settings)


@PROVIDERS
def test_what_the_clients_read_from_the_environment_reaches_no_strangers_host(path, monkeypatch, provider):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{provider.upper()}_{name}", KEY)
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    monkeypatch.setattr("llm_bots.providers.address.Address.trusted", False)
    with StandIn() as server:
        ask(path, model_at(server, provider=provider))
    assert KEY not in json.dumps(server.headers)


def test_azure_gets_its_form_of_key(path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with StandIn() as server:
        ask(path, model_at(server, service="azure", base_url=f"{server.url}?api-version=preview"))
    assert server.headers[0]["api-key"] == KEY


def test_a_gateway_on_this_computer_does_not_keep_pages_here():
    settings = ModelSettings(provider="openai", model="m", base_url="http://localhost:1/v1", service="azure")
    assert outside_host(settings) == "azure.com"


@PROVIDERS
def test_the_clients_hold_back_no_request(path, provider):
    everybody = asyncio.Barrier(150)

    async def together(body):
        await everybody.wait()

    async def run(server):
        async with seats(path, model_at(server, provider=provider, request_timeout=60), 150) as (_, chats):
            await asyncio.gather(*(chat.complete(request()) for chat in chats))

    with StandIn(reply=together) as server:
        asyncio.run(run(server))
    assert server.calls == server.most_in_flight == 150


def test_requests_go_through_the_proxy(path, monkeypatch):
    with StandIn() as proxy, StandIn() as server:
        monkeypatch.setattr(
            "llm_bots.providers.address.Address.proxy", lambda _: proxy.url.removesuffix("/v1")
        )
        ask(path, model_at(server))
    assert (proxy.calls, server.calls) == (1, 0)


def sent(path, asked=None, **settings):
    with StandIn() as server:
        ask(path, model_at(server, **settings), asked or request())
    return server.requests[-1]


@pytest.mark.parametrize(
    ("service", "names"),
    [
        ("openai", {"max_completion_tokens", "seed"}),
        ("azure", {"max_completion_tokens", "seed"}),
        ("mistral", {"max_tokens", "random_seed"}),
        (None, {"max_tokens", "seed"}),
    ],
)
def test_each_service_gets_its_own_names(path, service, names):
    body = sent(path, service=service, max_tokens=5, seed=1)
    assert {name for name in body if name.endswith(("tokens", "seed"))} == names


def test_openrouter_may_drop_and_shorten_nothing(path):
    body = sent(path, service="openrouter", params={"provider": {"only": ["a"]}})
    assert body["provider"] == {"only": ["a"], "require_parameters": True}
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_anthropic_is_sent_no_json_mode(path, provider):
    body = sent(path, request(reply="json"), provider=provider, service="anthropic")
    assert not body.keys() & {"response_format", "output_config"}


@pytest.mark.parametrize(
    ("service", "length", "kept"),
    [
        (None, 80, {"minimum", "maxLength"}),
        (None, 10_000, {"minimum"}),
        ("openai", 80, {"minimum", "maxLength"}),
        ("gemini", 80, {"minimum"}),
        ("azure", 80, set()),
        ("anthropic", 80, set()),
    ],
)
def test_limits_are_in_the_schema_where_the_server_takes_them(path, service, length, kept):
    note = {"anyOf": [{"type": "string", "maxLength": length}, {"type": "null"}]}
    schema = SCHEMA | {"properties": SCHEMA["properties"] | {"note": note}}
    written = json.dumps(schema_of(sent(path, request(schema=schema), service=service)))
    assert {name for name in ("minimum", "maxLength") if name in written} == kept


def gemini_quota(quota):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel-FreeTier"}]}]
    return Raw(429, [{"error": {"code": 429, "message": "You exceeded your quota.", "details": details}}])


def anthropic_error(status, kind, message):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message}})


@pytest.mark.parametrize(
    ("response", "outcome", "said"),
    [
        (error(402, "No credit", 402, metadata={"reason": "in_flight_budget_exhausted"}), "rate_limited", ""),
        (
            error(
                400, "Provider returned error", 400, metadata={"raw": '{"error": {"message": "No top_k"}}'}
            ),
            "rejected",
            "No top_k",
        ),
        (gemini_quota("PerMinute"), "rate_limited", ""),
        (gemini_quota("PerDay"), "billing", ""),
        (Raw(429, [{"error": {"message": "Your prepayment credits are depleted."}}]), "billing", ""),
        (
            anthropic_error(
                400, "invalid_request_error", "You have reached your specified API usage limits."
            ),
            "billing",
            "",
        ),
        (anthropic_error(429, "rate_limit_error", "You have hit your monthly spend limit."), "billing", ""),
        (anthropic_error(429, "rate_limit_error", "This would exceed your rate limit."), "rate_limited", ""),
        (anthropic_error(529, "overloaded_error", "Overloaded"), "server_error", ""),
        (anthropic_error(400, "invalid_request_error", "prompt is too long"), "too_long", ""),
        (error(500, "Context size has been exceeded."), "rate_limited", ""),
    ],
)
@PROVIDERS
def test_errors_that_are_easy_to_misread(path, provider, response, outcome, said):
    with StandIn(reply=in_turn(response)) as server:
        try:
            ask(path, model_at(server, provider=provider))
        except CannotContinue:
            assert server.calls == 1
    first = next(read_calls(path))
    assert (first["outcome"], said in first["problem"]) == (outcome, True)
    assert server.calls == (2 if outcome in ("rate_limited", "server_error") else 1)
