"""A study that goes on after its app, its project or its journals have changed."""

import json
import shutil
from contextlib import nullcontext

import pytest

from tests.support.lab import Person, calls, seatlab, serving, table, write_study
from tests.support.postgres import postgres
from tests.support.standin import StandIn, error
from tests.support.stock_otree import FOREIGN
from tests.support.studies import models

APP = "dilemma/__init__.py"
CRASH = "        assert (group.session.id, group.round_number) != (2, 2)\n"
SETTLE = "        for player in group.get_players():\n"


def edit(project, name, old, new):
    text = (project / name).read_text("utf-8")
    assert old in text
    (project / name).write_text(text.replace(old, new), "utf-8")


@pytest.fixture
def project(tmp_path):
    project = shutil.copytree(FOREIGN, tmp_path / "project")
    edit(project, APP, "NUM_ROUNDS = 10", "NUM_ROUNDS = 3")
    return project


def runner(project, study):
    path = write_study(project.parent, {"config": "dilemma", "limits": {"seats_at_once": 2}} | study)
    return lambda *more: seatlab("run", path, "--out", "out", *more, cwd=project)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    with postgres() if request.param == "postgresql" else nullcontext("") as url:
        monkeypatch.setenv("DATABASE_URL", url)
        yield


def test_after_a_crash_the_mended_app_plays_the_rest_and_no_reply_is_paid_twice(project):
    edit(project, APP, SETTLE, CRASH + SETTLE)
    with StandIn() as model:
        run = runner(project, {"sessions": 3, "seats": [models(model, 2)]})
        assert "--accept-changes" in run().stderr
        edit(project, APP, CRASH, "")
        refused = run()
        assert "dilemma was" in refused.stderr
        assert "--accept-changes" in refused.stderr
        assert run("--accept-changes").returncode == 0
    sessions = table(project / "out", "sessions")
    assert [row["complete"] for row in sessions] == ["1"] * 3
    assert model.calls == len(calls(project / "out")) == 3 * 2 * 3
    assert not any(call["superseded"] for call in calls(project / "out"))
    assert all("dilemma was" in row["changes"] for row in sessions[1:])
    # The crash may have undone the first session too, if it was less than a commit old.
    assert bool(sessions[0]["changes"]) == (sessions[0]["versions"] == sessions[1]["versions"])


def test_after_an_overflow_a_half_played_session_begins_again_with_less_memory(project, database):
    def overflowing(body):
        too_long = model.calls > 6 and len(body["messages"]) > 4
        return error(400, "Maximum context length exceeded.", "context_length_exceeded") if too_long else None

    with StandIn(reply=overflowing) as model:
        run = runner(project, {"sessions": 2, "seats": [models(model, 2)]})
        assert "--accept-changes" in run().stderr
        done = run("--set", "memory=none", "--accept-changes")
        assert done.returncode == 0, done.stderr
        assert run("--set", "memory=none").returncode == 0
    out = project / "out"
    assert [row["memory"] for row in table(out, "seats")] == ["full", "full", "none", "none"]
    first, second = table(out, "sessions")
    assert first["changes"] == ""
    assert 'memory of [[seats]] table 1 was "full" and is now "none"' in second["changes"]
    used = [call for call in calls(out) if not call["superseded"]]
    assert len(used) == len(table(out, "decisions")) == 12 < len(calls(out))
    again = seatlab("reproduce", out, "--out", "again", cwd=project)
    assert again.returncode == 0, again.stderr


