"""What each person is owed, and what has been paid."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import NamedTuple

from sqlalchemy.engine import Connection

from data_export.dataset.writing import write_private_csv
from seatlab.storage import snapshot, store
from seatlab.storage.stored import StoredSeat, StoredSession

_PAYOUTS = store.payouts.select().where(store.payouts.c.seat_code == store.seats.c.code)


class Payout(NamedTuple):
    amount: str
    paid_at: float


class Payment(NamedTuple):
    """A row of payments.csv. A person's pages show `session_number` and `seat`."""

    session: str
    seat: int
    label: str | None
    status: str
    amount: str
    currency: str
    session_number: int
    paid: str | None
    paid_at: str | None


def status_of(session: StoredSession, seat: StoredSeat) -> str:
    if not seat.has_come:
        return "absent"
    if session.closed == "mistake":
        return "cancelled"
    if seat.replaced_why:
        return seat.replaced_why
    if seat.finished:
        return "finished"
    return "closed" if session.closed else "playing"


def amount_of(session: StoredSession, seat: StoredSeat) -> str:
    smallest_coin = Decimal(10) ** -session.layout[0].get("payment_places", 2)
    is_owed = status_of(session, seat) not in ("absent", "cancelled")
    return str(Decimal(seat.payment if is_owed else 0).quantize(smallest_coin, ROUND_HALF_UP))


def payouts_in(connection: Connection, session_id: int) -> dict[str, Payout]:
    """By seat code."""
    rows = connection.execute(_PAYOUTS.where(store.seats.c.session_id == session_id))
    return {row.seat_code: Payout(row.amount, row.paid_at) for row in rows}


def payments_in(connection: Connection, folder_id: str) -> list[Payment]:
    has_payouts = store.payouts.exists(connection)  # an export migrates nothing
    payments = []
    for session in list(snapshot.sessions_in(connection, folder_id, snapshot.ATTENDED)):
        payouts = payouts_in(connection, session.id) if has_payouts else {}
        people = (seat for seat in snapshot.seats_of(connection, session.id) if seat.kind == "human")
        payments += [_payment(session, seat, payouts) for seat in people]
    return payments


def write_payments(path: Path, payments: list[Payment]) -> None:
    write_private_csv(path, Payment._fields, [payment._asdict() for payment in payments])


def _payment(session: StoredSession, seat: StoredSeat, payouts: Mapping[str, Payout]) -> Payment:
    payout = payouts.get(seat.code)
    paid_at = datetime.fromtimestamp(payout.paid_at, UTC) if payout else None
    return Payment(
        session=session.name,
        seat=seat.number,
        label=seat.label,
        status=status_of(session, seat),
        amount=amount_of(session, seat),
        currency=session.currency,
        session_number=session.id,
        paid=payout.amount if payout else None,
        paid_at=paid_at.isoformat(timespec="seconds") if paid_at else None,
    )
