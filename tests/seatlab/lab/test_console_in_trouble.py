"""What the console says and offers when things go wrong, in Chromium. The model is a stand-in."""

import asyncio
import re
import time

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, button, card_of, console_page
from tests.support.lab import Person, calls, serving, write_study
from tests.support.standin import MODEL, StandIn, error
from tests.support.studies import flipvote, models

HUMAN = {"agent": "human"}
DEAR = {"price": {"input": 0, "output": 100}, "max_tokens": 1000}  # ten cents are held back for a request
OVERFLOWING = """() => [...document.querySelectorAll("body, .card, .alert, td, dialog[open], dialog[open] *")]
    .filter((part) => part.scrollWidth > part.clientWidth + 1)
    .filter((part) => getComputedStyle(part).overflowX !== "hidden")
    .filter((part) => part.clientWidth && !part.matches("input, select"))
    .map((part) => part.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")
def model():
    """While `status` is set, it answers with that."""
    with StandIn(reply=lambda body: stand_in.status and error(stand_in.status, "It broke.")) as stand_in:
        stand_in.status = None
        yield stand_in


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(None, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def console(server, model):
    yield (console := Console(server))
    model.status = None
    console.command("budget", usd=None)
    for session in console.state()["sessions"]:
        console.command("close", id=session["id"], why="early", came=session["came"])


@pytest.fixture
def page(browser, server):
    with console_page(browser, server) as opened:
        yield opened


def offer(server, name, *seats, **top):
    return write_study(server.cwd, flipvote(*seats, name=name, **top), f"{name}.toml").name


def sources(server, session):
    """Of the bots' answers, for each round."""
    rows = [
        row for row in server.table("decisions") if row["session"] == session["name"] and row["seat"] != "1"
    ]
    return {row["round"]: {same["source"] for same in rows if same["round"] == row["round"]} for row in rows}


def start_in_outage(server, model, console, name, **top):
    """The bots meet it on their first page with a question."""
    console.command("pause", paused=True)
    session = console.start(offer(server, name, HUMAN, models(model, 2, **DEAR), **top))
    model.status = 500
    console.command("pause", paused=False)
    return session, Person(session["seats"][0]["link"])


def test_an_outage_is_announced_bridged_and_cheap_and_its_alert_ends_with_it(server, model, console, page):
    session, person = start_in_outage(server, model, console, "outage", rounds=3, limits={"budget_usd": 2})
    alerts = page.locator("#problems .alert")
    expect(alerts).to_have_text([re.compile(r"is down, and its groups wait\. Fallbacks take over in 1\d s")])
    expect(page.locator("[data-slot=health]")).to_have_text("Need attention")
    expect(card_of(page, session["name"])).to_contain_text("Waits for the model")
    person.play(until="Results")  # nobody touches the console
    expect(alerts).to_have_text([re.compile("is down, and fallbacks answer for it")])
    expect(page.locator("[data-slot=spend]")).to_have_text("$0.00")
    expect(page.locator("[data-slot=held]")).to_contain_text(re.compile(r"\$0\.[56]0 more is held back"))

    model.status = None
    expect(alerts).to_have_count(0)
    person.play()
    by_round = sources(server, session)
    assert (by_round["1"], by_round["3"]) == ({"fallback"}, {"model"})
    recorded = sum(call["cost_usd"] or 0 for call in calls(server.out))
    before = console.state()["bots"]
    server.stop()
    server.start()
    for bots in (before, console.state()["bots"]):
        assert bots["cost_usd"] == pytest.approx(recorded) and 0.49 < bots["held_usd"] < 0.61


