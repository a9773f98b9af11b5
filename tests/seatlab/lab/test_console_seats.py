"""Who holds up whom, and sessions that cannot go on, in an oTree project that knows nothing of Seatlab."""

import shutil

import pytest

from tests.support.console import Console
from tests.support.lab import Person, serving, wait_until, write_study
from tests.support.postgres import postgres
from tests.support.stock_otree import FOREIGN


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    project = shutil.copytree(FOREIGN, folder / "project")
    with serving(None, folder, project=project) as running:
        yield running


def start(server, config, name, agent="human"):
    study = {"config": config, "name": name, "seats": [{"agent": agent, "count": 4}]}
    console = Console(server)
    return console, console.start(write_study(server.cwd, study, f"{name}.toml").name)


def people_of(console, session):
    return {number: Person(seat["link"]) for number, seat in console.seats(session).items()}


def waits(console, session):
    seats = console.seats(session).values()
    return {seat["number"]: seat["waits_for"] for seat in seats if seat["state"] == "waiting"}


@pytest.fixture
def postgres_server(tmp_path):
    project = shutil.copytree(FOREIGN, tmp_path / "project")
    with postgres() as url, serving(None, tmp_path, project=project, env={"DATABASE_URL": url}) as running:
        yield running


@pytest.mark.parametrize("fixture", ["server", "postgres_server"])
def test_waiting_follows_the_real_groups_to_the_cause(fixture, request):
    server = request.getfixturevalue(fixture)
    console, session = start(server, "trust", "groups")
    people = people_of(console, session)
    senders = [number for number, person in people.items() if "/Send/" in person.look().path]
    rows = [row for row in server.table("trust") if row["session"] == session["name"]]
    group = {int(row["seat"]): row["group"] for row in rows}
    partner = {s: next(n for n in people if n != s and group[n] == group[s]) for s in senders}
    quick, slow = senders
    assert waits(console, session) == {partner[sender]: [sender] for sender in senders}

    people[quick].submit()
    assert waits(console, session) == {
        quick: sorted([slow, partner[quick]]),
        partner[quick]: [],  # its page is open, and its browser has yet to move on
        partner[slow]: [slow],
    }

    people[partner[quick]].look()
    people[partner[quick]].submit({"returned": 0})
    assert waits(console, session) == {number: [slow] for number in people if number != slow}
    seat = console.seats(session)[slow]
    assert seat["holds_up"] == 3
    assert seat["place"] == {"app": "trust", "round": 1, "rounds": 2, "page": "Send", "awaits": None}


def test_groups_that_form_on_arrival(server):
    console, session = start(server, "arrival", "lobby")
    people = people_of(console, session)
    people[1].look()
    assert waits(console, session) == {1: []}
    assert console.seats(session)[1]["place"]["awaits"] == "arrivals"
    people[4].look()
    people[4].submit()
    people[1].look()
    assert waits(console, session) == {4: [1]}
    assert [seat["state"] for seat in console.seats(session).values()][1:3] == ["absent", "absent"]


def test_stuck_bots_and_a_session_that_cannot_go_on_are_shown(server):
    server.stop()
    source = server.cwd / "trust" / "__init__.py"
    stock = source.read_text("utf-8")
    source.write_text(stock.replace("sum(group.sent", "sum(group.sent / 0"), "utf-8")
    server.start()
    console, session = start(server, "trust", "broken", "scripted:random")
    [stuck] = wait_until(lambda: [alert for alert in console.state()["alerts"] if alert["key"] == "stuck"])
    assert "ZeroDivisionError" in stuck["text"]
    assert any(seat["stuck"] for seat in console.session(session["name"])["seats"])

    server.stop()
    source.write_text(stock.replace("[Send, WaitForSender, Return, WaitForAll, Results]", "[Send]"), "utf-8")
    server.start()
    frozen = Console(server).session(session["name"])
    assert frozen["frozen"] == "the pages of trust have changed"
    assert "WaitForAll" in [seat["place"]["page"] for seat in frozen["seats"]]
