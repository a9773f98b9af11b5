"""Where each seat stands and whom it waits for, read from the database as it lies."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa
from otree import common
from otree.api import WaitPage
from otree.models import Participant, Session
from sqlalchemy.engine import Connection

from seatlab.bridge import catalog
from seatlab.storage import store
from seatlab.storage.stored import AppLayout

Awaits = Literal["group", "session", "arrivals"]

_who, _seat, _visit = Participant.__table__.c, store.seats.c, store.visits.c
_NOT_CHOSEN = sa.select([_visit.seat_id, _visit.source, _visit.answers]).where(
    (_visit.session_id == sa.bindparam("session")) & _visit.source.in_(["timeout", "fallback"])
)


@dataclass(frozen=True)
class Place:
    app: str
    round: int
    rounds: int
    page: str
    awaits: Awaits | None  # None unless it is a wait page


def place_of(layout: Sequence[AppLayout], page_index: int, *, frozen: bool) -> Place | None:
    """None before the first page and after the last. The pages of a `frozen` session may exist no more."""
    before = page_index - 1
    for entry in layout:
        pages = entry["pages"]
        if 0 <= before < len(pages) * entry["rounds"]:
            rounds_done, position = divmod(before, len(pages))
            awaits = None if frozen else _awaits(entry["app"], tuple(pages), position)
            return Place(entry["app"], rounds_done + 1, entry["rounds"], pages[position], awaits)
        before -= len(pages) * entry["rounds"]
    return None


@functools.cache
def _awaits(app: str, pages: tuple[str, ...], position: int) -> Awaits | None:
    page = catalog.pages_of(app, pages)[position]
    if not issubclass(page, WaitPage):
        return None
    return "session" if page.wait_for_all_groups else "arrivals" if page.group_by_arrival_time else "group"


@functools.cache
def tallies(folder_id: str) -> Any:
    """The query for a folder's sessions, each with counts of its seats."""

    def count(condition: Any) -> Any:
        return sa.func.sum(sa.case([(condition, 1)], else_=0))

    ours, in_folder = (
        Session.__table__,
        sa.select([store.sessions.c.id], store.sessions.c.folder == folder_id),
    )
    pages_done = sa.case([(_seat.finished, _who._max_page_index)], else_=_who._index_in_pages)
    counts = {
        "seats": sa.func.count(),
        "people": count(_seat.kind == "human"),
        "came": count(_seat.shown_index.isnot(None) & (_seat.kind == "human")),
        "absent": count(_who._index_in_pages == 0),
        "replaced": count(_seat.replaced_why.isnot(None)),
        "finished": count(_seat.finished),
        "pages_done": sa.func.sum(pages_done),
        "pages": sa.func.sum(_who._max_page_index),
    }
    return (
        sa.select([ours.c.id, ours.c.code, *(column.label(name) for name, column in counts.items())])
        .where(ours.c.id.in_(in_folder) & (_seat.session_id == ours.c.id) & (_who.id == _seat.id))
        .group_by(ours.c.id, ours.c.code)
        .order_by(ours.c.id)
    )


def not_chosen(connection: Connection, session_id: int) -> list[tuple[int, str]]:
    """The seat's id and the source of each page whose questions a timeout or a fallback answered."""
    rows = connection.execute(_NOT_CHOSEN, session=session_id)
    return [(row.seat_id, row.source) for row in rows if row.answers]


def groups(connection: Connection, session_id: int, app: str, round_number: int) -> dict[int, int]:
    """Each seat's group in this round, by their ids."""
    return dict(connection.execute(_groups_query(app), session=session_id, round=round_number).fetchall())


@functools.cache
def _groups_query(app: str) -> Any:
    player = common.get_models_module(app).Player.__table__.c
    return sa.select([player.participant_id, player.group_id]).where(
        (player.session_id == sa.bindparam("session")) & (player.round_number == sa.bindparam("round"))
    )
