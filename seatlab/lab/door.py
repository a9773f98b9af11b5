"""One person, one seat: who gets which, by the room's address, a label, a card or a link."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import parse_qs

from starlette.responses import RedirectResponse, Response
from starlette.types import Scope

from seatlab.bridge.embed import network
from seatlab.bridge.embed.host import Host
from seatlab.lab import holders
from seatlab.lab.holders import Way
from seatlab.lab.notices import notice, seat_notice
from seatlab.storage import payments, snapshot
from seatlab.storage.stored import StoredSeat, StoredSession

_IN_USE = snapshot.UNFINISHED | holders.HELD


@dataclass(frozen=True)
class Visitor:
    name: str  # as `holders` keeps it
    keeps_cookies: bool  # as far as is known: a link preview does not, and a browser's first request cannot
    is_admin: bool

    @classmethod
    def of(cls, scope: Scope) -> "Visitor":
        keeps_cookies = "browser" in scope["session"]
        browser_id = scope["session"].setdefault("browser", secrets.token_hex(16))
        return cls(holders.browser(browser_id), keeps_cookies, network.is_admin(scope))


@dataclass
class _Room:
    """The seats for people, oldest session first."""

    held: list[StoredSeat]
    open: list[StoredSeat]  # nobody holds them, and they can still be played
    given_away: list[StoredSeat]  # to bots, before anybody came


class Door:
    """Use it inside a turn. `halted` holds the ids of sessions that cannot go on."""

    def __init__(self, host: Host, halted: Collection[int]) -> None:
        self._host, self._halted = host, halted

    def answer(self, scope: Scope, body: bytes) -> Response:
        """A plain visit takes no seat, since link previews and the experimenter open this address too."""
        fields = parse_qs((body or scope["query_string"]).decode(errors="replace"))
        label = fields.get("participant_label", [""])[0].strip()[:100]
        visitor, room = Visitor.of(scope), self._room()
        if own := self.seat_of(visitor):
            return to_seat(own)
        if taken := _with_label(room.held, label):
            return self.refusal(taken, visitor, "label") or to_seat(taken)
        free = [seat for seat in room.open if not seat.visited]
        unlabelled = [seat for seat in free if not seat.label]
        seat = _with_label(room.open, label) or next(iter(unlabelled), None)
        if not seat:
            return self._without_seat(room, label, asks_for_label=bool(free))
        earlier = holders.of_holder(self._host.connection, self._host.folder_id, visitor.name)
        if scope["method"] != "POST" and (earlier or not label):
            return self._welcome(self._session_of(seat), earlier[0][1] if earlier else None, label)
        holders.add(self._host.connection, seat, visitor.name, "label" if label else "door")
        network.claim(seat.id, label)
        return to_seat(seat)

    def by_card(self, seat: StoredSeat, visitor: Visitor) -> Response:
        if own := self.seat_of(visitor):
            return to_seat(own)
        if refusal := self.refusal(seat, visitor, "card"):
            return refusal
        network.claim(seat.id, "")
        return to_seat(seat)

    def seat_of(self, visitor: Visitor, session_id: int | None = None) -> StoredSeat | None:
        """It stays theirs after its end, until the experimenter makes room for the next people."""
        for holding, seat in holders.of_holder(self._host.connection, self._host.folder_id, visitor.name):
            if not holding.released and session_id in (None, seat.session_id):
                return seat
        return None

    def refusal(self, seat: StoredSeat, visitor: Visitor, way: Way | None) -> Response | None:
        """None lets the visitor in, and the record then has them. A seat's own pages come by no `way`."""
        session = self._session_of(seat)
        if seat.kind != "human":
            return notice("bot_seat", 403, session.language)
        ending = self._ending(session, seat)
        if not session.is_demo:
            why = self._why_not(seat, visitor, way, is_over=bool(ending or seat.finished))
            if why:
                return notice(why, 403, session.language)
        return seat_notice(ending, session, seat) if ending else None

    def _ending(self, session: StoredSession, seat: StoredSeat) -> str | None:
        """The notice that a person gets in place of the app's pages."""
        if session.closed == "mistake" or (session.closed and not seat.has_come):
            return "cancelled"
        if seat.replaced_why == "declined" and self._let_time_run_out(seat):
            return "unanswered"
        if seat.replaced_why:
            return seat.replaced_why
        if session.closed:
            return None if seat.finished else "closed"
        return "frozen" if session.id in self._halted else None

    def _let_time_run_out(self, seat: StoredSeat) -> bool:
        visits = snapshot.visits_of(self._host.connection, seat.session_id)
        last = (v for v in visits if (v.seat_id, v.page_index) == (seat.id, seat.replaced_index))
        return any(visit.source == "timeout" for visit in last)

    def _why_not(self, seat: StoredSeat, visitor: Visitor, way: Way | None, *, is_over: bool) -> str | None:
        connection = self._host.connection
        holdings = holders.of_seat(connection, seat)
        ways = {holding.way for holding in holdings}
        if "moving" in ways:
            if not way:
                return "moved"
            holders.end_move(connection, seat, visitor.name)
            return None
        if any(holding.holder == visitor.name for holding in holdings):
            return None
        has_link = way in (None, "link")
        if has_link and visitor.is_admin:
            return None
        if ways - {"link"} or (ways and not has_link):
            return "card_taken" if way == "card" and ways <= {"door", "label"} else "taken"
        if not is_over and (visitor.keeps_cookies or not has_link):
            holders.add(connection, seat, visitor.name, way or "link")
        return None

    def _welcome(self, session: StoredSession, earlier: StoredSeat | None, label: str) -> Response:
        """On a computer that has had a seat, this may be its last user, who wants to see their payment."""
        if not earlier or self._session_of(earlier).closed == "mistake":
            return notice("welcome", 200, session.language, label=label)
        is_paid = earlier.code in payments.payouts_in(self._host.connection, earlier.session_id)
        back = "" if is_paid else _start_path(earlier)
        return notice("welcome_again", 200, session.language, label=label, back=back)

    def _without_seat(self, room: _Room, label: str, *, asks_for_label: bool) -> Response:
        if missed := _with_label(room.given_away, label):
            return seat_notice("absent", self._session_of(missed), missed)
        sessions = snapshot.sessions_in(self._host.connection, self._host.folder_id, snapshot.ATTENDED)
        language = ["en", *(session.language for session in sessions)][-1]
        if asks_for_label:
            return notice("unknown_label" if label else "welcome", 200, language, ask_label=True)
        is_running = any(self._is_playable(seat) for seat in [*room.held, *room.open])
        return notice("full", 404, language) if is_running else notice("not_yet", 200, language)

    def _room(self) -> _Room:
        connection, room = self._host.connection, _Room([], [], [])
        for session in list(
            snapshot.sessions_in(connection, self._host.folder_id, snapshot.ATTENDED, _IN_USE)
        ):
            held = holders.ways_in(connection, session.id)
            for seat in snapshot.seats_of(connection, session.id):
                if seat.code in held:
                    room.held.append(seat)
                elif seat.replaced_why == "absent":
                    room.given_away.append(seat)
                elif self._is_playable(seat):
                    room.open.append(seat)
        return room

    def _is_playable(self, seat: StoredSeat) -> bool:
        return not (seat.is_bot or seat.finished or seat.session_id in self._halted)

    def _session_of(self, seat: StoredSeat) -> StoredSession:
        return snapshot.session_with_id(self._host.connection, seat.session_id)


def to_seat(seat: StoredSeat) -> Response:
    return RedirectResponse(_start_path(seat), 302)


def _start_path(seat: StoredSeat) -> str:
    return f"/InitializeParticipant/{seat.code}"


def _with_label(seats: list[StoredSeat], label: str) -> StoredSeat | None:
    return next((seat for seat in seats if seat.label and seat.label.casefold() == label.casefold()), None)