def test_all_that_reaches_a_page_has_a_version_and_nothing_else_does(project):
    for folder in ("data", "_templates", "otree"):  # the last is a Python environment
        (project / folder).mkdir()
    reaching = [
        "shared.py",
        "data/stakes_high.csv",
        "dilemma/items.json",
        "_templates/a.html",
        "_static/lab.css",
    ]
    idle = [
        "analysis.py",
        "notes.csv",
        "dilemma/log.txt",
        "otree/pyvenv.cfg",
        "otree/site.py",
        "trust/__init__.py",
    ]
    for name in reaching + idle:
        (project / name).touch()
    reading = (
        "import shared\nLEVEL = 'high'\nLOG = 'dilemma/log.txt'\nopen(LOG, 'a').close()\n"
        "open(f'data/stakes_{LEVEL}.csv').close()\nopen(__name__ + '/items.json').close()\n\nclass C("
    )
    edit(project, APP, "class C(", reading)
    run = runner(project, {"seats": [{"agent": "scripted:random", "count": 2}]})
    assert run().returncode == 0
    for name in reaching + idle:
        with (project / name).open("a") as file:
            file.write("\n# edited\n")
    edit(project, "settings.py", "USE_POINTS", "TOKENS_PER_EURO = 10\nUSE_POINTS")
    assert run("--set", "sessions=3", "--workers", "2", "--accept-changes").returncode == 0
    before, *after = (json.loads(row["versions"]) for row in table(project / "out", "sessions"))
    assert after[0] == after[1]
    assert {"seatlab.pages", "seatlab.prompts"} < before.keys()
    changed = {name for name in before if before[name] != after[0][name]}
    assert changed == {*reaching[:3], "_templates", "_static", "settings.py"}


def test_a_lost_journal_is_named_and_frees_no_budget(project):
    out = project / "out"
    with StandIn() as model:
        run = runner(project, {"seats": [models(model, 2, price={"input": 100, "output": 0}, max_tokens=50)]})
        assert run().returncode == 0
        paid = calls(out)
        [journal] = (out / "journal").iterdir()
        lines = journal.read_bytes().splitlines(keepends=True)
        journal.write_bytes(b"".join(lines[: len(lines) // 2]))
        shortened = seatlab("export", out, cwd=project)
        assert (shortened.returncode, "is incomplete" in shortened.stderr) == (1, True)
        journal.unlink()
        budget = sum(call["cost_usd"] for call in paid)
        assert "budget" in run("--set", "sessions=2", "--set", f"limits.budget_usd={budget}").stderr
    assert model.calls == len(paid)
    [lack] = json.loads((out / "manifest.json").read_text("utf-8"))["lacks"]
    assert "behind 6 answer(s)" in lack
    assert len(table(out, "decisions")) == 6
    assert len(min((out / "backups").iterdir()).read_text("utf-8").splitlines()) == len(paid)


def test_a_lab_keeps_what_people_have_opened_and_they_finish_with_a_torn_journal(project, tmp_path):
    with StandIn() as model:
        study = {"config": "dilemma", "sessions": 2, "seats": [{"agent": "human"}, models(model, 1)]}
        with serving(study, tmp_path, project=project) as server:
            links = server.links
            person = Person(links[0]).play(until="Results")
            server.stop()
            for journal in (server.out / "journal").iterdir():
                journal.write_bytes(journal.read_bytes().replace(b'"kind":"request"', b'"kind', 1))
            server.arguments += [
                "--set",
                "temperature=0.5",
                "--set",
                "participation_fee=2",
                "--accept-changes",
            ]
            server.start()
            assert (server.links[0] == links[0], server.links[1] == links[1]) == (True, False)
            person.play()
            Person(server.links[1]).play()
    assert "is damaged in line" in server.output
    assert [bool(row["changes"]) for row in table(server.out, "sessions")] == [False, True]
    assert [row["temperature"] for row in table(server.out, "seats") if row["seat"] == "2"] == ["", "0.5"]
    rows = [row for row in table(server.out, "dilemma") if row["seat"] == "1"]
    earned = [sum(float(row["payoff"]) for row in part) for part in (rows[:3], rows[3:])]
    assert [float(row["amount"]) for row in table(server.out, "payments")] == [earned[0], earned[1] + 2]
    (server.out / "payments.csv").unlink()
    (server.out / "seats.csv").unlink()
    (server.out / "seats.csv").mkdir()
    assert seatlab("export", server.out, cwd=project).returncode == 1
    assert len(table(server.out, "payments")) == 2
