"""The games on `otree prodserver` with SQLite, without Seatlab."""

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
    with stock_otree(project) as running:
        yield running


@pytest.mark.parametrize("config", ["pd", "ultimatum"])
def test_people_play_the_rounds_in_use_and_are_paid(config, server):
    session = server.create_session(config, 2, rounds=2, quiz=False, timeout_seconds=600)
    people = list(map(Person, session.links))
    play_together(people)
    for person in people:
        assert [page.path.split("/")[-2] for page in person.seen].count("Results") == 2
        assert "/Payment/" in person.page.path
    rows = server.rows(session, app_of(config))
    assert len(rows) == 4
    assert {row["player.role"] for row in rows} == ({""} if config == "pd" else {"proposer", "responder"})
    points = sum(Decimal(row["player.payoff"]) for row in rows[::2])
    assert Decimal(rows[0]["participant.payoff"]) == points * settings(config).point_value


@pytest.mark.parametrize(
    ("config", "seats", "changes", "app", "rounds"),
    [
        ("pd", 2, {}, "pd_app", 5),
        ("pd", 2, {"rounds": 12}, "pd_app", 12),
        ("flipvote", 3, {"rounds": 3}, "flipvote_app", 3),
        ("guess", 3, {"players": 3}, "crowd_app", 20),
        ("pirate", 4, {"players": 4}, "pirate_app", 3),
        ("survey", 1, {}, "survey_app", 1),
    ],
)
def test_a_session_has_only_the_rounds_that_it_can_play(config, seats, changes, app, rounds, server):
    assert len(server.rows(server.create_session(config, seats, **changes), app)) == seats * rounds


def test_a_stopping_rule_gets_the_rounds_that_were_drawn(server):
    session = server.create_session("pd", 2, rounds=0, continuation_probability=0.5, quiz=False)
    rows = server.rows(session, "pd_app")
    assert len(rows) == 2 * int(rows[0]["player.match_length"])
    people = list(map(Person, session.links))
    play_together(people)
    assert all("/Payment/" in person.page.path for person in people)
    assert "locked" not in server.log.read_text(encoding="utf-8")


@pytest.mark.parametrize(("punishment", "pages"), [(False, 8), (True, 10)])
def test_only_a_session_with_punishment_has_its_pages(punishment, pages, server):
    changes = {"players": 2, "rounds": 2, "quiz": False, "punishment": punishment}
    people = list(map(Person, server.create_session("public_goods", 2, **changes).links))
    play_together(people)
    assert [page.path.split("/")[-2] for page in people[0].seen].count("Punish") == 2 * punishment
    assert people[0].page.path.endswith(f"/Payment/{3 + 2 * pages + 1}")


def test_a_claim_that_could_deceive_is_refused_here_too(server):
    with pytest.raises((HTTPError, ConnectionError)):
        server.create_session("pd", 2, pronoun="she")
    assert wait_until(lambda: "may be false" in server.log.read_text(encoding="utf-8"))
