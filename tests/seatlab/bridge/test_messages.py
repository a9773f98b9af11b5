"""Live and chat messages on a server, and its timers while it cannot answer."""

import json
import shutil
import signal
import sqlite3
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import data_export
import seatlab
from llm_bots.pages import mechanics
from tests.support import sockets
from tests.support.console import Console
from tests.support.lab import Client, serving, table, wait_until

PROJECT = Path(__file__).parents[2] / "projects" / "talk"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talk")
    with serving(None, folder, project=shutil.copytree(PROJECT, folder / "project")) as running:
        running.console = Console(running)
        yield running


class Pair:
    """A new session of two people, who have opened its first page."""

    def __init__(self, server, labels=("first", "second")):
        self.server, rest = server, Client(server.url)
        key = {"otree-rest-key": server.secrets["rest_key"]}
        wanted = json.dumps({"session_config_name": "market", "num_participants": 2}).encode()
        self.code = json.loads(rest.request("/api/sessions", wanted, key).html)["code"]
        seats = json.loads(rest.request(f"/api/get_session/{self.code}", b"{}", key).html)["participants"]
        self.name = max(server.console.state()["sessions"], key=lambda session: session["id"])["name"]
        self.people = [Client(f"{server.url}/InitializeParticipant/{seat['code']}") for seat in seats]
        self.pages = [
            person.request(f"?participant_label={label}")
            for person, label in zip(self.people, labels, strict=True)
        ]

    def bid(self):
        for person, page in zip(self.people, self.pages, strict=True):
            person.request(page.path, {"bid": 4})
        self.pages = [person.request() for person in self.people]
        return self

    def rows(self, file, *columns):
        rows = [row for row in self.server.table(file) if row["session"] == self.name]
        return [tuple(row[column] for column in columns) for row in rows]


@pytest.mark.parametrize(("page", "message"), [("Bid", "fail"), ("Bid", "bad reply"), ("Again", "fail")])
def test_nothing_of_a_failing_live_method_is_saved_or_sent(server, page, message):
    pair = Pair(server) if page == "Bid" else Pair(server).bid()
    with sockets.live(server, pair.pages[0]) as own, sockets.live(server, pair.pages[1]) as other:
        assert own.ask(message) == {"otree_success": False, "live_method_payload": None}
        assert own.ask("fine")["live_method_payload"] == "fine"
        assert other.receive()["live_method_payload"] == "fine"
    assert pair.rows("payments", "amount")[0] == ("15.00" if page == "Bid" else "27.00",)
    assert len(pair.rows("market_offer", "price")) == 1
    assert pair.rows("messages", "page", "value") == [(page, '"fine"')]


def test_a_replaced_persons_messages_are_not_accepted(server):
    pair = Pair(server)
    waiting = pair.people[0].request(pair.pages[0].path, {"bid": 4})  # where the bot must stay too
    seat = server.console.session(pair.name)["seats"][0]
    assert "error" not in (server.console.command("take-over", seats={seat["id"]: seat["takeover"]}) or {})
    with sockets.live(server, waiting) as replaced:
        replaced.send("too late")
    with sockets.chat(server, pair.pages[0]) as (replaced, _, message):
        replaced.send(message("too late"))
    with sockets.live(server, pair.pages[1]) as other:
        assert other.ask("fine")["live_method_payload"] == "fine"
    with sockets.chat(server, pair.pages[1]) as (_, history, _):
        assert history == []
    assert pair.rows("market_offer", "seat") == pair.rows("messages", "seat") == [("2",)]


def test_messages_are_exported_and_stay_text(server, tmp_path):
    pair, typed = Pair(server), '=1+1, "zwölf"\n<b>'
    with sockets.chat(server, pair.pages[1]) as (socket, _, message):
        assert socket.ask(message(typed))[0]["body"] == typed
        socket.ask(message("half \ud83d"))
    with sockets.live(server, pair.bid().pages[0]) as socket:
        socket.ask({"offer": [3, "é"]})
    columns = ("seat", "seat_kind", "app", "round", "page", "kind", "channel", "value", "source")
    assert pair.rows("messages", *columns) == [
        ("2", "human", "market", "1", "Bid", "chat", "1", f"'{typed}", "human"),
        ("2", "human", "market", "1", "Bid", "chat", "1", "half \\ud83d", "human"),
        ("1", "human", "market", "1", "Again", "live", "", '{"offer": [3, "é"]}', "human"),
    ]
    assert all(0 < float(seconds) < 90 for (seconds,) in pair.rows("messages", "seconds"))
    described = [row["column"] for row in table(server.out, "codebook") if row["table"] == "messages.csv"]
    assert described == list(table(server.out, "messages")[0])

    seatlab.export(server.out, formats=["parquet", "xlsx", "stata"], zip_to=tmp_path / "all.zip")
    assert {"messages.csv", "messages.dta"} <= set(zipfile.ZipFile(tmp_path / "all.zip").namelist())
    assert typed in set(data_export.load(tmp_path / "all.zip")["messages"]["value"])
    assert typed in set(pd.read_parquet(server.out / "messages.parquet")["value"])


