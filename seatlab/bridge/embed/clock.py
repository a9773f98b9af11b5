"""Give people back the time in which the server could not take their answers."""

import asyncio
import time

import sqlalchemy as sa
from otree.models import Participant
from sqlalchemy.engine import Connection

from seatlab.storage import store

LATE_AFTER = 1.0  # seconds past a deadline in which an answer may still be on the wire

_TICK = 0.25
_OUTAGE = 5.0  # in a shorter stall, people read and think as if nothing had happened
_RECONNECT_TIME = 10.0

_who, _seat = Participant.__table__.c, store.seats.c


class Clock:
    """Notices a restart, a computer that slept, and page code that held up the event loop."""

    def __init__(self, connection: Connection, folder_id: str) -> None:
        self._folder_id, self._folder = folder_id, store.folders.c.id == folder_id
        self._sessions = sa.select([store.sessions.c.id]).where(store.sessions.c.folder == folder_id)
        last_beat = connection.execute(sa.select([store.folders.c.alive_at]).where(self._folder)).scalar()
        self._ticked_at = time.time()
        self._has_restarted = bool(last_beat)
        self.lost = max(self._ticked_at - last_beat, 0) if last_beat else 0.0  # and not yet given back

    async def keep_ticking(self) -> None:
        """It takes no lock, so it misses a tick only if the whole process stands still."""
        while True:
            await asyncio.sleep(_TICK)
            self.tick()

    def tick(self) -> None:
        before, self._ticked_at = self._ticked_at, time.time()
        if self._ticked_at - before > LATE_AFTER:
            self.lost += self._ticked_at - before

    def beat(self, connection: Connection) -> None:
        """The next start measures its outage from here."""
        if not connection.execute(store.folders.update(self._folder), alive_at=time.time()).rowcount:
            connection.execute(store.folders.insert(), id=self._folder_id, alive_at=time.time())

    def put_back(self, connection: Connection, seconds: float) -> None:
        """Move the deadlines that were running when these seconds began. Call `given_back` once saved."""
        now = time.time()
        ours = _seat.session_id.in_(self._sessions)
        # A page whose own slow code was the stall has its full time already.
        shown_before = ours & (sa.func.coalesce(_seat.shown_at, 0) < now - seconds / 2)
        deadline = _who._timeout_expiration_time + seconds
        running = _who.id.in_(sa.select([_seat.id]).where(shown_before)) & (deadline > now)
        is_outage = self._has_restarted or seconds > _OUTAGE
        if is_outage:
            soonest = now + _RECONNECT_TIME  # a page whose time was nearly up must be reloaded first
            deadline = sa.case([(deadline < soonest, soonest)], else_=deadline)
        connection.execute(Participant.__table__.update(running).values(_timeout_expiration_time=deadline))
        if is_outage:
            connection.execute(store.seats.update(shown_before).values(shown_at=_seat.shown_at + seconds))
        self.beat(connection)

    def given_back(self, seconds: float) -> None:
        self.lost -= seconds
        self._has_restarted = False
