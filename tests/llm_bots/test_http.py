"""Plain oTree apps on a stock server, played over HTTP."""

import asyncio
import re
from pathlib import Path

import pytest

from llm_bots import http
from llm_bots.errors import CannotContinue, UnplayablePage
from llm_bots.http import HttpTransport, open_client
from llm_bots.journal import Journal
from llm_bots.pages import mechanics
from llm_bots.scripted import RandomAgent, Scripted
from llm_bots.seat import plain_visit
from tests.support import foreign_cases as cases
from tests.support.http_seats import play_links
from tests.support.stock_otree import stock_otree

FIXED = Scripted(cases.fixed_answers, "seed")


@pytest.fixture(scope="module")
def server():
    with stock_otree() as server:  # in debug mode, whose tables must reach no bot
        yield server


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "journal") as journal:
        yield journal


@pytest.fixture
def signals_only(monkeypatch):
    """A seat that missed its signal would now hang."""
    for name in ("RELOAD_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(http, name, 10_000)


def play_case(server, case, journal):
    session = server.create_session(case.config, case.participants)
    results = asyncio.run(play_links(session.links, Scripted(case.strategy, "seed"), journal))
    assert [result.failures for result in results] == [()] * case.participants
    case.check(lambda app: server.rows(session, app))


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.config)
def test_answers_are_stored_as_given(server, journal, signals_only, case):
    play_case(server, case, journal)


def test_decimal_commas(journal):
    with stock_otree(FOREIGN_LANGUAGE="de", OTREE_PRODUCTION="1") as german:
        play_case(german, cases.ALL_FIELDS, journal)
    first, *_, last = journal.seat(1).history()
    assert first.screen.questions[1].label == "Which share? (preset: 0,5)"
    assert "12,35" in last.screen.text


def test_a_bot_sees_instructions_and_results_and_nothing_else(server, journal):
    play_case(server, cases.DILEMMA, journal)
    introduction, decision, results, *_ = (turn.screen for turn in journal.seat(1).history())
    assert "| You | Project Blue | 5, 0 | 1, 1 |" in introduction.text
    assert [block.text for block in decision.blocks if not block.folded] == ["## Round 1"]
    assert [option.label for option in decision.questions[0].options] == ["Project Green", "Project Blue"]
    assert (
        results.text
        == "## Results\n\nYou chose Project Green and your partner chose Project Blue. You earn €0.00."
    )


def test_standard_fields_carry_units_bounds_and_whether_they_are_optional(server, journal):
    play_case(server, cases.ALL_FIELDS, journal)
    standard, dynamic, *_ = (turn.screen for turn in journal.seat(1).history())
    asked = {q.field: q for q in standard.questions + dynamic.questions}
    assert standard.text == "## Standard"
    assert {name for name, question in asked.items() if not question.required} == set(cases.LEFT_BLANK)
    assert [
        (q.label, q.kind, q.minimum, q.maximum)
        for q in map(asked.get, ["age", "change", "unbounded", "gift"])
    ] == [
        ("How old are you? (In full years)", "integer", 18, 99),
        ("By how much?", "number", -2.5, 2.5),
        ("Any number", "number", None, None),
        ("Your gift (€)", "number", 0, 12.5),
    ]
    assert [option.label for option in asked["consent"].options] == ["Yes"]
    assert asked["years_worked"].maximum == 15


def test_otrees_own_errors_go_back_to_the_agent(server, journal):
    tries = iter([{"even": 3}, {"even": 2}, {}])

    def learner(state, rng):
        return cases.fixed_answers(state, rng) | (next(tries) if state["page"] == "Checked" else {})

    play_case(server, cases.Case("all_fields", 1, cases.ALL_FIELDS.stored, learner), journal)
    refused = [turn.screen for turn in journal.seat(1).history() if turn.screen.refused]
    assert [(screen.error, [q.error for q in screen.questions]) for screen in refused] == [
        ("Please fix the errors.", ["That is odd.", ""]),
        ("The two must add up to ten.", ["", ""]),
    ]


def test_a_random_fallback_gets_through_hand_written_pages(server, journal):
    session = server.create_session("several", 2)
    results = asyncio.run(play_links(session.links, Scripted(lambda state, rng: {}, "seed"), journal))
    assert [len(result.failures) for result in results] == [6, 6]
    assert {turn.answer.source for turn in journal.seat(1).history() if turn.answer} == {"fallback"}
    assert all(row["player.accept"] in ("0", "1") for row in server.rows(session, "handmade"))


@pytest.mark.parametrize(("config", "message"), cases.UNPLAYABLE.items())
def test_pages_with_scripts_are_refused_without_a_browser(server, journal, config, message, monkeypatch):
    monkeypatch.setenv("SEATLAB_BROWSER", "none-here")
    with pytest.raises(UnplayablePage, match=message):
        asyncio.run(play_links(server.create_session(config, 1).links, RandomAgent("seed"), journal))


class Stalls:
    async def answer(self, screen, history):
        await asyncio.Event().wait()


