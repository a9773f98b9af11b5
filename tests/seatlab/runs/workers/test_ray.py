"""`--ray` on two nodes whose working folder holds neither the project nor the user's strategy."""

import importlib.util
import os
import subprocess
import sys

from tests.seatlab.runs.workers import loopback_ray
from tests.seatlab.runs.workers.spread import PROJECT, dataset, pids, study_of_pids
from tests.support import lab, needs
from tests.support.lab import write_study
from tests.support.standin import StandIn
from tests.support.studies import models

# A copy of this file has another name, so on a node it finds out whether the original was used.
STRATEGY = """
import sys
def high(state, rng):
    assert __file__.endswith("mine.py") != ("seatlab.runs.workers.worker" in sys.modules)
    return {"bid": 3}
"""


def test_two_nodes_give_the_dataset_of_one_process(tmp_path):
    if not importlib.util.find_spec("ray"):
        needs.missing("Ray is not installed")
    (tmp_path / "mine.py").write_text(STRATEGY, "utf-8")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = os.environ | loopback_ray.ENVIRONMENT | {"PID_FOLDER": str(tmp_path / "pids")}
    with (
        subprocess.Popen([sys.executable, loopback_ray.__file__], cwd=tmp_path, env=env, **pipes) as nodes,
        StandIn() as model,
    ):
        address = nodes.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        path = write_study(tmp_path, study_of_pids(models(model, 2), {"agent": "scripted:mine.py:high"}))
        for out, options in (("one", []), ("ray", ["--ray", address])):
            done = lab.seatlab(
                "run", path, "--out", tmp_path / out, *options, cwd=PROJECT, env=loopback_ray.ENVIRONMENT
            )
            assert done.returncode == 0, done.stderr
    assert len(pids(tmp_path / "pids")) == 2
    assert dataset(tmp_path / "ray") == dataset(tmp_path / "one")
