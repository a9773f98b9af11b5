"""Take a session out of the database, so that it can begin again."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.storage import store

_otree_sessions = sa.table("otree_session", sa.column("id"))


def discard(connection: Connection, session_id: int) -> None:
    """oTree's rows go with their session, as when an admin deletes it."""
    connection.execute(_otree_sessions.delete(_otree_sessions.c.id == session_id))
    connection.execute(store.sessions.delete(store.sessions.c.id == session_id))
    for table in store.metadata.sorted_tables:
        if "session_id" in table.c and table.exists(connection):  # an older database may lack it
            connection.execute(table.delete(table.c.session_id == session_id))
