"""Bots in their browser, and a person in theirs, on the same live page and in the same chat."""

import pytest

from tests.support.browser_seats import SCRIPTS, latest, move, text_of
from tests.support.console import Console
from tests.support.lab import Person, serving, table, wait_until
from tests.support.standin import StandIn
from tests.support.studies import models

GREETING = "Hello, shall we agree?"


def reply(body):
    read = "\n".join(map(text_of, body["messages"]))
    if "Auction" not in read:
        if "Fine by me" in read:
            return move(body, None, "Yes", "Next")
        return move(body, None if GREETING in latest(body) else GREETING, None, "Wait")
    if "Auction" in read and read.rpartition("Highest bid: ")[2].startswith("7"):
        return move(body, 8, "Bid")
    return move(body, None, "Wait")


@pytest.fixture(scope="module")
def model():
    with StandIn(reply=reply) as server:
        yield server


def test_a_person_chats_and_bids_with_a_model(tmp_path, browser, model):
    seats = [{"agent": "human"}, models(model, 1, seconds_between_moves=[1, 1])]
    with serving({"config": "talk_and_bid", "seats": seats}, tmp_path, project=SCRIPTS) as server:
        tab = browser.new_page()
        tab.set_default_timeout(60_000)
        tab.goto(server.links[0])
        tab.get_by_text(GREETING).wait_for()
        tab.fill(".otree-chat__input", "Fine by me")
        tab.get_by_role("button", name="Send").click()
        tab.get_by_text("Fine by me").wait_for()
        tab.get_by_label("Yes").check()
        tab.get_by_role("button", name="Next").click()
        tab.locator("#highest", has_text="0").wait_for()
        tab.fill("#amount", "7")
        tab.get_by_role("button", name="Bid").click()
        tab.locator("#highest", has_text="8").wait_for()
        tab.close()
    said = [row for row in table(server.out, "messages") if row["value"] != "null"]
    assert [(row["value"], row["source"]) for row in said] == [
        *((GREETING, "model"), ("Fine by me", "human")),
        *(("7", "human"), ("8", "model")),
    ]
    assert server.links[0].rpartition("/")[2] not in str(model.requests), "it would open the seat"
    assert "seat000" in str(model.requests)
    assert float(said[0]["seconds"]) >= len(GREETING) / 4, "it was typed"
    assert sorted(row["source"] for row in table(server.out, "decisions")) == ["human", "model"]


def test_a_replacement_has_read_the_slides_that_the_person_has(tmp_path, model):
    study = {"config": "census", "seats": [{"agent": "human"}, models(model, 0)]}
    with serving(study, tmp_path, project=SCRIPTS) as server:
        person = Person(server.links[0])
        person.request(person.look().path, {})
        before = model.calls
        console = Console(server)
        [seat] = console.state()["sessions"][0]["seats"]
        assert console.command("take-over", seats={seat["id"]: seat["takeover"]}) is None
        wait_until(lambda: model.calls > before)
    read = "\n".join(map(text_of, model.requests[before]["messages"]))
    assert "SLIDE THREE" in read and "TAB TWO: 42 cents" in read and "SECRET" not in read
