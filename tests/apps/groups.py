"""Settings of the n-player games, and GAMA-Bench's recorded runs of them."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import groupby

import pytest

import data_export
import seatlab
from data_export.analysis import gama
from seatlab.kit.settings import read
from seatlab.project import SESSION_CONFIG_DEFAULTS, SESSION_CONFIGS
from tests.support.lab import table
from tests.support.needs import reference_data

N_PLAYER = [config for config in SESSION_CONFIGS if "players" in config]
_ABOUT = ("name", "display_name", "app_sequence")
APPS = {config["name"]: config["app_sequence"][1] for config in N_PLAYER}
CONFIGS = {
    config["name"]: SESSION_CONFIG_DEFAULTS | {key: config[key] for key in config if key not in _ABOUT}
    for config in N_PLAYER
}
CROWD = [name for name, config in CONFIGS.items() if "game" in config]
_OUR_NAMES = {"min": "lowest", "max": "highest", "capacity_ratio": "capacity", "mode": "feedback"}
_ACTIONS = {"stay": 0, "go": 1, "cheap": 0, "costly": 1, "expensive": 1}


def settings(config, **changes):
    return read(import_module(APPS[config]).Settings, CONFIGS[config] | {"currency": "EUR"} | changes)


def play(out, config, seats, **changes):
    """The rows of the app's table."""
    assert not seatlab.run({"config": config, "settings": changes, "seats": seats}, out, quiet=True).failures
    return table(out, APPS[config])


def scripted(strategy, count=10):
    seatlab.register("n_player_test", strategy)
    return [{"agent": "scripted:n_player_test", "count": count}]


def session_scores(out):
    data = data_export.load(out)
    [row] = gama.by_session(data, gama.read(data)).itertuples()
    return row.score, row.score_later


@dataclass(frozen=True)
class Recorded:
    game: str
    name: str
    settings: dict
    rounds: list  # of lists of rows, by player
    scores: object


@cache
def recorded(game):
    """By the run's name."""
    runs = {}
    for expected in _rows("expected_scores"):
        if expected["game"] == game:
            own = (row for row in _rows(game) if row["run"] == expected["run"])
            rounds = [list(rows) for _, rows in groupby(own, lambda row: row["round"])]
            scores = (float(expected["recomputed_score"]), float(expected["later_repo_score"]))
            changes = _our_settings(json.loads(expected["parameters"]))
            runs[expected["run"]] = Recorded(
                game, expected["run"], changes, rounds, pytest.approx(scores, abs=1e-4)
            )
    assert len(runs) >= 8
    return runs


def action(row):
    return int(_ACTIONS.get(row["action"], row["action"]))


@cache
def _rows(name):
    with reference_data(f"n-player/{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _our_settings(theirs):
    assert theirs.pop("valuation_min", 0) == 0
    if rates := theirs.pop("hit_rates", None):
        theirs |= {"lowest_hit_rate": rates[0], "highest_hit_rate": rates[-1]}
    return {_OUR_NAMES.get(name, name): value for name, value in theirs.items()} | {"point_value": 0}
