"""Move a finished session's rows from a worker's scratch database into the folder's, under new ids."""

import functools
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from otree.database import AnyModel
from otree.models import Participant, Session
from otree.models_concrete import PageTimeBatch

from seatlab.bridge.embed.host import Host
from seatlab.storage import messages, store

Rows = dict[
    str, tuple[list[str], list[tuple[Any, ...]]]
]  # by table: its columns, and rows as SQLite has them

_SESSIONS, _PARTICIPANTS = Session.__table__.name, Participant.__table__.name
_PAGE_TIMES = PageTimeBatch.__table__.name  # lines of text that name their own session
_OUR_LINKS = {
    store.sessions.name: {"id": _SESSIONS},
    store.seats.name: {"id": _PARTICIPANTS, "session_id": _SESSIONS},
    store.visits.name: {"seat_id": _PARTICIPANTS, "session_id": _SESSIONS},
    messages.table.name: {"seat_id": _PARTICIPANTS, "session_id": _SESSIONS},
}


@functools.cache
def _links() -> dict[str, dict[str, str]]:
    """For each table, parents first: the table that each of its linking columns points to."""
    theirs = {
        table.name: {key.parent.name: key.column.table.name for key in table.foreign_keys}
        for table in AnyModel.metadata.sorted_tables
        if not table.name.startswith("otree_completed")  # only a session in play reads these
    }
    return theirs | _OUR_LINKS


def is_possible() -> bool:
    """Not if an ExtraModel links to itself, or to nothing, so that its rows belong to no session."""
    own = {name: links for name, links in _links().items() if not name.startswith("otree_")}
    return all(links and name not in links.values() for name, links in own.items())


def take(host: Host, session_id: int) -> Rows:
    """Removes the session from this database, which is SQLite."""
    host.commit()
    database = host.connection.connection
    taken: Rows = {}
    ids = {_SESSIONS: str(session_id)}
    for name, links in _links().items():
        links = {"session_id": _SESSIONS} if links.get("session_id") == _SESSIONS else links
        parents = [f'"{column}" IN ({ids[parent]})' for column, parent in links.items() if parent in ids]
        where = {_SESSIONS: f"id = {session_id}", _PAGE_TIMES: "1"}.get(name) or " OR ".join(parents) or "0"
        found = database.execute(f'SELECT * FROM "{name}" WHERE {where} ORDER BY id')
        if rows := found.fetchall():
            columns = [column[0] for column in found.description]
            taken[name] = columns, rows
            ids[name] = ",".join(str(row[columns.index("id")]) for row in rows)
    for name in reversed(taken):
        database.execute(f'DELETE FROM "{name}" WHERE id IN ({ids[name]})')
    return taken


def put(host: Host, taken: Rows) -> None:
    """Inside a transaction."""
    tables = AnyModel.metadata.tables | store.metadata.tables
    mark = "?" if host.engine.name == "sqlite" else "%s"
    new_ids: dict[str, dict[Any, int]] = defaultdict(dict)
    for name, (columns, rows) in taken.items():
        links = {"id": name} | _links()[name]
        values = list(zip(*rows, strict=True))
        if links["id"] == name:
            new_ids[name] = dict(
                zip(values[columns.index("id")], _free_ids(host, name, len(rows)), strict=True)
            )
        for place, column in enumerate(columns):
            if column in links:
                values[place] = tuple(old and new_ids[links[column]][old] for old in values[place])
            elif isinstance(tables[name].c[column].type, sa.Boolean):
                values[place] = tuple(None if value is None else bool(value) for value in values[place])
        quoted = ", ".join(f'"{column}"' for column in columns)
        statement = f'INSERT INTO "{name}" ({quoted}) VALUES ({", ".join([mark] * len(columns))})'
        host.execute(statement, list(zip(*values, strict=True)))


def _free_ids(host: Host, table: str, count: int) -> list[int]:
    if host.engine.name != "sqlite":
        query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
        return sorted(number for (number,) in host.execute(query, (f'"{table}"', count)))
    # Our own rows outlive a session that an admin has deleted.
    sharing = [table, *(name for name, links in _OUR_LINKS.items() if links.get("id") == table)]
    last = max(host.execute(f'SELECT max(id) FROM "{name}"').scalar() or 0 for name in sharing)
    return list(range(last + 1, last + 1 + count))
