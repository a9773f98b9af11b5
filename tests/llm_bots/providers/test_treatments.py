"""No treatment is a silent no-op."""

from dataclasses import replace

import pytest

from llm_bots.chat import Image, Message
from llm_bots.errors import CannotContinue
from llm_bots.journal import read_calls
from llm_bots.providers.treatments import check_treatment
from llm_bots.settings import ModelSettings
from tests.support.chats import ask, model_at, prepare, request
from tests.support.standin import MODEL, Raw, StandIn

NOT_THINKING = {"thinking": {"type": "disabled"}}
OLLAMA = {
    "/api/version": Raw(200, {"version": "0.24.0"}),
    "/api/show": Raw(
        200, {"parameters": 'stop  "<|end|>"\ntop_k   20\ntemperature 0.6', "capabilities": ["completion"]}
    ),
    "/api/ps": Raw(200, {"models": [{"name": f"{MODEL}:latest", "context_length": 4096}]}),
}


def seat(service, model, **settings):
    return ModelSettings(**{"provider": "openai", "service": service, "model": model} | settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (seat("gemini", "gemini-3.8-flash", temperature=0), "ignores temperature"),
        (seat("gemini", "gemini-3.5-flash-lite", top_p=0.5), "ignores top_p"),
        (seat("openrouter", "google/gemini-4-neon", params={"top_k": 1}), "ignores top_k"),
        (seat("gemini", "gemini-2.5-flash", seed=0), "rejects seed"),
        (seat("deepseek", "deepseek-flash", temperature=0.2), "ignores temperature.*disabled"),
        (seat("azure", "gpt-6.1-terra", temperature=0), 'rejects temperature.*reasoning_effort = "none"'),
        (seat("openai", "gpt-6-luna", probabilities=True), "rejects probabilities"),
        (seat("anthropic", "claude-sonnet-5-6", provider="anthropic", temperature=0), "rejects temperature"),
        (seat("openrouter", "anthropic/claude-opus-4.7", temperature=0), "rejects temperature"),
        (seat("openrouter", "anthropic/claude-haiku-4.5", probabilities=True), "has no probabilities"),
        (seat("anthropic", "m", seed=1, temperature=1.5), "ignores seed and a temperature above 1"),
        (seat("anthropic", "m", reasoning_effort="low"), "anthropic:MODEL"),
        (seat(None, "m", provider="anthropic", seed=1), "has no seed"),
        (seat("groq", "m", probabilities=True), "has no probabilities"),
        (seat(None, "m", base_url="http://localhost:11434/v1", params={"top_k": 1}), "Modelfile"),
        (seat("deepseek", "deepseek-flash", flex=True), "no flex tier"),
    ],
)
def test_a_setting_without_effect_is_refused(settings, message):
    with pytest.raises(CannotContinue, match=message):
        check_treatment(settings)


@pytest.mark.parametrize(
    "settings",
    [
        seat("gemini", "gemini-3.5-flash", temperature=0),
        seat("gemini", "gemini-3.8-flash", temperature=1, flex=True),
        seat("deepseek", "deepseek-flash", temperature=0, params=NOT_THINKING),
        seat("openai", "gpt-6-luna", temperature=0, reasoning_effort="none", probabilities=True),
        seat("openai", "gpt-4.1", temperature=0),
        seat("anthropic", "claude-haiku-4-5", provider="anthropic", temperature=0, reasoning_effort="low"),
        seat("anthropic", "claude-3-5-sonnet", provider="anthropic", temperature=0),
        seat(None, "distilled-from-gemini-4", temperature=0, params={"top_k": 1}),
    ],
)
def test_a_setting_that_works_is_let_through(settings):
    check_treatment(settings)


def test_ollama_is_recognised_on_any_port_and_its_defaults_are_recorded(tmp_path):
    with StandIn(pages=OLLAMA) as server:
        with pytest.raises(CannotContinue, match="Ollama ignores top_k"):
            prepare(model_at(server, params={"top_k": 1}))
        assert prepare(model_at(server)).context == 4096
        ask(tmp_path / "journal", model_at(server, top_p=0.5), prepared=True)
    [row] = read_calls(tmp_path / "journal")
    assert row["server_defaults"] == {"temperature": 1, "top_k": 20, "repeat_penalty": 1.1}


def test_a_picture_that_ollama_would_drop_without_a_word_stops_the_seat(tmp_path):
    asked = replace(request(), messages=[Message.of("user", "Look.", Image("image/png", "AAAA"))])
    with StandIn(pages=OLLAMA) as server, pytest.raises(CannotContinue, match="takes no pictures"):
        ask(tmp_path / "journal", model_at(server), asked, prepared=True)
    assert server.calls == 0


def test_a_server_without_log_probabilities_is_found_out_before_the_run():
    with StandIn() as server, pytest.raises(CannotContinue, match="gives no log-probabilities"):
        prepare(model_at(server, probabilities=True))
    assert server.requests[0]["max_tokens"] == 1
