"""Pilots on pages with scripts, in a real browser. The stand-in answers by rule, and is no model."""

import asyncio
import random
import re
import subprocess
import sys

import pytest

from tests.support import lab, needs
from tests.support.browser_seats import SCRIPTS, latest, move, run, text_of
from tests.support.lab import seatlab, table, wait_until, write_study
from tests.support.standin import StandIn
from tests.support.studies import models

# By a phrase of the page, the moves in their order.
CENSUS = {
    "How much do you spend?": [(11, "Next"), (7, "Next")],
    "Open a door": [("Right",)],
    "Do you drive?": [("Yes", "Next"), ("Yes", "A <b>Beetle</b>", "Next")],
    "Your share": [(2, "look"), (4, "Next")],
    "Press f or j": [("j",)],
    "Rank the fruit": [("Plum", "Apple", None, None, "Next")],
    "Drag your circle": [("[1]", 120, 0, "Next")],
    '"Gamble"': [("Gamble",), ("Gamble",)],
    "You may lose all": [("Cancel",), ("OK",)],
    "How many?": [(3,)],
}


@pytest.fixture(scope="module", autouse=True)
def chromium():
    needs.chromium()


@pytest.fixture(scope="module")
def census(tmp_path_factory):
    folder, moves = tmp_path_factory.mktemp("census"), {key: iter(each) for key, each in CENSUS.items()}

    def reply(body):
        return move(body, *next(next(each for key, each in moves.items() if key in latest(body))))

    with StandIn(reply=reply) as model:
        done = run(folder, {"config": "census", "seats": [models(model, 1)]})
    assert done.returncode == 0, done.stderr
    return folder / "out", model


def test_every_kind_of_move_reaches_the_table(census):
    out, model = census
    [row] = table(out, "census")
    wanted = {
        "spend": "7",
        "door": "right",
        "drives": "1",
        "car": "A <b>Beetle</b>",
        "share": "4",
        "pressed": "j",
        "ranking": "Plum Apple Pear",
        "overlap": "120",
        "gamble": "1",
        "remembered": "right",
        "guess": "3",
    }
    assert {name: row[name] for name in wanted} == wanted
    assert 30 <= float(row["read_for"]) < 32, "the minimum time, on the pilot's clock"
    assert model.calls == sum(map(len, CENSUS.values())), "slides, tabs and waiting cost no call"
    sources = {row["field"]: row["source"] for row in table(out, "decisions")}
    assert (sources["spend"], sources["car"], sources["remembered"]) == ("repaired", "model", "page")


def test_the_model_reads_what_the_page_shows_and_nothing_else(census):
    messages = census[1].requests[-1]["messages"]
    read = "\n".join(text_of(message) for message in messages if message["role"] == "user")
    for shown in (
        *("SLIDE ONE", "SLIDE TWO", "SLIDE THREE", "TAB ONE", "TAB TWO: 42 cents", "An urn"),
        *("That is more than you have.", '"Next" is disabled', "The other person gets 24.", "GREEN [in red]"),
    ):
        assert shown in read
    assert "SECRET" not in read
    assert sum(part["type"] == "image_url" for part in messages[-1]["content"]) == 1, (
        "the canvas, not the urn"
    )


def test_random_seats_play_them_on_workers(tmp_path):
    study = {"config": "census", "sessions": 2, "seats": [{"agent": "scripted:random"}]}
    out = tmp_path / "out"
    done = seatlab("run", write_study(tmp_path, study), "--out", out, "--workers", 2, cwd=SCRIPTS)
    rows = table(tmp_path / "out", "census")
    assert [row["status"] for row in table(tmp_path / "out", "seats")] == ["finished"] * 2, done.stderr
    assert all(row["door"] in ("left", "right") and int(row["spend"] or 0) <= 10 for row in rows)


def bidder(slowest=0.0):
    """Outbids the highest bid up to 12, and then waits."""

    async def reply(body):
        await asyncio.sleep(random.uniform(0, slowest))
        read = "\n".join(map(text_of, body["messages"]))
        highest = int(read.rpartition("Highest bid: ")[2].split()[0])
        return move(body, highest + 2, "Bid") if highest < 12 else move(body, None, "Wait")

    return reply


def trades(out):
    return [(row["seat"], row["value"], row["source"], row["seconds"]) for row in table(out, "messages")]


def test_a_live_page_gives_the_same_data_when_slow_killed_or_reproduced(tmp_path):
    with StandIn(reply=bidder()) as model:
        study = {"config": "auction", "seats": [models(model, 2)]}
        done = run(tmp_path, study, "fast")
        assert done.returncode == 0, done.stderr
        calls = model.calls
        assert calls <= 2 * 8, "six rounds of bids; then the ticking clock wakes nobody"
        assert "secret reserve" not in str(model.requests)
        model.reply = bidder(slowest=0.7)
        command = [*lab.SEATLAB, "run", write_study(tmp_path, study), "--out", tmp_path / "slow"]
        with subprocess.Popen(command, cwd=SCRIPTS, stderr=subprocess.DEVNULL) as killed:
            wait_until(lambda: model.calls >= calls + 9)
            killed.kill()
        done = run(tmp_path, study, "slow")
        assert done.returncode == 0, done.stderr
        assert model.calls <= 2 * calls + 2
    assert len(trades(tmp_path / "fast")) == 2 + 2 * 6
    assert trades(tmp_path / "slow") == trades(tmp_path / "fast")
    assert {row["timed_out"] for row in table(tmp_path / "fast", "auction")} == {"1"}
    done = seatlab("reproduce", tmp_path / "slow", "--out", tmp_path / "again", cwd=SCRIPTS)
    assert done.returncode == 0, done.stderr


def test_a_chat_is_read_and_answered(tmp_path):
    def reply(body):
        if "Hello\n> there" not in latest(body):
            return move(body, "Hello\nthere", None, "Wait")
        return move(body, None, "Yes", "Next")

    with StandIn(reply=reply) as model:
        done = run(tmp_path, {"config": "talk", "seats": [models(model, 2)]})
    assert done.returncode == 0, done.stderr
    said = [(row["kind"], row["value"], row["source"]) for row in table(tmp_path / "out", "messages")]
    assert said == [("chat", "Hello\nthere", "model")] * 2
    assert [row["vote"] for row in table(tmp_path / "out", "talk")] == ["1", "1"]
    assert model.calls == 4


def test_check_lists_the_pages_that_need_a_browser(tmp_path):
    with StandIn() as model:
        study = write_study(tmp_path, {"config": "talk_and_bid", "seats": [models(model, 2)]})
        done = seatlab("check", study, cwd=SCRIPTS)
    assert re.search(r"talk/Talk: [1-9][\d.]+ call", done.stdout), done.stderr
    assert re.search(r"auction/Bid \(.*script.*\): [1-9][\d.]+ call", done.stdout), done.stdout[-500:]
    assert model.calls == 0


def test_a_plain_study_never_imports_playwright(tmp_path):
    study = write_study(tmp_path, {"config": "volunteer", "seats": [{"agent": "scripted:random"}]})
    code = "import seatlab, sys; seatlab.run(sys.argv[1], out=sys.argv[2]); print(*sys.modules)"
    command = [sys.executable, "-c", code, study, tmp_path / "out"]
    done = subprocess.run(command, cwd=SCRIPTS, capture_output=True, text=True)
    assert "llm_bots.seat.browser_visit" in done.stdout, done.stderr
    assert "playwright" not in done.stdout
