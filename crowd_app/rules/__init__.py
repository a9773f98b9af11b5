"""The simultaneous games. Each public module of this package is one game, with a class `Rules`."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ._game import PUNISH_FIELDS as PUNISH_FIELDS
from ._game import Game as Game
from ._game import Move as Move
from ._game import Outcome as Outcome

GAMES: dict[str, type[Game]] = {
    module.name: import_module(f"{__name__}.{module.name}").Rules
    for module in pkgutil.iter_modules(__path__)
    if not module.name.startswith("_")
}


def game_of(settings: Mapping[str, Any]) -> Game:
    """The game that a session's settings name, with their parameters."""
    return GAMES[settings["game"]].model_validate(settings)
