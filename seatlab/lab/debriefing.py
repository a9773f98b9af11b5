"""Before a person's last page in any app: ask who they think the others were, and then tell them."""

from urllib.parse import parse_qs

from starlette.responses import HTMLResponse, Response

from seatlab.bridge.embed.host import Host
from seatlab.bridge.embed.telling.truth import played_with
from seatlab.lab.door import to_seat
from seatlab.lab.notices import seat_tag, texts
from seatlab.lab.templating import render
from seatlab.storage import page_notes
from seatlab.storage.stored import StoredSeat, StoredSession

_GUESSES = ("people", "bots", "both", "unsure")


def question(host: Host, session: StoredSession, seat: StoredSeat) -> Response | None:
    """In place of the last page, until it is answered."""
    is_due = _is_over(session, seat) and not page_notes.has_guessed(host.connection, seat)
    if is_due and played_with(host, session, seat):
        return _page("belief", session, seat, guesses=_GUESSES)
    return None


def answer(host: Host, session: StoredSession, seat: StoredSeat, body: bytes) -> Response:
    """Only the first guess counts, since the truth follows it."""
    truth = played_with(host, session, seat) if _is_over(session, seat) else ""
    if truth and not page_notes.has_guessed(host.connection, seat):
        guess = parse_qs(body.decode("latin-1")).get("belief", [""])[0]
        if guess not in _GUESSES:
            return to_seat(seat)
        place = {"session_id": session.id, "seat_id": seat.id}
        page_notes.add(host.connection, "belief", "others", guess, **place)
        page_notes.add(host.connection, "told", "others", truth, **place)
    return _page("truth", session, seat, truth=truth) if truth else to_seat(seat)


def _is_over(session: StoredSession, seat: StoredSeat) -> bool:
    return seat.finished and session.plan["info"].get("debrief", False)


def _page(name: str, session: StoredSession, seat: StoredSeat, **values: object) -> Response:
    text, tag = texts(name, session.language), seat_tag(session, seat)
    page = render("debriefing.html", text=text, tag=tag, code=seat.code, **values)
    return HTMLResponse(page, headers={"cache-control": "no-store"})
