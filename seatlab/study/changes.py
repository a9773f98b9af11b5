"""Change a study by key. Factors, named cells, sampled attributes and `--set` all name keys this way.

temperature          a seat setting, for all model seats
rounds               a game setting
partner.agent        a seat setting for the [[seats]] table named "partner"
partner.labels       a game setting for that table's seats alone
seats.seed, settings.rounds, limits.budget_usd, ...    spelt out in full
"""

import copy
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from seatlab.study.agents import is_other
from seatlab.study.problems import KeyPath, Problem, unknown
from seatlab.study.schema import SEAT_KEYS, StudyFile

# What may differ from cell to cell, besides seats and settings.
_PER_CELL = {"config", "sessions", "people_per_group", "lab"}


@dataclass(frozen=True)
class Change:
    key: str
    value: Any
    origin: KeyPath  # where the user wrote it


@dataclass
class Draft:
    """A study's raw tables with some changes made, and where each changed value came from."""

    data: dict[str, Any]
    game_defaults: Mapping[str, Any]
    model_tables: list[int]  # as written: a factor may put a script in such a seat
    origins: dict[KeyPath, KeyPath] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Mapping[str, Any], game_defaults: Mapping[str, Any]) -> "Draft":
        tables = [i for i, table in enumerate(data["seats"]) if not is_other(str(table.get("agent")))]
        return cls(dict(data), game_defaults, tables)

    def changed(
        self, changes: Collection[Change], *, whole_study: bool = False, per_seat: bool = False
    ) -> "Draft":
        """With `per_seat`, every key is for the model seats, game settings included."""
        draft = Draft(dict(self.data), self.game_defaults, self.model_tables, dict(self.origins))
        for change in changes:
            meant = replace(change, key=f"seats.{change.key}") if per_seat else change
            for path in self.paths(meant, whole_study=whole_study):
                draft.data = _with_value(draft.data, path, change.value, change.origin)
                draft.origins[path] = change.origin
        return draft

    def paths(self, change: Change, *, whole_study: bool = False) -> list[KeyPath]:
        head, *rest = change.key.split(".")
        top_level = set(StudyFile.model_fields) - {"seats"} if whole_study else _PER_CELL | {"settings"}
        named = {str(table["name"]): i for i, table in enumerate(self.data["seats"]) if table.get("name")}
        if rest and head in named:
            return [("seats", named[head], *self._in_seat(rest, change))]
        if head in top_level:
            return [(head, *rest)]
        if head in self.game_defaults and not rest:
            return [("settings", head)]
        if head in SEAT_KEYS | {"model"} or (head == "seats" and rest):
            inside = self._in_seat(rest if head == "seats" else [head, *rest], change)
            if not self.model_tables:
                advice = (
                    'Add a [[seats]] table with agent = "model", and count = 0 if it only replaces people.'
                )
                raise Problem(change.origin, f'"{change.key}" is for model seats. {advice}')
            return [("seats", table, *inside) for table in self.model_tables]
        raise unknown(
            change.origin, "key", head, [*self.game_defaults, *SEAT_KEYS, *named, *top_level, "model"]
        )

    def _in_seat(self, parts: list[str], change: Change) -> KeyPath:
        if parts == ["model"]:
            return ("agent",)
        if parts[0] in SEAT_KEYS:
            return tuple(parts)
        if parts[0] in self.game_defaults:
            return ("settings", *parts)
        raise unknown(change.origin, "key", parts[0], [*SEAT_KEYS, *self.game_defaults])

    def value(self, change: Change) -> Any:
        """What the study itself says for this key, if anything."""
        found: Any = self.data
        for part in self.paths(change)[0]:
            found = found[int(part)] if isinstance(found, list) else (found or {}).get(part)
        return found

    def origin(self, path: KeyPath) -> KeyPath:
        return next((self.origins[p] for p in self.origins if path[: len(p)] == p), path)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Point a problem at the factor or option that set the value, not at the place where it landed."""
        try:
            yield
        except Problem as problem:
            raise Problem(self.origin(problem.path), str(problem)) from None


def _with_value(container: Any, path: KeyPath, value: Any, origin: KeyPath) -> Any:
    """A copy along the path alone, so that cells share all that they leave unchanged."""
    head, *rest = path
    if not isinstance(container, list if isinstance(head, int) else dict):
        raise Problem(origin, f'"{head}" is not inside a table.')
    container = copy.copy(container)
    if rest:
        inner = container[head] if isinstance(head, int) else container.get(head) or {}
        value = _with_value(inner, tuple(rest), value, origin)
    container[head] = value
    return container


def flatten(table: Mapping[str, Any], origin: KeyPath) -> list[Change]:
    """TOML reads `partner.agent = ...` as nested tables; turn those back into dotted keys."""
    changes = []
    for key, value in table.items():
        if isinstance(value, dict) and value:
            inner = flatten(value, (*origin, key))
            changes += [Change(f"{key}.{change.key}", change.value, change.origin) for change in inner]
        else:
            changes.append(Change(key, value, (*origin, key)))
    return changes
