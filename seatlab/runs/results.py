"""What a run comes back with."""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Engine

from seatlab.storage import store

_MOST_LISTED = 5


@dataclass(frozen=True)
class SeatFailure:
    """A page that a seat's own agent did not answer."""

    session: str
    seat: int
    page: str
    problem: str


@dataclass(frozen=True)
class RunResult:
    folder: Path
    sessions: int
    calls: int  # made by this command, not by earlier ones in the same folder
    spent_usd: float
    failures: list[SeatFailure]
    notes: tuple[str, ...] = ()  # what else the user should know, such as where a reproduction is reworded

    def describe_failures(self) -> str:
        seats = len({(failure.session, failure.seat) for failure in self.failures})
        lines = [f"  {f.session}, seat {f.seat}, {f.page}: {f.problem}" for f in self.failures[:_MOST_LISTED]]
        return "\n".join(
            [
                f"{seats} seat(s) failed to answer {len(self.failures)} page(s). The dataset marks those "
                "decisions as fallback or timeout, and their groups with after_fallback. The first:",
                *lines,
            ]
        )


def failures_in(engine: Engine, folder_id: str) -> list[SeatFailure]:
    """Those of earlier commands too, so that a repeated run cannot hide them."""
    session, seat, visit = store.sessions.c, store.seats.c, store.visits.c
    query = (
        sa.select([session.name, seat.number, visit.app, visit.page, visit.reason, visit.answers])
        .where((session.folder == folder_id) & (visit.session_id == session.id) & (visit.seat_id == seat.id))
        .where(visit.source.in_(["fallback", "timeout"]))
        .order_by(visit.id)
    )
    return [
        SeatFailure(row.name, row.number, f"{row.app}/{row.page}", row.reason or "No answer was accepted.")
        for row in engine.execute(query)
        if row.answers or row.reason
    ]
