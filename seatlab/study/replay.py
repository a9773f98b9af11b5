"""Replay a dataset: each of its sessions again, with the same groups and draws, and new players."""

import importlib
import importlib.util
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError
from data_export.files import read_table
from seatlab.bridge import catalog
from seatlab.study.changes import Change, Draft
from seatlab.study.factors import Condition
from seatlab.study.problems import Problem

_HERE = ("replay",)


@dataclass(frozen=True)
class RecordedSeat:
    participant: str
    row: int  # in seats.csv, counted from 0
    decisions: dict[str, dict[str, str]]  # by round and field


@dataclass(frozen=True)
class Recording:
    name: str
    seats_file: Path
    settings: dict[str, Any]
    seats: list[RecordedSeat]
    order: list[int]
    draws: Any

    def applied_to(self, condition: Condition, draft: Draft) -> tuple[Condition, Draft]:
        """The condition with this session's settings, and with seats enough for it."""
        for key in self.settings.keys() & draft.data.get("settings", {}).keys():
            raise Problem(draft.origin(("settings", key)), f'a replay takes "{key}" from its dataset.')
        changes = [Change(f"settings.{key}", value, _HERE) for key, value in self.settings.items()]
        draft = draft.changed(changes)
        tables = draft.data["seats"]
        left = len(self.seats) - sum(table.get("count", 0) for table in tables)
        open_tables = [index for index, table in enumerate(tables) if "count" not in table]
        if left < 0 or len(open_tables) > 1 or (left and not open_tables):
            message = f"session {self.name} has {len(self.seats)} seats. Leave `count` out of one table"
            raise Problem(("seats",), f"{message}, which then takes the rest.")
        draft.data["seats"] = [{"count": left} | table for table in tables]
        return replace(condition, factors=condition.factors | {"replay_of": self.name}), draft


def read_recordings(folder: Path, config: str) -> list[Recording]:
    """An app can be replayed if it has a `replay` module."""
    apps = [app for app in catalog.app_sequence(config) if importlib.util.find_spec(f"{app}.replay")]
    if not apps:
        raise SeatlabError(f"{config} cannot be replayed. Studies with one seed get the same draws anyway.")
    if not (folder / f"{apps[0]}.csv").is_file():
        raise SeatlabError(
            f"{folder} is no dataset of {config}. Make one with `seatlab import FILE --out {folder.name}`, "
            "or name another with --set replay=FOLDER."
        )
    game = importlib.import_module(f"{apps[0]}.replay")
    rounds, seats = (_by_session(folder / f"{table}.csv") for table in (apps[0], "seats"))
    recordings = []
    for name, [(_, session)] in _by_session(folder / "sessions.csv").items():
        try:
            if session["complete"] != "1":
                raise ValueError("it was not played to its end")
            recordings.append(
                _recording(folder, game, session, seats[name], [row for _, row in rounds[name]])
            )
        except (ValueError, KeyError) as error:
            raise SeatlabError(f"session {name} in {folder} cannot be replayed: {error}.") from None
    return recordings


def _by_session(path: Path) -> dict[str, list[tuple[int, Any]]]:
    rows = defaultdict(list)
    for index, row in enumerate(read_table(path, ["session"])):
        rows[row["session"]].append((index, row.cells))
    return rows


def _recording(
    folder: Path, game: Any, session: Any, seats: list[tuple[int, Any]], rows: list[Any]
) -> Recording:
    seats = sorted(seats, key=lambda seat: int(seat[1]["seat"]))
    decisions: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for row in rows:
        decisions[row["seat"]][row["round"]] = {field: row[field] for field in game.DECISIONS if row[field]}
    # Matching groups are runs of consecutive participants.
    order = sorted(range(1, len(seats) + 1), key=lambda number: int(seats[number - 1][1]["matching_group"]))
    participants = {seats[number - 1][1]["seat"]: place for place, number in enumerate(order, 1)}
    return Recording(
        name=session["session"],
        seats_file=folder / "seats.csv",
        settings=game.settings_of(rows, json.loads(session["settings"])),
        seats=[
            RecordedSeat(
                seat["participant"] or f"{seat['session']}/{seat['seat']}", index, decisions[seat["seat"]]
            )
            for index, seat in seats
        ],
        order=order,
        draws=game.draws_of(rows, participants),
    )
