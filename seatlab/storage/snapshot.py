"""Read oTree's tables as they lie in the database, without oTree or the apps' code."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.storage import store

_participants = sa.table("otree_participant", *map(sa.column, ("id", "label", "_index_in_pages", "visited")))
_otree_sessions = sa.table(
    "otree_session", *map(sa.column, ("id", "code", "_created")), sa.column("is_demo", sa.Boolean)
)
_who, _seat, _visit = _participants.c, store.seats.c, store.visits.c
_SEATS = (
    sa.select([store.seats, _who.label, _who.visited, _who._index_in_pages.label("page_index")])
    .where((_who.id == _seat.id) & (_seat.session_id == sa.bindparam("session")))
    .order_by(_seat.number)
)
_VISITS = store.visits.select(_visit.session_id == sa.bindparam("session")).order_by(_visit.id)


@dataclass(frozen=True)
class PlayerRow:
    seat_id: int
    round: int
    group: int
    position: int
    role: str
    payoff: Decimal
    values: dict[tuple[str, str], Any]  # by owner and name


def sessions_of(folder_id: str) -> Any:
    """The query for a folder's sessions, less those that an admin has deleted."""
    session = store.sessions.c
    ours = (session.folder == folder_id) & (session.id == _otree_sessions.c.id)
    own = _otree_sessions.c
    return (
        sa.select([store.sessions, own.code, own.is_demo, own._created.label("created_at")])
        .where(ours)
        .order_by(session.place, session.id)
    )


def real_sessions(folder_id: str) -> Any:
    """Without the trial sessions of oTree's Demo page, which are neither data nor paid."""
    return sessions_of(folder_id).where(~_otree_sessions.c.is_demo)


def attended_sessions(folder_id: str) -> Any:
    """Those with a seat for a person."""
    with_people = sa.exists().where((_seat.session_id == store.sessions.c.id) & (_seat.kind == "human"))
    return real_sessions(folder_id).where(with_people)


def unfinished_sessions(folder_id: str) -> Any:
    playing = sa.exists().where((_seat.session_id == store.sessions.c.id) & ~_seat.finished)
    return sessions_of(folder_id).where(playing)


def seats_of(connection: Connection, session_id: int) -> list[Any]:
    """Seatlab's seat rows, with oTree's `label`, `visited` and `page_index`."""
    return list(connection.execute(_SEATS, session=session_id))


def visits_of(connection: Connection, session_id: int) -> list[Any]:
    """A page that a person went back to counts as they last left it."""
    last = {(row.seat_id, row.page_index): row for row in connection.execute(_VISITS, session=session_id)}
    return list(last.values())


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
