"""What every importer takes and gives, and how that becomes a dataset."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from data_export.dataset.layout import Field, TableLayout
from data_export.dataset.writer import write_dataset

Key = tuple[str, str]  # a field's owner and name
Record = dict[str, Any]


@dataclass(frozen=True)
class FormPage:
    name: str
    fields: Sequence[Key] | None  # None if only a running session can tell
    timeout_flag: str | None = None  # the player's field in which the app notes a timeout


@dataclass(frozen=True)
class App:
    """An app as its code describes it."""

    fields: Sequence[Field]
    pages: Sequence[FormPage] = ()
    preset: frozenset[Key] = frozenset()  # fields with an initial value
    copies: Mapping[str, str] = field(default_factory=dict)  # player fields that copy the partner's
    # What it adds to `participant.payoff`. A built-in game adds money, but only where no other app pays.
    payoff_unit: Literal["points", "money", "game", "nothing"] | None = None
    payment_places: int = 2

    def keys(self) -> list[Key]:
        return [(each["owner"], each["name"]) for each in self.fields]


@dataclass
class Recording:
    """The rows of `rounds` and `seats` come with the values of the apps' fields, by app and key."""

    origin: str  # with a session's name, it tells that two imports hold the same session
    fields: dict[str, Sequence[Field]]
    guessed: dict[str, set[Key]] = field(default_factory=dict)
    sessions: list[Record] = field(default_factory=list)
    seats: list[tuple[Record, Mapping[str, Mapping[Key, Any]]]] = field(default_factory=list)
    rounds: list[tuple[str, Record, Mapping[Key, Any]]] = field(default_factory=list)
    decisions: list[Record] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def identity(self) -> str:
        """The same for two imports of the same sessions and apps."""
        names = [self.origin, *sorted(self.fields), *sorted(row["session"] for row in self.sessions)]
        return hashlib.sha256(repr(names).encode()).hexdigest()[:16]

    def write(self, folder: Path) -> None:
        most_rounds = dict.fromkeys(self.fields, 0)
        for app, row, _ in self.rounds:
            most_rounds[app] = max(most_rounds[app], row["round"])
        guessed: dict[str, list[str]] = {}  # filled once the columns have names
        about = {"identity": self.identity(), "left_out": +self.left_out, "notes": self.notes}
        with write_dataset(
            folder, {"id": self.origin, "studies": {}, "imported": about, "guessed": guessed}
        ) as dataset:
            layout = TableLayout(dataset, self.fields, most_rounds, {})
            for app, table in layout.tables.items():
                guessed[table] = [
                    n for key, n in layout.apps[app].rounds.items() if key in self.guessed.get(app, ())
                ]
            for app, row, values in self.rounds:
                if app in layout.tables:
                    layout.add(layout.tables[app], row | _named(values, layout.apps[app].rounds))
            for row, by_app in self.seats:
                for app, values in by_app.items():
                    row |= _named(values, layout.apps[app].seats)
                layout.add("seats", row)
            for table, rows in (("sessions", self.sessions), ("decisions", self.decisions)):
                for row in rows:
                    layout.add(table, row)


def _named(values: Mapping[Key, Any], names: Mapping[Key, str]) -> Record:
    return {name: values.get(key) for key, name in names.items()}
