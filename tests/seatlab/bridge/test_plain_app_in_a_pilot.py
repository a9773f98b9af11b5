"""An ordinary app's draws follow the seed, its participant codes stay private, and its chat is kept."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.lab import table
from tests.support.standin import StandIn
from tests.support.studies import models

PROJECT = Path(__file__).parents[2] / "projects" / "talk"
RUNS = """
import json, sys, seatlab
study = json.loads(sys.argv[1])
for out, seed, workers in (("first", 1, 1), ("again", 1, 2), ("other", 2, 1)):
    seatlab.run(study | {"seed": seed}, out, quiet=True, workers=workers)
"""
# It speaks for the bots, in the turn in which they answer.
CHATTING = """
def chatting(player, timeout_happened, go_on=Guess.before_next_page):
    from seatlab.bridge.embed import host, sockets
    sockets.send_chat(host.Host.current, player.participant, str(player.group_id), "", f"={player.guess}")
    go_on(player, timeout_happened)

Guess.before_next_page = staticmethod(chatting)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    project = shutil.copytree(PROJECT, tmp_path_factory.mktemp("lottery") / "project")
    with (project / "lottery" / "__init__.py").open("a", encoding="utf-8") as app:
        app.write(CHATTING)
    with StandIn() as model:
        study = {"config": "lottery", "sessions": 3, "seats": [models(model, 8)]}
        subprocess.run([sys.executable, "-c", RUNS, json.dumps(study)], cwd=project, check=True)
    return project, model.requests


@pytest.mark.parametrize("number", ["1", "2"], ids=["in creating_session", "on a wait page"])
def test_group_randomly_follows_the_seed(runs, number):
    def groups(out):
        rows = table(runs[0] / out, "lottery")
        return [(row["group"], row["seat"]) for row in rows if row["round"] == number]

    assert groups("first") == groups("again") != groups("other")


@pytest.mark.parametrize("field", ["early", "late", "prize"])
def test_other_draws_follow_the_seed(runs, field):
    first, again, other = (
        sorted(row[field] for row in table(runs[0] / out, "lottery")) for out in ("first", "again", "other")
    )
    assert first == again != other


def test_no_participant_code_reaches_the_provider_or_the_dataset(runs):
    project, requests = runs
    sent = json.dumps(requests)
    assert all(words in sent for words in ("Your code is", "Your partner has", "Think again"))
    for out in ("first", "again"):
        with closing(sqlite3.connect(project / out / "db.sqlite3")) as database:
            codes = [code for (code,) in database.execute("SELECT code FROM otree_participant")]
        files = json.loads((project / out / "manifest.json").read_text("utf-8"))["files"]
        shared = "".join((project / out / name).read_text("utf-8") for name in files)
        assert len(codes) == 24
        assert [code for code in codes if code in sent or code in shared] == []


def test_bots_messages_keep_their_source_and_come_back_from_workers(runs):
    def messages(out):
        rows = table(runs[0] / out, "messages")
        return sorted([value for name, value in row.items() if "seconds" not in name] for row in rows)

    assert messages("first") == messages("again")
    said = ("session", "seat", "round", "page", "source")
    assert sorted(
        [*map(row.get, said), row["value"], row["seat_kind"]] for row in table(runs[0] / "again", "messages")
    ) == sorted(
        [*map(row.get, said), f"'={row['value']}", "llm"] for row in table(runs[0] / "again", "decisions")
    )
