"""What users' own apps do that the built-in games never would."""

import json
import shutil

import pytest

from tests.support.closed_port import CLOSED
from tests.support.console import Console
from tests.support.either_server import HAZARDS
from tests.support.lab import (
    Client,
    Person,
    Server,
    play_together,
    seatlab,
    serving,
    table,
    wait_until,
    write_study,
)
from tests.support.postgres import postgres
from tests.support.standin import StandIn, error
from tests.support.stock_otree import FOREIGN
from tests.support.studies import flipvote, models

HUMAN, SCRIPT = {"agent": "human"}, {"agent": "scripted:random"}


def advance(server, admin, seat):
    [session] = Console(server).state()["sessions"]
    code = server.links[seat].rpartition("/")[2] if seat is not None else ""
    form = {"csrftoken": admin.token, "selected_participant": code, "advancemode": "all"}
    admin.request(f"/AdvanceSession/{session['code']}", form)
    assert admin.status == 200


def test_a_pilot_asks_what_a_page_without_a_way_on_means_and_exports_extra_data(tmp_path):
    study = {"config": "held", "seats": [SCRIPT | {"count": 2}]}
    done = seatlab("run", write_study(tmp_path, study), "--out", tmp_path / "stuck", cwd=HAZARDS)
    assert done.returncode == 1
    assert "held/Hold has no way on" in done.stderr
    assert table(tmp_path / "stuck", "sessions")[0]["complete"] == "0"

    path = write_study(tmp_path, {"dead_ends": {"Hold": "advance"}} | study)
    assert seatlab("run", path, "--out", tmp_path / "out", cwd=HAZARDS).returncode == 0
    stakes = {row["seat"]: int(row["stake"]) for row in table(tmp_path / "out", "held") if row["second"]}
    trades = table(tmp_path / "out", "held_trade")
    assert {row["seller_seat"]: float(row["price"]) * 2 for row in trades} == stakes
    assert {(row["round"], row["group"]) for row in trades} == {("1", "1")}
    assert {row["seat"]: json.loads(row["wealth"]) for row in table(tmp_path / "out", "seats")} == {
        seat: [str(stake)] for seat, stake in stakes.items()
    }
    assert seatlab("report", "out", "--out", "report", cwd=tmp_path).returncode == 0


def test_a_replacement_knows_the_rules_but_not_the_person_and_waits_for_the_experimenter(tmp_path):
    (tmp_path / "labels.txt").write_text("Window-Desk\nDoor-Desk\n", "utf-8")
    with StandIn() as model:
        study = {
            "config": "held",
            "seats": [HUMAN | {"count": 2}, models(model, 0)],
            "lab": {"labels": "labels.txt"},
        }
        with serving(study, tmp_path, project=HAZARDS) as server:
            assert "held has no consent_app" in server.output
            console, admin = Console(server), server.admin()
            leaver, stayer = (Person(link).play() for link in server.links)
            assert "Window-Desk" in leaver.seen[0].html
            [session] = console.state()["sessions"]
            assert [seat["state"] for seat in session["seats"]] == ["playing"] * 2
            seat = session["seats"][0]
            assert console.command("take-over", seats={seat["id"]: seat["takeover"]}) is None
            advance(server, admin, None)
            stayer.look()
            stayer.play()
            server.wait_until_complete()
    [request] = model.requests
    assert "these are the rules" in str(request)
    assert "Desk" not in str(request)
    assert [(row["label"], row["status"], row["amount"]) for row in table(server.out, "payments")] == [
        ("Window-Desk", "dropout", "5.00"),
        ("Door-Desk", "finished", "-15.00"),
    ]


def test_an_app_that_regroups_cannot_silently_undo_the_composition(tmp_path):
    study = {
        "config": "held",
        "people_per_group": [2, 0],
        "seats": [HUMAN | {"count": 2}, SCRIPT | {"count": 2}],
    }
    done = seatlab("check", write_study(tmp_path, study), cwd=HAZARDS)
    assert "held forms its own groups in round 1" in done.stderr


def test_advancing_an_empty_seat_pays_nobody_and_changed_code_is_recorded(tmp_path):
    project = shutil.copytree(HAZARDS, tmp_path / "project")
    with serving({"config": "held", "seats": [HUMAN | {"count": 2}]}, tmp_path, project=project) as server:
        advance(server, server.admin(), 0)
        assert (
            "It is a Seatlab server"
            in seatlab("join", server.links[1], "--agent", "scripted:random", cwd=tmp_path).stderr
        )
        server.stop()
        (project / "held" / "End.html").write_text("{{ block content }}Bye{{ endblock }}", "utf-8")
        server.start()
        assert "held has changed since" in server.output
    assert {(row["status"], row["amount"]) for row in table(server.out, "payments")} == {("absent", "0.00")}
    assert " then " in table(server.out, "sessions")[0]["versions"]


