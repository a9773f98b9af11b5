"""Read oTree's tables as they lie in the database, without oTree or the apps' code."""

import dataclasses
import functools
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.storage import store
from seatlab.storage.stored import PlayerRow, StoredSeat, StoredSession, Visit

_OF_PARTICIPANT = {
    "label": "label",
    "visited": "visited",
    "page_index": "_index_in_pages",
    "moved_at": "_last_page_timestamp",
    "deadline_index": "_timeout_page_index",
    "deadline": "_timeout_expiration_time",
}
_who = sa.table("otree_participant", *map(sa.column, ("id", *_OF_PARTICIPANT.values()))).c
_otree = sa.table(
    "otree_session", *map(sa.column, ("id", "code", "_created")), sa.column("is_demo", sa.Boolean)
).c
_session, _seat, _visit = store.sessions.c, store.seats.c, store.visits.c

# Conditions for `sessions_in`. The trial sessions of oTree's Demo page are neither data nor paid.
REAL = ~_otree.is_demo
ATTENDED = REAL & sa.exists().where((_seat.session_id == _session.id) & (_seat.kind == "human"))
UNFINISHED = sa.exists().where((_seat.session_id == _session.id) & ~_seat.finished)
FINISHED = ~UNFINISHED


def _select(kind: type, table: sa.Table, **others: Any) -> Any:
    names = (field.name for field in dataclasses.fields(kind))
    return sa.select([(others[name] if name in others else table.c[name]).label(name) for name in names])


# A seat's description is long and seldom needed, so it stays text until it is asked for.
_SESSIONS = _select(
    StoredSession,
    store.sessions,
    replacement_json=sa.cast(_session.replacement, sa.Text),
    code=_otree.code,
    is_demo=_otree.is_demo,
    created_at=_otree._created,
).where(_session.id == _otree.id)  # an admin may have deleted oTree's
_SEATS = _select(
    StoredSeat,
    store.seats,
    spec_json=sa.cast(_seat.spec, sa.Text),
    **{name: _who[column] for name, column in _OF_PARTICIPANT.items()},
).where(_who.id == _seat.id)
_IN_FOLDER = _session.folder == sa.bindparam("folder")
_SESSION_BY_ID = _SESSIONS.where(_session.id == sa.bindparam("session"))
_SESSION_BY_NAME = _SESSIONS.where(_IN_FOLDER & (_session.name == sa.bindparam("named")))
_SEATS_IN_SESSION = _SEATS.where(_seat.session_id == sa.bindparam("session")).order_by(_seat.number)
_SEAT_BY_CODE = _SEATS.where(
    (_seat.session_id == _session.id) & _IN_FOLDER & (_seat.code == sa.bindparam("seat"))
)
_VISITS = (
    sa.select([_visit[name] for name in Visit._fields])
    .where(_visit.session_id == sa.bindparam("session"))
    .order_by(_visit.id)
)


@functools.cache
def _sessions_where(*conditions: Any) -> Any:
    return _SESSIONS.where(sa.and_(_IN_FOLDER, *conditions)).order_by(_session.place, _session.id)


def sessions_in(connection: Connection, folder_id: str, *conditions: Any) -> Iterator[StoredSession]:
    """One at a time, since a large study's do not fit in memory."""
    return (StoredSession(*row) for row in connection.execute(_sessions_where(*conditions), folder=folder_id))


def session_with_id(connection: Connection, session_id: int) -> StoredSession:
    return StoredSession(*connection.execute(_SESSION_BY_ID, session=session_id).first())


def session_named(connection: Connection, folder_id: str, name: str) -> StoredSession:
    return StoredSession(*connection.execute(_SESSION_BY_NAME, folder=folder_id, named=name).first())


def seats_of(connection: Connection, session_id: int) -> list[StoredSeat]:
    return [StoredSeat(*row) for row in connection.execute(_SEATS_IN_SESSION, session=session_id)]


def seat_with_code(connection: Connection, folder_id: str, code: str) -> StoredSeat | None:
    row = connection.execute(_SEAT_BY_CODE, folder=folder_id, seat=code).first()
    return StoredSeat(*row) if row else None


def visits_of(connection: Connection, session_id: int) -> list[Visit]:
    """A page that a person went back to counts as they last left it."""
    visits = map(Visit._make, connection.execute(_VISITS, session=session_id))
    return list({(visit.seat_id, visit.page_index): visit for visit in visits}.values())


class AppReader:
    def __init__(self, app: str, fields: list[dict[str, str]]) -> None:
        self._fields = fields
        own = {
            "player": ["participant_id", "round_number", "id_in_group", "_role", "_payoff", "group_id"],
            "group": ["id_in_subsession"],
            "subsession": [],
        }
        own["player"] += ["subsession_id", "session_id"]
        tables = {
            owner: sa.table(
                f"{app}_{owner}",
                *map(sa.column, {"id", *names, *(f["name"] for f in fields if f["owner"] == owner)}),
            )
            for owner, names in own.items()
        }
        player, group, subsession = (table.c for table in tables.values())
        fixed = [player.participant_id, player.round_number, group.id_in_subsession, player.id_in_group]
        columns = [*fixed, player._role, player._payoff, *(tables[f["owner"]].c[f["name"]] for f in fields)]
        self._query = (
            sa.select([column.label(f"c{place}") for place, column in enumerate(columns)])
            .where((player.group_id == group.id) & (player.subsession_id == subsession.id))
            .where(player.session_id == sa.bindparam("session"))
        )

    def players(self, connection: Connection, session_id: int) -> list[PlayerRow]:
        rows = []
        for seat, number, group, position, role, payoff, *stored in connection.execute(
            self._query, session=session_id
        ):
            values = {
                (field["owner"], field["name"]): typed(value, field["type"])
                for field, value in zip(self._fields, stored, strict=True)
            }
            rows.append(PlayerRow(seat, number, group, position, role, Decimal(payoff or 0), values))
        return rows


def typed(value: Any, kind: str) -> Any:
    # oTree keeps currency as text.
    return Decimal(value) if kind == "number" and isinstance(value, str) else value
