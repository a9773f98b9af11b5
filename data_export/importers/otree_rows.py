"""Read the rows of oTree's exports: seats, their rounds, and the pages that they left."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from operator import attrgetter
from typing import Any

from data_export.files import Row, Table
from data_export.importers.checking import Checker, grouped
from data_export.importers.otree_columns import GROUP, PAYOFF, POSITION, ROLE, ROUND, ExportColumns, Headings
from data_export.importers.recording import App, Key

FEE, RATE = "participation_fee", "real_world_currency_per_point"
PAGE_TIMES = {
    "session_code": "text",
    "participant_id_in_session": "integer",
    "page_index": "integer",
    "epoch_time_completed": "integer",
    "app_name": "text",
    "round_number": "integer",
    "page_name": "text",
    "timeout_happened": "boolean",
    "is_wait_page": "boolean",
}


@dataclass(frozen=True)
class Person:
    session: str
    seat: int
    started: bool
    finished: bool
    current_app: str
    is_bot: bool
    is_demo: bool
    payoff: Decimal | None
    config: dict[str, Any]  # only the wide export has it


@dataclass(frozen=True)
class Play:
    line: int
    person: Person
    round: int
    group: int
    position: int
    role: str | None
    payoff: Decimal | None
    values: dict[Key, Any]


@dataclass(frozen=True)
class Visit:
    page: str
    timed_out: bool
    seconds: int | None


Visits = Mapping[tuple[str, int, str, int], list[Visit]]  # by session, seat, app and round


def session_name(code: str) -> str:
    """The code itself is part of the session's admin address, so it stays out of the dataset."""
    return f"otree-{hashlib.sha256(code.casefold().encode()).hexdigest()[:10]}"


class Export:
    """A per-app or a wide export."""

    def __init__(self, table: Table, known: Mapping[str, App], app: str | None) -> None:
        self.path = table.path
        self.columns = ExportColumns(table, known, app)
        self.people: dict[tuple[str, int], Person] = {}
        self.plays: dict[str, list[Play]] = {name: [] for name in self.columns.apps}
        self._checker = Checker(table, self.columns.numeric())
        first_lines: dict[tuple[str, int], int] = {}
        for row in table.rows:
            person = self._person(row)
            seat = (person.session, person.seat)
            first, line = self.people.setdefault(seat, person), first_lines.setdefault(seat, row.line)
            for name in (name for name, value in vars(person).items() if value != getattr(first, name)):
                self._checker.report(row.line, f"this participant's {name} differs from line {line}")
            for name in self.plays:
                self._add_plays(row, person, name)
        self._checker.stop_if_wrong()
        for name, plays in self.plays.items():
            self._check_groups(name, plays)
        self._checker.stop_if_wrong()

    def _person(self, row: Row) -> Person:
        def cell(heading: str, kind: str, *, required: bool = False) -> Any:
            return self._checker.value(row, self.columns.headings[heading], kind, required=required)

        page = cell("participant._index_in_pages", "integer", required=True) or 0
        settings = {
            name: self._checker.value(row, column, "money" if name in (FEE, RATE) else kind)
            for name, (column, kind) in self.columns.settings.items()
        }
        return Person(
            session=session_name(cell("session.code", "text", required=True) or ""),
            seat=cell("participant.id_in_session", "integer", required=True),
            started=bool(cell("participant.visited", "boolean", required=True) or page),
            finished=page >= (cell("participant._max_page_index", "integer", required=True) or 0),
            current_app=cell("participant._current_app_name", "text") or "",
            is_bot=bool(cell("participant._is_bot", "boolean")),
            is_demo=bool(cell("session.is_demo", "boolean")),
            payoff=cell("participant.payoff", "money"),
            config={name: value for name, value in settings.items() if value is not None},
        )

    def _add_plays(self, row: Row, person: Person, app: str) -> None:
        own, value = self.columns.apps[app], self._checker.value
        types = {(field["owner"], field["name"]): field["type"] for field in own.fields}
        for number, columns in own.rounds.items():
            if number and not any(row.cells[name] for name in columns.values()):
                continue  # this session did not have the app
            play = Play(
                line=row.line,
                person=person,
                round=number or self._counter(row, columns[ROUND]),
                group=self._counter(row, columns[GROUP]),
                position=self._counter(row, columns[POSITION]),
                role=value(row, columns.get(ROLE, ""), "text"),
                payoff=value(row, columns.get(PAYOFF, ""), "money"),
                values={key: value(row, columns.get(key, ""), kind) for key, kind in types.items()},
            )
            self.plays[app].append(play)

    def _counter(self, row: Row, column: str) -> int:
        number = self._checker.value(row, column, "integer", required=True)
        if number is not None and number < 1:
            self._checker.reject(row, column, "is below 1")
        return number or 0

    def _check_groups(self, app: str, plays: list[Play]) -> None:
        for first, *repeats in grouped(plays, attrgetter("person.session", "person.seat", "round")).values():
            for play in repeats:
                self._checker.report(play.line, f"this participant and round are on line {first.line} too")
        for owner, within in (("group", ("round", "group")), ("subsession", ("round",))):
            keys = [(owner, f["name"]) for f in self.columns.apps[app].fields if f["owner"] == owner]
            for members in grouped(plays, attrgetter("person.session", *within)).values():
                for key in keys:
                    what = f"{'.'.join(key)} in round {members[0].round} of {app}"
                    self._checker.same(what, owner, {play.line: play.values[key] for play in members})


def read_page_times(table: Table) -> Visits:
    """A page's time runs from the end of the page before it, which may be a wait page."""
    headings, checker = Headings(table, PAGE_TIMES), Checker(table, ())
    needed = list(PAGE_TIMES)[:4]  # the row for opening the link has no app and no round
    rows = [
        {
            name: checker.value(row, headings[name], kind, required=name in needed)
            for name, kind in PAGE_TIMES.items()
        }
        for row in table.rows
    ]
    checker.stop_if_wrong()
    visits = defaultdict(list)
    for (code, seat), own in grouped(
        rows, lambda row: (row["session_code"], row["participant_id_in_session"])
    ).items():
        own.sort(key=lambda row: (row["epoch_time_completed"], row["page_index"]))
        ends = [None, *(row["epoch_time_completed"] for row in own)]
        for row, (start, end) in zip(own, pairwise(ends), strict=True):
            timed_out = bool(row["timeout_happened"] and not row["is_wait_page"])
            visit = Visit(row["page_name"], timed_out, end - start if start and end else None)
            visits[session_name(code), seat, row["app_name"], row["round_number"]].append(visit)
    return dict(visits)
