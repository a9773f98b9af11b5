"""The simultaneous games through their real pages."""

import re
import shutil
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pytest

import seatlab
from tests.apps.groups import APPS, CONFIGS, CROWD, action, play, recorded, scripted, session_scores
from tests.support import lab
from tests.support.standin import StandIn
from tests.support.studies import models

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("config", "name"), [*((config, "T1") for config in CROWD), ("auction", "first_price_T1")]
)
def test_a_recorded_run_replayed_through_the_pages(config, name, tmp_path):
    run = recorded(config)[name]

    def repeat(state, rng):
        return {"action": action(run.rounds[state["round"] - 1][state["position"] - 1])}

    def values(game, seed, number, group):
        rows = run.rounds[number - 1]
        return [(int(row["valuation"]), 2 - int(row["won"])) for row in rows if "won" in row]

    with mock.patch("crowd_app.draw_values", values):
        rows = play(tmp_path, config, scripted(repeat), **run.settings | {"point_value": 0.01})
    for ours, theirs in zip(rows, (row for own in run.rounds for row in own), strict=True):
        if config == "guess":
            assert ours["won"] == str(int(theirs["action"] == theirs["recorded_winning_number"]))
        elif config == "public_goods":
            share = run.settings["multiplier"] * int(theirs["recorded_pot"]) / 10
            assert float(ours["payoff"]) == pytest.approx(20 - action(theirs) + share)
        else:
            assert Decimal(ours["payoff"]) == Decimal(theirs["recorded_payoff"])
            assert ours["won"] == theirs.get("won", "")
    for seat in lab.table(tmp_path, "seats"):
        points = sum(Decimal(row["payoff"]) for row in rows if row["seat"] == seat["seat"])
        assert Decimal(seat["payment"]) == pytest.approx(5 + points / 100, abs=Decimal("1e-6"))
    assert session_scores(tmp_path) == run.scores


def test_with_implicit_feedback_a_seat_at_home_learns_nothing(tmp_path):
    def seen_at_home(feedback, others_go):
        with StandIn(reply=lambda body: {"answer": "Stay at home", "reason": ""}) as server:
            seats = [models(server, 1), *scripted(lambda state, rng: {"action": others_go}, 2)]
            changes = {"players": 3, "rounds": 3, "quiz": False, "feedback": feedback}
            play(tmp_path / f"{feedback}{others_go}", "el_farol", seats, **changes)
        return server.requests[-1]["messages"]

    assert seen_at_home("implicit", 0) == seen_at_home("implicit", 1)
    assert seen_at_home("explicit", 0) != seen_at_home("explicit", 1)


def test_scripts_play_every_game_in_german_with_a_questionnaire_after_it(tmp_path):
    with StandIn() as server:
        study = {
            "config": "guess",
            "settings": {"players": 4, "rounds": 2, "instrument": "example", "language": "de"},
            "seats": [
                {"agent": "scripted:equilibrium", "name": "expert", "position": 1},
                {"agent": "scripted:equilibrium", "name": "second", "position": 2},
                {"agent": "scripted:random"},
                models(server, 1, position=4),
            ],
            "cells": {config: {"config": config} for config in CONFIGS},
        }
        study["cells"]["battle_royale"] |= {f"{n}.agent": "scripted:strongest" for n in ("expert", "second")}
        assert not seatlab.run(study, tmp_path, quiet=True).failures
    decisions = lab.table(tmp_path, "decisions")
    assert {row["source"] for row in decisions} == {"scripted", "model"}
    assert {row["app"] for row in decisions if row["source"] == "scripted"} == set(APPS.values())
    asked = {(row["session"], row["seat"]) for row in decisions if row["app"] == "survey_app"}
    assert sorted(seat for _, seat in asked) == ["4"] * len(CONFIGS)
    assert {row["status"] for row in lab.table(tmp_path, "seats")} == {"finished"}


def test_the_game_that_the_docs_add_is_played_and_reported(tmp_path):
    guide = (ROOT / "docs/n-player.md").read_text("utf-8").partition("## Add a simultaneous game")[2]
    module, wording, config, study = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)[:4]
    for folder in [*ROOT.glob("*_app"), ROOT / "data_export", ROOT / "seatlab", ROOT / "_static"]:
        shutil.copytree(folder, tmp_path / folder.name)
    (tmp_path / "crowd_app/rules/weakest_link.py").write_text(module, "utf-8")
    for name, text in {"crowd_app/texts/en.toml": wording, "crowd_app/game.toml": config}.items():
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(f"\n{text}")
    (tmp_path / "study.toml").write_text(study, "utf-8")
    with StandIn() as server:
        options = ["--model", models(server)["agent"], "--set", f"base_url={server.url}", "--out", "out"]
        for command in (["run", "study.toml", *options], ["report", "out", "--out", "report"]):
            done = lab.seatlab(*command, cwd=tmp_path)
            assert done.returncode == 0, done.stdout + done.stderr
    rows = lab.table(tmp_path / "out", "crowd_app")
    assert len(rows) == 9
    for row in rows:
        lowest = min(int(other["action"]) for other in rows if other["round"] == row["round"])
        assert int(row["payoff"]) == 60 + 20 * lowest - 10 * int(row["action"])
    assert "Lowest effort" in server.requests[-1]["messages"][-1]["content"]
    assert len(lab.table(tmp_path / "report/tables", "gama_by_round")) == 6
    assert [row["score"] for row in lab.table(tmp_path / "report/tables", "gama_scores")] == [""]
