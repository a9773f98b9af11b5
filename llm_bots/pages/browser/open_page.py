"""A page while it is open in a tab: its time, its sockets, and what it shows now."""

import re
from contextlib import AsyncExitStack
from functools import partial

from yarl import URL

from llm_bots.agent import Answer
from llm_bots.errors import UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.browser.clock import Clock
from llm_bots.pages.browser.tab import OnDialog, Tab
from llm_bots.pages.browser.view import BrowserView, Report
from llm_bots.transport import Form, Send, ServedPage, Transport

LATENCY = 0.1  # seconds from the server to the page, in which further messages join the first
_LONGEST_SLEEP = 5.0  # on a timed page, whose scripts may follow oTree's countdown
_INSTANT = 0.001
_SHARED_SOCKETS = ("/live", "/chat")
_DIGITS = re.compile(r"[\d.]+")


class OpenPage:
    view: BrowserView

    def __init__(
        self, tab: Tab, transport: Transport, clock: Clock, page: ServedPage, served_at: float
    ) -> None:
        self.tab, self.clock, self.served = tab, clock, page
        self._transport, self._served_at = transport, served_at
        self.name = "The page {}/{}".format(*mechanics.place(page)[:2])
        seconds = mechanics.seconds_left(page)
        self.deadline = None if seconds is None else served_at + seconds
        self.is_shared = False  # it has a live method or a chat
        self.changed = False  # in more than a ticking number, since somebody last set this to False
        self.ticks = False
        self.adds_fields = False  # a click is known to put a field into a form that has none
        self.notices: list[str] = []  # for the next screen
        self.posted: Form | None = None
        self.went_to: str | None = None
        self.alarm: float | None = None  # when the app's next timer is due
        self.author: Answer | None = None  # of the move that is under way
        self._sockets = AsyncExitStack()
        self._senders: dict[int, Send] = {}
        self._inbox: list[tuple[float, int, str | None]] = []

    async def open(self, seed: int, on_dialog: OnDialog | None) -> None:
        await self.tab.load(self.served, self.name, self._served_at, seed, on_dialog)
        await self.step(look=True)
        await self.settle()

    async def close(self) -> None:
        await self._sockets.aclose()

    @property
    def is_leaving(self) -> bool:
        return self.posted is not None or self.went_to is not None

    @property
    def is_over(self) -> bool:
        """As oTree counts it."""
        return self.deadline is not None and self.clock.now() > self.deadline - 2

    def has_reached(self, moment: float) -> bool:
        """Or its end."""
        return self.is_leaving or self.clock.now() + _INSTANT >= moment

    async def step(self, *, look: bool = False) -> None:
        """Bring the page up to the present."""
        now = self.clock.now()
        report = await self.tab.step(now - self._served_at, look=look)
        await self._take(report, may_tick=not look and not report.rang)
        due = [(socket, text) for at, socket, text in self._inbox if at <= now + _INSTANT]
        if due and not self.is_leaving:
            del self._inbox[: len(due)]
            was_changed = self.changed
            await self._take(await self.tab.step(now - self._served_at, due, look=False), may_tick=False)
            if all(self._is_echo(text) for _, text in due):
                self.changed = was_changed

    async def tick(self, until: float) -> None:
        """Sleep until something may happen on the page, or `until`, and let it happen."""
        now = self.clock.now()
        times = [until, self.alarm, self._inbox[0][0] if self._inbox else None]
        if self.deadline is not None:
            times.append(min(max(self.deadline, now + LATENCY), now + _LONGEST_SLEEP))
        await self.clock.sleep(min(time for time in times if time is not None))
        await self.step()
        if self.deadline is not None and not self.is_leaving and self.clock.now() > self.deadline + 1.5:
            self.posted = mechanics.TIMEOUT_FORM  # the page has no countdown, so the server would end it

    async def pass_time(self, seconds: float, *, until_changed: bool = False) -> None:
        end = self.clock.now() + seconds
        while not self.has_reached(end) and not (until_changed and self.changed):
            await self.tick(end)

    async def settle(self) -> None:
        """Gives scripts, and the server's reply to a message, the moment that a person would not notice."""
        await self.pass_time(LATENCY * (4 if self.is_shared else 1))

    async def _take(self, report: Report, *, may_tick: bool) -> None:
        if report.view:
            is_tick = may_tick and _without_numbers(report.view) == _without_numbers(self.view)
            self.view = report.view
            self.ticks |= is_tick
            self.changed |= not is_tick
        self.notices += [f"[The page said in a dialog: {text}]" for text in report.alerts]
        self.changed |= bool(report.alerts)
        self.alarm = None if report.alarm is None else self._served_at + report.alarm / 1000
        if report.posted is not None:
            self.posted = report.posted
        self.went_to = report.went_to or self.went_to
        for sent in report.sent:
            if sent.url:
                await self._connect(sent.socket, URL(sent.url))
            elif sent.text is not None and sent.socket in self._senders:
                # What a ticking clock sends just after a move is not part of it.
                await self._senders[sent.socket](sent.text, None if may_tick else self.author)

    def _is_echo(self, text: str | None) -> bool:
        """A chat shows the seat its own message, which is no news."""
        own = re.search(r'"participant_id": ?(\d+)}]$', text or "")
        return bool(own and re.search(rf'"participant_id": ?{own[1]}\b', self.served.html))

    async def _connect(self, socket: int, url: URL) -> None:
        if url.host != URL(self.tab.origin).host:
            raise UnplayablePage(f"{self.name} opens a socket to {url.host}, which no bot does.")
        is_shared = url.path in _SHARED_SOCKETS
        if is_shared or (url.path == "/auto_advance" and self.clock.is_real):
            self.is_shared |= is_shared
            self._receive(socket, None)
            connection = self._transport.socket(url.raw_path_qs, partial(self._receive, socket))
            self._senders[socket] = await self._sockets.enter_async_context(connection)

    def _receive(self, socket: int, text: str | None) -> None:
        due = self.clock.now() + LATENCY
        self._inbox.append((due, socket, text))
        self.clock.wake_by(due)


def _without_numbers(view: BrowserView) -> tuple[str, list[str]]:
    return _DIGITS.sub("", view.html), [picture.source for picture in view.pictures]
