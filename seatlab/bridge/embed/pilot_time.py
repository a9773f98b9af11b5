"""Give an app its pilot's time. Apps stamp offers and work out deadlines with `time` and `datetime`."""

import datetime
import functools
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from llm_bots.pages.browser.clock import PILOT_START
from seatlab.bridge.embed.page_signs import signed_pages

_real_time = time.time
_told: ContextVar[Callable[[], float] | None] = ContextVar("pilot_time", default=None)
_KEEP_REAL_TIME = ("seatlab", "logging", "sqlalchemy")


def applies_to(apps: Iterable[str], settings: Mapping[str, Any]) -> bool:
    """Only sessions with pages that run scripts have it, so that other studies pay nothing for it."""
    pages = (page for app in apps for page in signed_pages(app, "none"))
    return any(not page.only_with or settings.get(page.only_with) for page in pages)


def while_creating(apps: list[str], settings: Mapping[str, Any]) -> AbstractContextManager[None]:
    if not applies_to(apps, settings):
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
    in_its_place = {
        id(_real_time): _time,
        id(datetime.datetime): _Datetime,
        id(datetime): SimpleNamespace(**vars(datetime) | {"datetime": _Datetime}),
    }
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == app:
            imported = vars(module)
            imported |= {key: in_its_place[id(it)] for key, it in imported.items() if id(it) in in_its_place}


class _LikeDatetime(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, datetime.datetime)


class _Datetime(datetime.datetime, metaclass=_LikeDatetime):
    """Makes plain datetimes, so that what an app stores names nothing of Seatlab's."""

    def __new__(cls, *values: Any, **named: Any) -> Any:
        return datetime.datetime(*values, **named)

    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Any:
        return datetime.datetime.fromtimestamp(now() or _real_time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.UTC).replace(tzinfo=None)


def _time() -> float:
    told = _told.get()
    if told is None or sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] in _KEEP_REAL_TIME:
        return _real_time()
    return told()
