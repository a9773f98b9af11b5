"""What a release stored opens, whole, in today's code.

Each archive holds an `out` folder as that release left it, with a stand-in's replies. The interrupted pilot
and the lab were killed. `played-on` has the tables that the release itself gave when its lab went on.
Never make an archive again: add a folder for a later release.
"""

import shutil
from pathlib import Path

import pytest

import data_export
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
    for folder in (before, out):
        assert len(data_export.load(folder)["seats"]) == len(table(before, "seats"))
    succeed("report", before, "--out", "report", cwd=tmp_path)
    assert (tmp_path / "report" / "index.html").stat().st_size


def test_a_finished_pilot_reproduces(tmp_path):
    out, before = unpack("finished-pilot", tmp_path)
    succeed("reproduce", out, "--out", "again", cwd=tmp_path)
    assert_same_values(before, tmp_path / "again", apart_from=TIMINGS | {"versions", "settings"})


def test_an_interrupted_pilot_goes_on_and_pays_for_no_reply_twice(tmp_path):
    out, before = unpack("interrupted-pilot", tmp_path)
    replies = sum(call["outcome"] == "ok" for call in calls(before))
    with StandIn() as server:
        succeed("run", "study.toml", "--out", out, "--set", f"base_url={server.url}", cwd=tmp_path)
    assert [row["complete"] for row in table(out, "sessions")] == ["1"] * 3
    assert server.calls == 3 * 2 * 4 - replies
    columns = list(table(before, "decisions")[0])
    decisions = cells(table(out, "decisions"), columns)
    assert all(row in decisions for row in table(before, "decisions"))


def test_an_open_lab_goes_on_to_the_tables_and_payments_of_its_release(tmp_path):
    out, _ = unpack("open-lab", tmp_path)
    with serving(None, tmp_path) as server:
        for link in server.links:
            person = Person(link)
            person.seed = "after"
            person.play()
        server.wait_until_complete()
    assert_same_values(tmp_path / "played-on", out, apart_from=TIMINGS | {"versions"})
