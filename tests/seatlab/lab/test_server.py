"""`seatlab serve`, as a room of people meets it."""

import csv
import json
import os
import re
import shutil
import socket
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from llm_bots.pages import mechanics
from tests.support.audit import audit_flipvote
from tests.support.either_server import HAZARDS, either_server
from tests.support.lab import Client, Person, calls, play_together, seatlab, serving, table, wait_until
from tests.support.postgres import postgres
from tests.support.standin import StandIn, error
from tests.support.studies import flipvote, models

HUMAN = {"agent": "human"}
SCRIPTS = {"agent": "scripted:equilibrium", "count": 2}


def test_people_models_and_both_give_the_same_columns_and_types(tmp_path):
    full = {"quiz": True, "practice": True, "questionnaire": True}
    books = []
    with StandIn() as model:
        for people in (3, 1, 0):
            folder = tmp_path / str(people)
            folder.mkdir()
            study = flipvote(HUMAN | {"count": people}, models(model, 3 - people), rounds=3, settings=full)
            with serving(study, folder) as server:
                play_together(Person(link) for link in server.links)
                server.wait_until_complete()
            assert audit_flipvote(server.out) == 9
            kinds = Counter(row["seat_kind"] for row in table(server.out, "seats"))
            assert kinds == +Counter(human=people, llm=3 - people)
            assert {row["group_kind"] for row in table(server.out, "flipvote_app")} == {
                {3: "human", 1: "mixed", 0: "bot"}[people]
            }
            books.append(table(server.out, "codebook"))
    assert books[0] == books[1] == books[2]


def test_nothing_shareable_holds_a_code_a_label_a_key_or_a_secret(tmp_path):
    (tmp_path / "labels.txt").write_text("Window-Desk\n", encoding="utf-8")
    key = "sk-test-0123456789abcdef"
    with StandIn() as model:
        study = flipvote(HUMAN, models(model, 2), lab={"labels": "labels.txt"})
        with serving(study, tmp_path, env={"OPENAI_API_KEY": key}) as server:
            Person(server.links[0]).play()
            server.wait_until_complete()
        assert key in model.headers[0]["Authorization"]
    assert seatlab("export", server.out, "--zip", "share.zip", cwd=tmp_path).returncode == 0
    shutil.unpack_archive(tmp_path / "share.zip", tmp_path / "shared")
    with closing(sqlite3.connect(server.out / "db.sqlite3")) as database:
        codes = [code for (code,) in database.execute("SELECT code FROM otree_participant")]
    shared = "".join(path.read_text("utf-8") for path in (tmp_path / "shared").iterdir()) + server.output
    assert "flipvote-seed1-1" in shared
    assert [word for word in [*codes, *server.secrets.values(), key, "Window-Desk"] if word in shared] == []
    assert not any(key.encode() in path.read_bytes() for path in server.out.rglob("*") if path.is_file())
    [payment] = table(server.out, "payments")
    assert payment["label"] == "Window-Desk"
    assert re.fullmatch(r"\d+\.\d\d", payment["amount"])
    assert all(
        float(row["seconds"]) > 0 for row in table(server.out, "decisions") if row["source"] == "human"
    )


def test_the_room_address_seats_people_once_and_then_says_that_it_is_full(tmp_path):
    with serving(flipvote(HUMAN | {"count": 2}, SCRIPTS | {"count": 1}), tmp_path) as server:
        first, second, late = (Client(server.url) for _ in range(3))
        assert "Take a seat" in late.request().html
        seats = [client.request("/", {}).path for client in (first, second)]
        assert len(set(seats)) == 2
        assert first.request().path == seats[0]
        assert "This session is full" in late.request("/", {}).html
        with closing(sqlite3.connect(server.out / "db.sqlite3")) as database:
            [(code,)] = database.execute("SELECT code FROM seatlab_seat WHERE kind = 'scripted'")
        assert "not for a person" in late.request(f"/InitializeParticipant/{code}").html
        late.request(seats[0], b"x" * 1_100_000)
        assert late.status == 413


def test_a_lab_computer_finds_its_seat_by_label(tmp_path):
    (tmp_path / "pcs.csv").write_text("Room 1;\n\nLabel;Row\nPC01;1\nPC02;1\n", encoding="utf-8-sig")
    study = flipvote(HUMAN | {"count": 2}, SCRIPTS | {"count": 1}, lab={"labels": "pcs.csv"})
    with serving(study, tmp_path) as server:
        code = server.links[1].rpartition("/")[2]
        assert code in Client(server.url).request("/?participant_label=pc02").path
        assert "in use" in Client(server.url).request("/?participant_label=PC02").html
        assert "Label not found" in Client(server.url).request("/", {"participant_label": "PC09"}).html


