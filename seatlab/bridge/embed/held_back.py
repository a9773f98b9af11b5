"""Rows that wait in memory for the next commit, so that a pilot writes many with one statement."""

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


@dataclass
class HeldBack:
    visits: list[dict[str, Any]] = field(default_factory=list)
    repriced: set[Participant] = field(default_factory=set)
    page_times: list[str] = field(default_factory=list)

    def write(self, connection: Connection) -> None:
        if self.visits:
            connection.execute(_ADD_VISITS, self.visits)
        if self.repriced:
            totals = {who: who.payoff_plus_participation_fee() for who in self.repriced}
            payments = [{"seat": who.id, "payment": number_text(total)} for who, total in totals.items()]
            connection.execute(_UPDATE_UNREPLACED_SEAT, payments)
            for who, total in totals.items():
                if (owed := dropouts.owed(connection, who, total)) is not None:
                    connection.execute(store.seats.update(_seat.id == who.id), payment=number_text(owed))
        if self.page_times:
            connection.execute(_ADD_PAGE_TIMES, text="\n".join(self.page_times) + "\n")
