"""A session in which every write fails once ends as one in which none does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy as sa

from llm_bots.pages import mechanics
from tests.support import lab, sockets
from tests.support.console import GUARD, Console
from tests.support.lab import Client, serving, table, wait_until
from tests.support.postgres import postgres
from tests.support.standin import StandIn
from tests.support.studies import models

ROOT = Path(__file__).parents[3]
TABLES = ("market", "market_offer", "decisions", "seats", "messages", "payments")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(ROOT / "tests" / "projects" / "talk", tmp_path / "project")


def again(client, *request):
    """As a person does after an error page."""
    return wait_until(lambda: (page := client.request(*request)) and client.status == 200 and page)


def play(server, console):
    """Of four seats, one stays empty and goes to a bot, one is timed out, and one is left halfway."""
    body = json.dumps({"session_config_name": "market", "num_participants": 4}).encode()
    again(Client(server.url), "/api/sessions", body, {"otree-rest-key": server.secrets["rest_key"]})
    name = max(console.state()["sessions"], key=lambda session: session["id"])["name"]
    links = wait_until(lambda: [row["url"] for row in table(server.out, "links") if row["session"] == name])
    people = stays, away, _ = [Client(link) for link in links[:3]]
    pages = [
        again(person, f"?participant_label={label}")
        for person, label in zip(people, ("stays", "away", "leaves"), strict=True)
    ]

    def hand_over(label):
        seat = next(seat for seat in console.session(name)["seats"] if (seat["label"] or "") == label)
        terms = json.dumps({"seats": {seat["id"]: seat["takeover"]}}).encode()
        again(console.client, "/console/take-over", terms, GUARD)

    hand_over("")

    def say(text):
        with sockets.chat(server, pages[0]) as (socket, _, message):
            return socket.ask(message(text))

    with sockets.live(server, pages[0]) as sender, sockets.live(server, pages[1]) as other:
        for number in (1, 2):
            wait_until(lambda number=number: sender.ask(number)["otree_success"])
        heard = [other.receive()["live_method_payload"] for _ in range(2)]
    with sockets.chat(server, pages[1]) as (other, *_):
        for text in ("one", "two"):
            wait_until(lambda text=text: say(text))
        heard += [other.receive()[0]["body"] for _ in range(2)]

    for person, page in zip(people, pages, strict=True):
        again(person, page.path, {"bid": 4})
    pages = [wait_until(lambda p=p: not mechanics.is_wait_page(page := again(p)) and page) for p in people]
    again(stays, pages[0].path, {"again": 2})
    hand_over("leaves")
    server.wait_until_complete()
    shown = [again(person).html.partition("You have earned")[2][:10] for person in (stays, away)]
    return heard, shown, {file: rows_of(server.out, file, name) for file in TABLES}


def rows_of(out, file, session):
    """Without what the session's seed or the time decides."""
    left_out = ("session", "session_number", "position", "seconds", "paced_seconds", "session_seconds")
    rows = [row for row in table(out, file) if row["session"] == session]
    return sorted(({key: row[key] for key in row if key not in left_out} for row in rows), key=str)


def test_on_a_server(project, tmp_path):
    with (
        mock.patch.object(lab, "SEATLAB", [sys.executable, "-m", "tests.support.failing_disk"]),
        serving(None, tmp_path, project=project, env={"PYTHONPATH": str(ROOT)}) as server,
    ):
        console = Console(server)
        expected = play(server, console)
        (project / "failing").touch()
        found = play(server, console)
        failures = (project / "failing").read_text().splitlines()
        (project / "failing").unlink()
    assert found == expected
    assert expected[0] == [1, 2, "one", "two"]
    assert [(row["label"], row["status"], row["amount"]) for row in expected[2]["payments"]] == [
        ("stays", "finished", "47.00"),
        ("away", "finished", "25.00"),
        ("leaves", "dropout", "25.00"),
        ("", "absent", "0.00"),
    ]
    assert failures.count("COMMIT") > 20
    assert len(failures) > 150


def test_postgresql_drops_the_connection_at_a_commit(project, tmp_path):
    study = {"config": "market", "seats": [{"agent": "human", "count": 1}]}
    with postgres() as url, serving(study, tmp_path, project=project, env={"DATABASE_URL": url}) as server:
        sa.create_engine(url, poolclass=sa.pool.NullPool).execute(sa.text(DROP_EVERY_OTHER_COMMIT))
        person = Client(server.links[0])
        page = again(person, "?participant_label=alone")
        with sockets.chat(server, page) as (socket, _, message):
            assert socket.ask(message("no\0 NUL"))[0]["body"] == "no NUL"
        for form in ({"bid": 4}, {"again": 2}):
            person.request(page.path, form)
            assert person.status == 500
            page = again(person, page.path, form)
        assert "You have earned €10.00" in page.html
        assert [row["value"] for row in server.table("decisions")] == ["4", "2"]
        assert [row["value"] for row in server.table("messages")] == ["no NUL"]
        assert server.table("payments")[0]["amount"] == "15.00"


DROP_EVERY_OTHER_COMMIT = """
CREATE SEQUENCE tries;
CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF mod(nextval('tries'), 2) = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5); END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT ON seatlab_visit INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION hang_up();
"""

PILOT = """
import json, sys, seatlab
from seatlab.errors import explain
from tests.support import failing_disk

failing_disk.install(by_position=True)
study = json.loads(sys.argv[1])
seatlab.run(study, "clean", quiet=True, workers=1)
failing_disk.SWITCH.touch()
while True:
    try:
        seatlab.run(study, "faulty", quiet=True, workers=1)
        break
    except Exception as error:
        assert "disk is full" in explain(error) and "The app failed" not in explain(error), repr(error)
"""


def test_in_a_pilot_that_is_run_again_until_it_ends(project):
    with StandIn() as model:
        study = json.dumps({"config": "lottery", "seats": [models(model, 2)]})
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([sys.executable, "-c", PILOT, study], cwd=project, env=environment, check=True)
    name = table(project / "clean", "sessions")[0]["session"]
    for file in ("lottery", "decisions", "seats"):
        assert rows_of(project / "faulty", file, name) == rows_of(project / "clean", file, name)
    assert len(table(project / "faulty", "lottery")) == 4
    assert model.calls == 2 * len(lab.calls(project / "clean")), "no reply is paid for twice"
    assert len((project / "failing").read_text().splitlines()) > 25
