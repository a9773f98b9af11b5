"""What the experimenter does for people: hand a seat over, move it, close a session, and pay."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from data_export.errors import SeatlabError
from seatlab.bridge.embed import closing, sessions
from seatlab.lab import holders
from seatlab.lab.lab import Lab
from seatlab.storage import payments, snapshot, store
from seatlab.storage.stored import Closed, StoredSeat, StoredSession, Why


@dataclass(frozen=True)
class Terms:
    """What a takeover means for the person."""

    why: Why
    amount: str

    @classmethod
    def of(cls, session: StoredSession, seat: StoredSeat) -> "Terms":
        return cls("dropout" if seat.has_come else "absent", payments.amount_of(session, seat))


def is_payable(lab: Lab, session: StoredSession, seat: StoredSeat) -> bool:
    """Whether a person has come and is done."""
    status = payments.status_of(session, seat)
    if seat.kind != "human" or status in ("absent", "cancelled"):
        return False
    return status != "playing" or session.id in lab.frozen


async def take_over(lab: Lab, agreed: Mapping[int, Terms]) -> None:
    """Hand people's seats, by id, to their sessions' replacements, and lock their browsers out.

    It is all or none, and only on the terms that the experimenter has seen.
    """
    async with lab.host.turn():
        seats = {seat.id: (session, seat) for session, seats in lab.playing() for seat in seats}
        for seat_id, terms in agreed.items():
            session, seat = seats.get(seat_id, (None, None))
            if not session or not seat or seat.finished or seat.is_bot:
                raise SeatlabError("That seat has finished, cannot go on, or is already played by a bot.")
            if Terms.of(session, seat) != terms:
                raise SeatlabError(
                    f"Seat {seat.number} has arrived, or its payment has changed, "
                    "so nothing was handed over. Close this dialog and look again."
                )
        for seat_id, terms in agreed.items():
            sessions.hand_over(lab.host, seat_id, terms.why)


async def move_seat(lab: Lab, seat_id: int) -> None:
    """Its browser is locked out, and the next that comes with its link, card or label gets it."""
    async with lab.host.turn():
        _, seat = person_in(lab, seat_id)
        holders.begin_move(lab.host.connection, seat)
        closing.reload_page(seat.code)


async def close_session(lab: Lab, session_id: int, why: Closed, people_seen: int) -> None:
    """`people_seen` had come when the experimenter chose whether to pay."""
    async with lab.host.turn():
        still_open = {session.id: (session, seats) for session, seats in lab.open_sessions()}
        if session_id not in still_open:
            raise SeatlabError("That session has finished, or is closed already.")
        session, seats = still_open[session_id]
        if sum(seat.has_come for seat in seats) != people_seen:
            raise SeatlabError("Somebody has just come, so it stays open. Close this dialog and look again.")
        if why == "mistake":
            has_finished = any(seat.finished and not seat.is_bot for seat in seats)
            if has_finished or payments.payouts_in(lab.host.connection, session_id):
                raise SeatlabError(
                    "Somebody has finished or been paid, so this session's people must be paid."
                )
            holders.release(lab.host.connection, session_id)
        closing.close(lab.host, session, seats, why, time.time())
    lab.halt(session_id, seats)


async def free_computers(lab: Lab, session_id: int) -> None:
    async with lab.host.turn():
        if not lab.is_over_for_people(session_id):
            raise SeatlabError("People are still playing in that session.")
        holders.release(lab.host.connection, session_id)


async def mark_paid(lab: Lab, seat_id: int, amount: str | None) -> None:
    """`amount` is the one that the experimenter has seen. None takes the mark back."""
    async with lab.host.turn():
        session, seat = person_in(lab, seat_id)
        lab.host.execute(store.payouts.delete(store.payouts.c.seat_code == seat.code))
        if amount is None:
            return
        if not is_payable(lab, session, seat):
            raise SeatlabError(f"Seat {seat.number} is still playing, or is owed nothing.")
        if amount != payments.amount_of(session, seat):
            raise SeatlabError(f"The amount of seat {seat.number} has just changed. Look again.")
        lab.host.execute(store.payouts.insert(), seat_code=seat.code, amount=amount, paid_at=time.time())


def person_in(lab: Lab, seat_id: int) -> tuple[StoredSession, StoredSeat]:
    connection = lab.host.connection
    row = connection.execute(store.seats.select(store.seats.c.id == seat_id)).first()
    seat = snapshot.seat_with_code(connection, lab.host.folder_id, row.code) if row else None
    if not seat or seat.kind != "human":
        raise SeatlabError("No person has that seat.")
    return snapshot.session_with_id(connection, seat.session_id), seat
