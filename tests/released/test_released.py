"""What a release stored opens, whole, in today's code.

Each archive holds an `out` folder as that release left it, with a stand-in's replies. The interrupted pilot
and the lab were killed. `played-on` has the tables that the release itself gave when its lab went on.
Never make an archive again: add a folder for a later release.
"""

import json
import shutil
from pathlib import Path

import pytest

import data_export
from llm_bots.journal import expand_calls
from tests.support.lab import Person, calls, seatlab, serving, table
from tests.support.standin import StandIn

RELEASE = Path(__file__).with_name("17a0ab3")
SAMPLES = ["finished-pilot", "interrupted-pilot", "open-lab", "import"]
TIMINGS = {"seconds", "paced_seconds"}


def unpack(sample, folder):
    """Gives the folder to work on, and an untouched copy."""
    shutil.unpack_archive(RELEASE / f"{sample}.zip", folder)
    return folder / "out", shutil.copytree(folder / "out", folder / "before")


def succeed(*arguments, cwd):
    done = seatlab(*arguments, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_same_values(before, now, apart_from=()):
    """Later releases may add tables and columns."""
    names = {path.stem for path in before.glob("*.csv")} - {"codebook"}
    assert {"seats", "sessions", "decisions"} < names
    for name in names:
        old, new = table(before, name), table(now, name)
        columns = [column for column in old[0] if column not in apart_from]
        assert cells(new, columns) == cells(old, columns), name


def cells(rows, columns):
    return [{column: row[column] for column in columns} for row in rows]


@pytest.mark.parametrize("sample", SAMPLES)
def test_it_exports_loads_and_reports_with_every_value_as_it_was(sample, tmp_path):
    out, before = unpack(sample, tmp_path)
    succeed("export", out, cwd=tmp_path)
    assert_same_values(before, out)
    assert len(calls(out)) == len(calls(before))
    for old, new in zip(calls(before), calls(out), strict=True):
        assert {key: new[key] for key in old} == old
    assert data_export.load(out).apps == data_export.load(before).apps
    for folder in (before, out):
        assert len(data_export.load(folder)["seats"]) == len(table(before, "seats"))
    succeed("report", before, "--out", "report", cwd=tmp_path)
    assert (tmp_path / "report" / "index.html").stat().st_size


def test_a_finished_pilot_reproduces(tmp_path):
    out, before = unpack("finished-pilot", tmp_path)
    succeed("reproduce", out, "--out", "again", cwd=tmp_path)
    assert_same_values(before, tmp_path / "again", apart_from=TIMINGS | {"versions", "settings"})


def test_an_interrupted_pilot_goes_on_when_asked_to_and_pays_for_no_prompt_twice(tmp_path):
    out, before = unpack("interrupted-pilot", tmp_path)
    with StandIn() as server:
        command = "run", "study.toml", "--out", out, "--set", f"base_url={server.url}"
        refused = seatlab(*command, cwd=tmp_path)
        assert (refused.returncode, server.calls) == (1, 0)
        assert "--accept-changes" in refused.stderr
        succeed(*command, "--accept-changes", cwd=tmp_path)
    sessions = table(out, "sessions")
    assert [(row["complete"], bool(row["changes"])) for row in sessions] == [("1", False), *[("1", True)] * 2]
    assert sessions[0]["versions"] == table(before, "sessions")[0]["versions"]
    columns, finished = list(table(before, "decisions")[0]), sessions[0]["session"]
    decisions = cells(table(out, "decisions"), columns)
    assert all(row in decisions for row in table(before, "decisions") if row["session"] == finished)
    replies = [call for call in expand_calls(calls(out)) if call["outcome"] == "ok"]
    assert len(replies) == sum(call["outcome"] == "ok" for call in calls(before)) + server.calls
    assert sum(not call["superseded"] for call in replies) == len(decisions) == 3 * 2 * 4
    asked = [
        json.dumps([call[key] for key in ("session", "seat", "messages", "parameters")]) for call in replies
    ]
    assert len(set(asked)) == len(asked)


def test_an_open_lab_goes_on_to_the_tables_and_payments_of_its_release(tmp_path):
    out, _ = unpack("open-lab", tmp_path)
    with serving(None, tmp_path) as server:
        for link in server.links:
            person = Person(link)
            person.seed = "after"
            person.play()
        server.wait_until_complete()
    assert_same_values(tmp_path / "played-on", out, apart_from=TIMINGS | {"versions"})
