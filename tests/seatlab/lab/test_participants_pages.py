"""What people are told and what they must not lose, in built-in games and in own apps."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, context_for
from tests.support.lab import Person, serving, wait_until, write_study
from tests.support.standin import GARBAGE, StandIn
from tests.support.stock_otree import FOREIGN
from tests.support.studies import models

HUMAN, RANDOM = {"agent": "human"}, {"agent": "scripted:random"}
MORE_CONFIGS = """
GAMES = ("pd", "survey", "flipvote", "pirate", "guess", "auction")
from seatlab.kit.configs import built_in_configs
from seatlab.project import SESSION_CONFIG_DEFAULTS
SESSION_CONFIGS += [each for each in built_in_configs() if each["name"] in GAMES]
SESSION_CONFIGS += [config("asked", 2, "consent_app", "dilemma")]
SESSION_CONFIGS += [config("bid", 1, "timed") | {"bid_seconds": 8}]
SESSION_CONFIG_DEFAULTS = SESSION_CONFIG_DEFAULTS | {"participation_fee": 0.0}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    project = shutil.copytree(FOREIGN, folder / "project")
    with (project / "settings.py").open("a") as settings:
        settings.write(MORE_CONFIGS)
    with serving(None, folder, project=project) as running:
        yield running


@pytest.fixture
def start(server):
    """Opens a session and returns its people's links."""
    console = Console(server)

    def open_session(config, *seats, **top):
        name = f"s{len(console.state()['sessions'])}"
        study = {"name": name, "config": config, "seats": list(seats or [HUMAN])} | top
        open_session.session = console.start(write_study(server.cwd, study, f"{name}.toml").name)
        return [seat["link"] for seat in open_session.session["seats"] if seat.get("link")]

    yield open_session
    for session in console.state()["sessions"]:
        console.command("close", id=session["id"], why="early", came=session["came"])


@pytest.fixture
def page(browser, server):
    with context_for(browser, server, viewport={"width": 390, "height": 800}) as context:
        opened, errors = context.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        assert not errors


def notes(server, start, kind):
    rows = (row for row in server.table("page_notes") if row["session"] == start.session["name"])
    return [(row["field"], row["value"]) for row in rows if row["kind"] == kind]


@pytest.mark.parametrize("by", ["group", "person"])
def test_a_drawn_disclosure_is_balanced_shown_and_recorded(server, start, by):
    lab = {"disclosure": ["exact", "possible"], "disclosure_by": by}
    links = start("asked", HUMAN | {"count": 4}, lab=lab)
    people = [Person(link).play(until="Decision") for link in links]
    seats = [row for row in server.table("seats") if row["session"] == start.session["name"]]
    assert sorted(row["lab_disclosure"] for row in seats) == ["exact", "exact", "possible", "possible"]
    for person, seat in zip(people, seats, strict=True):
        is_exact = seat["lab_disclosure"] == "exact"
        assert ("in a group with 1 person" in person.page.html) == is_exact
        assert ("may be filled by" in person.seen[0].html) != is_exact
    if by == "group":
        assert len({(row["matching_group"], row["lab_disclosure"]) for row in seats}) == 2
    assert notes(server, start, "told") == [("group", "At present you are in a group with 1 person.")] * 4


def test_under_possible_bots_take_their_time_unless_the_study_sets_it(server, start):
    lab = {"disclosure": "possible"}
    start("dilemma", RANDOM, RANDOM | {"pace": [0, 0]}, HUMAN | {"count": 2}, lab=lab)

    def first_moves():
        rows = [row for row in server.table("decisions") if row["session"] == start.session["name"]]
        return len(moves := {row["seat"]: row["paced_seconds"] for row in rows}) == 2 and moves

    paced = wait_until(first_moves)
    assert float(paced["1"]) > 0 and not paced["2"]


