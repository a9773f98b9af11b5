"""The console's addresses, over HTTP."""

import json
from html import unescape

import pytest

from tests.support.console import GUARD, Console
from tests.support.lab import Client, Person, serving, wait_until, write_study
from tests.support.standin import MODEL, StandIn, error
from tests.support.studies import flipvote, models

KEY = "sk-only-for-this-test-0123456789"
PRICE = {"input": 1, "output": 2}
HUMAN = {"agent": "human"}
RANDOM = {"agent": "scripted:random"}
READS = [
    "",
    "/console.js",
    "/state",
    "/studies",
    "/qr",
    "/sheet?id=1",
    "/receipts?id=1",
    "/dataset.zip",
    "/payments.csv",
]
COMMANDS = [
    *("preflight", "check-study", "estimate", "open-study", "take-over", "move-seat", "close"),
    *("free-computers", "paid", "pause", "use-fallbacks", "retry-models", "budget"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(None, tmp_path_factory.mktemp("lab"), env={"OPENAI_API_KEY": KEY}) as running:
        yield running


@pytest.fixture
def console(server):
    """Each test's sessions are played to their end, so that the next test finds the lab at rest."""
    yield (console := Console(server))
    console.command("pause", paused=False)
    for session in console.state()["sessions"]:
        hand_over(console, *(seat for seat in session["seats"] if seat["takeover"]))
    wait_until(lambda: all(session["finished"] for session in console.read("state")["sessions"]))


def hand_over(console, *seats):
    return console.command("take-over", seats={seat["id"]: seat["takeover"] for seat in seats})


def offer(server, name, *seats, **top):
    return write_study(server.cwd, flipvote(*seats, name=name, **{"rounds": 1} | top), f"{name}.toml").name


def results(answer):
    return {check["name"]: check["result"] for check in answer["checks"]}


def test_every_address_needs_the_login(server, console):
    stranger = Client(server.url)
    for path in READS:
        assert stranger.request(f"/console{path}").path == "/login"
    for name in COMMANDS:
        assert stranger.request(f"/console/{name}", b'{"paused": true}', GUARD).path == "/login"
    assert not console.state()["bots"]["paused"]


def test_a_command_needs_a_post_that_no_other_site_can_send(console):
    for name in COMMANDS:
        console.client.request(f"/console/{name}", b'{"paused": true}', {"Content-Type": "text/plain"})
        assert console.client.status == 403
        console.client.request(f"/console/{name}?paused=true", headers=GUARD)
        assert console.client.status == 404
    assert not console.state()["bots"]["paused"]
    assert "frame-ancestors 'none'" in console.client.request("/console").headers["content-security-policy"]


def test_bad_requests_get_a_sentence(console):
    assert "not valid" in console.command("pause")["error"]
    assert "not valid" in console.command("budget", usd=-1)["error"]
    assert "not valid" in console.read("state?id=x")["error"]
    assert "not valid" in console.read(f"sheet?id={2**70}")["error"]
    assert console.read("qr?id=99999") == {"error": "No person has that seat."}
    assert "no such address" in console.read("routes.py")["error"]


def test_only_listed_studies_and_plain_models_are_taken(server, console, tmp_path):
    (server.cwd / "studies").mkdir()
    write_study(server.cwd / "studies", flipvote(RANDOM | {"count": 3}, name="listed"), "listed.toml")
    write_study(server.cwd, {"tool": {"x": 1}}, "pyproject.toml")
    outside = write_study(tmp_path, flipvote(RANDOM | {"count": 3}))
    names = [study["name"] for study in console.read("studies")]
    assert "studies/listed.toml" in names and "pyproject.toml" not in names
    for name in (str(outside), "studies/../studies/listed.toml", "pyproject.toml"):
        assert "not in the list" in console.command("open-study", study=name)["error"]
    for model in ("python:own.py:Agent", "scripted:own.py:play", "local:../folder"):
        answer = console.command("open-study", study="studies/listed.toml", model=model)
        assert answer["error"].startswith("Write the model as")


def test_a_faulty_study_gives_its_plain_error(server, console):
    study = offer(server, "faulty", HUMAN | {"count": 4})
    assert "4 seats do not divide into groups of 3" in console.command("check-study", study=study)["error"]
    study = offer(server, "faulty", {"agent": f"openai:{MODEL}", "count": 3, "api_key": KEY})
    assert KEY not in console.command("check-study", study=study)["error"]


def test_starting_again_opens_further_sessions(server, console):
    study = offer(server, "twice", RANDOM | {"count": 3}, sessions=2)
    assert not console.command("check-study", study=study)["again"]
    assert console.command("open-study", study=study)["opened"] == ["twice-seed1-1", "twice-seed1-2"]
    checked = console.command("check-study", study=study)
    assert (checked["again"], checked["sessions"], checked["people"], checked["bots"]) == (True, 2, 0, 6)
    assert console.command("open-study", study=study)["opened"] == ["twice-seed1-3", "twice-seed1-4"]


def test_preflight_refuses_a_model_that_the_provider_does_not_have(server, console):
    def reply(body):
        return None if body["model"] == MODEL else error(404, f"No such model for {KEY}.", "model_not_found")

    with StandIn(reply=reply) as model:
        study = offer(server, "mistyped", models(model, price=PRICE))
        good = console.command("check-study", study=study)
        bad = console.command("check-study", study=study, model="openai:typo")
        refusal = console.command("open-study", study=study, model="openai:typo")
    assert results(good) == {f"openai:{MODEL}": "ok", "Budget": "warning", "Disk": results(good)["Disk"]}
    assert results(bad)["openai:typo"] == "failed"
    assert "No such model" in refusal["error"] and KEY not in json.dumps([bad, refusal])
    assert not any("mistyped" in session["name"] for session in console.state()["sessions"])


def test_preflight_names_a_missing_key_and_a_budget_without_a_price(server, console):
    with StandIn() as model:
        study = offer(server, "keyless", models(model, api_key_env="NO_SUCH_KEY"), limits={"budget_usd": 1})
        checks = console.command("check-study", study=study)["checks"]
    assert [check["result"] for check in checks[:2]] == ["failed", "failed"]
    assert "NO_SUCH_KEY" in checks[0]["detail"] and "price" in checks[1]["detail"]


def test_a_stopped_model_is_shown_and_can_be_tried_again(server, console):
    broke = []

    def reply(body):
        return error(429, f"You exceeded your quota, {KEY}.", "insufficient_quota") if broke else None

    with StandIn(reply=reply) as model:
        study = offer(
            server, "bill", HUMAN, models(model, 2, price=PRICE), rounds=3, limits={"budget_usd": 5}
        )
        session = console.start(study)
        person = Person(console.seats(session)[1]["link"]).play(until="Results")
        broke.append(True)
        person.submit()
        person.play(until="Results")
        state = console.state()
        [alert] = state["alerts"]
        assert "billing" in alert["text"] and state["bots"]["fallbacks"] >= 2
        assert all(console.seats(session)[number]["fallbacks"] for number in (2, 3))
        assert not any(secret in json.dumps(state) for secret in [KEY, *server.secrets.values()])
        assert results(console.command("preflight"))[f"openai:{MODEL}"] == "failed"

        console.start(offer(server, "beside", RANDOM | {"count": 3}))
        assert console.state()["bots"]["budget_usd"] == 5  # a study without a budget lifts no cap
        console.command("budget", usd=7.5)
        broke.clear()
        console.command("retry-models")
        person.play()
        wait_until(lambda: not console.state()["bots"]["playing"])
    bots = console.state()["bots"]
    assert (console.state()["alerts"], bots["budget_usd"]) == ([], 7.5)
    assert bots["spend_known"] and bots["cost_usd"] > 0


def test_a_pause_turns_no_answer_into_a_timeout(server, console):
    settings = {"timeout_seconds": 6, "reading_timeout_seconds": 3}
    console.command("pause", paused=True)
    session = console.start(offer(server, "timed", RANDOM | {"count": 3}, settings=settings))

    def choices():
        rows = [row for row in server.table("decisions") if row["session"] == session["name"]]
        return len(rows) >= 3 and rows

    assert {row["source"] for row in wait_until(choices)} == {"scripted"}
    assert console.state()["bots"]["paused"]


def test_a_takeover_happens_only_on_the_terms_that_were_shown(server, console):
    session = console.start(offer(server, "late", HUMAN | {"count": 3}))
    shown = console.seats(session)
    assert shown[2]["takeover"] == {"why": "absent", "amount": "0.00"}
    Person(shown[2]["link"]).look()
    assert "Seat 2 has arrived" in hand_over(console, *shown.values())["error"]
    now = console.seats(session)
    assert not any(seat["replaced_why"] for seat in now.values())
    assert now[2]["takeover"] == {"why": "dropout", "amount": "9.00"}
    assert hand_over(console, now[2]) is None
    assert "already played by a bot" in hand_over(console, now[2])["error"]


def test_a_moved_label_goes_to_the_next_browser(server, console):
    session = console.start(offer(server, "labels", HUMAN, RANDOM | {"count": 2}))
    lost, spare = Client(server.url), Client(server.url)
    path = lost.request("/?participant_label=PC07").path
    spare.request("/?participant_label=PC07")
    assert spare.status == 403
    seat = console.seats(session)[1]
    assert (seat["label"], seat["way"]) == ("PC07", "label")
    console.command("move-seat", id=seat["id"])
    assert spare.request("/?participant_label=PC07").path == path
    lost.request("/?participant_label=PC07")
    assert lost.status == 403


def test_the_sheet_has_a_card_for_each_person(server, console):
    session = console.start(offer(server, "cards", HUMAN | {"count": 2}, RANDOM))
    sheet = unescape(console.client.request(f"/console/sheet?id={session['id']}").html)
    assert sheet.count("data:image/svg+xml") == 2
    cards = [
        console.seats(session)[number]["link"].replace("InitializeParticipant", "card") for number in (1, 2)
    ]
    assert all(card in sheet for card in cards)
