"""oTree's side of a request from the network."""

import asyncio
import contextvars
import os
from collections.abc import Iterator
from contextlib import contextmanager

import otree.database
from otree import settings
from otree.common import AUTH_COOKIE_NAME, AUTH_COOKIE_VALUE
from otree.models import Participant
from otree.room import ROOM_DICT
from starlette.types import ASGIApp, Scope

from seatlab.bridge import environment
from seatlab.bridge.embed.asgi import Response, call
from seatlab.bridge.embed.host import Host, reader
from seatlab.bridge.embed.rows import Orm
from seatlab.storage import store

# These read whole sessions. oTree runs them beside play on the shared connection, which corrupts answers.
_READERS = ("/session_data/", "/api/export_", "/ExportWide", "/ExportChat", "/ExportPageTimes")


def install() -> None:
    # The Data tab opens a scope of its own, in a thread.
    otree.database.session_scope = _reading


@contextmanager
def passwords(admin_password: str, rest_key: str) -> Iterator[str]:
    """Gives the admin's user name. The key ends with the block, so that the next folder gets its own."""
    settings.ADMIN_PASSWORD = admin_password
    with environment.variable("OTREE_REST_KEY", rest_key):
        yield str(settings.ADMIN_USERNAME)


def own_admin_password() -> str:
    """The password that the project or the environment sets, if any."""
    return str(
        getattr(settings.settings, "ADMIN_PASSWORD", None) or os.environ.get("OTREE_ADMIN_PASSWORD", "")
    )


def is_admin(scope: Scope) -> bool:
    return bool(scope["session"].get(AUTH_COOKIE_NAME) == AUTH_COOKIE_VALUE)


def has_secure_links(path: str) -> bool:
    room = ROOM_DICT.get(path.removeprefix("/room/"))
    return bool(room and room.use_secure_urls)


def claim(seat_id: int, label: str) -> str:
    """Mark a free seat as taken. Returns the path that opens it."""
    participant = Participant.objects_get(id=seat_id)
    participant.initialize(label)
    return str(participant._start_url())


def only_reads(path: str) -> bool:
    return path.startswith(_READERS)


async def call_on_snapshot(app: ASGIApp, scope: Scope) -> Response:
    """In a thread and on a connection of its own, so that a long export neither stalls nor touches play."""

    def read() -> Response:
        with _reading():
            return asyncio.run(call(app, scope))

    return await asyncio.to_thread(contextvars.Context().run, read)


class _Reader(Orm):
    """Whatever an app's export changes, it writes nothing."""

    def flush(self, objects: object = None) -> None:
        pass

    def settle(self) -> None:
        pass


@contextmanager
def _reading() -> Iterator[None]:
    with store.snapshot(Host.current.engine) as connection:
        orm = _Reader(connection, set())
        token = reader.set(orm)
        try:
            yield
        finally:
            reader.reset(token)
            orm.close()
