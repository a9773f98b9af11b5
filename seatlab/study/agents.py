"""Agents by name: `human`, a model such as `openai:MODEL`, `scripted:NAME` and `python:NAME`."""

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from data_export.errors import SeatlabError, suggest
from data_export.files import typed_path
from seatlab.errors import describe
from seatlab.kit.contract import SeatKind

# Stands for "the model that the user names", so that a study can ship without one.
ANY_MODEL = "model"
# In a replay, it repeats the decisions of the seat's recorded player.
RECORDED = "scripted:recorded"
EVERY_APP = "*"
_PREFIXES = ("openai", "anthropic", "local", "scripted", "python")

_registered: dict[str, Any] = {}


def register(name: str, player: Any) -> None:
    """Make an agent usable as `python:NAME`, or a strategy function as `scripted:NAME`, in this process."""
    _registered[name] = player


def is_model(agent: str) -> bool:
    return agent == ANY_MODEL or agent.startswith(("openai:", "anthropic:", "local:"))


def is_other(agent: str) -> bool:
    """Whether it is clearly no model. A misspelt agent is neither, until `kind_of` names the mistake."""
    return agent == "human" or agent.startswith(("scripted:", "python:"))


def kind_of(agent: str, apps: Sequence[str], folder: Path) -> SeatKind:
    """Raises SeatlabError for an agent that does not exist."""
    prefix, _, name = agent.partition(":")
    if agent == "human":
        return "human"
    if agent == ANY_MODEL:
        raise SeatlabError("this study needs a model. Name one, for instance with --model openai:MODEL.")
    if prefix not in _PREFIXES or not name.strip():
        forms = (
            "Write human, openai:MODEL, anthropic:MODEL, local:HF_NAME, scripted:NAME "
            "or python:FILE.py:CLASS."
        )
        guess = suggest(prefix, ["human", *_PREFIXES]) if prefix not in _PREFIXES else ""
        raise SeatlabError(f'there is no agent "{agent}". {guess if guess.endswith("?") else ""} {forms}')
    if prefix == "scripted" and agent != RECORDED:
        strategy(name, apps, folder)
    if prefix == "python":
        return "llm" if getattr(own_agent(name, folder), "kind", None) == "llm" else "scripted"
    return "llm" if is_model(agent) else "scripted"


def strategy(name: str, apps: Sequence[str], folder: Path) -> dict[str, Callable[..., Any]]:
    """The functions of this name, by app. "random" needs none, since random answers suit any page."""
    from seatlab.bridge.catalog import name_in_url

    if name in _registered or ":" in name:
        return {EVERY_APP: own(name, folder)}
    offered = {app: _strategies_of(app) for app in apps}
    names = {"random", *_registered, *(known for found in offered.values() for known in found)}
    if name not in names:
        raise SeatlabError(f'there is no strategy "{name}". {suggest(name, sorted(names))}')
    chosen = {app: found[name] for app, found in offered.items() if name in found}
    # Over HTTP a seat learns only the name in the app's addresses, which a stranger's app may share.
    return chosen | ({} if name == "random" else {name_in_url(app): chosen[app] for app in chosen})


@functools.cache
def _strategies_of(app: str) -> dict[str, Callable[..., Any]]:
    if not importlib.util.find_spec(f"{app}.strategies"):
        return {}
    module = importlib.import_module(f"{app}.strategies")
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", None) == module.__name__
    ]
    return {name: getattr(module, name) for name in names}


def own_agent(name: str, folder: Path) -> Any:
    """An Agent, or a class that makes one."""
    found = own(name, folder)
    if not hasattr(found, "answer"):
        raise SeatlabError(f'"{name}" has no `answer` method. A strategy function is "scripted:{name}".')
    return found


def code_file(agent: str, folder: Path) -> Path | None:
    """The user's own file that this agent comes from."""
    prefix, _, name = agent.partition(":")
    file = name.rpartition(":")[0]
    return folder / typed_path(file) if file and prefix in ("scripted", "python") else None


def own(name: str, folder: Path) -> Any:
    """What the user registered under this name, or defined as FILE.py:NAME."""
    if name in _registered:
        return _registered[name]
    file, _, attribute = name.rpartition(":")
    if not file:
        raise SeatlabError(f'nothing is registered as "{name}". Name its file too: python:FILE.py:{name}.')
    path = (folder / typed_path(file)).resolve()
    if not path.is_file():
        raise SeatlabError(f"there is no file {path}.")
    module = _import(path, path.stat().st_mtime_ns)
    if not hasattr(module, attribute):
        names = [known for known in vars(module) if known[0] != "_"]
        raise SeatlabError(f'{file} defines no "{attribute}". {suggest(attribute, names)}')
    return getattr(module, attribute)


@functools.cache
def _import(path: Path, version: int) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_seatlab_user_{path.stem}_{version}", path)
    if not spec or not spec.loader:
        raise SeatlabError(f"{path} is not a Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise SeatlabError(f"{path.name} does not load: {describe(error)}") from error
    return module
