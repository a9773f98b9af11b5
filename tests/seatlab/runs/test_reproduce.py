"""`seatlab reproduce` after the app has changed."""

import shutil

import pytest

from tests.support.lab import seatlab, table, write_study
from tests.support.standin import StandIn
from tests.support.stock_otree import FOREIGN
from tests.support.studies import decided, models


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with StandIn() as model:
        study = write_study(folder, {"config": "dilemma", "seats": [models(model, 2)]})
        assert seatlab("run", study, "--out", folder / "out", cwd=FOREIGN).returncode == 0
    return folder / "out"


def reproduce_with(edits, recorded, tmp_path):
    project = shutil.copytree(FOREIGN, tmp_path / "project")
    for name, old, new in edits:
        text = (project / name).read_text("utf-8")
        assert old in text
        (project / name).write_text(text.replace(old, new), "utf-8")
    return seatlab("reproduce", recorded, "--out", tmp_path / "again", cwd=project)


def test_new_words_labels_fields_and_defaults_leave_the_recorded_values(recorded, tmp_path):
    edits = [
        ("dilemma/__init__.py", "Project Green", "Helping"),
        (
            "dilemma/__init__.py",
            "    cooperate = ",
            "    added = models.IntegerField(initial=1)\n    cooperate = ",
        ),
        ("settings.py", '"participation_fee": 0.0', '"participation_fee": 3.0, "added": 1'),
    ]
    done = reproduce_with(edits, recorded, tmp_path)
    assert done.returncode == 0, done.stderr
    assert decided(table(tmp_path / "again", "decisions")) == decided(table(recorded, "decisions"))
    assert "wording differs on dilemma/Decision, dilemma/Results." in done.stdout
    difference = (tmp_path / "again" / "wording.diff").read_text("utf-8")
    assert "-( ) Project Green\n+( ) Helping" in difference
    assert "the prompt for dilemma/Decision, today" in difference


def test_a_value_that_differs_still_fails(recorded, tmp_path):
    done = reproduce_with(
        [("dilemma/__init__.py", "player.payoff = ", "player.payoff = 1 + ")], recorded, tmp_path
    )
    assert done.returncode == 1
    assert "did not reproduce" in done.stderr
