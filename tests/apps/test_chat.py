"""The live chat of the built-in games. The stand-in writes by rule, and is no model."""

import pytest

from tests.support.browser_seats import latest, move, text_of
from tests.support.lab import seatlab, serving, table, write_study
from tests.support.standin import StandIn
from tests.support.studies import models

GREETING = "Shall we <b>both</b>?"
NO_BROWSER = {"SEATLAB_BROWSER": "no-such-browser"}


def everything(body):
    return "\n".join(text_of(message) for message in body["messages"] if message["role"] == "user")


def reply(body):
    """Greets once in each chat."""
    if "for the chat" in latest(body):
        return move(body, None if GREETING in latest(body) or "The same text" in latest(body) else GREETING)
    return None


@pytest.mark.parametrize(
    ("config", "settings", "told"),
    [
        ("pd", {"rounds": 1}, "a chat of 20 seconds"),
        ("ultimatum", {"rounds": 1, "language": "de"}, "einen Chat von 20 Sekunden"),
        ("trust", {"rounds": 1, "messages": True}, "a chat of 20 seconds"),
        ("public_goods", {"rounds": 1, "players": 3}, "a chat of 20 seconds"),
    ],
)
def test_models_chat_without_a_browser_and_decide_after_it(tmp_path, config, settings, told):
    with StandIn(reply=reply) as model:
        scripted = [{"agent": "scripted:random", "count": 1}] * (config == "public_goods")
        settings |= {"chat_seconds": 20, "quiz": False}
        study = {"config": config, "settings": settings, "seats": [models(model, 2), *scripted]}
        done = seatlab("run", write_study(tmp_path, study), "--out", "out", cwd=tmp_path, env=NO_BROWSER)
    assert done.returncode == 0, done.stderr
    said = table(tmp_path / "out", "messages")
    assert [(row["kind"], row["value"], row["source"]) for row in said] == [("chat", GREETING, "model")] * 2
    assert len({row["seat"] for row in said}) == 2 and all(0 < float(row["seconds"]) < 20 for row in said)
    assert {row["source"] for row in table(tmp_path / "out", "decisions")} <= {"model", "scripted"}
    read = everything(model.requests[-1])
    assert told in read and read.count(f": {GREETING}") >= 2
    assert "cannot talk" not in read and "may have other names" not in read


def test_a_person_chats_with_a_model(tmp_path, browser):
    with StandIn(reply=reply) as model:
        settings = {"chat_seconds": 25, "quiz": False, "rounds": 1, "language": "de"}
        study = {"config": "pd", "settings": settings, "seats": [{"agent": "human"}, models(model, 1)]}
        with serving(study, tmp_path) as server:
            tab = browser.new_page()
            tab.set_default_timeout(90_000)
            tab.goto(server.links[0])
            while "/Instructions/" not in tab.url:
                for box in tab.get_by_role("radio").all()[:1]:
                    box.check()
                with tab.expect_navigation():
                    tab.get_by_role("button", name="Weiter").click()
            tab.get_by_role("button", name="Weiter").click()
            tab.get_by_label("Ihre Nachricht").fill("Gern")
            tab.get_by_role("button", name="Senden").click()
            tab.get_by_text(GREETING).wait_for()
            tab.wait_for_url("**/Choose/**")
            tab.close()
    said = {(row["value"], row["source"]) for row in table(server.out, "messages")}
    assert said == {(GREETING, "model"), ("Gern", "human")}
    assert ": Gern" in everything(model.requests[-1])
