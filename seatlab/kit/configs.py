"""Session configs from an app's game.toml. oTree's settings import this, so it imports nothing of oTree."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError, suggest
from data_export.files import read_toml
from data_export.game_rules import GAME_FILE, built_in_games

from .contract import CONSENT_APP, PAYMENT_APP

_KEYS = {"configs", "defaults", "family", "place", "marks", "add_on", "demo"}


def configs_of(folder: str | Path) -> list[dict[str, Any]]:
    """For SESSION_CONFIGS. By default each runs consent, the app in this folder, and payment."""
    path = Path(folder, GAME_FILE)
    game, families = read_toml(path), _families()
    if "family" in game and game["family"] not in list(families):
        raise SeatlabError(
            f'{path}: there is no family "{game["family"]}". {suggest(game["family"], families)}'
        )
    configs = game.get("configs")
    if not (configs and isinstance(configs, dict) and all(isinstance(own, dict) for own in configs.values())):
        raise SeatlabError(f"{path} needs a table [configs.NAME] for each session config.")
    if not isinstance(game.get("defaults", {}), dict):
        raise SeatlabError(f"{path}: write the settings that all its configs share in a table [defaults].")
    for key in game.keys() - _KEYS:
        raise SeatlabError(f'{path}: "{key}" has no effect there. A setting goes under [configs.NAME].')
    shared = families.get(game.get("family", ""), {}) | game.get("defaults", {})
    apps = [CONSENT_APP, path.resolve().parent.name, PAYMENT_APP]
    return [shared | {"name": name, "app_sequence": list(apps)} | own for name, own in configs.items()]


@cache
def _families() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("defaults.toml"))


def built_in_configs() -> list[dict[str, Any]]:
    return [config for game in built_in_games().values() for config in configs_of(game["folder"])]


def add_ons() -> dict[str, Mapping[str, Any]]:
    """The built-in apps that one setting adds to any config, each with its [add_on] table and defaults."""
    games = built_in_games().items()
    return {app: game["add_on"] | {"defaults": game["defaults"]} for app, game in games if "add_on" in game}


def own_in_place_of_built_in(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A lab's config may have a name that a later release gives to a game. oTree would refuse the two."""
    built_in = built_in_configs()
    own = {config.get("name") for config in configs if config not in built_in}
    return [config for config in configs if config not in built_in or config["name"] not in own]
