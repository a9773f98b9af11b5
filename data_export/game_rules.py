"""A built-in game's description and formulas, without its oTree app."""

import math
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from data_export.errors import SeatlabError, suggest
from data_export.files import read_toml

_ROOT = Path(__file__).parents[1]
GAME_FILE = "game.toml"


@cache
def built_in_games() -> dict[str, dict[str, Any]]:
    """Each app's game.toml and `folder`, in the order of their `place`."""
    paths = sorted(_ROOT.glob(f"*_app/{GAME_FILE}"))
    games = {path.parent.name: read_toml(path) | {"folder": path.parent} for path in paths}
    return dict(sorted(games.items(), key=lambda item: item[1].get("place", math.inf)))


# Fields that a built-in game has, and that another app of its name is unlikely to have together.
MARKS = {app: set(game["marks"]) for app, game in built_in_games().items() if "marks" in game}


def built_in_apps() -> list[str]:
    return sorted(path.parent.name for path in _ROOT.glob("*_app/__init__.py"))


def is_namesake(app: str, fields: Iterable[str]) -> bool:
    """Whether this is somebody's own app under a built-in game's name. An edited copy is not."""
    return not MARKS.get(app, set()) <= set(fields)


def rules_of(app: str) -> ModuleType:
    """The app's `rules` module. For mypy, import it the usual way under TYPE_CHECKING instead."""
    games = [name for name in built_in_apps() if any((_ROOT / name).glob("rules*"))]
    if app not in games:
        raise SeatlabError(f'"{app}" is not a built-in game. {suggest(app, games)}')
    # An empty package stands in for the app, whose __init__.py would start oTree.
    package = ModuleType(f"_rules_of_{app}")
    package.__path__ = [str(_ROOT / app)]
    sys.modules.setdefault(package.__name__, package)
    return import_module(f"{package.__name__}.rules")