@pytest.mark.parametrize(
    ("config", "settings", "guess", "truth"),
    [
        ("dilemma", {}, "Only with people", "In all, you were in a group with 1 computer program."),
        ("pd", {"quiz": False, "language": "de"}, "Nur mit Menschen", "insgesamt: 1 Computerprogramm."),
    ],
)
def test_a_person_guesses_once_and_is_then_told(server, start, page, config, settings, guess, truth):
    lab = {"disclosure": "possible", "debrief": True}
    (link,) = start(config, HUMAN, RANDOM | {"pace": [0, 0]}, settings=settings, lab=lab)
    person = Person(link)
    person.request(link.replace("InitializeParticipant", "debriefing"), {"belief": "bots"})  # too early
    while person.page is None or 'name="belief"' not in person.page.html:
        assert person.step()
    assert not any("will not be told" in seen.html or "erfahren nicht" in seen.html for seen in person.seen)
    page.goto(link)
    page.get_by_label(guess).check()
    page.click("button")
    expect(page.locator("strong")).to_contain_text(truth)
    person.request(page.url, {"belief": "bots"})
    page.click("button")
    expect(page.locator("#seatlab-seat")).to_be_visible()
    page.wait_for_url(re.compile("Payment|Results|OutOfRange"))
    assert notes(server, start, "belief") == [("others", "people")]
    ((_, told),) = notes(server, start, "told")
    assert truth in told


def test_an_own_app_names_each_persons_group_but_only_where_seatlab_does_the_telling(start):
    seats = HUMAN | {"count": 3}, RANDOM
    links = start("asked", *seats, people_per_group=[2, 1])
    pages = [Person(link).play(until="Decision").page.html for link in links]
    assert sum("in a group with 1 person." in html for html in pages) == 2
    assert sum("in a group with 1 computer program." in html for html in pages) == 1
    for config, lab in (("dilemma", {}), ("asked", {"disclosure": "possible"})):
        (link,) = start(config, HUMAN, RANDOM, lab=lab)
        assert "in a group with" not in Person(link).play(until="Decision").page.html


@pytest.mark.parametrize(
    ("config", "settings", "disclosure", "said"),
    [
        ("asked", {}, "exact", "not the bot's own choice"),
        ("pd", {"quiz": False, "language": "de"}, "possible", "nicht die eigene Wahl dieses Mitglieds"),
    ],
)
def test_a_fallbacks_move_is_not_passed_off_as_a_choice(start, page, config, settings, disclosure, said):
    with StandIn(reply=lambda body: GARBAGE) as model:
        bot = models(model, 1, pace=[0, 0])
        (link,) = start(config, HUMAN, bot, settings=settings, lab={"disclosure": disclosure})
        person = Person(link).play(until="Results")
        assert not any("seatlab-news" in seen.html for seen in person.seen)
        for _ in range(2):
            page.goto(link)
            expect(page.locator(".seatlab-news")).to_contain_text(said)
        assert "seatlab-news" not in person.submit().html


def test_the_second_half_of_a_double_click_does_nothing_on_the_next_page(start, page):
    (link,) = start("dilemma", HUMAN, RANDOM)
    Person(link).play(until="Decision")
    page.goto(link)
    page.get_by_label("Project Green").check()
    page.click(".otree-btn-next")
    page.wait_for_url("**/Results/**")
    page.evaluate("addEventListener('submit', () => { window.sent = true })")
    page.hover(".otree-btn-next")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("[window.sent, location.pathname.includes('Results')]") == [None, True]
    page.click(".otree-btn-next")
    page.wait_for_url("**/Decision/**")
    expect(page.locator("input:checked")).to_have_count(0)  # the last round's entry is not restored


