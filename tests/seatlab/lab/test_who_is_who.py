"""One person, one seat, one payment, in Chromium."""

import csv
import re
import time
import urllib.request
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, button, card_of, console_page, context_for, download, row_of
from tests.support.either_server import HAZARDS
from tests.support.lab import Person, serving, write_study
from tests.support.studies import flipvote

HUMAN = {"agent": "human"}
BOTS = {"agent": "scripted:lab"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(None, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def console(server):
    """Whatever a test leaves open is closed."""
    yield (console := Console(server))
    for session in console.state()["sessions"]:
        if not session["finished"] and not session["closed"]:
            assert console.command("close", id=session["id"], why="early", came=session["came"]) is None


@pytest.fixture
def desk(browser, server):
    with console_page(browser, server) as page:
        yield page


@pytest.fixture
def student(browser, server):
    """Opens an address in a browser of its own."""
    with ExitStack() as browsers:

        def arrive(address):
            page = browsers.enter_context(context_for(browser, server)).new_page()
            page.goto(server.url + address.removeprefix(server.url))
            return page

        yield arrive


def start(server, console, name, *seats, **top):
    return console.start(
        write_study(server.cwd, flipvote(*seats, name=name, rounds=1, **top), f"{name}.toml").name
    )


def cards(desk, server, session):
    sheet = desk.context.new_page()
    sheet.goto(f"{server.url}/console/sheet?id={session['id']}")
    links = sheet.locator(".url").all_inner_texts()
    sheet.close()
    return dict(enumerate(links, 1))


def sits_at(page, session, seat):
    expect(page.locator("#seatlab-seat")).to_have_text(f"Session {session['id']} · Seat {seat}")


def reads(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def play_on(page, until=None):
    """The same person goes on over HTTP, which is quicker."""
    person = Person(page.url)
    cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())
    person._opener.addheaders = [("Cookie", cookies)]
    person.url = f"{page.url.partition('/p/')[0]}/InitializeParticipant/{page.url.split('/')[4]}"
    person.play(until)
    page.goto(person.url)


def decline(page):
    page.locator("input[name=consent]").last.check()
    page.locator("form button").last.click()


def payments(desk, session):
    rows = csv.DictReader(download(desk, "Download payments").read_text("utf-8").splitlines())
    return {int(row["seat"]): row for row in rows if row["session_number"] == str(session["id"])}


def test_cards_labels_and_the_door_share_one_record(server, console, desk, student):
    session = start(server, console, "mixed", HUMAN | {"count": 6})
    card = cards(desk, server, session)
    by_door = student("/")
    button(by_door, "Take a seat").click()
    sits_at(by_door, session, 1)
    by_label = student("/?participant_label=PC02")
    sits_at(by_label, session, 2)

    with_card = student(card[2])
    reads(with_card, "This seat is in use")
    for address in (by_label.url, session["seats"][1]["link"]):
        assert with_card.goto(address).status == 403
    with_card.goto(card[1])
    with_card.get_by_role("link", name="find me a free seat").click()
    button(with_card, "Take a seat").click()
    sits_at(with_card, session, 3)

    fourth = student(card[4])
    for address in (server.url, card[5], f"{server.url}/?participant_label=PC09"):
        for page, seat in ((fourth, 4), (by_label, 2)):
            page.goto(address)
            sits_at(page, session, seat)
    spare = student(card[4])
    reads(spare, "This seat is in use")
    assert console.session(session["name"])["came"] == 4
    expect(card_of(desk, session["name"]).locator("summary")).to_contain_text("4 people came · 2 seats free")

    button(card_of(desk, session["name"]), "Link of seat 4").click()
    button(desk, "Move to another computer").click()
    expect(row_of(card_of(desk, session["name"]), 4)).to_contain_text("Being moved")
    reads(fourth, "This seat is being moved")
    spare.goto(session["seats"][3]["link"])
    sits_at(spare, session, 4)
    fourth.goto(card[4])
    reads(fourth, "This seat is in use")


def test_a_card_binds_its_label_and_a_link_preview_binds_nothing(server, console, desk, student):
    (server.cwd / "pcs.txt").write_text("PC01\nPC02\nPC03\n", "utf-8")
    session = start(server, console, "labelled", HUMAN | {"count": 3}, lab={"labels": "pcs.txt"})
    sits_at(student(cards(desk, server, session)[1]), session, 1)
    other = student("/?participant_label=pc01")
    reads(other, "This seat is in use")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        session["seats"][1]["link"]
    ) as preview:
        assert "/Consent/" in preview.url
    other.goto(f"{server.url}/?participant_label=PC02")
    sits_at(other, session, 2)


def test_who_returns_gets_their_own_page_and_is_paid_once(server, console, desk, student):
    session = start(server, console, "pay", HUMAN | {"count": 2}, BOTS, sessions=2)
    card, start_page = card_of(desk, session["name"]), f"{server.url}/?participant_label=PC01"
    player, decliner = student(start_page), student("/?participant_label=PC02")
    decline(decliner)
    expect(decliner.locator("main")).to_contain_text("You receive 9.00 EUR")
    play_on(player)
    for address in (start_page, server.url):
        player.goto(address)
        assert "/Payment/" in player.url
        decliner.goto(address)
        sits_at(decliner, session, 2)
    sits_at(player, session, 1)
    reads(student(start_page), "This seat is in use")  # a computer that forgets its cookies
    assert console.session("pay-seed1-2")["came"] == 0

    owed = payments(desk, session)
    assert f"€{owed[1]['amount']}" in player.inner_text("body")
    assert [(row["status"], row["currency"], row["paid"]) for row in owed.values()] == [
        ("finished", "EUR", ""),
        ("declined", "EUR", ""),
    ]
    with desk.expect_popup() as opened:
        card.get_by_role("link", name="Print receipts").click()
    expect(opened.value.locator(".receipt h2")).to_have_text(
        [f"Receipt: {owed[1]['amount']} EUR", "Receipt: 9.00 EUR"]
    )
    opened.value.close()
    card.get_by_label("Paid seat 1").check()
    expect(card).to_contain_text("1 of 2 people paid. Still to pay: 9.00 EUR.")
    assert [row["paid"] for row in payments(desk, session).values()] == [owed[1]["amount"], ""]
    assert "just changed" in console.command("paid", id=session["seats"][1]["id"], amount="8.00")["error"]

    button(card, "Free the computers").click()
    button(desk, "Free them").click()
    expect(button(card, "Free the computers")).to_be_hidden()
    decliner.goto(server.url)
    decliner.get_by_role("link", name="Show my last page").click()
    sits_at(decliner, session, 2)
    player.goto(start_page)
    expect(player.get_by_role("link")).to_have_count(0)  # the next user does not see what was paid
    button(player, "Take a seat").click()
    sits_at(player, console.session("pay-seed1-2"), 1)


def test_a_session_opened_by_mistake_is_closed_and_its_people_go_on(server, console, desk, student):
    wrong = start(server, console, "wrong", HUMAN | {"count": 2}, BOTS)
    right = start(server, console, "right", HUMAN | {"count": 3})
    page, dialog = student("/?participant_label=PC01"), desk.get_by_role("dialog")
    play_on(page, until="WaitForRule")
    expect(card_of(desk, wrong["name"])).to_contain_text("1 person came")
    button(card_of(desk, wrong["name"]), "Close session").click()
    dialog.get_by_label("It was a mistake").check()
    button(dialog, "Close the session").click()
    page.get_by_role("link", name="Go to the next session").click()
    button(page, "Take a seat").click()
    sits_at(page, right, 1)

    expect(card_of(desk, right["name"])).to_contain_text("1 person came")
    button(card_of(desk, right["name"]), "Close session").click()
    button(dialog, "Close the session").click()
    expect(page.locator("main")).to_contain_text("You receive 9.00 EUR")
    server.kill()
    server.start()
    page.goto(server.url)
    reads(page, "The session has ended early")
    reads(student("/"), "Please wait")
    owed = [
        [(row["status"], row["amount"]) for row in payments(desk, each).values()] for each in (wrong, right)
    ]
    assert owed == [
        [("cancelled", "0.00"), ("absent", "0.00")],
        [("closed", "9.00"), *[("absent", "0.00")] * 2],
    ]
    assert [row["closed"] for row in server.table("sessions")[-2:]] == ["mistake", "early"]
    assert console.state()["bots"]["playing"] == 0


def test_otrees_own_session_link_gives_a_browser_one_seat(server, console, student):
    session = start(server, console, "join", HUMAN | {"count": 3})
    link = re.search(r"/join/\w+", console.client.request(f"/SessionStartLinks/{session['code']}").html)[0]
    page = student(f"{link}?participant_label=A")
    own = page.url
    for address in (f"{link}?participant_label=B", link, "/"):
        page.goto(server.url + address)
        assert page.url == own
    reads(student("/?participant_label=A"), "This seat is in use")
    assert [seat["label"] for seat in console.seats(session).values() if seat["label"]] == ["A"]


def test_the_door_speaks_the_language_of_the_latest_session(server, console, student):
    session = start(server, console, "german", HUMAN, BOTS | {"count": 2}, settings={"language": "de"})
    page = student("/?participant_label=PC01")
    decline(page)
    expect(page.locator("body")).to_contain_text(
        re.compile(rf"Sitzung {session['id']} · Platz 1.*9,00 EUR", re.S)
    )
    reads(student("/"), "Bitte warten")


def test_an_own_apps_pages_show_the_seat_and_a_closed_sessions_clock_stands_still(tmp_path, browser):
    study = {"config": "clock", "settings": {"seconds": 3}, "seats": [HUMAN | {"count": 2}]}
    with serving(study, tmp_path, project=HAZARDS) as server, context_for(browser, server) as context:
        console, page = Console(server), context.new_page()
        page.goto(f"{server.url}/?participant_label=PC01")
        sits_at(page, {"id": 1}, 1)
        assert console.command("close", id=1, why="early", came=1) is None
        reads(page, "The session has ended early")
        place = console.state()["sessions"][0]["seats"][0]["place"]
        time.sleep(6)
        assert console.state()["sessions"][0]["seats"][0]["place"] == place
