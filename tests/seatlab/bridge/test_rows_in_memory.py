"""On a server, whatever changes rows beside the pages must reach the rows that Seatlab keeps in memory."""

import asyncio
import re

import aiohttp

from llm_bots.pages import mechanics
from tests.seatlab.runs.workers.spread import PROJECT
from tests.support.either_server import either_server
from tests.support.lab import Person


def test_live_methods_advancing_and_a_second_session_act_as_on_stock_otree(tmp_path):
    told = {}
    for kind in ("stock", "seatlab"):
        with either_server(kind, tmp_path, PROJECT, OTREE_PRODUCTION="1") as server:
            told[kind] = play_two_sessions(server)
    assert told["seatlab"] == told["stock"]
    pages, rows = told["seatlab"]
    assert any("Pings: 5." in page for page in pages)
    assert [row["player.bid"] for row in rows if row["subsession.round_number"] == "2"][:6] == ["0"] * 6


def play_two_sessions(server):
    sessions = [server.create_session("regroup", seats) for seats in (6, 3)]
    links = [link for session in sessions for link in session.links]
    people = [Person(link, lambda screen, bid=n * 3 % 4: {"bid": bid}) for n, link in enumerate(links)]
    pages, admin = [], server.admin()
    for number in (1, 2, 3):
        for person in people:
            person.look()
        for person in (people[0], people[-1]):
            asyncio.run(ping(server.url, person.page, 5))
        bidders = people
        if number == 2:
            monitor = admin.request(f"/SessionMonitor/{sessions[0].code}")
            token = re.search(r'name="csrftoken" value="(\d+)"', monitor.html)[1]
            admin.request(f"/AdvanceSession/{sessions[0].code}", {"csrftoken": token, "advancemode": "all"})
            assert admin.status == 200
            bidders = people[6:]
        for person in bidders:
            person.submit()
        while [person for person in people if mechanics.is_wait_page(person.look())]:
            pass
        for person in people:
            text = " ".join(block.text for block in person.screen.blocks)
            pages.append(re.sub(r"^Session \d · Seat \d ", "", text))  # which the lab adds for people
            person.submit()
    rows = [row for session in sessions for row in server.rows(session, "regroup")]
    return pages, [
        {name: value for name, value in row.items() if name.startswith(("player", "group", "subsession"))}
        for row in rows
    ]


async def ping(url, page, number):
    path = re.search(r'id="otree-live" data-socket-url="([^"]+)"', page.html)[1]
    async with aiohttp.ClientSession() as client, client.ws_connect(url + path) as socket:
        await socket.send_json(number)
        await socket.receive_json(timeout=30)
