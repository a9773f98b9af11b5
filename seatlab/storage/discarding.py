"""Take a session out of the database, so that it can begin again."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.storage import store

_otree_sessions = sa.table("otree_session", sa.column("id"))


def discard(connection: Connection, session_id: int) -> None:
    """oTree's rows go with their session, as when an admin deletes it."""
    connection.execute(_otree_sessions.delete(_otree_sessions.c.id == session_id))
    clear(connection, session_id, sa.inspect(connection).get_table_names())


def clear(connection: Connection, session_id: int, present: Collection[str] | None = None) -> None:
    """Its rows in Seatlab's own tables, or in those `present` in an older database."""
    for table in store.metadata.tables.values():
        link = table.c.id if table is store.sessions else table.c.get("session_id")
        if link is not None and (present is None or table.name in present):
            connection.execute(table.delete(link == session_id))
