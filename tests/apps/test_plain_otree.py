"""The two-player games on an oTree server without Seatlab, which creates every round up to the maximum."""

import shutil
from decimal import Decimal
from pathlib import Path
from urllib.error import HTTPError

import pytest

from tests.apps.pairs import app_of, settings
from tests.support.lab import Person, play_together, wait_until
from tests.support.stock_otree import stock_otree

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "settings.py", project)
    for folder in [ROOT / "_static", ROOT / "seatlab", *ROOT.glob("*_app")]:
        shutil.copytree(folder, project / folder.name)
    # What `otree devserver` runs. On SQLite, prodserver's timeout worker can lock a slow request out.
    with stock_otree(project, "devserver_inner") as running:
        yield running


@pytest.mark.parametrize("config", ["pd", "ultimatum"])
def test_people_play_the_rounds_in_use_and_are_paid(config, server):
    session = server.create_session(config, 2, rounds=2, quiz=False)
    people = list(map(Person, session.links))
    play_together(people)
    for person in people:
        assert [page.path.split("/")[-2] for page in person.seen].count("Results") == 2
        assert "/Payment/" in person.page.path
    rows = [row for row in server.rows(session, app_of(config)) if row["player.match"]]
    assert len(rows) == 4
    points = sum(Decimal(row["player.payoff"]) for row in rows[::2])
    assert Decimal(rows[0]["participant.payoff"]) == points * settings(config).point_value


def test_a_claim_that_could_deceive_is_refused_here_too(server):
    with pytest.raises((HTTPError, ConnectionError)):
        server.create_session("pd", 2, pronoun="she")
    assert wait_until(lambda: "may be false" in server.log.read_text(encoding="utf-8"))
