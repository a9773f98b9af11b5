"""Prompt caches and tiers, against a stand-in that bills by each provider's rules."""

import asyncio

import pytest

from llm_bots.journal import read_calls
from tests.support.billing import Bill
from tests.support.chats import ask, in_turn, model_at, request, seats
from tests.support.standin import StandIn, completion, error

ROUTES = {
    "anthropic": {"provider": "anthropic", "model": "claude-sonnet-5-6"},
    "openrouter": {"model": "anthropic/claude-sonnet-5.6"},
    "openai": {"model": "gpt-6.1-terra"},
}
RATES = {"openai": {"input": 1, "output": 5, "read": 0.05, "write": 1.25}}
PAGES = ["rules " * 1500, *(f"Round {number}" for number in range(12))]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def play(path, service, has_cache=True, **settings):
    """Two seats with growing transcripts."""

    async def run(server):
        model = model_at(server, service=service, **ROUTES[service] | settings)
        async with seats(path, model, 2) as (pool, chats):
            for count in range(1, len(PAGES) + 1):
                for seat, chat in enumerate(chats):
                    await chat.complete(request(f"Seat {seat}", *PAGES[:count], index=count, reply="json"))
            return pool.totals

    with StandIn(bill=Bill(service, has_cache=has_cache, **RATES.get(service, {}))) as server:
        return server, asyncio.run(run(server))


@pytest.mark.parametrize("service", ROUTES)
def test_the_cache_is_on_and_the_recorded_cost_is_the_bill(path, service, caplog):
    server, totals = play(path, service)
    assert server.bill.tokens["read"] > 0.9 * sum(server.bill.tokens.values())
    assert totals.spent_usd == pytest.approx(server.bill.usd)
    assert caplog.messages == []
    assert len({body.get("prompt_cache_key") for body in server.requests}) == (
        2 if service == "openai" else 1
    )


@pytest.mark.parametrize("service", ROUTES)
def test_no_write_is_paid_for_where_prompts_do_not_grow(path, service, caplog):
    server, _ = play(path, service, memory="none")
    assert (server.bill.tokens["write"], caplog.messages) == (0, [])


def test_missing_hits_give_one_warning(path, caplog):
    play(path, "anthropic", has_cache=False)
    [warning] = caplog.messages
    assert "claude-sonnet-5-6 is not working: it served only 0%" in warning


def test_a_cache_field_that_a_gateway_does_not_know_is_left_out(path):
    with StandIn(reply=in_turn(error(400, "Unrecognized request argument: prompt_cache_key"))) as server:
        ask(path, model_at(server, service="azure"))
    assert ["prompt_cache_key" in body for body in server.requests] == [True, False]


@pytest.mark.parametrize(("served", "cost"), [("flex", 0.0005), ("default", 0.001)])
def test_flex_is_patient_and_is_priced_as_it_was_served(path, served, cost):
    response = completion("Yes", usage={"prompt_tokens": 1000, "completion_tokens": 0})
    response.body["service_tier"] = served
    no_room = error(429, "Resource unavailable", "resource_unavailable")
    with StandIn(reply=in_turn(*[no_room] * 20, response)) as server:
        settings = model_at(server, service="openai", model="gpt-6.1-terra", flex=True)
        ask(path, settings)
    assert (server.requests[0]["service_tier"], settings.timeout) == ("flex", 900)
    assert sum(row["counted_usd"] for row in read_calls(path)) == pytest.approx(cost)
    assert model_at(server, flex=True, request_timeout=30).timeout == 30
