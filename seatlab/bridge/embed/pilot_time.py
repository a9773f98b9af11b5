"""Give an app its pilot's time. Apps stamp offers and work out deadlines with `time.time()`."""

import functools
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from llm_bots.pages.browser.clock import PILOT_START
from seatlab.bridge.embed.page_signs import signed_pages

_real_time = time.time
_told: ContextVar[Callable[[], float] | None] = ContextVar("pilot_time", default=None)
_KEEP_REAL_TIME = ("seatlab", "logging", "sqlalchemy")


def applies_to(apps: Iterable[str]) -> bool:
    """Only sessions with pages that run scripts have it, so that other studies pay nothing for it."""
    return any(signed_pages(app, "none") for app in apps)


def while_creating(apps: list[str]) -> AbstractContextManager[None]:
    if not applies_to(apps):
        return told_by(None)
    for app in apps:
        _install(app)
    return told_by(lambda: PILOT_START)


@contextmanager
def told_by(now: Callable[[], float] | None) -> Iterator[None]:
    token = _told.set(now)
    try:
        yield
    finally:
        _told.reset(token)


def now() -> float | None:
    """None outside a pilot's time."""
    told = _told.get()
    return told() if told else None


@functools.cache
def _install(app: str) -> None:
    time.time = _time
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == app:  # which may have said `from time import time`
            vars(module).update({key: _time for key, value in vars(module).items() if value is _real_time})


def _time() -> float:
    told = _told.get()
    if told is None or sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] in _KEEP_REAL_TIME:
        return _real_time()
    return told()
