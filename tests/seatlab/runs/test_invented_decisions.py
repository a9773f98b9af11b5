"""Nothing that a bot did not decide passes as its decision."""

import pytest

from llm_bots.pages import mechanics
from tests.support.browser_seats import SCRIPTS
from tests.support.lab import Person, seatlab, serving, table, wait_until, write_study

NO_BROWSER = {"SEATLAB_BROWSER": "none-here"}


def test_waiting_is_a_decision(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def keen(*_): return {'volunteers': True}\ndef shy(*_): return {'volunteers': False}", "utf-8"
    )
    seats = [{"agent": "scripted:mine.py:keen"}, {"agent": "scripted:mine.py:shy"}]
    study = write_study(tmp_path, {"config": "volunteer", "seats": seats})
    done = seatlab("run", study, "--out", tmp_path / "out", cwd=SCRIPTS)
    assert done.returncode == 0, done.stderr
    rows = table(tmp_path / "out", "volunteer")
    assert [(row["volunteers"], row["waited"], row["source"]) for row in rows] == [
        ("1", "0", "scripted"),
        ("0", "1", "scripted"),
    ]
    assert [row["timeouts"] for row in table(tmp_path / "out", "seats")] == ["0", "0"]


def test_a_person_who_waits_with_the_page_open_has_decided_too(tmp_path):
    seats = [{"agent": "human", "count": 2}]
    with serving({"config": "volunteer", "seats": seats}, tmp_path, project=SCRIPTS) as server:
        present, gone = (Person(link) for link in server.links)
        gone.look()
        page = present.look()
        wait_until(lambda: mechanics.seconds_left(present.look()) < 1.5)
        present.request(page.path, dict(mechanics.TIMEOUT_FORM))
        server.wait_until_complete()
    rows = table(server.out, "volunteer")
    assert sorted((row["volunteers"], row["source"]) for row in rows) == [("", "timeout"), ("0", "human")]


@pytest.mark.parametrize("command", ["check", "run", "serve"])
def test_without_a_browser_a_live_page_is_refused_before_anything_starts(tmp_path, command):
    study = write_study(tmp_path, {"config": "auction", "seats": [{"agent": "scripted:random", "count": 2}]})
    where = [] if command == "check" else ["--out", tmp_path / "out"]
    done = seatlab(command, study, *where, cwd=SCRIPTS, env=NO_BROWSER)
    assert done.returncode == 1
    assert "auction/Bid (a live method and a script)" in done.stderr
    assert not (tmp_path / "out").exists()


def test_people_alone_can_play_such_a_page(tmp_path):
    study = {"config": "auction", "seats": [{"agent": "human"}]}
    with serving(study, tmp_path, project=SCRIPTS, env=NO_BROWSER) as server:
        assert "Highest bid" in Person(server.links[0]).look().html
        assert "a replacement leaves auction/Bid" in server.output
    assert seatlab("check", write_study(tmp_path, study), cwd=SCRIPTS, env=NO_BROWSER).returncode == 0
