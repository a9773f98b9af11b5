"""Apps drawn from oTree's public API see and store the same on Seatlab as on stock oTree, cell by cell.

SEATLAB_APP_SEEDS=100-300 tries others.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.seatlab.bridge.generated_apps import write_project

SEEDS = range(*map(int, os.environ.get("SEATLAB_APP_SEEDS", "0-8").split("-")))
ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    project = tmp_path_factory.mktemp("generated")
    apps = write_project(project, SEEDS, points=SEEDS.start % 2 == 1)

    def play(kind):
        command = [sys.executable, "-m", "tests.seatlab.bridge.play_generated", kind, *apps]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "OTREE_PRODUCTION": "1"}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])

    return {"stock": play("stock"), "server": play("0"), "pilot": play("600")}


@pytest.mark.parametrize("kind", ["server", "pilot"])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_value_is_stock_otrees(played, seed, kind):
    ours, theirs = played[kind][f"app{seed}"], played["stock"][f"app{seed}"]
    assert len(theirs["seen"]) >= 12
    for part in ("seen", "pages", "cells"):
        assert ours[part] == theirs[part]
