import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.errors import CannotContinue
from llm_bots.journal import read_calls, spent
from llm_bots.providers.backend import DEFAULT_MAX_TOKENS, Tokens
from llm_bots.providers.pool import check_offline
from llm_bots.providers.prices import estimate_tokens, price_of, tariff_of
from llm_bots.settings import ModelSettings, Price
from tests.support.chats import ask, in_turn, model_at, request, seats, until
from tests.support.standin import StandIn, completion, error

DOLLAR_A_CALL = {"max_tokens": 100, "price": {"input": 0, "output": 10_000}}
LISTED = [
    ("https://api.openai.com/v1", "gpt-4o-mini"),
    ("https://api.anthropic.com/v1", "claude-sonnet-4-5"),  # cache writes cost extra
    ("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-pro"),  # long prompts cost extra
    ("https://api.deepseek.com", "deepseek-chat"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def writing(tokens):
    return completion("Yes", usage={"prompt_tokens": 5, "completion_tokens": tokens})


@pytest.mark.parametrize(("tokens", "replies"), [(100, 3), (25, 11), (1, 20)])
def test_the_cap_counts_calls_in_flight_and_waits_for_what_they_free(path, tokens, replies):
    async def run(server):
        async with seats(path, model_at(server, **DOLLAR_A_CALL), 20, budget_usd=3.5) as (pool, chats):
            ends = await asyncio.gather(*(chat.complete(request()) for chat in chats), return_exceptions=True)
            assert sum("budget of $3.5 is reached" in str(end) for end in ends) == 20 - replies
            return pool.totals.spent_usd

    with StandIn(latency=0.02, reply=lambda body: writing(tokens)) as server:
        total = asyncio.run(run(server))
    assert server.calls == replies
    assert server.most_in_flight <= 3
    assert total == pytest.approx(replies * tokens / 100) == spent([path])


def test_a_budget_bounds_the_output_without_spoiling_replays(path):
    with StandIn() as server:
        settings = model_at(server, price={"input": 1, "output": 1})
        assert ask(path, settings, budget_usd=1) == ask(path, settings)
        ask(path, settings, request(index=2))
    assert [body.get("max_tokens") for body in server.requests] == [DEFAULT_MAX_TOKENS, None]


def test_a_long_prompt_is_reserved_at_a_token_a_byte(path):
    with StandIn() as server, pytest.raises(CannotContinue, match="budget"):
        ask(path, model_at(server, price={"input": 100, "output": 0}), request("字" * 4000), budget_usd=1.2)
    assert server.calls == 0


def test_unknown_usage_counts_at_its_reservation_and_a_turned_away_request_not_at_all(path):
    with StandIn(reply=in_turn(error(429, "Wait"), error(504, "Timeout"), completion("Yes"))) as server:
        settings = model_at(server, **DOLLAR_A_CALL)
        ask(path, settings, budget_usd=2.5)
        with pytest.raises(CannotContinue, match=r"\$2\.0000 is spent"):
            ask(path, settings, request(index=2), budget_usd=2.5, spent_usd=spent([path]))
    assert [(row["cost_usd"], row["counted_usd"]) for row in read_calls(path)] == [
        (None, 0),
        (None, 1),
        (None, 1),
    ]


def test_a_killed_run_keeps_its_replies_and_pays_for_the_call_in_flight(path):
    program = (
        "import sys; from tests.support.chats import *; "
        "ask(sys.argv[1], ModelSettings.model_validate_json(sys.argv[2]), request(), request(index=2))"
    )
    with StandIn(reply=lambda body: asyncio.sleep(60) if server.calls == 2 else writing(25)) as server:
        settings = model_at(server, **DOLLAR_A_CALL)
        command = [sys.executable, "-c", program, str(path), settings.model_dump_json()]
        with subprocess.Popen(command, cwd=Path(__file__).parents[3]) as run:
            asyncio.run(until(lambda: server.calls == 2 or run.poll() is not None))
            run.kill()
        assert spent([path]) == 1.25
        ask(path, settings, request(), request(index=2))
    assert server.calls == 3
    assert [(row["index"], row["outcome"]) for row in read_calls(path)] == [
        (1, "ok"),
        (2, "ok"),
        (2, "unfinished"),
    ]


def test_a_budget_needs_a_price(path):
    with StandIn() as server, pytest.raises(CannotContinue, match="needs the price of gpt-4o-mini"):
        ask(path, model_at(server, model="gpt-4o-mini"), budget_usd=1)
    assert server.calls == 0
    local = ModelSettings(provider="local", model="any")
    check_offline(local, budget_usd=0)
    assert price_of(local) == Price(input=0, output=0)


def test_prices_come_from_the_study_and_then_from_the_list():
    def price(model, **more):
        return price_of(ModelSettings(provider="openai", model=model, base_url=LISTED[0][0], **more))

    assert price("gpt-4o-mini") == Price(input=0.15, output=0.6, cached_input=0.075)
    assert price("gpt-4o-mini", price={"input": 1, "output": 2}) == Price(input=1, output=2)
    assert price("no-such-model") is None


@given(st.sampled_from(LISTED), *[st.integers(0, 300_000)] * 4)
def test_listed_costs_agree_with_the_list_and_stay_below_the_reservation(
    listed, fresh, cached, written, output
):
    url, model = listed
    tariff = tariff_of(ModelSettings(provider="openai", model=model, base_url=url))
    read = fresh + cached + written
    usage = Usage(
        input_tokens=read, cache_read_tokens=cached, cache_write_tokens=written, output_tokens=output
    )
    cost = tariff.cost(Tokens(read, output, cached, written))
    assert cost == pytest.approx(float(calc_price(usage, model, provider_api_url=url).total_price))
    assert cost <= tariff.most(read, output) + 1e-12


def test_the_estimate_counts_bytes_and_messages():
    assert estimate_tokens(request("a" * 400, "ü" * 400).messages) == 104 + 204
