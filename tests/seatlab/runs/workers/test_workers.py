"""Sessions on worker processes give what one process gives."""

import os
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import seatlab
from data_export.errors import SeatlabError
from llm_bots.journal import read_turns
from tests.seatlab.runs.workers.spread import PROJECT, dataset, pids, study_of_pids
from tests.support import lab
from tests.support.lab import calls, wait_until, write_study
from tests.support.standin import GARBAGE, StandIn
from tests.support.studies import flipvote, models

PRICE = {"input": 1, "output": 2}


def run(study, out, workers):
    return seatlab.run(study, out, quiet=True, workers=workers)


def garbled_once(body):
    return GARBAGE if len(body["messages"]) == 2 else None


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    stat = Path(f"/proc/{pid}/stat")  # a container may have nobody who buries orphans
    return not (stat.exists() and ") Z " in stat.read_text("ascii"))


def test_the_dataset_the_limits_and_the_budget_are_those_of_one_process(tmp_path):
    with StandIn(reply=garbled_once, latency=0.01) as model:
        seats = models(model, 2, price=PRICE, max_tokens=100, max_concurrency=3), {"agent": "scripted:random"}
        study = flipvote(*seats, sessions=3, factors={"rounds": [3, 1]})
        alone = run(study, tmp_path / "one", 1)
        with pytest.raises(SeatlabError, match="budget"):
            run(study | {"limits": {"budget_usd": alone.spent_usd * 0.9}}, tmp_path / "two", 2)
        together = run(study, tmp_path / "two", 2)
        assert model.calls == 2 * alone.calls
        assert model.most_in_flight == 3
    assert together.spent_usd == pytest.approx(alone.spent_usd)
    assert dataset(tmp_path / "two") == dataset(tmp_path / "one")
    assert Counter(call["outcome"] for call in calls(tmp_path / "two"))["invalid"] == 12
    for journal in (tmp_path / "one" / "journal").iterdir():
        turns = [
            sorted(read_turns(tmp_path / out / "journal" / journal.name), key=lambda turn: turn[0])
            for out in ("one", "two")
        ]
        assert turns[0] == turns[1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_dead_workers_sessions_are_redone_and_no_worker_outlives_its_coordinator(tmp_path):
    def start(out):
        command = [*lab.SEATLAB, "run", path, "--out", tmp_path / out, "--workers", "2"]
        env = os.environ | {"PID_FOLDER": str(tmp_path / f"{out}-pids")}
        return subprocess.Popen(command, cwd=PROJECT, env=env, stderr=subprocess.PIPE, text=True)

    def worker_of(process, out):
        return wait_until(lambda: pids(tmp_path / f"{out}-pids") - {process.pid}).pop()

    with StandIn(latency=0.2) as model:
        path = write_study(tmp_path, study_of_pids(models(model, 3)))
        with start("redone") as process:
            os.kill(worker_of(process, "redone"), signal.SIGKILL)
            assert "A worker has ended" in process.stderr.read()
        assert process.returncode == 0
        assert model.calls == len(calls(tmp_path / "redone")) == 4 * 3 * 3
        with start("resumed") as process:
            worker = worker_of(process, "resumed")
            process.kill()
        wait_until(lambda: not is_alive(worker))
        assert lab.seatlab("run", path, "--out", tmp_path / "resumed", cwd=PROJECT).returncode == 0
    assert dataset(tmp_path / "redone") == dataset(tmp_path / "resumed")


def test_a_script_needs_no_main_guard_and_a_small_study_starts_no_worker(tmp_path):
    study = study_of_pids({"agent": "scripted:random", "count": 3})
    script = f"""
import asyncio, os, seatlab
study = {study!r}
def run(name, study, **options):
    os.environ["PID_FOLDER"] = os.path.join({str(tmp_path)!r}, name + "-pids")
    seatlab.run(study, os.path.join({str(tmp_path)!r}, name), **options)
async def notebook_cell():
    run("two", study, workers=2)
asyncio.run(notebook_cell())
run("default", study)
seatlab.register("own", lambda state, rng: {{"bid": 1}})
run("registered", study | {{"seats": [{{"agent": "scripted:own", "count": 3}}]}}, workers=2)
"""
    (tmp_path / "script.py").write_text(script, "utf-8")
    subprocess.run([sys.executable, tmp_path / "script.py"], cwd=PROJECT, check=True)
    assert [len(pids(tmp_path / f"{name}-pids")) for name in ("two", "default", "registered")] == [2, 1, 1]
    assert dataset(tmp_path / "two") == dataset(tmp_path / "default")
    assert bids(tmp_path / "two") == bids(tmp_path / "default")
    assert len(bids(tmp_path / "two")) == 4 * 3 * 3


def bids(out):
    """An ExtraModel's rows, by what they link to."""
    query = """
        SELECT s.name, who.id_in_session, p.round_number, g.id_in_subsession, b.amount
        FROM regroup_bid b JOIN regroup_player p ON p.id = b.player_id
        JOIN regroup_group g ON g.id = p.group_id
        JOIN otree_participant who ON who.id = p.participant_id JOIN seatlab_session s ON s.id = p.session_id
    """
    with closing(sqlite3.connect(out / "db.sqlite3")) as database:
        return sorted(database.execute(query))


def test_an_apps_error_on_a_worker_stops_the_run_with_its_line(tmp_path):
    path = write_study(tmp_path, study_of_pids({"agent": "scripted:random", "count": 3}, fail_on_worker=True))
    done = lab.seatlab("run", path, "--out", tmp_path / "out", "--workers", 2, cwd=PROJECT)
    assert done.returncode == 1
    assert "ValueError: on a worker" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_number_of_workers_that_makes_no_sense_is_refused(tmp_path):
    with pytest.raises(SeatlabError, match="--workers must be from 1"):
        run(flipvote({"agent": "scripted:random", "count": 3}), tmp_path / "out", 0)
