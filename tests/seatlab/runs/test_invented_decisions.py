"""Nothing that a bot did not decide passes as its decision."""

from pathlib import Path

import pytest

from tests.support.lab import Person, seatlab, serving, write_study

SCRIPTS = Path(__file__).parents[2] / "projects" / "scripts"


@pytest.mark.parametrize("command", ["check", "run", "serve"])
def test_a_page_that_bots_cannot_play_is_refused_before_anything_starts(tmp_path, command):
    study = write_study(tmp_path, {"config": "auction", "seats": [{"agent": "scripted:random", "count": 2}]})
    where = [] if command == "check" else ["--out", tmp_path / "out"]
    done = seatlab(command, study, *where, cwd=SCRIPTS)
    assert done.returncode == 1
    assert "auction/Bid (a live method and a script)" in done.stderr
    assert not (tmp_path / "out").exists()


def test_people_alone_can_play_such_a_page(tmp_path):
    study = {"config": "auction", "seats": [{"agent": "human"}]}
    with serving(study, tmp_path, project=SCRIPTS) as server:
        assert "Highest bid" in Person(server.links[0]).look().html
        assert "leaves these pages as timeouts: auction/Bid" in server.output
    assert seatlab("check", write_study(tmp_path, study), cwd=SCRIPTS).returncode == 0
