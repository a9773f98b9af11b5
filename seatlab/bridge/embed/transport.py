"""A bot's way into the oTree that runs in this process: the same pages and forms, without a socket."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from otree.channels import utils as channels
from otree.common2 import static_files_app
from otree.database import db
from otree.lookup import get_page_lookup
from otree.models import Participant

from data_export.errors import SeatlabError
from llm_bots.agent import Answer
from llm_bots.errors import CannotContinue, Overtaken
from llm_bots.pages import mechanics
from llm_bots.transport import Form, ServedPage
from seatlab.bridge.embed.asgi import Response, browse
from seatlab.bridge.embed.endings import meaning_of_dead_end
from seatlab.bridge.embed.host import Host, Origin
from seatlab.bridge.fixes.timeouts import TIMEOUT_FORM
from seatlab.errors import describe

# oTree's own page reloads about this often, so that an app can give up on filling a group.
_REGROUP_EVERY = 10


class _Signal(asyncio.Event):
    """Stands in oTree's channel layer where a browser's websocket would."""

    async def send_text(self, message: str) -> None:
        self.set()


class EmbeddedTransport:
    def __init__(self, host: Host, seat: Any, templates: Mapping[str, str]) -> None:
        self._host, self._templates = host, templates
        self._code, self._session_id = seat.code, seat.session_id
        self._signal = _Signal()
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
        return Origin(
            source=answer.source if answer else "scripted",
            reason=answer.reason if answer else "",
            seconds=max(time.monotonic() - self._shown_at - self.paced - self.paused, 0),
            paced_seconds=self.paced or None,
            templates=self._templates,
        )

    async def time_out(self, page: ServedPage) -> ServedPage:
        return await self._run_out(page, (), Origin(templates=self._templates))

    async def wait_out(self, page: ServedPage, form: Form, answer: Answer) -> ServedPage:
        return await self._run_out(page, form, self._origin(answer))

    async def _run_out(self, page: ServedPage, form: Form, origin: Origin) -> ServedPage:
        left = mechanics.seconds_left(page)
        if self._host.keeps_deadlines and left is not None:  # people see the same timer, so it must run
            await asyncio.sleep(left - (time.monotonic() - self._shown_at))
        try:
            return await self._request(page, (*form, *TIMEOUT_FORM), origin)
        except Overtaken:
            return await self.open()

    async def wait(self, page: ServedPage) -> ServedPage:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_REGROUP_EVERY if self.waits_for == "arrivals" else None):
                    await self._signal.wait()
        finally:
            self._listen(None)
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
                f'top of the study, dead_ends = {{ {place.page} = "advance" }} or "end", and use a new --out.'
            )
        return True

    async def static_text(self, path: str) -> str:
        return _static_text(unquote(path).removeprefix("/static/"))

    async def _request(self, page: ServedPage | None, form: Form | None, origin: Origin) -> ServedPage:
        try:
            async with self._host.bot_turn(origin):
                self._host.focus(self._session_id)
                who = db.get_or_404(Participant, code=self._code)
                if in_time := page is None or page.path == who._url_i_should_be_on():
                    with _without_label(who):
                        path, response = await browse(who, form)
                    headers = response.headers | self._note_place(who, response)
        except Exception as error:
            raise CannotContinue(f"The app failed: {describe(error)}".replace(self._code, "…")) from error
        if not in_time:
            raise Overtaken
        if response.status != 200:
            raise CannotContinue(f"oTree answered with status {response.status}. Was the session deleted?")
        if path != self.path:
            self.path, self._shown_at, self.paced, self.paused = path, time.monotonic(), 0.0, 0.0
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
        self._signal, self._channel = _Signal(), channel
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


@functools.cache
def _static_text(name: str) -> str:
    for folder in map(Path, static_files_app.all_directories):
        if (file := (folder / name).resolve()).is_relative_to(folder.resolve()) and file.is_file():
            return file.read_text("utf-8", errors="replace")
    return ""


def _channel_of(who: Participant, lookup: Any) -> Any:
    place = (lookup.session_pk, who._index_in_pages)
    if lookup.page_class.wait_for_all_groups:
        return channels.subsession_wait_page_name(*place)
    if lookup.page_class.group_by_arrival_time:
        return channels.gbat_group_name(*place)
    return channels.group_wait_page_name(*place, who._get_current_player().group_id)