@pytest.mark.parametrize(("fallback", "bid", "timed_out"), [(FIXED, "7", "0"), (Stalls(), "0", "1")])
def test_a_stalled_agent_on_a_timed_page(server, journal, fallback, bid, timed_out):
    session = server.create_session("timed", 1, bid_seconds=4)
    (result,) = asyncio.run(play_links(session.links, Stalls(), journal, attended=True, fallback=fallback))
    (row,) = server.rows(session, "timed")
    assert (row["player.bid"], row["player.bid_timed_out"]) == (bid, timed_out)
    assert [failure.page for failure in result.failures] == ["Bid"]
    assert "Time left" not in journal.seat(1).history()[0].screen.text


def test_an_answer_to_a_page_that_somebody_else_closed_does_not_stand(server, journal, monkeypatch):
    monkeypatch.setattr(plain_visit, "RECHECK_AFTER", -1)
    session = server.create_session("timed", 1)

    async def close_the_page(screen, spent, left):
        async with open_client() as client:
            other = HttpTransport(client, session.links[0])
            await other.submit(await other.open(), [("bid", "2")], None)

    (result,) = asyncio.run(play_links(session.links, FIXED, journal, pace=close_the_page))
    assert server.rows(session, "timed")[0]["player.bid"] == "2"
    assert len(result.failures) == 1 and journal.seat(1).history()[0].answer is None


def test_a_session_wide_link_gives_each_seat_its_own_place_for_good(server):
    session = server.create_session("trust", 2)

    async def join():
        async with open_client() as client:
            taken = [await HttpTransport(client, session.join_url).claim() for _ in range(2)]
            again = HttpTransport(client, taken[0])
            assert mechanics.place(await again.open()) == ("trust", "Send", 1)
            with pytest.raises(CannotContinue, match="session is full"):
                await HttpTransport(client, session.join_url).claim()
            return taken, again.participant_url

    assert asyncio.run(join()) == (session.links, session.links[0])


def test_seats_wait_in_a_room_for_its_session(server, journal, signals_only, monkeypatch):
    listening = []
    monkeypatch.setattr(mechanics, "groups_by_arrival", listening.append)  # asked once the socket is open

    async def room():
        links = [f"{server.url}/room/lab"] * 3 + [f"{server.url}/room/lab?participant_label=bot"]
        seats = asyncio.create_task(play_links(links, FIXED, journal))
        while len(listening) < 4:
            await asyncio.wait([seats], timeout=0.05)
            assert not seats.done(), seats.result()
        session = await asyncio.to_thread(server.create_session, "trust", 4, room="lab")
        await seats
        return session

    session = asyncio.run(room())
    cases.TRUST.check(lambda app: server.rows(session, app))
    assert "bot" in {row["participant.label"] for row in server.rows(session, "trust")}


def test_a_lone_seat_is_grouped_when_it_has_waited_too_long(server, journal, monkeypatch):
    monkeypatch.setattr(http, "ARRIVAL_RELOAD_SECONDS", 0.2)
    monkeypatch.setattr(http, "RELOAD_SECONDS", 10_000)
    session = server.create_session("arrival", 2, alone_after=1)
    asyncio.run(play_links(session.links[:1], FIXED, journal))
    assert server.rows(session, "arrival")[0]["player.group_effort"] == "3"


def test_seats_outlast_a_restart_of_the_server(server, journal):
    session = server.create_session("dilemma", 2)
    restarts = []

    async def restart_once(screen, spent, left):
        if screen.js_vars.get("seat") == 2 and len(screen.js_vars["other_cooperated"]) == 3:
            await asyncio.sleep(0.3)  # lets the partner reach the wait page
            server.stop()
            restarts.append(asyncio.create_task(asyncio.to_thread(server.start)))

    agent = Scripted(cases.DILEMMA.strategy, "seed")
    results = asyncio.run(play_links(session.links, agent, journal, pace=restart_once))
    assert len(restarts) == 1 and [result.failures for result in results] == [(), ()]
    cases.DILEMMA.check(lambda app: server.rows(session, app))


def test_errors_hold_no_participant_code(server, journal):
    def message(link):
        with pytest.raises(CannotContinue) as raised:
            asyncio.run(play_links([link], FIXED, journal, outage=0))
        assert "s3cret" not in str(raised.value)
        return str(raised.value)

    link = f"{server.url}/InitializeParticipant/s3cret"
    assert "does not know this link" in message(link)
    assert "must begin with http" in message("localhost/InitializeParticipant/s3cret")
    assert "no oTree session" in message(f"{server.url}/demo")
    server.stop()
    try:
        assert "could not be reached" in message(link)
    finally:
        server.start()


@pytest.fixture
def fresh_server():
    """oTree's timeout worker locks SQLite while it catches up on sessions that earlier tests have left."""
    with stock_otree() as server:
        yield server


def test_the_examples_in_the_manual_play(fresh_server, journal):
    manual = (Path(__file__).parents[2] / "docs/own-apps.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    session = fresh_server.create_session("dilemma", 2)

    async def both():
        agents = [Scripted(names["tit_for_tat"], "seed"), names["LastOption"]()]
        seats = [names["play_seat"](*seat) for seat in zip(session.links, agents, logs, strict=True)]
        return await asyncio.gather(*seats)

    logs = [journal.seat(1), journal.seat(2)]
    assert [result.failures for result in asyncio.run(both())] == [(), ()]
    assert [row["player.cooperate"] for row in fresh_server.rows(session, "dilemma")] == ["1"] + ["0"] * 19