def test_chat_that_only_otree_has_recorded_is_exported_alike(server, tmp_path):
    """The first release had no table of messages."""
    pair = Pair(server)
    with sockets.chat(server, pair.pages[0]) as (socket, _, message):
        socket.ask(message("before the bid"))
    pair.people[0].request(pair.pages[0].path, {"bid": 4})
    with sockets.chat(server, pair.pages[1]) as (socket, _, message):
        socket.ask(message("still on the page"))
    recorded = [row for row in server.table("messages") if row["session"] == pair.name]
    copy = shutil.copytree(server.out, tmp_path / "out", ignore=shutil.ignore_patterns("db.sqlite3*"))
    with closing(sqlite3.connect(server.out / "db.sqlite3")) as source:
        source.backup(old := sqlite3.connect(copy / "db.sqlite3"))
    old.executescript("DROP TABLE seatlab_message")
    old.close()
    found = [row for row in table(seatlab.export(copy), "messages") if row["session"] == pair.name]
    assert len(found) == 2
    for row, expected in zip(found, recorded, strict=True):
        assert float(row.pop("seconds")) == pytest.approx(float(expected.pop("seconds")), abs=2)
        assert row == expected


def test_a_deleted_sessions_messages_pass_to_no_other(server):
    pair = Pair(server)
    with sockets.chat(server, pair.pages[0]) as (socket, _, message):
        socket.ask(message("from a trial"))
    with closing(sqlite3.connect(server.out / "db.sqlite3", timeout=60)) as database:
        deleted = database.execute("SELECT id FROM otree_session WHERE code = ?", [pair.code]).fetchone()
    with sockets.as_admin(server, "/delete_sessions") as socket:
        assert socket.ask([pair.code]) == "ok"
    with sockets.live(server, pair.pages[0]) as socket:
        socket.send("into the void")
    following = Pair(server)
    assert (server.console.session(following.name)["id"],) == deleted  # SQLite gives it the same ids
    assert not {"from a trial", '"into the void"'} & {row["value"] for row in server.table("messages")}


def test_creating_a_session_takes_no_part_of_a_live_method_with_it(server):
    pair, holding = Pair(server).bid(), server.cwd / "holding"
    with (
        sockets.live(server, pair.pages[0]) as socket,
        sockets.as_admin(server, "/create_demo_session") as admin,
    ):
        socket.send("hold and fail")
        wait_until(holding.exists)
        admin.send({"session_config": "market"})
        time.sleep(1.5)
        holding.unlink()
        assert not socket.receive()["otree_success"]
        wait_until(lambda: "session_url" in admin.receive())
    assert pair.rows("messages", "value") == pair.rows("market_offer", "price") == []


def test_the_admin_pages_read_the_folders_database(server):
    pair, admin = Pair(server).bid(), server.admin()
    assert "4" in str(json.loads(admin.request(f"/session_data/{pair.code}").html))
    assert admin.request("/server_check") and admin.status == 200


def test_live_methods_draw_anew_for_each_message(server):
    pair = Pair(server)
    with sockets.live(server, pair.pages[0]) as socket:
        assert len({socket.ask("draw")["live_method_payload"] for _ in range(3)}) == 3


def test_an_answer_counts_from_its_arrival_while_another_seat_holds_the_server(server):
    pair, holding = Pair(server, ("timed", "second")).bid(), server.cwd / "holding"
    with sockets.live(server, pair.pages[1]) as socket, ThreadPoolExecutor() as threads:
        socket.send("hold")
        wait_until(holding.exists)
        threads.submit(pair.people[0].request, pair.pages[0].path, {"again": 2})
        time.sleep(7.5)
        holding.unlink()
    ((value, source, seconds),) = pair.rows("decisions", "value", "source", "seconds")[1:2]
    assert (value, source) == ("2", "human")
    assert float(seconds) < 6


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot stop a process by a signal")
def test_timers_stop_while_the_computer_sleeps(server):
    pair = Pair(server, ("timed", "second")).bid()
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(7.5)
    server.process.send_signal(signal.SIGCONT)
    assert mechanics.seconds_left(pair.people[0].request()) > 0
    pair.people[0].request(pair.pages[0].path, {"again": 2})
    assert pair.rows("decisions", "value", "source")[1] == ("2", "human")
