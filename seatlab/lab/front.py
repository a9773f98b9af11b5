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
from seatlab.lab.door import Door, may_use_label
from seatlab.lab.logins import Logins
from seatlab.lab.notices import notice
from seatlab.storage import snapshot, store
from seatlab.storage.stored import StoredSeat

MOST_REQUEST_BYTES = 1_000_000

_SEAT_PATH = re.compile(r"/(?:p|InitializeParticipant|OutOfRangeNotification)/(\w+)")

log = logging.getLogger(__name__)


def front(
    host: Host, frozen: Collection[int], console: ASGIApp, logins: Logins, secret_key: str, *, https: bool
) -> ASGIApp:
    """`frozen` holds the ids of sessions that cannot go on. The console gets only the admin's requests."""
    # Browsers share cookies between ports, so each folder's server has a cookie of its own.
    cookie = f"seatlab_{host.folder_id}"
    return SessionMiddleware(
        logins.guard(_Front(host, frozen, console)), secret_key, session_cookie=cookie, https_only=https
    )


class _Front:
    def __init__(self, host: Host, frozen: Collection[int], console: ASGIApp) -> None:
        self._host, self._frozen, self._console = host, frozen, console
        self._door = Door(host, frozen)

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
            if not network.is_admin(scope):
                scope["session"]["wants_console"] = True
                return RedirectResponse("/login", 302)
            return await call(self._console, scope, body)
        if path == "/demo" and network.is_admin(scope) and scope["session"].pop("wants_console", False):
            return RedirectResponse("/console", 302)  # oTree's login always leads to its own first page
        if network.only_reads(path):
            return await network.call_on_snapshot(routes, scope)
        async with self._host.turn():
            if path == "/":
                return self._door.answer(scope, body)
            if found := _SEAT_PATH.match(path):
                return await self._seat_page(found[1], scope, body)
            response = await call(routes, scope, body)
            return self._check_arrival(scope, response) if path.startswith(("/join/", "/room/")) else response

    async def _seat_page(self, code: str, scope: Scope, body: bytes) -> ASGIApp:
        seat = snapshot.seat_with_code(self._host.connection, self._host.folder_id, code)
        if not seat:
            return StarletteResponse("There is no such seat. Please check your link.", 404)
        if refusal := self._refusal(seat):
            return self._refuse(seat, refusal)
        if not seat.has_come:
            self._host.execute(store.seats.update(store.seats.c.id == seat.id), shown_index=0)
        self._host.focus(seat.session_id)
        self._host.origin = Origin("human", templates=seat.spec.templates)
        response = await call(routes, scope, body)
        # The back button then asks the server, which shows the current page, not an old form.
        response.raw_headers.append((b"cache-control", b"no-store"))
        return response

    def _refuse(self, seat: StoredSeat, why: str) -> ASGIApp:
        session = snapshot.session_with_id(self._host.connection, seat.session_id)
        return notice(why, 403, session.settings.get("language"))

    def _refusal(self, seat: StoredSeat) -> str | None:
        if seat.kind != "human":
            return "bot_seat"
        return seat.replaced_why or ("frozen" if seat.session_id in self._frozen else None)

    def _check_arrival(self, scope: Scope, response: Response) -> ASGIApp:
        """oTree gives a label's seat to anybody who types the label."""
        found = _SEAT_PATH.match(response.headers.get("location", ""))
        labelled = Request(scope).query_params.get("participant_label")
        if not found or not labelled or network.has_secure_links(scope["path"]):
            return response
        seat = snapshot.seat_with_code(self._host.connection, self._host.folder_id, found[1])
        if seat and not may_use_label(self._host, seat, scope):
            return self._refuse(seat, "label_taken")
        return response


async def _read_body(request: Request) -> bytes | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_REQUEST_BYTES:
            return None
    return bytes(body)
