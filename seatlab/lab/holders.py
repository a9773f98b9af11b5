"""The one record of who holds a seat. The room's address, labels, cards and links all go by it."""

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.storage import snapshot, store
from seatlab.storage.stored import StoredSeat

# A seat that was opened by its link alone is open to all who have the link, as in oTree.
# A "moving" seat has been taken from its holder, and is "moved" once the next one has come.
Way = Literal["door", "label", "card", "link", "moving", "moved"]

_holding, _seat = store.holdings.c, store.seats.c
_OF_SEAT = store.holdings.select(_holding.seat_code == sa.bindparam("code"))
_OF_HOLDER = store.holdings.select(_holding.holder == sa.bindparam("who")).order_by(_holding.since.desc())
_IN_SESSION = store.holdings.select(
    (_holding.seat_code == _seat.code) & (_seat.session_id == sa.bindparam("session")) & ~_holding.released
)
# A condition for `snapshot.sessions_in`.
HELD = sa.exists().where(
    (_seat.session_id == store.sessions.c.id) & (_holding.seat_code == _seat.code) & ~_holding.released
)


class Holding(NamedTuple):
    seat_code: str
    holder: str  # KIND:ID. Whatever names a person will do, and a seat may have several names for theirs.
    way: Way
    since: float
    released: bool


def browser(browser_id: str) -> str:
    return f"browser:{browser_id}"


def of_seat(connection: Connection, seat: StoredSeat) -> list[Holding]:
    return [Holding(*row) for row in connection.execute(_OF_SEAT, code=seat.code)]


def of_holder(connection: Connection, folder_id: str, holder: str) -> list[tuple[Holding, StoredSeat]]:
    """The latest first."""
    holdings = [Holding(*row) for row in connection.execute(_OF_HOLDER, who=holder)]
    seats = (snapshot.seat_with_code(connection, folder_id, holding.seat_code) for holding in holdings)
    return [(holding, seat) for holding, seat in zip(holdings, seats, strict=True) if seat]


def ways_in(connection: Connection, session_id: int) -> dict[str, Way]:
    """By the codes of the seats that somebody still holds."""
    return {row.seat_code: row.way for row in connection.execute(_IN_SESSION, session=session_id)}


def add(connection: Connection, seat: StoredSeat, holder: str, way: Way) -> None:
    connection.execute(
        store.holdings.insert(), seat_code=seat.code, holder=holder, way=way, since=time.time()
    )


def begin_move(connection: Connection, seat: StoredSeat) -> None:
    connection.execute(store.holdings.update(_holding.seat_code == seat.code), way="moving")


def end_move(connection: Connection, seat: StoredSeat, holder: str) -> None:
    connection.execute(store.holdings.delete(_holding.seat_code == seat.code))
    add(connection, seat, holder, "moved")


def release(connection: Connection, session_id: int) -> None:
    """Its holders may take another seat, and still see their last page of this one."""
    codes = sa.select([_seat.code]).where(_seat.session_id == session_id)
    connection.execute(store.holdings.update(_holding.seat_code.in_(codes)), released=True)


def adopt_first_release(connection: Connection, seats: Iterable[StoredSeat]) -> None:
    """It noted one browser in the seat's row, and let the person move on by the seat's link."""
    for seat in seats:
        if seat.browser and not of_seat(connection, seat):
            add(connection, seat, browser(seat.browser), "link")
