"""Seatlab: oTree experiments for people, language models and scripted strategies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from data_export.errors import SeatlabError

if TYPE_CHECKING:
    from seatlab.api import check, demo, join, report, reproduce, run, serve
    from seatlab.importing import import_files
    from seatlab.starter import init
    from seatlab.storage.export import export
    from seatlab.study.agents import register

__all__ = [
    "SeatlabError",
    "check",
    "demo",
    "export",
    "import_files",
    "init",
    "join",
    "register",
    "report",
    "reproduce",
    "run",
    "serve",
]

_HOMES = {
    "export": "seatlab.storage.export",
    "import_files": "seatlab.importing",
    "init": "seatlab.starter",
    "register": "seatlab.study.agents",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `seatlab --help` and the games need not wait for what they do not use.
    if name not in __all__:
        raise AttributeError(f"module 'seatlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "seatlab.api")), name)
