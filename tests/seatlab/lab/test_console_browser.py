"""The console in Chromium."""

import csv
import zipfile
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, button, card_of, console_page, download, row_of
from tests.support.lab import Person, serving, wait_until, write_study
from tests.support.standin import MODEL, StandIn, schema_of
from tests.support.studies import flipvote, models

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
FORMULA = "=1+1"


@pytest.fixture(scope="module")
def model():
    def reply(body):
        if schema := schema_of(body):
            first_options = {key: part.get("enum", [""])[0] for key, part in schema["properties"].items()}
            return first_options | {"reason": [SCRIPT, FORMULA][stand_in.calls % 2]}
        return None

    with StandIn(reply=reply) as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(None, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with console_page(browser, server) as opened:
        yield opened


def start(server, name, *seats, **top):
    study = write_study(server.cwd, flipvote(*seats, name=name, **top), f"{name}.toml")
    return Console(server).start(study.name)


def downloaded(page, session):
    """The session's rows of the payment file and of decisions.csv, and the text of the whole dataset."""
    with zipfile.ZipFile(download(page, "Download dataset")) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    tables = download(page, "Download payments").read_text("utf-8"), files["decisions.csv"]
    payments, decisions = (
        [row for row in csv.DictReader(text.splitlines()) if row["session"] == session] for text in tables
    )
    return payments, decisions, "".join(files.values())


def test_start_a_study_by_keyboard_and_watch_it(server, model, page):
    seats = {"agent": "human"}, {"agent": "model", "base_url": model.url, "count": 2}
    write_study(server.cwd, flipvote(*seats, name="first", rounds=1), "first.toml")
    button(page, "Start a study").press("Enter")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Study", exact=True).select_option("first.toml")
    page.press("#model", "Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("this study needs a model")
    page.fill("#model", f"openai:{MODEL}")
    page.press("#model", "Enter")
    expect(dialog).to_contain_text("1 session, with 1 person and 2 bots")
    button(dialog, "Open 1 session").press("Enter")

    card = card_of(page, "first-seed1-1")
    expect(row_of(card, 1)).to_contain_text("Not here · holds up 2")
    expect(row_of(card, 2)).to_contain_text("Waits for seat 1")
    expect(page.locator("[data-slot=spend]")).to_have_text("unknown")

    button(card, "Link of seat 1").press("Enter")
    assert dialog.locator("img").evaluate("image => image.decode().then(() => image.width)") > 100
    person = Person(page.input_value("#link")).play(until="ChooseRule")
    expect(row_of(card, 1)).to_contain_text("ChooseRule")
    selected = page.evaluate("document.activeElement.value.slice(document.activeElement.selectionStart)")
    assert selected == person.url  # the update left the dialog, its focus and its selection alone
    page.keyboard.press("Escape")
    person.play()
    expect(card.locator("summary")).to_contain_text("Finished")
    expect(button(card, "Link of seat 1")).to_be_focused()


def test_paused_bots_stay_on_their_page(server, page):
    button(page, "Pause bots").click()
    expect(page.get_by_text("Bots are paused.")).to_be_visible()
    session = start(server, "paused", {"agent": "human"}, {"agent": "scripted:random", "count": 2}, rounds=1)
    person = Person(session["seats"][0]["link"]).play(until="WaitForRule")
    card = card_of(page, session["name"])
    expect(row_of(card, 1)).to_contain_text("Waits for seats 2, 3")
    expect(row_of(card, 2)).to_contain_text("Disclosure")
    expect(row_of(card, 2)).to_contain_text("Paused")
    button(page, "Resume bots").click()
    person.play()
    expect(card.locator("summary")).to_contain_text("Finished")


def test_a_takeover_locks_the_browser_out_and_marks_later_decisions(browser, server, model, page):
    session = start(server, "dropout", {"agent": "human", "count": 3}, models(model, 0), rounds=3)
    card, dialog = card_of(page, session["name"]), page.get_by_role("dialog")
    link = session["seats"][0]["link"]
    person = Person(link).play(until="WaitForRule")

    button(card, "Hand 2 absent seats to bots").click()
    expect(dialog).to_contain_text("Nobody has come to seats 2, 3")
    button(dialog, "Hand over").click()
    person.play(until="Results").submit()
    with browser.new_context() as context:
        theirs = context.new_page()
        theirs.goto(link)
        expect(row_of(card, 1)).to_contain_text("2 of 3")
        owed = row_of(card, 1).locator("[data-slot=payment]").inner_text()
        button(card, "Hand over seat 1").click()
        expect(dialog).to_contain_text("Hand seat 1 to a bot?")
        expect(dialog).to_contain_text(f"will be paid {owed} EUR")
        expect(button(dialog, "Cancel")).to_be_focused()
        button(dialog, "Hand over").click()
        expect(theirs.get_by_role("heading")).to_have_text("Your seat has been handed over")
        assert theirs.goto(link).status == 403
    person.submit()
    assert person.status == 403

    expect(card.locator("summary")).to_contain_text("Finished")
    payments, decisions, _ = downloaded(page, session["name"])
    paid = [(row["seat"], row["status"], row["amount"]) for row in payments]
    assert paid == [("1", "dropout", owed), ("2", "absent", "0.00"), ("3", "absent", "0.00")]
    sources = {(row["round"], row["source"]) for row in decisions if row["seat"] == "1"}
    assert sources == {("1", "human"), ("2", "model"), ("3", "model")}
    assert {row["source"] for row in decisions if row["seat"] != "1"} == {"model"}


def test_labels_and_reasons_stay_text(server, model, page):
    session = start(server, "text", {"agent": "human", "count": 2}, models(model, 4), rounds=2)
    for label in (SCRIPT, FORMULA):
        Person(f"{server.url}/?participant_label={quote(label)}").look()
    card = card_of(page, session["name"])
    expect(card.locator("[data-slot=label]:visible")).to_have_text([SCRIPT, FORMULA])
    for reason in (SCRIPT, FORMULA):
        expect(page.locator("#events").get_by_text(reason, exact=True).first).to_be_visible()
    for name in ("Link of seat 1", "Hand over seat 1"):
        button(card, name).click()
        expect(page.get_by_role("dialog").get_by_role("heading")).to_contain_text(SCRIPT)
        page.keyboard.press("Escape")
    assert page.locator("body script, img[src=x]").count() == 0

    wait_until(lambda: sum(row["session"] == session["name"] for row in server.table("decisions")) >= 4)
    payments, decisions, dataset = downloaded(page, session["name"])
    assert [row["label"] for row in payments] == [SCRIPT, f"'{FORMULA}"]
    assert {row["reason"] for row in decisions} == {SCRIPT, f"'{FORMULA}"}
    private = [seat["link"].rpartition("/")[2] for seat in session["seats"][:2]]
    assert not any(secret in dataset for secret in [*private, *server.secrets.values()])

    page.goto(server.url + card.get_by_role("link", name="Print seat cards").get_attribute("href"))
    expect(page.locator(".ticket h2 + p")).to_have_text([SCRIPT, FORMULA])


def test_a_phone_needs_no_sideways_scrolling(server, page):
    session = start(server, "a" * 60, {"agent": "human", "count": 3})
    page.set_viewport_size({"width": 360, "height": 740})
    expect(button(card_of(page, session["name"]), "Hand over seat 3")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_says_when_it_is_out_of_date_and_recovers(server, page):
    server.kill()
    expect(page.get_by_text("The server does not answer.")).to_be_visible()
    server.start()
    expect(page.locator("#pulse")).to_have_text("Live")
    page.route("**/console/state*", lambda route: page.context.clear_cookies() or route.continue_())
    expect(page.get_by_text("You are logged out.")).to_be_visible()
