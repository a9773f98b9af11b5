"""What a person was told about the others, what they guessed, and entries that they did not send."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from data_export.dataset import columns
from data_export.dataset.columns import Column
from seatlab.storage import store
from seatlab.storage.stored import StoredSeat, StoredSession

Kind = Literal["told", "not_sent", "belief"]

table = sa.Table(
    "seatlab_page_note",
    store.metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("session_id", sa.Integer, nullable=False, index=True),
    sa.Column("seat_id", sa.Integer, nullable=False, index=True),
    sa.Column("app", sa.String(64)),
    sa.Column("round", sa.Integer),
    sa.Column("page", sa.Text),
    sa.Column("kind", sa.String(10), nullable=False),
    sa.Column("field", sa.Text, nullable=False),
    sa.Column("value", sa.Text, nullable=False),
)

COLUMNS = [
    *(column for column in columns.DECISIONS if column.name in ("session", "seat", "app", "round", "page")),
    Column("kind", "text", "told (about the others), belief (who they were) or not_sent (time ran out)"),
    Column("field", "text", "What it is about: group, stand_in, others, or the form's field"),
    Column("value", "text", "The sentence as shown, the guess, or the entry as it stood in the form"),
]


def add(connection: Connection, kind: Kind, field: str, value: str, **place: Any) -> None:
    """Once, however often the page is loaded. `place` names the session, the seat and any page."""
    row = place | {"kind": kind, "field": field, "value": value.replace("\0", "")}
    same = sa.and_(*(table.c[name] == cell for name, cell in row.items()))
    if not connection.execute(table.select(same)).first():
        connection.execute(table.insert(), row)


def has_guessed(connection: Connection, seat: StoredSeat) -> bool:
    guess = (table.c.seat_id == seat.id) & (table.c.kind == "belief")
    return bool(connection.execute(table.select(guess)).first())


def exist(connection: Connection) -> bool:
    """An export migrates nothing, so an older database has no such table."""
    return bool(table.exists(connection))


def rows(
    connection: Connection, session: StoredSession, seats: Mapping[int, StoredSeat]
) -> Iterator[dict[str, Any]]:
    own = table.select(table.c.session_id == session.id).order_by(table.c.id)
    for note in sorted(connection.execute(own), key=lambda note: seats[note.seat_id].number):
        yield dict(note) | {"session": session.name, "seat": seats[note.seat_id].number}
