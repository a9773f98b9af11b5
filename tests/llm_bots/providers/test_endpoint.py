import json
import os
import socket
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from llm_bots.chat import Reply
from llm_bots.errors import CannotContinue
from llm_bots.journal import read_calls
from llm_bots.providers.address import Address, outside_host
from llm_bots.providers.backend import schema_in
from llm_bots.providers.completions import read_completion
from llm_bots.providers.connection import MAX_RESPONSE_BYTES
from llm_bots.providers.failures import read_failure, with_pause
from llm_bots.providers.openai_api import OpenAIApi
from llm_bots.providers.pool import check_offline
from llm_bots.settings import ModelSettings
from tests.support.chats import SCHEMA, ask, in_turn, model_at, prepare, request
from tests.support.standin import MODEL, Raw, StandIn, completion, error, schema_of

KEY = "test-key/0123456789"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def named(url, **settings):
    """Settings for checks that open no connection."""
    return ModelSettings(provider="openai", model="m", base_url=url, **settings)


def outcomes(path):
    return [row["outcome"] for row in read_calls(path)]


def not_json(generated):
    return Raw(400, {"error": {"code": "json_validate_failed", "failed_generation": generated}})


def test_only_what_the_study_sets_is_sent(path):
    chosen = {"temperature": 0, "top_p": 0.5, "seed": 0, "max_tokens": 9, "reasoning_effort": "low"}
    with StandIn() as server:
        ask(path, model_at(server), request(reply="text"))
        ask(path, model_at(server, **chosen, params={"stop": ["."]}), request(reply="json"))
    bare = {"model": MODEL, "messages": [{"role": "user", "content": "Vote."}]}
    assert server.requests == [
        bare,
        bare | chosen | {"stop": ["."], "response_format": {"type": "json_object"}},
    ]


@pytest.mark.parametrize("name", ["messages", "model", "models", "stream", "n", "max_completion_tokens"])
def test_params_cannot_override_the_request(name):
    with pytest.raises(ValidationError, match=f"params cannot set {name}"):
        named(None, params={name: 2})


def test_a_reply_is_recorded_and_then_served_from_the_journal(path):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    with StandIn(reply=in_turn(completion("Yes", usage=usage))) as server:
        settings = model_at(server, price={"input": 2, "output": 10, "cached_input": 1})
        assert ask(path, settings, request(), request()) == Reply("Yes")
    assert ask(path, settings, offline=True) == Reply("Yes")
    with pytest.raises(CannotContinue, match="offline run asks no model"):
        ask(path, settings, request(attempt=2), offline=True)
    [row] = read_calls(path)
    assert [row[f"{kind}_tokens"] for kind in ("input", "cached", "output", "reasoning")] == [100, 60, 30, 20]
    assert row["cost_usd"] == pytest.approx((40 * 2 + 60 * 1 + 30 * 10) / 1e6)
    assert (row["served_model"], schema_in(row["parameters"]), server.calls) == (MODEL, SCHEMA, 1)


def test_hidden_tokens_that_only_the_total_shows_are_output(path):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 305}
    with StandIn(reply=in_turn(completion("Yes", usage=usage))) as server:
        ask(path, model_at(server))
    [row] = read_calls(path)
    assert (row["output_tokens"], row["reasoning_tokens"], row["cost_usd"]) == (205, 200, None)


@pytest.mark.parametrize(
    ("response", "reply"),
    [
        (completion(None, refusal="I will not."), Reply("I will not.", "refusal")),
        (completion("Ye", "length"), Reply("Ye", "cut_off")),
        (completion(None, "content_filter"), Reply("", "filtered")),
        (error(400, "The prompt was filtered.", "content_filter"), Reply("", "filtered")),
        (not_json("{'vote': 'No'}"), Reply("{'vote': 'No'}")),
        (not_json("max completion tokens reached before generating a valid document"), Reply("", "cut_off")),
        (completion([{"type": "thinking"}, {"type": "text", "text": "No"}]), Reply("No")),
    ],
)
def test_kinds_of_reply_stay_apart(path, response, reply):
    with StandIn(reply=in_turn(response)) as server:
        assert ask(path, model_at(server)) == reply
    assert outcomes(path) == [reply.outcome]


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (Raw(200, {"choices": None}), "malformed"),
        (Raw(200, b"\xff<html>"), "malformed"),
        (Raw(200, {"choices": None, "error": {"code": 502, "message": "Upstream failed"}}), "server_error"),
        (Raw(200, {"error": {"code": 429, "message": "Slow down"}}), "rate_limited"),
        (completion("Ye", "error"), "server_error"),
        (Raw(502, b"<h1>Bad Gateway</h1>"), "server_error"),
        (
            Raw(429, [{"error": {"message": "Quota exceeded; check your plan and billing details"}}]),
            "rate_limited",
        ),
    ],
)
def test_passing_faults_are_recorded_and_retried(path, response, outcome):
    with StandIn(reply=in_turn(response)) as server:
        assert json.loads(ask(path, model_at(server)).text)["vote"] in ("Yes", "No")
    assert outcomes(path) == [outcome, "ok"]


