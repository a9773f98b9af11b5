"""The dataset: writing it, loading it, other formats of it, and importing outside data into it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from data_export.dataset.pooling import Data, load
    from data_export.game_rules import rules_of

__all__ = ["Data", "load", "rules_of"]

_HOMES = {"Data": "dataset.pooling", "load": "dataset.pooling", "rules_of": "game_rules"}


def __getattr__(name: str) -> Any:
    # On first use, so that a session, which only writes tables, need not wait for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'data_export' has no attribute {name!r}")
    return getattr(import_module(f"data_export.{_HOMES[name]}"), name)
