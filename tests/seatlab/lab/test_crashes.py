"""Thirty people and thirty bots, under constant admin reads, timeouts, double clicks and hard kills."""

import http.client
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from decimal import ROUND_HALF_UP, Decimal

import pytest

from llm_bots.journal import expand_calls
from llm_bots.pages import mechanics
from llm_bots.pages.reading import read_page
from tests.support.audit import audit_flipvote
from tests.support.lab import Person, calls, serving, table
from tests.support.postgres import postgres
from tests.support.standin import StandIn
from tests.support.studies import flipvote, models

KILLS, ROUNDS, SECONDS_A_PAGE = 20, 6, 8
SERVER_AWAY = (OSError, http.client.HTTPException)


def play_through_crashes(link, number, everybody_may_finish):
    """Returns the answers that the server confirmed, by round and field, and the round left to time out."""
    rng, person, confirmed = random.Random(number), Person(link), {}
    asleep_in = "2" if number % 10 == 0 else None
    while True:
        time.sleep(rng.uniform(0.2, 1.2))
        with suppress(*SERVER_AWAY):
            page = person.look()
            assert person.status == 200, page.html
            if "/Payment/" in page.path:
                return confirmed, asleep_in
            if mechanics.is_wait_page(page):
                continue
            screen = read_page(page).screen
            round_number = str(screen.js_vars.get("round"))
            if screen.page == "ChooseRule" and round_number == asleep_in:
                continue
            if (
                screen.page == "Results"
                and f"{ROUNDS} of {ROUNDS}" in screen.text
                and not everybody_may_finish.is_set()
            ):
                continue
            form = person.form()
            in_time = (mechanics.seconds_left(page) or 99) > 3
            began = time.monotonic()
            following = person.request(page.path, form)
            if following.path != page.path and in_time and time.monotonic() - began < 2:
                confirmed |= {(round_number, field): value for field, value in form}
            if rng.random() < 0.3:  # a double click, with the other option
                person.seen.append(page)
                person.request(page.path, person.form())


def read_as_admin(server, stop):
    reads = 0
    while not stop.is_set():
        with suppress(*SERVER_AWAY, TypeError):
            admin = server.admin()
            code = re.search(r"/Session\w+/(\w{8})", admin.request("/sessions").html)[1]
            for path in (f"/session_data/{code}", "/ExportWide", f"/SessionPayments/{code}", "/console"):
                admin.request(path)
                assert admin.status == 200
                reads += 1
        assert len(server.table("seats")) == 60
        time.sleep(0.2)
    return reads


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_mixed_session_survives_twenty_hard_kills(tmp_path, database):
    rng, killing_done, ended = random.Random(database), threading.Event(), threading.Event()
    with ExitStack() as stack:
        env = {"DATABASE_URL": stack.enter_context(postgres())} if database == "postgresql" else {}
        model = stack.enter_context(StandIn(latency=0.2))
        seats = {"agent": "human", "count": 30}, models(model, 30)
        timed = {"timeout_seconds": SECONDS_A_PAGE, "reading_timeout_seconds": 600}
        server = stack.enter_context(
            serving(flipvote(*seats, rounds=ROUNDS, settings=timed), tmp_path, env=env)
        )
        threads = stack.enter_context(ThreadPoolExecutor(31))
        stack.callback(ended.set)
        stack.callback(killing_done.set)
        people = [
            threads.submit(play_through_crashes, link, n, killing_done) for n, link in enumerate(server.links)
        ]
        admin = threads.submit(read_as_admin, server, ended)
        for _ in range(KILLS):
            time.sleep(rng.uniform(0, 1.6))
            server.kill()
            server.start()
        assert {row["complete"] for row in server.table("sessions")} == {"0"}
        killing_done.set()
        played = [person.result() for person in people]
        server.wait_until_complete()
        ended.set()
        assert admin.result() > 0
        assert "Traceback" not in server.output

    assert audit_flipvote(server.out) == 60 * ROUNDS
    decisions = {
        (int(row["seat"]), row["round"], row["field"]): row for row in table(server.out, "decisions")
    }
    for seat, (confirmed, asleep_in) in enumerate(played, 1):
        for (number, field), value in confirmed.items():
            if field != "consent":
                stored = decisions[seat, number, field]
                assert (stored["source"], stored["value"]) == ("human", value)
        if asleep_in:
            assert decisions[seat, asleep_in, "choice"]["source"] == "timeout"
    assert sum(len(confirmed) for confirmed, _ in played) > 30 * ROUNDS / 2
    assert {row["source"] for (seat, *_), row in decisions.items() if seat > 30} == {"model"}

    owed = {
        row["seat"]: Decimal(row["payment"])
        for row in table(server.out, "seats")
        if row["seat_kind"] == "human"
    }
    paid = [(row["seat"], Decimal(row["amount"])) for row in table(server.out, "payments")]
    assert paid == [(seat, amount.quantize(Decimal("0.01"), ROUND_HALF_UP)) for seat, amount in owed.items()]

    # Bots remember: each answered request continues the one before, and none is paid for twice.
    previous = {}
    for call in expand_calls(calls(server.out)):
        if call["outcome"] == "ok":
            before = previous.get(call["seat"], [])
            assert call["messages"][: len(before)] == before
            assert len(call["messages"]) > len(before)
            previous[call["seat"]] = call["messages"]
    assert len(previous) == 30
