"""What the conformance suite must know about a game."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

CASES = sorted(path.stem for path in Path(__file__).with_name("cases").glob("*.py"))


@dataclass(frozen=True)
class Secret:
    """Something about the other seats that the watching seat must never learn."""

    settings: Mapping = field(default_factory=dict)  # other values for the other seats' own settings
    # Changes the other seats' private draws, given that the watching seat has position 1.
    patch: Callable[[], AbstractContextManager] = nullcontext


@dataclass(frozen=True)
class Case:
    app: str
    settings: Mapping  # for a short session
    seats: int  # for at least two groups, where the game has groups
    # A group's payoffs in one round. It gets the group's moves in order of position, each a dict of the
    # seat's draws and its values in decisions.csv, and the session's settings.
    payoffs: Callable[[list[dict], dict], Sequence] | None  # None if rounds have no result
    # Every column of the app's own that is in neither of these two lists must be a draw or a setting.
    choices: Sequence[str]  # what seats decide, and copies of it
    outcomes: Sequence[str]  # what follows from decisions
    reveals: Sequence[str]  # the pages on which a seat first learns something of others' decisions
    secrets: Sequence[Secret]
    banned: Sequence[str]  # patterns for internal names, beyond the names of the app, its pages and fields
    config: str = ""  # for a further case of a config, whose file has another name
    eliminates: bool = False  # decisions settle who has which rounds
    # For a page whose numbers must fit together: turns any numbers within their bounds into ones that do.
    fit: Callable[[list[int]], list[int]] = list


def case_of(config):
    return import_module(f"tests.apps.conformance.cases.{config}").CASE