def test_somebody_who_declines_is_replaced_and_gets_the_show_up_fee(tmp_path):
    with StandIn() as model, serving(flipvote(HUMAN | {"count": 2}, models(model, 1)), tmp_path) as server:
        leaver, stayer = Person(server.links[0], lambda screen: {"consent": 0}), Person(server.links[1])
        assert "2 people and 1 language model" in stayer.look().html
        assert "show-up fee" in leaver.play().page.html
        assert leaver.status == 403
        assert "2 language models" in stayer.play(until="ChooseRule").page.html
        stayer.play()
        server.wait_until_complete()
    assert table(server.out, "payments")[0].items() >= {"status": "declined", "amount": "9.00"}.items()
    sources = [row["source"] for row in table(server.out, "decisions") if row["seat"] == "1"]
    assert sources[0] == "human"
    assert set(sources[1:]) == {"model"}
    assert {row["seat_kind"] for row in table(server.out, "flipvote_app") if row["seat"] == "1"} == {"llm"}
    audit_flipvote(server.out)


def test_a_failing_model_strands_nobody_and_its_fallback_is_marked(tmp_path):
    billing = error(429, "You exceeded your current quota.", "insufficient_quota")
    with StandIn(reply=lambda body: billing) as model:
        study = flipvote(HUMAN, models(model, 2, fallback="scripted:equilibrium"))
        with serving(study, tmp_path) as server:
            assert "/Payment/" in Person(server.links[0]).play().page.path
            server.wait_until_complete()
    bots = [row for row in table(server.out, "flipvote_app") if row["seat_kind"] == "llm"]
    assert {(row["source"], row["choice"], row["after_fallback"]) for row in bots} == {("fallback", "", "1")}
    assert len(calls(server.out)) <= 2
    audit_flipvote(server.out)


def test_pacing_is_recorded_apart_from_the_models_own_time(tmp_path):
    with serving(flipvote(HUMAN, SCRIPTS | {"pace": [0.3, 0.4]}, rounds=1), tmp_path) as server:
        Person(server.links[0]).play()
        server.wait_until_complete()
    for row in table(server.out, "decisions"):
        assert bool(row["paced_seconds"]) == (row["source"] == "scripted")


@pytest.mark.parametrize(("wanted", "kinds"), [(1, ["mixed"] * 3), ([3, 0, 1], ["human", "bot", "mixed"])])
def test_groups_have_the_designed_composition_in_every_round(tmp_path, wanted, kinds):
    people = 6 if wanted == 1 else 8
    seats = HUMAN | {"count": people}, SCRIPTS | {"count": 18 - people}
    study = flipvote(*seats, rounds=3, settings={"matching_group_size": 6}, people_per_group=wanted)
    with serving(study, tmp_path) as server:
        play_together(Person(link) for link in server.links)
        server.wait_until_complete()
    rows = table(server.out, "flipvote_app")
    found = sorted({(row["matching_group"], row["group_kind"]) for row in rows})
    assert [number for number, _ in found] == list("123")
    assert sorted(kind for _, kind in found) == sorted(kinds)
    in_mixed = [row for row in rows if row["group_kind"] == "mixed" and row["seat_kind"] == "human"]
    assert set(Counter((row["round"], row["group"]) for row in in_mixed).values()) == {1}
    assert len({row["position"] for row in in_mixed}) > 1


def test_closed_browsers_time_out_together_and_no_default_passes_as_a_choice(tmp_path):
    study = {"config": "clock", "settings": {"seconds": 1}, "seats": [HUMAN | {"count": 6}]}
    with serving(study, tmp_path, project=HAZARDS) as server:
        for link in server.links:
            Client(link).request()
        wait_until(lambda: sum(row["field"] == "again" for row in server.table("decisions")) == 6)
    assert {(row["source"], row["value"]) for row in table(server.out, "decisions")} == {("timeout", "0")}
    assert {(row["bid"], row["again"], row["source"]) for row in table(server.out, "clock")} == {
        ("", "", "timeout")
    }