def test_each_lab_folder_draws_its_own_seed_and_a_browser_gets_one_seat(tmp_path):
    path = write_study(tmp_path, flipvote(HUMAN, SCRIPT | {"count": 2}, rounds=1, sessions=2))
    path.write_text(path.read_text("utf-8").replace("seed = 1\n", ""), "utf-8")
    names = []
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        with serving(None, tmp_path / day, arguments=[path]) as server:
            if day == "monday":
                person = Person(server.url)
                person.request("/", {})
                person.play()
                assert person.request("/", {}).path == person.page.path  # their own payment page
                assert "/Consent/" in Client(server.url).request("/", {}).path
                server.kill()
                server.start()
        names += [row["session"] for row in table(server.out, "sessions")]
    assert len(names) == len(set(names)) == 4


def test_a_folder_refuses_a_database_that_is_not_its_own(tmp_path):
    path = write_study(tmp_path, flipvote(SCRIPT | {"count": 3}))
    with postgres() as url:
        assert seatlab("run", path, "--out", "out", cwd=tmp_path, env={"DATABASE_URL": url}).returncode == 0
        other = {"DATABASE_URL": url.removesuffix("postgres") + "template1"}
        for command in (["run", path, "--out", "out"], ["export", "out"]):
            assert (
                "not in the database that DATABASE_URL names"
                in seatlab(*command, cwd=tmp_path, env=other).stderr
            )
    assert len(table(tmp_path / "out", "flipvote_app")) == 6


def test_a_begun_session_takes_another_port_and_a_server_keeps_a_pilots_budget(tmp_path):
    priced = {"price": {"input": 1, "output": 1}, "max_tokens": 50}
    with StandIn(reply=lambda body: error(401, "Bad key.")) as broken, StandIn() as model:
        for endpoint in (broken, model):
            study = flipvote(models(endpoint, **priced), rounds=18, limits={"budget_usd": 0.05})
            done = seatlab("run", write_study(tmp_path, study), "--out", "out", cwd=tmp_path)
        assert "budget" in done.stderr
        paid = model.calls
        assert paid
        server = Server(None, tmp_path)
        server.start()
        try:
            wait_until(lambda: "stopped and will try again" in server.output)
        finally:
            server.stop()
    assert model.calls < 2 * paid


def test_pages_go_to_no_provider_that_the_consent_page_did_not_name(tmp_path):
    closed = {"HTTPS_PROXY": f"http://{CLOSED}", "OPENAI_API_KEY": "sk-test-not-a-key"}
    with StandIn() as model:
        study = flipvote(HUMAN, {"agent": "openai:x", "count": 2})
        with serving(study, tmp_path, env={"OPENAI_BASE_URL": model.url}) as server:
            person = Person(server.links[0]).play(until="Results")
            assert "Nothing is sent" in person.seen[0].html
            server.kill()
            server.arguments, server.env = [], closed | {"OPENAI_BASE_URL": "https://models.example/v1"}
            server.start()
            person.play()
            server.wait_until_complete()
    assert (
        "People were not told that pages go to models.example" in table(server.out, "decisions")[-1]["reason"]
    )


@pytest.mark.parametrize("seat", [0, 1])
def test_a_takeover_after_the_decision_leaves_the_round_to_the_people(tmp_path, seat):
    study = {"config": "dictator", "settings": {"quiz": False}, "seats": [HUMAN | {"count": 2}]}
    with serving(study, tmp_path) as server:
        people = [Person(link) for link in server.links]
        while waiting := [p for p in people if not (p.page and "/Results/" in p.page.path)]:
            for person in waiting:
                person.step()
        console = Console(server)
        left = console.state()["sessions"][0]["seats"][seat]
        assert console.command("take-over", seats={left["id"]: left["takeover"]}) is None
    assert {(row["seat_kind"], row["group_kind"]) for row in table(server.out, "split_app")} == {
        ("human", "human")
    }


def test_people_finish_although_their_last_pages_are_skipped_or_wait_pages(tmp_path):
    project = shutil.copytree(FOREIGN, tmp_path / "project")
    app = project / "trust" / "__init__.py"
    app.write_text(app.read_text("utf-8").replace("Return, WaitForAll, Results]", "Return]"), "utf-8")
    with serving({"config": "trust", "seats": [HUMAN | {"count": 2}]}, tmp_path, project=project) as server:
        play_together(map(Person, server.links))
    assert [row["status"] for row in table(server.out, "payments")] == ["finished"] * 2
    assert table(server.out, "sessions")[0]["complete"] == "1"
