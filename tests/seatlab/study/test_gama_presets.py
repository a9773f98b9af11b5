"""The presets of the n-player games."""

import json
import re
from collections import Counter

import pytest

import data_export
import seatlab
from data_export.analysis import gama
from data_export.errors import SeatlabError
from llm_bots.journal import expand_calls
from llm_bots.prompts.template import placeholders
from seatlab.kit.wording import catalogue
from seatlab.study.presets import FOLDER
from tests.apps.groups import CONFIGS
from tests.seatlab.study.test_presets import changed, load, reply_with_plans
from tests.support.lab import calls, table
from tests.support.standin import MODEL, StandIn

SMALL = {"players": 2, "count": 2, "rounds": 2, "max_turns": 2}


def run(name, out, changes, **overrides):
    with StandIn(reply=reply_with_plans) as model:
        changes = SMALL | {"base_url": model.url} | changes
        assert not seatlab.run(
            name, out, quiet=True, model=f"openai:{MODEL}", changes=changes, **overrides
        ).failures


def test_one_command_scores_a_model_on_all_eight_games_and_the_repeats_continue_it(tmp_path):
    run("gama", tmp_path / "out", {})
    assert len(table(tmp_path / "out", "sessions")) == 9
    run("gama-repeats", tmp_path / "out", {}, scale=0.4)
    seatlab.report(tmp_path / "out", out=tmp_path / "report")
    tables = tmp_path / "report/tables"
    scores = table(tables, "gama_scores")
    assert Counter(row["game"] for row in scores) == dict.fromkeys(CONFIGS, 2) | {"auction": 4}
    assert all(row["score"] and row["score_later"] for row in scores)
    for name in ("gama_leaderboard", "gama_leaderboard_later"):
        board = table(tables, name)
        assert [(row["player"], row["runs"]) for row in board] == [(MODEL, "2")] * 9
        assert (board[0]["event"], board[0]["variant"]) == ("overall", "not the benchmark")
        assert board[0]["sd"]


def test_the_presets_have_the_documented_sizes():
    guide = (FOLDER.parent / "docs/n-player.md").read_text("utf-8")
    sizes = dict(re.findall(r"^\| `(gama[\w-]*)` \|.*\| (\d+) \|$", guide, re.MULTILINE))
    assert sizes.keys() == {path.stem for path in FOLDER.glob("gama*.toml")}
    for name, size in sizes.items():
        assert len(list(load(name, model="openai:a").sessions())) == int(size), name


def test_the_defaults_and_the_sweeps_are_the_published_settings():
    played = {
        gama.setup_of(cell.study.config, CONFIGS[cell.study.config] | cell.settings)
        for cell in load("gama-parameters", model="openai:a").cells
    }
    published = {(game, variant) for game, own in gama.PUBLISHED["parameters"].items() for variant in own}
    assert played - published == {
        *((event, "") for event in [*gama.GAMES, gama.FIRST_PRICE]),
        *(("pirate", f"gold {gold}") for gold in (4, 5, 400)),
        ("el_farol", "feedback explicit"),
    }
    assert published <= played


@pytest.mark.parametrize(
    ("name", "part", "levels"),
    [
        ("temperature", "parameters", 6),
        ("wording", "pages", 5),
        ("reasoning", "form", 2),
        ("personas", "system", 4),
    ],
)
def test_each_factor_changes_its_own_part_of_the_request_and_makes_its_own_players(
    name, part, levels, tmp_path
):
    games = ["guess", "pirate"]
    run(f"gama-{name}", tmp_path, {"rounds": 1}, only=games)
    cells = {row["session"]: row["cell"] for row in table(tmp_path, "sessions")}
    first = {}
    for call in sorted(expand_calls(calls(tmp_path)), key=lambda call: (call["index"], call["seat"])):
        first.setdefault(cells[call["session"]], call)
    for game in games:
        one, *others = requests = [call for cell, call in first.items() if cell.startswith(game)]
        assert [changed(one, other) for other in others] == [{part}] * (levels - 1)
        assert len({json.dumps([call["messages"], call["parameters"]]) for call in requests}) == levels
    players = gama.read(data_export.load(tmp_path)).groupby("player")["game"].nunique()
    assert list(players) == [2] * levels


def test_every_wording_states_every_number_of_every_games_rules():
    cells = [cell for cell in load("gama-wording", model="openai:a").cells if "standard" not in cell.name]
    assert len(cells) == 4 * 9
    for cell in cells:
        [(app, texts)] = cell.tables[0].seat.texts.items()
        key = f"{cell.study.config}.rules" if app == "crowd_app" else "rules"
        assert set(placeholders(texts[key])) == set(placeholders(catalogue(app, "en")[key])), cell.name


def test_wording_that_misses_one_of_the_games_is_refused(tmp_path):
    (tmp_path / "pirate_app.toml").write_text('quorum = "Half will do."', "utf-8")
    with pytest.raises(SeatlabError, match=r"holds no .* for .*crowd_app"):
        load("gama", model="openai:a", changes={"wording": str(tmp_path)})


@pytest.mark.parametrize("config", CONFIGS)
def test_a_lab_preset_has_a_human_a_mixed_and_a_model_group(config):
    [cell] = load(f"lab-{config.replace('_', '-')}", model="openai:a").cells
    plan = cell.plan(0)
    people = [plan.seats[number - 1].kind == "human" for number in plan.order]
    in_groups = [sum(people[n : n + 10]) for n in range(0, len(people), 10)]
    assert (plan.config, sorted(in_groups)) == (config, [0, 5, 10])
