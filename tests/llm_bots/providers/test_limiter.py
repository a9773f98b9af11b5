import asyncio
import json
import math
import time
from collections import Counter
from email.utils import formatdate

import pytest

from llm_bots.errors import CannotContinue
from llm_bots.journal import read_calls
from llm_bots.providers.backend import Exchange
from llm_bots.providers.completions import read_completion
from llm_bots.providers.failures import read_failure, with_pause
from llm_bots.providers.limiter import Capacity, Limiter, RetryPolicy
from tests.support.chats import ask, in_turn, model_at, request, seats, until
from tests.support.standin import FAULTS, GARBAGE, StandIn, completion, error


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.jsonl"


def test_faults_on_a_third_of_calls_lose_no_reply_and_no_record(path):
    async def play(chat, seat):
        for index in range(40):
            asked = request(f"Seat {seat}, page {index}", index=index)
            reply = await chat.complete(asked)
            if reply.text == GARBAGE:
                chat.reject(asked, "No JSON.")
            else:
                assert 2 <= json.loads(reply.text)["offer"] <= 9

    async def run(server):
        async with seats(path, model_at(server), 30) as (pool, chats):
            await asyncio.gather(*map(play, chats, range(30)))
            return pool.totals

    with StandIn(faults=1 / 3, stall=0.05) as server:
        totals = asyncio.run(run(server))
    faults, rows = server.faults_given, Counter(row["outcome"] for row in read_calls(path))
    assert set(faults) == set(FAULTS)
    assert rows == {
        "ok": 1200 - faults["garbage_reply"],
        "invalid": faults["garbage_reply"],
        "rate_limited": faults["rate_limit"],
        "server_error": faults["server_error"],
        "connection_error": faults["drop"] + faults["stall"],
        "malformed": faults["no_choices"] + faults["garbage_body"],
    }
    assert (totals.calls, totals.errors, totals.in_flight) == (server.calls, server.calls - 1200, 0)


def test_retries_end(path):
    with (
        StandIn(reply=lambda body: error(500, "Down")) as server,
        pytest.raises(CannotContinue, match="16 tries"),
    ):
        ask(path, model_at(server))
    assert server.calls == 16


