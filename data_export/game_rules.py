"""A built-in game's formulas, without its oTree app."""

import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from data_export.errors import SeatlabError, suggest

_ROOT = Path(__file__).parents[1]
# Fields that a built-in game has, and that another app of its name is unlikely to have together.
MARKS = {
    "flipvote_app": {"group_rule", "drawn_member"},
    "pd_app": {"cooperate_label", "match_round"},
    "split_app": {"pie", "match_round"},
    "crowd_app": {"group_result", "tie_rank"},
    "royale_app": {"hit_rate", "luck"},
    "pirate_app": {"passed", "quiz_open"},
    "survey_app": {"instrument", "item_wording"},
}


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
