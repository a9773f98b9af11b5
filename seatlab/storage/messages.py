"""Chat and live messages: their table in the database, and their rows in messages.csv."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from data_export.dataset import columns
from data_export.dataset.columns import Column
from seatlab.storage import store
from seatlab.storage.stored import AppLayout, StoredSeat, StoredSession, Visit

# One row for each message that a seat sent, written in the transaction that handles it.
table = sa.Table(
    "seatlab_message",
    store.metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("session_id", sa.Integer, nullable=False, index=True),
    sa.Column("seat_id", sa.Integer, nullable=False),
    sa.Column("seat_kind", sa.String(10), nullable=False),
    sa.Column("page_index", sa.Integer, nullable=False),
    sa.Column("kind", sa.String(10), nullable=False),  # chat or live
    sa.Column("channel", sa.Text),
    sa.Column("value", sa.Text, nullable=False),
    sa.Column("source", sa.String(10), nullable=False),
    sa.Column("seconds", sa.Float),
    sa.Column("sent_at", sa.Float, nullable=False),  # in chat, the same as oTree's timestamp
    sa.Index("ix_seatlab_message_page", "seat_id", "page_index"),
)

_otree_chat = sa.table(
    "otree_chatmessage", *map(sa.column, ("id", "participant_id", "channel", "body", "timestamp"))
)
_standard = {column.name: column for column in (*columns.ROUNDS, *columns.DECISIONS)}

COLUMNS = [
    *(_standard[name] for name in ("session", "seat", "seat_kind", "app", "round", "page")),
    Column("kind", "text", "chat (oTree's chat box) or live (sent to the page's live_method)"),
    Column("channel", "integer", "The chat's number within the session, by page and lowest seat that wrote"),
    Column("value", "text", "In chat, the text as typed; else the live message as JSON"),
    _standard["source"],
    Column("seconds", "number", "Seconds on the page when it was sent, to the millisecond; empty if unknown"),
    Column("session_seconds", "number", "Seconds since the session's first message, on one clock for all"),
]


class MessageReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._has_table = table.exists(connection)  # an export migrates nothing

    def rows(
        self, session: StoredSession, seats: Mapping[int, StoredSeat], visits: Sequence[Visit]
    ) -> Iterator[dict[str, Any]]:
        """In the order of sending. `seats` are the session's by their ids."""
        own = table.select(table.c.session_id == session.id).order_by(table.c.id)
        messages = [dict(row) for row in self._connection.execute(own)] if self._has_table else []
        recorded = {(message["seat_id"], message["sent_at"]) for message in messages}
        chat = _otree_chat.select(_otree_chat.c.participant_id.in_(seats)).order_by(_otree_chat.c.id)
        messages[:0] = [
            _from_otree(row, seats[row.participant_id], visits)
            for row in self._connection.execute(chat)
            if (row.participant_id, row.timestamp) not in recorded
        ]
        places = _places(session.layout) if messages else {}
        # oTree's names of channels hold database ids, or whatever the app has put into them.
        by_seat = sorted(messages, key=lambda each: (each["page_index"] or 0, seats[each["seat_id"]].number))
        names = dict.fromkeys(message["channel"] for message in by_seat if message["channel"])
        channels = {name: number for number, name in enumerate(names, 1)}
        for message in messages:
            seconds = message["seconds"]
            yield {
                **{name: message[name] for name in ("seat_kind", "kind", "value", "source")},
                **places.get(message["page_index"], {}),
                "session": session.name,
                "seat": seats[message["seat_id"]].number,
                "channel": channels.get(message["channel"]),
                "seconds": seconds and round(seconds, 3),
                "session_seconds": round(message["sent_at"] - messages[0]["sent_at"], 3),
            }


def _places(layout: Sequence[AppLayout]) -> dict[int, dict[str, Any]]:
    places = [
        {"app": entry["app"], "round": number, "page": page}
        for entry in layout
        for number in range(1, entry["rounds"] + 1)
        for page in entry["pages"]
    ]
    return dict(enumerate(places, 1))


def _from_otree(row: Any, seat: StoredSeat, visits: Sequence[Visit]) -> dict[str, Any]:
    """Chat that only oTree has recorded. It is from a release whose bots could not chat."""
    page_index, seconds = _page_at(row.timestamp, seat, [v for v in visits if v.seat_id == seat.id])
    return {
        "seat_id": seat.id,
        "seat_kind": "human",
        "page_index": page_index,
        "kind": "chat",
        "channel": row.channel,
        "value": row.body,
        "source": "human",
        "seconds": seconds,
        "sent_at": row.timestamp,
    }


def _page_at(moment: float, seat: StoredSeat, visits: Sequence[Visit]) -> tuple[int | None, float | None]:
    """The index of the seat's page at that moment, and the seconds on it, as far as its visits tell."""
    last_left = 0
    for visit in sorted(visits, key=lambda visit: visit.left_at):
        if visit.left_at < moment:
            last_left = visit.page_index
        elif visit.seconds is not None and visit.left_at - visit.seconds <= moment:
            return visit.page_index, moment - (visit.left_at - visit.seconds)
        else:  # a wait page, which leaves no visit, may lie between the two
            return (visit.page_index if visit.page_index == last_left + 1 else None), None
    if (seat.shown_index or 0) > last_left and seat.shown_at <= moment:
        is_still_there = seat.shown_index == seat.page_index
        return (seat.shown_index, moment - seat.shown_at) if is_still_there else (None, None)
    return None, None