def test_stalls_are_ended_and_use_up_patience(path):
    with StandIn(latency=60) as server, pytest.raises(CannotContinue, match=r"no reply within 0\.1 seconds"):
        ask(path, model_at(server, request_timeout=0.1), retry=RetryPolicy(patience=0.15))
    assert [row["outcome"] for row in read_calls(path)] in (["timeout"], ["timeout"] * 2)


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry-after": "130"}, 130),
        (503, {"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        (429, {"retry-after": "Sun, 09 Sep 2001 01:47:10 GMT"}, 30),
        (429, {"retry-after": formatdate(0, usegmt=True)}, 0),
        (429, {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1s500ms"}, 1.5),
        (200, {"x-ratelimit-remaining-tokens": "99", "x-ratelimit-reset-tokens": "6m0s"}, 60),
        (200, {"x-ratelimit-remaining-tokens": "100", "x-ratelimit-reset-tokens": "6m0s"}, 0),
    ],
)
def test_the_wait_that_a_provider_asks_for(monkeypatch, status, headers, seconds):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    body = completion("Yes", usage={"prompt_tokens": 100, "completion_tokens": 1}).body
    data = json.dumps(body).encode()
    exchange = read_completion(data, "host") if status == 200 else read_failure(status, data, "host", [])
    assert with_pause(exchange, headers).pause == seconds


def test_a_pause_holds_back_every_seat_of_the_endpoint(path):
    async def run(server):
        async with seats(path, model_at(server), 2) as (pool, chats):
            first = asyncio.create_task(chats[0].complete(request()))
            await until(lambda: pool.totals.errors)
            waiting = [first, asyncio.create_task(chats[1].complete(request()))]
            done, _ = await asyncio.wait(waiting, timeout=0.2)
            assert not done

    with StandIn(reply=in_turn(error(429, "Wait", headers={"Retry-After": "200"}))) as server:
        asyncio.run(run(server))
    assert server.calls == 1


def test_concurrency_drops_once_for_a_burst_and_rises_again():
    async def call(limiter, exchange):
        async with limiter.slot() as report:
            await asyncio.sleep(0)
            report(exchange)

    async def run():
        limiter = Limiter(20)
        await asyncio.gather(*(call(limiter, Exchange("rate_limited", retry=True)) for _ in range(20)))
        assert limiter.limit == 14
        await asyncio.gather(*(call(limiter, Exchange("ok")) for _ in range(100)))
        assert limiter.limit == 20

    asyncio.run(run())


def test_a_billing_stop_holds_all_seats_until_it_is_cleared(path):
    async def run(server):
        async with seats(path, model_at(server, max_concurrency=1), 5) as (pool, chats):
            ends = await asyncio.gather(*(chat.complete(request()) for chat in chats), return_exceptions=True)
            assert [str(end) for end in ends] == pool.stopped * 5
            assert server.calls == 1
            pool.resume()
            replies = await asyncio.gather(*(chat.complete(request()) for chat in chats))
            assert [reply.outcome for reply in replies] == ["ok"] * 5

    with StandIn(latency=0.01, reply=in_turn(error(402, "Out of credit"))) as server:
        asyncio.run(run(server))
    assert (server.calls, server.most_in_flight) == (6, 1)


def test_cancelled_calls_are_recorded_and_free_their_place(path):
    async def run(server):
        settings = model_at(server, max_concurrency=2, max_tokens=100, price={"input": 0, "output": 1e4})
        async with seats(path, settings, 6, budget_usd=3) as (pool, chats):
            calls = [asyncio.create_task(chat.complete(request())) for chat in chats]
            await until(lambda: server.calls == 2)
            for call in calls:
                call.cancel()
            await asyncio.wait(calls)
            assert (pool.totals.in_flight, pool.totals.spent_usd) == (0, 2)
            await chats[5].complete(request())

    with StandIn(reply=lambda body: asyncio.sleep(60) if server.calls <= 2 else None) as server:
        asyncio.run(run(server))
    assert [row["outcome"] for row in read_calls(path)] == ["cancelled", "cancelled", "ok"]


def test_a_server_that_answers_one_at_a_time_is_sent_no_request_twice(path):
    """The queue is twice as long as the timeout."""
    queued = []

    async def play(chat, seat):
        for index in range(2):
            await chat.complete(request(f"Seat {seat}", index=index))

    async def run(server):
        async with seats(path, model_at(server, request_timeout=2), 80) as (_, chats):
            await asyncio.gather(*map(play, chats, range(80)))

    with StandIn(latency=0.05, slots=1, reply=lambda body: queued.append(server.in_flight)) as server:
        asyncio.run(run(server))
    assert Counter(row["outcome"] for row in read_calls(path)) == {"ok": 160}
    assert server.calls == 160
    assert max(queued[-60:]) <= 40  # by then its capacity is known


@pytest.mark.parametrize(("at_once", "seconds", "least", "most"), [(1, 1, 55, 65), (150, 70, 150, math.inf)])
def test_capacity_tells_a_queue_from_a_slow_model(at_once, seconds, least, most):
    capacity = Capacity()
    rooms = [capacity.after_reply(0, seconds * (1 + place // at_once), timeout=120) for place in range(150)]
    assert least <= rooms[-1] <= most


def test_slots_that_share_a_context_get_fewer_requests_at_once(path):
    async def reply(body):
        crowded = server.in_flight > 2
        await asyncio.sleep(0.01)
        return error(500, "Context size has been exceeded.") if crowded else None

    async def run():
        async with seats(path, model_at(server), 16) as (_, chats):
            for index in range(5):
                await asyncio.gather(*(chat.complete(request(index=index)) for chat in chats))

    with StandIn(reply=reply) as server:
        asyncio.run(run())
    assert [row["outcome"] for row in read_calls(path) if row["index"] > 1] == ["ok"] * 48
