"""What the command spares itself at its start and its exit."""

import pytest

from tests.support.lab import seatlab, write_study

STRATEGY = """
import sys


class Notes:
    file = open("notes.txt", "w")


def give(state, rng):
    slow = {"aiohttp", "anthropic", "openai", "pandas", "playwright"}
    print(*slow & set(sys.modules), "played", file=Notes.file)
    return dict.fromkeys(state["fields"], 0)
"""


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exit")
    (folder / "own.py").write_text(STRATEGY, "utf-8")
    study = {"config": "dictator", "seats": [{"agent": "scripted:own.py:give", "count": 2}]}
    done = seatlab("run", write_study(folder, study), "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    return (folder / "notes.txt").read_text("utf-8")


def test_a_file_that_a_strategy_leaves_open_is_written(notes):
    assert "played" in notes


def test_a_scripted_pilot_imports_no_client_browser_or_pandas(notes):
    assert set(notes.split()) == {"played"}
