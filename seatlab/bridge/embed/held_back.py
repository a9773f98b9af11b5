"""Rows that wait in memory for the next commit, so that a pilot writes many with one statement."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from otree.models import Participant
from otree.models_concrete import PageTimeBatch
from sqlalchemy.engine import Connection

from data_export.dataset.cells import number_text
from seatlab.bridge.embed import dropouts
from seatlab.storage import store

_seat = store.seats.c
_ADD_VISITS = store.visits.insert()
_ADD_PAGE_TIMES = PageTimeBatch.__table__.insert()
_UPDATE_UNREPLACED_SEAT = store.seats.update(
    (_seat.id == sa.bindparam("seat")) & _seat.replaced_index.is_(None)
)


class _Participants:
    """A set that keeps no row alive, since oTree loads a row anew once the app has let go of it."""

    def __init__(self) -> None:
        self._orms: dict[int, sa.orm.Session] = {}  # by the participant's id

    def add(self, who: Participant) -> None:
        self._orms[who.id] = sa.orm.object_session(who)

    def update(self, people: Iterable[Participant]) -> None:
        for who in people:
            self.add(who)

    def rows(self) -> list[Participant]:
        return [orm.query(Participant).get(seat_id) for seat_id, orm in self._orms.items()]


@dataclass
class HeldBack:
    visits: list[dict[str, Any]] = field(default_factory=list)
    repriced: _Participants = field(default_factory=_Participants)
    page_times: list[str] = field(default_factory=list)

    def write(self, connection: Connection) -> None:
        if self.visits:
            connection.execute(_ADD_VISITS, self.visits)
        if repriced := self.repriced.rows():
            totals = {who: who.payoff_plus_participation_fee() for who in repriced}
            payments = [{"seat": who.id, "payment": number_text(total)} for who, total in totals.items()]
            connection.execute(_UPDATE_UNREPLACED_SEAT, payments)
            for who, total in totals.items():
                if (owed := dropouts.owed(connection, who, total)) is not None:
                    connection.execute(store.seats.update(_seat.id == who.id), payment=number_text(owed))
        if self.page_times:
            connection.execute(_ADD_PAGE_TIMES, text="\n".join(self.page_times) + "\n")