def test_a_session_from_otrees_own_pages_can_have_bots_and_pays_only_people(tmp_path, browser):
    with either_server("seatlab", tmp_path) as lab:
        page = browser.new_page()
        page.goto(f"{lab.url}/create_session")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", lab.server.secrets["admin_password"])
        page.keyboard.press("Enter")
        page.wait_for_url("**/console")
        page.goto(f"{lab.url}/create_session")
        page.select_option("[name=session_config]", "clock")
        page.fill("[name=num_participants]", "2")
        page.get_by_text("Configure session").locator("visible=true").click()
        page.fill('[name="clock.bot_seats"]', "1")
        page.fill('[name="clock.seconds"]', "60")
        page.click("#btn-create-session")
        page.wait_for_url("**/SessionStartLinks/*")
        code = page.url.rpartition("/")[2]
        [link] = wait_until(lambda: lab.server.links)
        Person(link).play()
        lab.server.wait_until_complete()
        assert sorted(row["seat_kind"] for row in lab.server.table("seats")) == ["human", "scripted"]
        assert re.search(
            r"Total payments</th>\s*<td>€5.00", lab.admin().request(f"/SessionPayments/{code}").html
        )
        with pytest.raises(OSError, match="bot_seats must be"):
            lab.create_session("clock", 2, bot_seats=3)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_changed_app_gains_columns_and_its_old_session_still_exports(tmp_path, database, request):
    env = {}
    if database == "postgresql":
        manager = postgres()
        env["DATABASE_URL"] = manager.__enter__()
        request.addfinalizer(lambda: manager.__exit__(None, None, None))
    with either_server("seatlab", tmp_path, **env) as lab:
        source = lab.folder / "risky" / "__init__.py"

        def restart_with(old, new):
            lab.stop()
            source.write_text(source.read_text("utf-8").replace(old, new), "utf-8")
            lab.start()

        person = Person(
            lab.create_session("risky", 2).links[0], lambda _: {"message": "kept", "explode": False}
        )
        person.play(until="Show")
        restart_with("    bonus = ", "    added = models.IntegerField(initial=4)\n    bonus = ")
        assert "The old one is kept as" in lab.server.output
        assert "kept" in person.look().html
        restart_with("[Ask, Show, End]", "[Ask, End, Show]")
        assert "cannot go on" in person.look().html
        assert "the pages of risky have changed" in lab.server.output
        row = lab.server.table("risky")[0]
        assert (row["message"], row["added"], row["payoff"]) == ("kept", "4", "1")
    if database == "sqlite":
        [backup] = (lab.server.out / "backups").iterdir()
        with closing(sqlite3.connect(backup)) as old:
            assert old.execute("SELECT count(*) FROM risky_player WHERE message = 'kept'").fetchone() == (1,)


def test_stock_otree_breaks_on_a_new_column(tmp_path):
    with either_server("stock", tmp_path) as stock:
        link = stock.create_session("risky", 2).links[0]
        stock.stop()
        source = stock.folder / "risky" / "__init__.py"
        source.write_text(
            source.read_text("utf-8").replace(
                "    bonus = ", "    added = models.IntegerField()\n    bonus = "
            ),
            "utf-8",
        )
        stock.start()
        client = Client(link)
        client.request()
        assert client.status == 500


def test_a_browser_that_leaves_a_page_abruptly_puts_no_traceback_on_the_screen(tmp_path):
    with serving(flipvote(HUMAN, SCRIPTS), tmp_path) as server:
        path = f"/auto_advance?participant_code={server.links[0].rpartition('/')[2]}&page_index=1"
        for _ in range(300):  # about one in ten hits the moment
            with socket.create_connection(("127.0.0.1", server.port)) as browser:
                browser.sendall(
                    f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                    f"Sec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n\r\n".encode()
                )
                assert b" 101 " in browser.recv(1000)
                browser.sendall(b"\x88\x80\0\0\0\0")  # goodbye
                browser.recv(1)  # closing with the rest unread resets the connection
    assert "Traceback" not in server.output


def test_the_server_is_one_process_on_loopback_and_one_to_a_folder(tmp_path):
    with serving(flipvote(HUMAN, SCRIPTS), tmp_path) as server:
        with pytest.raises(ConnectionRefusedError), socket.socket() as other_address:
            other_address.connect(("127.0.0.2", server.port))
        again = seatlab("serve", "--out", server.out, "--port", 0, cwd=tmp_path)
        assert "Another Seatlab command is running" in again.stderr
        taken = seatlab("serve", "--out", "other", "--port", server.port, cwd=tmp_path)
        assert f"Port {server.port} is in use" in taken.stderr
        assert not mechanics.is_wait_page(Client(server.links[0]).request())
        if os.name == "posix":
            assert (server.out / "secrets.json").stat().st_mode & 0o077 == 0
    assert server.process.returncode == 0
    assert "Traceback" not in server.output
    assert json.loads((server.out / "manifest.json").read_text("utf-8"))["files"]["seats.csv"]["rows"] == 3
    with (server.out / "links.csv").open(encoding="utf-8") as links:
        assert next(csv.reader(links)) == ["session", "seat", "url"]
