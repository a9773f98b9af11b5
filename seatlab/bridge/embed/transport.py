"""A bot's way into the oTree that runs in this process: the same pages and forms, without a socket."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from otree.channels import utils as channels
from otree.common2 import static_files_app
from otree.database import db
from otree.lookup import get_page_lookup
from otree.models import Participant
from sqlalchemy.exc import DBAPIError

from data_export.errors import SeatlabError
from llm_bots.agent import Answer
from llm_bots.errors import CannotContinue, Overtaken
from llm_bots.pages import mechanics
from llm_bots.pages.browser.clock import Clock
from llm_bots.transport import File, Form, Send, ServedPage
from seatlab.bridge.embed import bot_sockets, codes, pilot_time
from seatlab.bridge.embed.asgi import TIMEOUT_FORM, Response, browse
from seatlab.bridge.embed.endings import meaning_of_dead_end
from seatlab.bridge.embed.host import Host, Origin
from seatlab.errors import describe
from seatlab.storage.stored import StoredSeat

# oTree's own page reloads about this often, so that an app can give up on filling a group.
_REGROUP_EVERY = 10


class _Signal(asyncio.Event):
    """Stands in oTree's channel layer where a browser's websocket would."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock

    async def send_text(self, message: str) -> None:
        self._clock.work()
        self.set()