@pytest.mark.parametrize(
    ("response", "outcome", "message"),
    [
        (
            error(400, "'temperature' does not support 0."),
            "rejected",
            "'temperature' does not support 0.*drops none",
        ),
        (Raw(400, [{"error": {"message": 'Unknown name "seed"'}}]), "rejected", 'Unknown name "seed"'),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), "unauthorized", "refused the key"),
        (error(400, "'response_format' is not supported"), "rejected", 'set reply = "text"'),
        (error(404, "No endpoints found that can handle the requested parameters"), "rejected", "set reply"),
        (error(404, "No such model"), "rejected", "Check the model's name"),
        (error(400, "Too long", "context_length_exceeded"), "too_long", "last:N"),
        (error(429, "Request too large for this model"), "too_long", "last:N"),
        (error(429, "Out of credit", "insufficient_quota"), "billing", "Add credit"),
        (error(429, "Stop", "project_spend_limit_exceeded"), "billing", "Add credit"),
        (Raw(200, {"error": {"code": 402, "message": "Pay"}}), "billing", "Add credit"),
        (error(429, "Daily limit", headers={"Retry-After": "7200"}), "rate_limited", "120 minutes"),
        (Raw(200, b" " * (MAX_RESPONSE_BYTES + 1)), "malformed", "more than 8 MB"),
    ],
)
def test_lasting_faults_stop_the_seat_after_one_request(path, response, outcome, message):
    with StandIn(reply=in_turn(response)) as server, pytest.raises(CannotContinue, match=message):
        ask(path, model_at(server, temperature=0))
    assert outcomes(path) == [outcome]


def test_a_server_that_wants_another_dialect_gets_it(path):
    def picky(body):
        if "max_tokens" in body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "minimum" in json.dumps(schema_of(body)):
            return error(400, "Invalid schema for response_format 'answer': 'minimum' is not permitted.")
        return None

    with StandIn(reply=picky) as server:
        ask(path, model_at(server, max_tokens=50), request(), request(index=2))
    assert outcomes(path) == ["rejected", "rejected", "ok", "ok"]
    assert server.requests[-1]["max_completion_tokens"] == 50


@pytest.mark.parametrize(
    ("own_key", "upstream", "billed"), [(False, 2, 0.5), (True, 2, 2.5), (True, None, None)]
)
def test_a_routers_bill_includes_what_the_users_own_key_was_charged(own_key, upstream, billed):
    usage = {"cost": 0.5, "is_byok": own_key, "cost_details": {"upstream_inference_cost": upstream}}
    body = json.dumps({"choices": [{"message": {"content": "Yes"}}], "usage": usage}).encode()
    assert read_completion(body, "host", costs_are_dollars=True).billed_usd == billed


