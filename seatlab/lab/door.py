"""The address for the room. It hands out the free human seats, by a computer's label or in order."""

import secrets
from collections.abc import Collection
from urllib.parse import parse_qs

import sqlalchemy as sa
from starlette.responses import RedirectResponse, Response
from starlette.types import Scope

from seatlab.bridge.embed import network
from seatlab.bridge.embed.host import Host
from seatlab.lab.notices import notice
from seatlab.storage import snapshot, store
from seatlab.storage.stored import StoredSeat


def browser_id(scope: Scope) -> str:
    return str(scope["session"].setdefault("browser", secrets.token_hex(16)))


def may_use_label(host: Host, seat: StoredSeat, scope: Scope) -> bool:
    """The first browser to come with a seat's label keeps it."""
    if not seat.browser:
        host.execute(store.seats.update(store.seats.c.id == seat.id), browser=browser_id(scope))
    return seat.browser in (None, browser_id(scope))


class Door:
    def __init__(self, host: Host, frozen: Collection[int]) -> None:
        self._host, self._frozen = host, frozen

    def answer(self, scope: Scope, body: bytes) -> Response:
        """A plain visit takes no seat, since link previews and the experimenter open this address too."""
        fields = parse_qs((body or scope["query_string"]).decode(errors="replace"))
        label = fields.get("participant_label", [""])[0].strip()[:100]
        browser = browser_id(scope)
        seats, language = self._open_seats()
        if not seats:
            return notice("not_yet", 200)
        playing = [seat for seat in seats if not seat.finished]
        free = [seat for seat in playing if not seat.visited and not seat.replaced_why]
        if label:
            own = [seat for seat in playing if (seat.label or "").casefold() == label.casefold()]
        else:
            own = [seat for seat in playing if seat.browser == browser]
        needs_label = bool(free) and all(seat.label for seat in free)
        if not own and not free:
            return notice("full", 404, language)
        if not own and needs_label:
            return notice("unknown_label" if label else "welcome", 200, language, ask_label=True)
        if not own and not label and scope["method"] != "POST":
            return notice("welcome", 200, language)
        own.sort(key=lambda seat: bool(seat.replaced_why))  # a computer may serve the next session too
        seat = own[0] if own else next(seat for seat in free if not seat.label)
        if not own and not label and self._has_played_since(browser, seat):
            return notice("played", 403, language)
        if not may_use_label(self._host, seat, scope):
            return notice("label_taken", 403, language)
        return RedirectResponse(network.claim(seat.id, label), 302)

    def _has_played_since(self, browser: str, seat: StoredSeat) -> bool:
        """Nobody gets a second seat and fee. A session opened later is for the computer's next user."""
        opened_at = snapshot.session_with_id(self._host.connection, seat.session_id).created_at
        visit = store.visits.c
        own = sa.select([store.seats.c.id]).where(store.seats.c.browser == browser)
        since = store.visits.select(visit.seat_id.in_(own) & (visit.left_at > opened_at)).limit(1)
        return self._host.execute(since).first() is not None

    def _open_seats(self) -> tuple[list[StoredSeat], object]:
        """The human seats of sessions that still have one in play, oldest session first."""
        connection, seats, language = self._host.connection, [], None
        for session in snapshot.sessions_in(
            connection, self._host.folder_id, snapshot.UNFINISHED, snapshot.ATTENDED
        ):
            people = [seat for seat in snapshot.seats_of(connection, session.id) if seat.kind == "human"]
            if session.id not in self._frozen and any(not seat.finished for seat in people):
                seats += people
                language = session.settings.get("language")
        return seats, language
