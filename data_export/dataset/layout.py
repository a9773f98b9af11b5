"""Which table and column holds each of an app's fields. Exports and imports share it, so that they pool."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from data_export.dataset import columns
from data_export.dataset.columns import Column
from data_export.dataset.links import components
from data_export.dataset.writer import DatasetWriter
from data_export.game_rules import is_namesake

# Owner, name, type, doc and use (round, seat or internal). Perhaps stem, if it is numbered; label; and
# options, the labels of its codes as JSON, which are none for an amount.
Field = Mapping[str, str]

_RESERVED_TABLES = {
    "seats",
    "sessions",
    "decisions",
    "codebook",
    "calls",
    "links",
    "payments",
    *columns.SIDE_TABLES,
}


@dataclass(frozen=True)
class AppColumns:
    """The column of each exported field, by owner and name."""

    rounds: dict[tuple[str, str], str]
    seats: dict[tuple[str, str], str]


class TableLayout:
    """Declares all tables. Their columns depend on the design and the apps, never on who played."""

    def __init__(
        self,
        dataset: DatasetWriter,
        fields: Mapping[str, Sequence[Field]],
        most_rounds: Mapping[str, int],
        factors: Mapping[str, str],
    ) -> None:
        self._dataset, self._factors = dataset, factors
        self._factor_names: dict[str, dict[str, str]] = {}
        self.apps: dict[str, AppColumns] = {}
        self.tables: dict[str, str] = {}  # by app, for those that have one
        self._stems: dict[str, list[str]] = {}  # by table
        seat_columns = list(columns.SEATS)
        for app, rounds in most_rounds.items():
            dataset.questions[app] = _questions(fields[app])
            round_columns = [*columns.ROUNDS, columns.PAYOFF]
            self.apps[app] = AppColumns(
                rounds=_add_fields(round_columns, fields[app], "round", app),
                seats=_add_fields(seat_columns, fields[app], "seat", app),
            )
            if self.apps[app].rounds or rounds > 1:
                taken = app in _RESERVED_TABLES or is_namesake(app, (field["name"] for field in fields[app]))
                self.tables[app] = f"{app}_rounds" if taken else app
                own = round_columns[len(columns.ROUNDS) + 1 :]
                own = self._unnumbered(self.tables[app], own, fields[app])
                self._declare(self.tables[app], columns.ROUNDS, [*own, columns.PAYOFF])
        self._declare("seats", columns.SEATS, seat_columns[len(columns.SEATS) :])
        self._declare("sessions", columns.SESSIONS, [])
        dataset.declare("decisions", columns.DECISIONS)

    def _unnumbered(self, table: str, own: list[Column], fields: Sequence[Field]) -> list[Column]:
        """Fields such as item_1 and item_2 share the column `item`."""
        stems = {field["name"]: field["stem"] for field in fields if "stem" in field}
        self._stems[table] = list(dict.fromkeys(stems.values()))
        return list(dict.fromkeys(replace(c, name=stems.get(c.name, c.name)) for c in own))

    def _declare(self, table: str, before: list[Column], after: list[Column]) -> None:
        taken = {column.name for column in [columns.DATASET, *before, *after]}
        names = self._factor_names[table] = {f: f"factor_{f}" if f in taken else f for f in self._factors}
        own = [Column(names[f], kind, f"The level of the factor {f}") for f, kind in self._factors.items()]
        self._dataset.declare(table, [*before, *own, *after])

    def add(self, table: str, row: dict[str, Any], factors: Mapping[str, Any] | None = None) -> None:
        for name, level in (factors or {}).items():
            is_compound = isinstance(level, list | dict)
            row[self._factor_names[table][name]] = (
                json.dumps(level, ensure_ascii=False) if is_compound else level
            )
        stems = self._stems.get(table)
        for each in _row_for_each_number(row, stems) if stems else [row]:
            self._dataset.add(table, each)


@cache
def stem_of(name: str) -> str | None:
    """A numbered field's name without its number."""
    stem, _, number = name.rpartition("_")
    return stem if number.isdecimal() else None


def _row_for_each_number(row: dict[str, Any], stems: Sequence[str]) -> Iterator[dict[str, Any]]:
    common = {name: value for name, value in row.items() if stem_of(name) not in stems}
    for name, value in row.items():
        if stem_of(name) == stems[0] and value not in (None, ""):
            yield common | {stem: row.get(stem + name.removeprefix(stems[0])) for stem in stems}


def _questions(fields: Sequence[Field]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for field in fields:
        if "label" in field:
            found[field["name"]]["label"] = field["label"]
        if "options" in field:
            found[field["name"]]["options"] = json.loads(field["options"])
    return dict(found)


def columns_of(app: str, fields: Sequence[Field]) -> list[Column]:
    """All that an app's rows have in its table and in seats.csv, apart from factors."""
    rounds, seats = [*columns.ROUNDS, columns.PAYOFF], list(columns.SEATS)
    _add_fields(rounds, fields, "round", app)
    _add_fields(seats, fields, "seat", app)
    stems = {field["name"]: field["stem"] for field in fields if "stem" in field}
    return [replace(column, name=stems.get(column.name, column.name)) for column in [*seats, *rounds]]


def _add_fields(
    table: list[Column], fields: Sequence[Field], use: str, app: str
) -> dict[tuple[str, str], str]:
    """Append the app's fields under their own names or, where a name is taken, with a prefix."""
    names = {}
    # A player's field has the first claim on a name that the group uses too.
    ordered = sorted(fields, key=lambda field: field["owner"] != "player")
    taken = {column.name for column in [columns.DATASET, *table]}
    for field in ordered:
        key = (field["owner"], field["name"])
        if field["use"] == use and key != ("player", "matching_group"):
            name = field["name"]
            while name in taken:
                name = f"{app if use == 'seat' else field['owner']}_{name}"
            taken.add(name)
            names[key] = name
    table += [
        Column(
            names[key], field["type"], field["doc"] or f"The {field['owner']} field {field['name']} of {app}"
        )
        for field in fields
        if (key := (field["owner"], field["name"])) in names
    ]
    return names


def group_kind(are_people: Iterable[bool]) -> str:
    kinds = set(are_people)
    return "mixed" if len(kinds) > 1 else "human" if True in kinds else "bot"


def matching_groups(
    declared: Mapping[int, int | None], meetings: Iterable[tuple[Hashable, int]]
) -> dict[int, int]:
    """By seat: the app's own `matching_group` field or else the seats linked by having shared a group.

    Each of `meetings` is a group and a seat that played in it.
    """
    if len(given := {seat: number for seat, number in declared.items() if number}) == len(declared):
        return given
    return {seat: number + 1 for seat, number in components(declared, meetings).items()}
