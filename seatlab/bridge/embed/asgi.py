"""Call oTree's pages as functions, without a socket or a thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import starlette.endpoints
from otree import constants
from otree.asgi import app as otree_app
from otree.common import ADMIN_SECRET_CODE
from otree.database import db
from otree.lookup import get_page_lookup
from otree.patch import ExceptionMiddleware
from otree.views import abstract
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seatlab.bridge.embed import codes

# oTree's routes without its middleware, whose lock and commits are the Host's job.
routes: ASGIApp = ExceptionMiddleware(otree_app.router)

UNWATCHED = "seatlab.unwatched"  # in the scope of a request that no browser made
TIMEOUT_FORM = ((constants.timeout_happened, "1"), (constants.admin_secret_code, ADMIN_SECRET_CODE))

_MOST_REDIRECTS = 1000


def install() -> None:
    # Pages run on the event loop: in a thread they would share the database connection with other work.
    abstract.run_in_threadpool = starlette.endpoints.run_in_threadpool = _run_inline


@dataclass
class Response:
    """Held back until its transaction is committed, so that nobody sees an answer accepted and then lost."""

    status: int = 500
    raw_headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    body: bytes = b""

    @property
    def headers(self) -> dict[str, str]:
        return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in self.raw_headers}

    def replace_body(self, body: bytes) -> None:
        others = [header for header in self.raw_headers if header[0].lower() != b"content-length"]
        self.body, self.raw_headers = body, [*others, (b"content-length", str(len(body)).encode())]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body})


async def call(app: ASGIApp, scope: Scope, body: bytes = b"") -> Response:
    response = Response()

    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.status, response.raw_headers = message["status"], list(message["headers"])
        else:
            response.body += message.get("body", b"")

    await app({**scope, "app": otree_app}, receive, send)
    return response


async def browse(who: Any, form: Sequence[tuple[str, str]] | None = None) -> tuple[str, Response]:
    """Get or post a participant's page and follow its redirects, inside the caller's transaction."""
    path, is_model = who._url_i_should_be_on(), codes.is_model(who)
    if form and is_model:
        form = codes.restored(form, who)
    for _ in range(_MOST_REDIRECTS):
        scope: Scope = {
            "type": "http",
            "method": "GET" if form is None else "POST",
            "path": path,
            "query_string": b"",
            "headers": [(b"content-type", b"application/x-www-form-urlencoded")],
            "session": {},
            UNWATCHED: True,
        }
        response = _call_page(who, scope, form) or await call(routes, scope, urlencode(form or ()).encode())
        if response.status not in (302, 307):
            if is_model:
                response.body = codes.hidden(response.body, who)
            return path, response
        path, form = response.headers["location"], None
        if not db._db.end_request():
            db.commit()
    raise RuntimeError("oTree keeps redirecting without showing a page.")


def _call_page(who: Any, scope: Scope, form: Sequence[tuple[str, str]] | None) -> Response | None:
    """What oTree's router and `dispatch` do, without searching every app's routes or encoding the form."""
    if not scope["path"].startswith("/p/") or scope["path"] != who._url_i_should_be_on():
        return None
    kind = get_page_lookup(who._session_code, who._index_in_pages).page_class
    if kind.dispatch is not abstract.FormPageOrInGameWaitPage.dispatch:
        return None
    place = {"participant_code": who.code, "page_index": str(who._index_in_pages)}
    page = kind(
        dict(scope) | {"app": otree_app, "router": otree_app.router, "path_params": place}, None, None
    )
    page.request = Request(page.scope)
    page.set_attributes(who)
    if form is not None:
        page._form_data = FormData(list(form))
    response = page.inner_dispatch(page.request)
    return Response(response.status_code, response.raw_headers, response.body)


async def _run_inline(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return func(*args, **kwargs)