def test_a_pause_waits_for_the_model_and_is_in_the_data_and_a_button_ends_the_wait(
    server, model, console, page
):
    session, person = start_in_outage(server, model, console, "button", rounds=2)
    expect(page.locator("#problems")).to_contain_text("its groups wait")
    button(page, "Pause bots").click()
    expect(page.locator("#problems")).to_contain_text("only after the pause")
    began = time.time()
    person.play(until="WaitForRule")
    time.sleep(1)
    button(page, "Use fallbacks now").click()
    expect(page.locator("#problems")).to_contain_text("fallbacks answer for it")
    at_least = time.time() - began
    button(page, "Resume bots").click()
    person.play()
    assert sources(server, session) == {"1": {"fallback"}, "2": {"fallback"}}
    assert float(server.table("sessions")[-1]["paused_seconds"]) > at_least
    own = [
        row for row in server.table("decisions") if row["session"] == session["name"] and row["seat"] == "2"
    ]
    assert float(own[0]["paused_seconds"]) > at_least and own[-1]["paused_seconds"] == ""
    expect(page.locator("#problems .alert")).to_have_count(0)


def test_a_silent_model_is_left_to_the_experimenter(server, console, page):
    silent = []
    with StandIn(reply=lambda body: asyncio.sleep(300) if silent else None) as model:
        console.command("pause", paused=True)
        session = console.start(offer(server, "silent", HUMAN, models(model, 2), rounds=1))
        silent.append(True)
        console.command("pause", paused=False)
        expect(page.locator("#problems .alert")).to_have_text([re.compile(r"has not answered for \d+ s")])
        assert sources(server, session) == {}
        button(page, "Use fallbacks now").click()
        Person(session["seats"][0]["link"]).play()
    assert sources(server, session) == {"1": {"fallback"}}


def test_a_reached_budget_is_one_alert_with_its_button(server, model, console, page):
    bots = console.state()["bots"]
    console.command("budget", usd=bots["cost_usd"] + bots["held_usd"] + 0.05)
    console.start(offer(server, "budget", HUMAN, models(model, 5, **DEAR)))
    alerts = page.locator("#problems .alert")
    expect(page.locator("[data-slot=fallbacks]")).not_to_have_text(str(bots["fallbacks"]))
    expect(alerts).to_have_text([re.compile("The budget is reached")])
    assert "budget_usd" not in page.inner_text("main")
    button(alerts, "Set budget").click()
    page.fill("#usd", "50")
    button(page, "Save").click()
    expect(alerts).to_have_count(0)


def test_starting_a_study_shows_its_cost_and_leaves_the_budget_alone(server, model, console, page):
    console.command("budget", usd=7)
    seats = HUMAN, models(model, 2, agent="model", **DEAR)
    study, dialog = offer(server, "costly", *seats, limits={"budget_usd": 90}), page.get_by_role("dialog")
    button(page, "Start a study").click()
    expect(dialog.locator("optgroup").last).to_have_attribute("label", "Presets of bots alone")
    page.select_option("#study", study)
    button(dialog, "Check").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Write one in the field Model")
    page.fill("#model", f"openai:{MODEL}")
    button(dialog, "Check").click()
    expect(dialog).to_contain_text(re.compile(r"About [1-9]\d* requests, for about \$0\.(?!00)"))
    expect(dialog).to_contain_text("the budget stays at $7.00")
    button(dialog, "Open 1 session").click()
    expect(card_of(page, "costly")).to_be_visible()
    expect(page.locator("main .primary:visible")).to_have_text(["Hand 1 absent seat to bots"])
    console.start(offer(server, "unlimited", HUMAN | {"count": 3}))
    assert console.state()["bots"]["budget_usd"] == 7


@pytest.mark.parametrize("width", [1366, 800, 390])
def test_large_text_breaks_nothing(server, model, console, page, width):
    session, person = start_in_outage(server, model, console, f"large{width}")
    person.look()
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    expect(page.locator("#problems")).to_contain_text("is down")
    assert page.evaluate(OVERFLOWING) == []
    button(card_of(page, session["name"]), "Close session").click()
    assert page.evaluate(OVERFLOWING) == []


def test_logging_in_leads_to_the_console_and_logging_out_twice_does_no_harm(server, page):
    page.get_by_role("link", name="Log out").click()
    assert page.goto(f"{server.url}/logout").ok
    page.goto(f"{server.url}/login")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", server.secrets["admin_password"])
    page.keyboard.press("Enter")
    expect(page.locator("#pulse")).to_have_text("Live")
