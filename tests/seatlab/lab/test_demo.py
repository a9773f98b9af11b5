"""`seatlab demo`, and a whole session, played in Chromium."""

import re
import subprocess
import sys

from tests.support import lab
from tests.support.audit import audit_flipvote
from tests.support.console import console_page
from tests.support.lab import calls, serving, table
from tests.support.standin import StandIn
from tests.support.studies import flipvote, models

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def play_by_keyboard(page, link, origin):
    """Returns the pages seen. Every request must stay on the lab's own server."""
    requests, errors, seen = [], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_default_timeout(300_000)
    page.goto(link)
    while True:
        page.wait_for_url(re.compile(r"/p/\w+/\w+/(?!Wait)\w+/\d+"))
        seen.append(page.url.split("/")[-2])
        if seen[-1] == "Payment":
            break
        for group in page.locator("fieldset").all():
            group.get_by_role("radio").first.press("Space")
        with page.expect_navigation():
            page.locator("form button").last.press("Enter")
    assert all(url.startswith(origin) for url in requests)
    assert errors == []
    return seen


def test_a_person_plays_a_whole_session_beside_two_bots(tmp_path, browser):
    with StandIn() as model:
        study = {"config": "flipvote", "seats": [{"agent": "human"}, models(model, 2)]}
        with serving(study, tmp_path) as server:
            page = browser.new_page()
            seen = play_by_keyboard(page, server.links[0], server.url)
            server.wait_until_complete()
    assert "Stopped." in server.output, "Ctrl-C must end the server though a page is still open"
    assert "Traceback" not in server.output
    assert seen.count("ChooseRule") == seen.count("Results") == 18
    assert {"Consent", "Instructions", "Quiz", "PracticeVote", "Questionnaire"} <= set(seen)
    assert seen[: seen.index("Change")].count("Results") == 12
    assert audit_flipvote(server.out) == 54
    assert f"€{table(server.out, 'payments')[0]['amount']}" in page.inner_text("body")


def test_the_demo_with_the_real_embedded_model(tmp_path, browser):
    command = [*lab.SEATLAB, "demo", "--model", f"local:{SMALL_MODEL}", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            link = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
            play_by_keyboard(page := browser.new_page(), link, link.partition("/Init")[0])
            page.close()
            said = demo.communicate(timeout=120)[0]
        finally:
            demo.kill()
    assert demo.returncode == 0
    assert "What the bots decided" in said
    assert (tmp_path / "out" / "report" / "index.html").as_uri() in said
    assert audit_flipvote(tmp_path / "out") == 9
    bots = [row for row in table(tmp_path / "out", "decisions") if row["seat"] != "1"]
    assert {row["source"] for row in bots} <= {"model", "repaired"}
    assert {call["served_model"].partition("@")[0] for call in calls(tmp_path / "out")} == {SMALL_MODEL}


def test_the_demo_serves_its_last_page_for_as_long_as_that_is_open(tmp_path, browser):
    command = [*lab.SEATLAB, "demo", "--model", "scripted:lab", "--out", "out", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            link = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
            play_by_keyboard(page := browser.new_page(), link, link.partition("/Init")[0])
            assert any("close the game's page" in line for line in demo.stdout)
            page.wait_for_timeout(5000)
            assert page.reload().ok
            page.close()
            assert demo.wait(timeout=120) == 0
        finally:
            demo.kill()


def test_the_demo_runs_where_the_embedded_engine_is_not_installed(tmp_path):
    program = "import sys; sys.modules['mistralrs'] = None; from seatlab.cli import main; main()"
    command = [sys.executable, "-c", program, "demo", "--out", "out", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            said = ""
            while not (link := re.search(r"http://\S+", said)):
                line = demo.stdout.readline()
                assert line, said
                said += line
            lab.Person(link[0]).play()
            demo.communicate(timeout=120)
        finally:
            demo.kill()
    assert (demo.returncode, "answer at random" in said) == (0, True)
    assert audit_flipvote(tmp_path / "out") == 9


def test_the_console_links_to_a_fresh_report(tmp_path, browser):
    with serving(flipvote({"agent": "scripted:lab", "count": 3}), tmp_path) as server:
        server.wait_until_complete()
        with console_page(browser, server) as page:
            with page.expect_popup(timeout=120_000) as opened:
                page.get_by_role("link", name="Report").click()
            report = opened.value
            assert "3 scripted seats" in report.inner_text("body", timeout=120_000)
            with report.expect_download() as download:
                report.get_by_role("link", name="CSV").first.click()
            assert "dataset" in download.value.path().read_text("utf-8")
        admin = server.admin()
        assert "no such file" in admin.request("/console/report/%2E%2E/secrets.json").html