class EmbeddedTransport:
    """`tells_time`: the app reads the seat's clock, and its timers run on that."""

    def __init__(
        self, host: Host, seat: StoredSeat, templates: Mapping[str, str], clock: Clock, *, tells_time: bool
    ) -> None:
        self._host, self._templates, self._clock = host, templates, clock
        self._apps_time = clock.now if tells_time else None
        self._clock_when_shown = 0.0
        self._code, self._session_id = seat.code, seat.session_id
        self._signal = _Signal(clock)
        self._channel: str | None = None
        self.path, self._shown_at = "", 0.0
        self.paced = 0.0  # seconds that the bot has been held back on this page
        self.paused = 0.0
        self.waits_for: Literal["members", "arrivals"] | None = None

    async def open(self) -> ServedPage:
        return await self._request(None, None, Origin("scripted", templates=self._templates))

    async def submit(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        return await self._request(page, form, self._origin(answer))

    def _origin(self, answer: Answer | None) -> Origin:
        seconds = max(time.monotonic() - self._shown_at - self.paced - self.paused, 0)
        if not self._clock.is_real:
            seconds = self._clock.now() - self._clock_when_shown or seconds
        return Origin(
            source=answer.source if answer else "scripted",
            reason=answer.reason if answer else "",
            seconds=seconds,
            paced_seconds=self.paced or None,
            templates=self._templates,
        )

    async def time_out(self, page: ServedPage, reason: str = "") -> ServedPage:
        return await self._run_out(page, (), Origin(reason=reason, templates=self._templates))

    async def wait_out(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        origin = self._origin(answer) if answer else Origin(templates=self._templates)
        return await self._run_out(page, form, origin)

    async def _run_out(self, page: ServedPage, form: Form, origin: Origin) -> ServedPage:
        left = mechanics.seconds_left(page)
        if self._host.keeps_deadlines and left is not None:  # people see the same timer, so it must run
            await asyncio.sleep(left - (time.monotonic() - self._shown_at))
        elif self._apps_time and left is not None and self._clock.now() < self._clock_when_shown + left - 1:
            await self._clock.sleep(self._clock_when_shown + left)
            self._clock.work()
        try:
            return await self._request(page, (*form, *TIMEOUT_FORM), origin)
        except Overtaken:
            return await self.open()

    async def wait(self, page: ServedPage) -> ServedPage:
        if not self._signal.is_set():
            self._clock.rest()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_REGROUP_EVERY if self.waits_for == "arrivals" else None):
                    await self._signal.wait()
        finally:
            self._listen(None)
        self._clock.work()
        return await self.open()

    async def pass_dead_end(self, *, attended: bool) -> bool:
        """False if the seat's page, which has no way on, is its last. Else returns once the page is left."""
        async with self._host.bot_turn():
            self._host.focus(self._session_id)
            meaning = meaning_of_dead_end(db.get_or_404(Participant, code=self._code))
        if meaning == "end":
            return False
        page = await self.open()
        if attended:  # the experimenter advances bots along with the people
            while (await self.open()).path == page.path:
                await asyncio.sleep(1)
        elif meaning == "advance":
            await self.time_out(page)
        else:
            place = mechanics.place(page)
            raise SeatlabError(
                f"{place.app}/{place.page} has no way on, yet more pages follow. Say what it means at the "
                f'top of the study, dead_ends = {{ {place.page} = "advance" }} or "end", '
                "and run again with --accept-changes."
            )
        return True

    async def static_file(self, path: str) -> File | None:
        return _static_file(unquote(path).removeprefix("/static/"))

    @contextlib.asynccontextmanager
    async def socket(self, path: str, on_message: Callable[[str], None]) -> AsyncIterator[Send]:
        async with self._host.bot_turn():
            self._host.focus(self._session_id)
            hide, restore = codes.translators(db.get_or_404(Participant, code=self._code))

        async def send(text: str, answer: Answer | None) -> None:
            with self._naming_failure():
                await hand_in(restore(text), self._origin(answer or Answer({}, "page")))

        async with contextlib.AsyncExitStack() as stack:
            with self._naming_failure(), pilot_time.told_by(self._apps_time):
                connection = bot_sockets.connected(restore(path), lambda text: on_message(hide(text)))
                hand_in = await stack.enter_async_context(connection)
            yield send

    @contextlib.contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._listen(None)
            culprit = "database" if isinstance(error, DBAPIError) else "app"
            raise CannotContinue(
                f"The {culprit} failed: {describe(error)}".replace(self._code, "…")
            ) from error

    async def _request(self, page: ServedPage | None, form: Form | None, origin: Origin) -> ServedPage:
        with self._naming_failure(), pilot_time.told_by(self._apps_time):
            async with self._host.bot_turn(origin):
                self._host.focus(self._session_id)
                who = db.get_or_404(Participant, code=self._code)
                if in_time := page is None or page.path == who._url_i_should_be_on():
                    with _without_label(who):
                        path, response = await browse(who, form)
                    headers = response.headers | self._note_place(who, response)
        if not in_time:
            raise Overtaken
        if response.status != 200:
            raise CannotContinue(f"oTree answered with status {response.status}. Was the session deleted?")
        if path != self.path:
            self.path, self._shown_at, self.paced, self.paused = path, time.monotonic(), 0.0, 0.0
            self._clock_when_shown = self._clock.now()
        return ServedPage(path, response.body.decode(), headers)

    def _note_place(self, who: Participant, response: Response) -> dict[str, str]:
        self.waits_for = None
        if who._index_in_pages > who._max_page_index:
            return {}
        lookup = get_page_lookup(who._session_code, who._index_in_pages)
        if "otree-wait-page" in response.headers:
            self.waits_for = "arrivals" if lookup.page_class.group_by_arrival_time else "members"
        # Before anybody else moves, so that no signal is missed.
        self._listen(_channel_of(who, lookup) if self.waits_for else None)
        return {mechanics.APP_HEADER: lookup.app_name}

    def _listen(self, channel: str | None) -> None:
        if self._channel:
            channels.channel_layer.discard(self._channel, self._signal)
        self._signal, self._channel = _Signal(self._clock), channel
        if channel:
            channels.channel_layer.add(channel, self._signal)


@contextlib.contextmanager
def _without_label(who: Participant) -> Iterator[None]:
    """In a seat that a person has left, pages must not show their label to a provider."""
    if label := who.label:
        who.label = ""
    yield
    if label:
        who.label = label


@functools.lru_cache(maxsize=256)
def _static_file(name: str) -> File | None:
    found = (File.below(Path(folder), name) for folder in static_files_app.all_directories)
    return next(filter(None, found), None)


def _channel_of(who: Participant, lookup: Any) -> Any:
    place = (lookup.session_pk, who._index_in_pages)
    if lookup.page_class.wait_for_all_groups:
        return channels.subsession_wait_page_name(*place)
    if lookup.page_class.group_by_arrival_time:
        return channels.gbat_group_name(*place)
    return channels.group_wait_page_name(*place, who._get_current_player().group_id)