@pytest.mark.parametrize(("window", "pages_read"), [(100, 0), (1000, 4)])
def test_a_silently_cut_prompt_is_an_error(path, window, pages_read):
    def forgetful(body):
        sizes = [len(message["content"]) // 4 for message in body["messages"]]
        while len(sizes) > 1 and sum(sizes) > window:
            del sizes[0]
        return completion("Yes", usage={"prompt_tokens": min(sum(sizes), window), "completion_tokens": 1})

    pages = [f"Round {number}: " + "choose your project now " * 40 for number in range(8)]
    with StandIn(reply=forgetful) as server, pytest.raises(CannotContinue, match="read only"):
        ask(path, model_at(server), *(request(*pages[:count], index=count) for count in range(1, 9)))
    assert outcomes(path) == ["ok"] * pages_read + ["too_long"]


def test_a_shorter_memory_is_no_cut(path):
    table, words = "| 1 | 2 |\n" * 200, "choose one now " * 20
    with StandIn() as server:
        ask(path, model_at(server), request(table), request(table, words, index=2), request(words, index=3))
    assert outcomes(path) == ["ok"] * 3


def test_the_key_reaches_the_server_but_no_message_or_journal(path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    echo = error(401, f"Incorrect key {KEY}, or sk-proj-****wxyz.")
    with StandIn(reply=in_turn(echo)) as server, pytest.raises(CannotContinue) as raised:
        ask(path, model_at(server))
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "Incorrect key [key], or [key]" in str(raised.value)
    assert "0123456789" not in path.read_text("ascii")


def test_redirects_are_not_followed(path):
    with StandIn() as other:
        moved = Raw(307, headers={"Location": f"{other.url}/chat/completions"})
        with StandIn(reply=in_turn(moved)) as server, pytest.raises(CannotContinue, match="redirects"):
            ask(path, model_at(server))
    assert other.calls == 0


def test_the_default_key_goes_only_where_its_owner_expects(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://mine.example/v1")
    for url in (None, "https://mine.example/v2", "https://api.openai.com/v1", "http://localhost:1/v1"):
        assert Address.of(named(url)).key() == KEY
    for url in ("https://other.example", "http://mine.example/v1", "https://api.openai.com.other.example"):
        with pytest.raises(CannotContinue, match="set api_key_env"):
            check_offline(named(url))
    assert Address.of(named("http://gpu.local/v1")).key() is None
    assert Address.of(named("https://other.example", api_key_env="OPENAI_API_KEY")).key() == KEY


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (named("https://api.openai.com/v1"), "set the environment variable OPENAI_API_KEY"),
        (named(None, api_key_env="NO_SUCH_KEY"), "set the environment variable NO_SUCH_KEY"),
        (named(None, api_key_env="gsk_secret"), "must be the name of an environment variable"),
        (named("http://me:secret@127.0.0.1/v1"), "no user name or password"),
        (named("localhost:8000"), "must be a web address"),
    ],
)
def test_bad_addresses_and_missing_keys_are_named(settings, message):
    with pytest.raises(CannotContinue, match=message) as raised:
        check_offline(settings)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "host", "reply"),
    [
        ("http://[::1]:8000/v1", None, "schema"),
        ("http://localhost/v1", None, "schema"),
        ("http://192.168.0.9/v1", "192.168.0.9", "schema"),
        ("http://gpu.local/v1", "gpu.local", "schema"),
        ("https://models.example/v1", "models.example", "json"),
    ],
)
def test_who_is_sent_pages_and_in_which_reply_mode(url, host, reply):
    assert (outside_host(named(url)), OpenAIApi(Address.of(named(url))).preferred_reply) == (host, reply)


def test_proxies_serve_other_hosts_only(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "near.example")
    proxies = [
        Address.of(named(f"https://{host}")).proxy() for host in ("far.example", "near.example", "localhost")
    ]
    assert proxies == ["http://127.0.0.1:3128", None, None]


@pytest.mark.parametrize(
    "models", [None, Raw(404), error(403, "No"), error(401, "Missing scopes: api.model.read")]
)
def test_the_preflight_is_free_and_needs_no_list_of_models(models):
    with StandIn(models=models) as server:
        prepare(model_at(server))
    assert server.calls == 0


def test_the_preflight_names_a_rejected_key_and_a_dead_endpoint():
    with (
        StandIn(models=error(401, "No")) as server,
        pytest.raises(CannotContinue, match="key in OPENAI_API_KEY"),
    ):
        prepare(model_at(server))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nobody = SimpleNamespace(url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1?key=secret")
        with pytest.raises(CannotContinue, match="that the server is running") as raised:
            prepare(model_at(nobody))
    assert "secret" not in str(raised.value)


NAMES = st.sampled_from(["choices", "message", "content", "error", "code", "usage", "prompt_tokens", "cost"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner)
)


@given(st.sampled_from([200, 204, 302, 400, 429, 500]), JSON, st.text())
def test_any_response_gives_a_reply_or_a_problem(status, body, header):
    headers = dict.fromkeys(
        ["retry-after", "x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"], header
    )
    data = json.dumps(body).encode()
    exchange = read_completion(data, "host") if status == 200 else None
    exchange = with_pause(exchange or read_failure(status, data, "host", [KEY]), headers)
    assert exchange.pause >= 0
    assert exchange.problem or (status == 200 and body["choices"])
