"""Every page passes axe, and fits a phone. Screenshots of both widths stay in the test's folder."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from llm_bots.pages import mechanics
from seatlab.project import SESSION_CONFIGS
from tests.apps.conformance.case import case_of
from tests.support import lab
from tests.support.console import Console, console_page
from tests.support.lab import Person, serving, write_study
from tests.support.studies import flipvote

SIZES = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 375, "height": 667}}
UNFOLD = "document.querySelectorAll('details').forEach(part => { part.name = ''; part.open = true })"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(None, tmp_path_factory.mktemp("pages")) as running:
        yield running


@pytest.fixture
def problems_of(server):
    def inspect(page, name):
        for size, viewport in SIZES.items():
            page.set_viewport_size(viewport)
            page.screenshot(path=server.cwd / f"{name}-{size}.jpg", full_page=True)
        page.evaluate(UNFOLD)
        violations = Axe().run(page).response["violations"]
        found = [f"{name}: {rule['id']} at {rule['nodes'][0]['html'][:150]}" for rule in violations]
        return found + [f"{name}: wider than a phone"] * (page.evaluate(OVERFLOW) > 0)

    return inspect


def open_session(server, study):
    path = write_study(server.cwd, study, f"{study['name']}.toml")
    name = Console(server).start(path.name)["name"]
    return [row["url"] for row in lab.table(server.out, "links") if row["session"] == name]


@pytest.mark.parametrize("config", [config["name"] for config in SESSION_CONFIGS])
def test_a_games_pages(config, server, browser, problems_of):
    case = case_of(config)
    seats = [{"agent": "human", "count": case.seats}]
    links = open_session(
        server, {"config": config, "name": config, "settings": case.settings, "seats": seats}
    )
    playing, problems, seen = [Person(link, fitting(case)) for link in links], [], set()
    with browser.new_context() as context:
        page = context.new_page()
        while playing:
            for person in list(playing):
                if not person.step():
                    playing.remove(person)
                    continue
                place = mechanics.place(person.page)
                name = "Wait" if mechanics.is_wait_page(person.page) else place.page
                # The pages that all games share are the same in each.
                if name not in seen and (config == "flipvote" or name not in ("Consent", "Wait")):
                    page.goto(person.url)
                    problems += problems_of(page, f"{config}-{name}")
                seen.add(name)
    assert {"Consent", "Payment"} < seen
    assert not problems, "\n".join(problems)


def fitting(case):
    def decide(screen):
        fields = [question.field for question in screen.questions if question.kind == "integer"]
        return dict(zip(fields, case.fit([1] * len(fields)), strict=True)) if len(fields) > 1 else {}

    return decide


def test_the_door_the_console_and_the_report(server, browser, problems_of):
    open_session(server, flipvote({"agent": "human"}, {"agent": "scripted:lab", "count": 8}, name="room"))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        problems = problems_of(page, "door")
        page.goto(f"{server.url}/console")
        problems += problems_of(page, "login")
    with console_page(browser, server) as page:
        problems += problems_of(page, "console")
        for dialog in ("Start a study", "Preflight check", "Link", "Hand over"):
            page.get_by_role("button", name=dialog).first.click()
            problems += problems_of(page, dialog)
            page.keyboard.press("Escape")
        for link in ("Print seat cards", "Report"):
            with page.expect_popup(timeout=200_000) as opened:
                page.get_by_role("link", name=link).first.click()
            opened.value.wait_for_selector("h1", timeout=200_000)
            problems += problems_of(opened.value, link)
    assert not problems, "\n".join(problems)
