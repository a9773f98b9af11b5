"""Whatever a person types stays text, leaves the app's markup alone, and gives nobody an error page."""

import asyncio
import html
import json
import re
from pathlib import Path

import pytest
import websockets
from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages import mechanics
from tests.support.either_server import either_server
from tests.support.lab import Client
from tests.support.postgres import postgres

TYPING = Path(__file__).parents[2] / "projects" / "typing"
TEXTS = [
    "<td>",
    "</td><td>5",
    "<b>Note</b>",
    "<b",
    "x<y",
    "<!--",
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1) ",
    '" onfocus="alert(1)',
    "&euro; & don't",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with either_server("seatlab", tmp_path_factory.mktemp("typing"), TYPING) as running:
        yield running


def send_live(server, page, message):
    async def send():
        path = html.unescape(re.search(r'/live\?[^"]+', page.html)[0])
        async with websockets.connect(server.url.replace("http", "ws") + path) as socket:
            await socket.send(json.dumps(message))
            assert "heard" in await socket.recv()

    asyncio.run(send())


def typed_by_first_seat(server, text):
    """As a label, a live message and an answer, each a little different. Gives the second seat."""
    session = server.create_session("talk", 2)
    first, second = Client(session.links[0]), Client(session.links[1])
    page = first.request(f"?participant_label={''.join(f'%{byte:02x}' for byte in f'L{text}'.encode())}")
    send_live(server, page, {"say": f"M{text}"})
    first.request(page.path, {"text": text})
    return session, second, second.request(second.request().path, {"text": "hello"})


def parts(page):
    """For each box: its text, and the elements in it."""
    return {
        box.id: (box.text(), [inner.tag for inner in box.css("*")[1:] if inner.tag != "tbody"])
        for box in LexborHTMLParser(page.html).css("div[id]")
    }


def assert_shown_as_text(page, text):
    table, tree = ["table", "tr", "td", "td"], LexborHTMLParser(page.html)
    expected = {
        "own": ("Note15", ["b", *table]),
        "cells": (f"{text}5", table),
        "added": (text, ["b"]),
        "declared": (text, ["b"]),
        "named": (f"L{text}", ["b"]),
        "lines": (f"M{text}", ["b"]),
        "field": (text, []),
        "escaped": (f"<table><tr><td>{text}</td><td>5</td></tr></table>", []),
    }
    assert {name: parts(page).get(name) for name in expected} == expected
    assert tree.css_first("#attribute b").attributes == {"title": text}
    assert tree.css_first("label.form-check-label").text() == f"For {text}"
    assert tree.css_first("label b").text() == "Vote"
    assert mechanics.js_vars(page)["text"] == json.loads(tree.css_first("#data").text()) == f"[{text}]"


@pytest.mark.parametrize("text", TEXTS)
def test_typed_text_stays_text_and_the_apps_markup_stays_markup(server, text):
    session, second, page = typed_by_first_seat(server, text)
    assert_shown_as_text(page, text)
    later = parts(second.request(page.path, {}))
    assert later["stored"] == (f"They wrote: {text}", [])
    assert later["joined"] == (("<b<br>end", []) if text == "<b" else (f"{text}end", ["br"]))
    assert later["drawn"][0] == "1"
    assert not {"script", "img"} & set(later["changed"][1])
    if text != "<b>Note</b>":  # a copy of the app's own words, on a page that does not format it
        assert later["own"] == ("Note15", ["b", "table", "tr", "td", "td"])
    assert parts(server.admin().request(f"/AdminReport/{session.code}"))["cells"] == (text, ["b"])
    row = server.rows(session, "talk")[1]
    assert (row["player.drawn"], row["player.is_known"]) == (f"[{text}]", str(int(text in ("<td>", "x<y"))))


@pytest.mark.parametrize("text", TEXTS)
def test_an_error_message_quotes_it_as_text(server, text):
    person = Client(server.create_session("talk", 1).links[0])
    page = person.request(person.request().path, {"text": f"{text}!"})
    boxes = LexborHTMLParser(page.html).css(".form-control-errors")
    assert [(box.text().strip(), box.css_first("i").text()) for box in boxes] == [
        (f"Not that: {text}!", "Not that:")
    ] * 2


def test_it_is_still_text_after_a_restart(server):
    _, second, _ = typed_by_first_seat(server, "<i>")
    server.stop()
    server.start()
    assert_shown_as_text(second.request(), "<i>")


UNFIT = [
    ("whole", "9" * 20),
    ("whole", str(-(2**63) - 1)),
    ("whole", "9" * 5000),
    *((field, text) for field in ("real", "amount") for text in ("inf", "nan", "-1e999", "9" * 400)),
    ("amount", "9" * 20),
    ("amount", "sNaN"),
    ("amount", "1e-9999999999"),
    ("bounded", "nan"),
    ("option", "9" * 40),
    ("option", "x"),
    ("text", "a\0b"),
    ("word", "a\0b"),
]


def check_unfit_input(server, largest):
    session = server.create_session("talk", 2)
    person = Client(session.links[0])
    path = person.request().path
    for field, text in [*UNFIT, ("whole", str(largest + 1))]:
        page = person.request(path, {field: text})
        assert (person.status, page.path) == (200, path), (field, text[:30])
        assert "form-control-errors" in page.html
    page = person.request(path, {"whole": largest, "real": "-1e300", "amount": 10**14, "text": "x"})
    assert "/Show/" in page.path
    row = server.rows(session, "talk")[0]
    assert int(row["player.whole"]) == largest
    assert (float(row["player.real"]), float(row["player.amount"])) == (-1e300, 1e14)
    for link in (session.links[1], session.join_url, server.url):
        other = Client(link)
        other.request("?participant_label=a%00b")
        assert other.status == 400
    other.request("/", {"participant_label": "a\0b"})
    assert other.status == 400


def test_what_cannot_be_stored_is_refused_on_the_page(server):
    check_unfit_input(server, 2**63 - 1)


def test_the_same_holds_on_postgresql(tmp_path):
    with postgres() as url, either_server("seatlab", tmp_path, TYPING, DATABASE_URL=url) as server:
        check_unfit_input(server, 2**31 - 1)
