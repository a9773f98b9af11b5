"""The back button and a reload, on each kind of page of Flip a Coin or Vote in Chromium."""

import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.support.console import Console
from tests.support.lab import serving
from tests.support.studies import flipvote

KINDS = {"Consent", "Instructions", "Quiz", "ChooseRule", "ApplyRule", "WaitForRule", "Results"}
KINDS |= {"Questionnaire", "Payment"}


def name_of(url):
    return urlsplit(url).path.split("/")[4]


def answer(page, option):
    """Picks that option of every question, and returns what the form then holds."""
    pick = "(all, option) => all.forEach(one => document.getElementsByName(one.name)[option].click())"
    page.locator("[type=radio]").evaluate_all(pick, option)
    for field, text in {"age": "23", "field_of_study": "Économie"}.items():
        if page.locator(f"[name={field}]").count():
            page.fill(f"[name={field}]", text)
    return dict(parse_qsl(page.evaluate("new URLSearchParams(new FormData(document.forms[0])).toString()")))


def go_back_and_reload(page):
    """Each must end on the page where the person really is."""
    url, text = page.url, page.inner_text("body")
    for move in (page.reload, page.go_back, page.go_forward):
        move()
        expect(page).to_have_url(url)
        assert page.inner_text("body") == text


def test_no_answer_is_lost_doubled_or_changed(browser, tmp_path):
    settings = {"quiz": True, "practice": True, "questionnaire": True}
    study = flipvote(
        {"agent": "human"}, {"agent": "scripted:random", "count": 2}, rounds=2, settings=settings
    )
    with serving(study, tmp_path) as server, browser.new_context() as context:
        console, page = Console(server), context.new_page()
        console.command("pause", paused=True)  # so that the first wait page stays
        page.goto(server.url)
        page.get_by_role("button").click()
        page.wait_for_url("**/Consent/*")
        sent, seen = [], set()
        while "Payment" not in seen:
            url, name = page.url, name_of(page.url)
            if name in KINDS - seen:
                go_back_and_reload(page)
            if name == "WaitForRule":
                console.command("pause", paused=False)
            seen.add(name)
            if name != "Payment":
                if not name.startswith("Wait"):
                    sent += [(name, *entry) for entry in submit_beside_a_stale_copy(page).items()]
                page.wait_for_url(lambda now, before=url: now != before)
        total = page.inner_text("body")
        server.wait_until_complete()
        decisions, [payment] = server.table("decisions"), server.table("payments")

    assert seen >= KINDS
    own = [row for row in decisions if row["seat"] == "1" and row["value"]]
    assert sorted((row["page"], row["field"], row["value"]) for row in own) == sorted(sent)
    assert {row["source"] for row in own} == {"human"}
    assert re.search(rf"\b{re.escape(payment['amount'])}\b", total)


def submit_beside_a_stale_copy(page):
    """A browser that kept the old form sends it again, with other answers. They must be ignored."""
    url, other, values = page.url, answer(page, 1), answer(page, 0)
    page.locator(".otree-btn-next").click()
    page.wait_for_url(lambda now: now != url)
    assert page.request.post(url, form=other, max_redirects=0).status == 302
    return values
