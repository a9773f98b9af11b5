"""Each walk-through, in a folder with spaces and accents in its name."""

import re
import statistics
import zipfile
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.docs.walkthrough import Reader
from tests.support.audit import audit_flipvote
from tests.support.console import console_page
from tests.support.lab import Person, calls, play_together, table
from tests.support.standin import StandIn


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Mes expériences für 2027"


def test_a_class_with_bots_in_the_empty_seats(folder, browser):
    def in_the_room(server):
        students = [Person(server.url) for _ in range(4)]
        for student in students:
            student.page = student.request("/", {})
            student.url = server.url + student.page.path
            assert "may take over their seat" in student.page.html
        with console_page(browser, server) as page:
            page.get_by_role("button", name="Hand 26 absent seats to bots").click()
            page.get_by_role("dialog").get_by_role("button", name="Hand over").click()
            expect(page.get_by_role("dialog")).to_have_count(0)
            play_together(students)
            expect(page.get_by_text("Finished", exact=True).first).to_be_visible()
            server.wait_until_complete()
            with page.expect_download() as download:
                page.get_by_role("button", name="Download payments").click()
            assert download.value.path().read_text("utf-8-sig").count("finished") == 4

    with StandIn(record=False) as model:
        lab = Reader(folder, model, in_the_room).follow("class.md").folder
    assert audit_flipvote(lab / "runs/class") == 180
    assert Counter(row["seat_kind"] for row in table(lab / "runs/class", "flipvote_app")) == {
        "human": 24,
        "llm": 156,
    }
    report = (lab / "report/index.html").read_text("utf-8")
    for true in (
        "2021 lab",
        "<li>4 people</li>",
        "26 were meant for people who did not come",
        "Quiz, right at first",
    ):
        assert true in report
    assert '"a person"' in report and "for a person who did not come" in report
    packed = set(zipfile.ZipFile(lab / "class.zip").namelist())
    assert "flipvote_app.csv" in packed
    assert not packed & {"links.csv", "payments.csv", "secrets.json"}


def test_a_pilot_compared_with_the_lab(folder):
    with StandIn(record=False) as model:
        reader = Reader(folder, model).follow("pilot.md")
        assert model.calls == len(calls(reader.folder / "runs/pilot"))
    assert audit_flipvote(reader.folder / "runs/pilot") == 8 * 9 * 18
    assert re.search(r"pilot +all +\d", reader.printed["python"])
    assert table(reader.folder / "report/tables", "flipvote_groups_needed")


def test_an_own_app_from_first_run_to_joint_analysis(folder):
    def in_the_room(server):
        play_together([Person(link, lambda _: {"contribution": 7}) for link in server.links])

    with StandIn(record=False) as model:
        reader = Reader(folder, model, in_the_room).follow("own-app.md")
    pilot = statistics.mean(int(row["contribution"]) for row in table(folder / "runs/pilot", "pot"))
    for language, counts in (("python", ("72 +", "6 +")), ("r", ("", ""))):
        means = [
            float(re.search(rf"{kinds} +{count}([\d.]+)", reader.printed[language])[1])
            for kinds, count in zip(("bot +llm", "mixed +human"), counts, strict=True)
        ]
        assert means == pytest.approx([pilot, 7], abs=1e-4)
    assert (folder / "runs/lab/pot.dta").exists()
