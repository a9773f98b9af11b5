"""The server's front: every request from the network passes here before oTree sees it."""

import logging
import re
from collections.abc import Collection

from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse
from starlette.responses import Response as StarletteResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from llm_bots.pages.mechanics import BOT_HEADER
from seatlab.bridge.embed import network
from seatlab.bridge.embed.asgi import Response, call, routes
from seatlab.bridge.embed.host import Host, Origin
from seatlab.lab import debriefing
from seatlab.lab.door import Door, Visitor, to_seat
from seatlab.lab.holders import Way
from seatlab.lab.logins import Logins
from seatlab.lab.notices import notice, with_additions
from seatlab.storage import snapshot, store
from seatlab.storage.stored import StoredSeat

MOST_REQUEST_BYTES = 1_000_000

_SEAT_PATH = re.compile(
    r"/(?P<entry>p|card|debriefing|InitializeParticipant|OutOfRangeNotification)/(?P<code>\w+)"
)

log = logging.getLogger(__name__)


def front(
    host: Host, halted: Collection[int], console: ASGIApp, logins: Logins, secret_key: str, *, https: bool
) -> ASGIApp:
    """`halted` holds the ids of sessions that cannot go on. The console gets only the admin's requests."""
    # Browsers share cookies between ports, so each folder's server has a cookie of its own.
    cookie = f"seatlab_{host.folder_id}"
    return SessionMiddleware(
        logins.guard(_Front(host, halted, console)), secret_key, session_cookie=cookie, https_only=https
    )


class _Front:
    def __init__(self, host: Host, halted: Collection[int], console: ASGIApp) -> None:
        self._host, self._console = host, console
        self._door = Door(host, halted)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if scope["type"] != "http" or path.startswith("/static/"):
            return await routes(scope, receive, send)
        try:
            # Before the lock is taken, so that a slow connection holds nobody up.
            body = await _read_body(Request(scope, receive))
        except ClientDisconnect:
            return None
        try:
            response = await self._respond(scope, body) if body is not None else notice("too_large", 413)
        except Exception:
            log.exception("A request failed, and none of it was saved.")
            response = notice("failed", 500)
        return await response(scope, receive, send)

    async def _respond(self, scope: Scope, body: bytes) -> ASGIApp:
        path = scope["path"]
        if BOT_HEADER in Request(scope).headers:  # it would be recorded, disclosed and paid as a person
            return notice("bot_seat", 409)
        if "\0" in path or b"%00" in scope["query_string"] or (path == "/" and b"%00" in body):
            return StarletteResponse("This address holds a NUL character. Please check your link.", 400)
        if path == "/logout":  # the login has ended by now
            return RedirectResponse("/login", 302)
        if path.startswith("/console"):
            is_admin = network.is_admin(scope)
            return await call(self._console, scope, body) if is_admin else RedirectResponse("/login", 302)
        if network.only_reads(path):
            return await network.call_on_snapshot(routes, scope)
        async with self._host.turn():
            if path == "/":
                return self._door.answer(scope, body)
            if found := _SEAT_PATH.match(path):
                return await self._seat_page(found["entry"], found["code"], scope, body)
            response = await call(routes, scope, body)
            if path == "/login" and network.is_admin(scope):  # oTree leads on to its Demo page
                return RedirectResponse("/console", 302)
            return self._check_arrival(scope, response) if path.startswith(("/join/", "/room/")) else response

    async def _seat_page(self, entry: str, code: str, scope: Scope, body: bytes) -> ASGIApp:
        seat, visitor = self._seat(code), Visitor.of(scope)
        if not seat:
            return StarletteResponse("There is no such seat. Please check your link.", 404)
        if entry == "card":
            return self._door.by_card(seat, visitor)
        if refusal := self._door.refusal(seat, visitor, "link" if entry == "InitializeParticipant" else None):
            return refusal
        if not seat.has_come:
            self._host.execute(store.seats.update(store.seats.c.id == seat.id), shown_index=0)
        self._host.focus(seat.session_id)
        self._host.origin = Origin("human", templates=seat.spec.templates)
        session = snapshot.session_with_id(self._host.connection, seat.session_id)
        if entry == "debriefing":
            return debriefing.answer(self._host, session, seat, body)
        response = await call(routes, scope, body)
        # The back button then asks the server, which shows the current page, not an old form.
        response.raw_headers.append((b"cache-control", b"no-store"))
        if response.headers.get("content-type", "").startswith("text/html"):
            seat = self._seat(code) or seat  # showing its last page finishes it
            if question := debriefing.question(self._host, session, seat):
                return question
            response.replace_body(with_additions(response.body, session, seat))
        return response

    def _check_arrival(self, scope: Scope, response: Response) -> ASGIApp:
        """oTree gives a label's seat to anybody who types the label, and a browser one for each label."""
        found = _SEAT_PATH.match(response.headers.get("location", ""))
        seat = self._seat(found["code"]) if found else None
        if not seat or network.has_secure_links(scope["path"]):
            return response
        visitor = Visitor.of(scope)
        if own := self._door.seat_of(visitor, seat.session_id):
            self._host.undo()  # oTree may have marked another seat as taken
            return to_seat(own)
        way: Way = "label" if Request(scope).query_params.get("participant_label") else "door"
        return self._door.refusal(seat, visitor, way) or response

    def _seat(self, code: str) -> StoredSeat | None:
        return snapshot.seat_with_code(self._host.connection, self._host.folder_id, code)


async def _read_body(request: Request) -> bytes | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_REQUEST_BYTES:
            return None
    return bytes(body)