@pytest.mark.parametrize(("language", "message"), [("en", "Choose one"), ("de", "Wählen Sie")])
def test_a_questionnaire_outlasts_a_reload_and_marks_what_was_skipped(start, page, language, message):
    (link,) = start("survey", settings={"language": language})
    Person(link).play(until="Statements")
    page.goto(link)
    questions = page.locator(".question").all()
    for question in questions[1:]:
        question.locator("input").nth(1).check()
    page.reload()
    expect(page.locator(".option:nth-child(2) input:checked")).to_have_count(len(questions) - 1)
    page.click(".otree-btn-next")
    expect(page.locator(".form-control-errors")).to_contain_text(message, ignore_case=True)
    expect(questions[0].locator(".form-control-errors")).to_be_in_viewport()
    questions[0].locator("input").first.check()
    expect(page.locator(".form-control-errors")).to_have_count(0)


def test_a_timeout_is_announced_on_consent_and_after_a_questionnaire(server, start, page):
    (link,) = start("survey", settings={"timeout_seconds": 1, "language": "de"})
    page.goto(link)
    expect(page.locator("h1")).to_have_text("Die Zeit ist abgelaufen")
    (link,) = start("survey", settings={"timeout_seconds": 8})
    Person(link).play(until="Statements")
    page.goto(link)
    page.locator(".question input").nth(1).check()
    expect(page.locator(".seatlab-news")).to_contain_text("ran out before you had sent")
    assert notes(server, start, "not_sent") == [("response_1", "2")]
    rows = [row for row in server.table("survey_app") if row["session"] == start.session["name"]]
    assert rows and not any(row["response"] for row in rows)


def test_an_own_apps_entry_outlasts_a_reload_and_a_timeout(server, start, page):
    (link,) = start("bid")
    page.goto(link)
    page.fill("[name=bid]", "77")
    page.reload()
    expect(page.locator("[name=bid]")).to_have_value("77")
    page.wait_for_url(lambda url: "/Bid/" not in url)
    assert notes(server, start, "not_sent") == [("bid", "77")]


@pytest.mark.parametrize(
    ("config", "language", "said"),
    [("guess", "en", "in a tie: 2 players"), ("auction", "de", "Los fiel auf")],
)
def test_a_result_explains_a_tie_and_offers_the_instructions(start, page, config, language, said):
    settings = {"players": 2, "rounds": 2, "quiz": False, "language": language}
    settings |= {"price_rule": "second"} if config == "auction" else {}
    links = start(config, HUMAN | {"count": 2}, settings=settings)
    for person in [Person(link).play(until="Decide") for link in links]:
        person.submit({"action": 0})
    for link in links:
        Person(link).play(until="Results")
        page.goto(link)
        expect(page.locator(".callout")).to_contain_text(said)
        expect(page.locator("h2")).to_contain_text(re.compile("1 (of|von) 2"))
        expect(page.locator(".reference summary")).to_be_visible()


def test_the_pirates_plan_has_a_running_total(start, page):
    links = start(
        "pirate", HUMAN | {"position": 1}, RANDOM | {"count": 2}, settings={"players": 3, "quiz": False}
    )
    Person(links[0]).play(until="Propose")
    page.goto(links[0])
    for share, coins in zip(page.locator(".question input").all(), ("60", "7"), strict=False):
        share.fill(coins)
    page.reload()
    expect(page.locator("#running-total")).to_have_text("Coins given out so far: 67 / 100")


def test_the_history_fits_a_phone_and_marks_the_computers_draws(start, page):
    settings = {"rounds": 2, "quiz": False, "practice": False, "timeout_seconds": 8}
    (link,) = start("flipvote", HUMAN, RANDOM | {"count": 2}, settings=settings)
    person = Person(link).play(until="ChooseRule")
    wait_until(lambda: "/ChooseRule/" not in person.look().path)
    person.play(until="ChooseRule")
    page.goto(link)
    history = page.locator(".reference > .scroll")
    expect(history.locator("td").first).to_contain_text("*")
    expect(page.locator(".reference > .hint")).to_contain_text("* Your time ran out")
    assert history.evaluate("box => box.scrollWidth <= box.clientWidth")
