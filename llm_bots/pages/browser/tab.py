"""A seat's tab: loading a served page into it, stepping its clock, and a hand on its mouse and keys."""

import asyncio
import base64
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from yarl import URL

from llm_bots.errors import BotError, CannotContinue, UnplayablePage
from llm_bots.pages.browser.chromium import Chromium
from llm_bots.pages.browser.view import Report
from llm_bots.transport import File, ServedPage, Transport

if TYPE_CHECKING:
    from playwright.async_api import Dialog, Page, Route

LONGEST_STEP = 120  # real seconds, after which a page's script is taken to hang
_HEAD = re.compile(r"<head\b[^>]*>|<body\b[^>]*>", re.IGNORECASE)
_TYPED_KEYS = 8  # the rest of a longer text is pasted

# A dialog's message and whether it asks for text; the reply is that text, or None to cancel.
OnDialog = Callable[[str, bool], Awaitable[str | None]]


class Tab:
    """It opens with the first page that it is given, and keeps its storage from page to page."""

    _page: "Page"

    def __init__(self, chromium: Chromium, transport: Transport) -> None:
        self._chromium, self._transport = chromium, transport
        self.origin = ""
        self._name, self._html = "", ""
        self._to_serve: str | None = None
        self._on_dialog: OnDialog | None = None
        self._watch: asyncio.Timeout | None = None
        self._failure: BotError | None = None  # from one of Playwright's callbacks

    async def load(
        self, page: ServedPage, name: str, now: float, seed: int, on_dialog: OnDialog | None
    ) -> None:
        self._name, self._html, self._on_dialog = name, page.html, on_dialog
        start = f"<script>__seat.start({now * 1000}, {seed}); document.currentScript.remove()</script>"
        self._to_serve = _HEAD.sub(lambda tag: tag[0] + start, page.html, count=1)
        async with self._working():
            if not self.origin:
                self._page, self.origin = await self._chromium.new_tab()
                self._page.on("dialog", self._answer_dialog)
                await self._page.route("**/*", self._serve)
            await self._page.goto(self.origin + page.path)

    async def aclose(self) -> None:
        if self.origin:
            self.origin = ""
            with suppress(Exception):  # the browser may have gone first
                await self._page.close()

    async def step(self, to: float, messages: Sequence[tuple[int, str | None]] = (), *, look: bool) -> Report:
        """`to` is in seconds after the page was served."""
        news = await self._call("step", {"to": round(to * 1000), "messages": messages, "look": look})
        report = Report.model_validate_json(re.sub(r"\\ud[89a-f]\w\w", "?", news))
        if report.errors:
            cause = report.errors[0].replace(self.origin, "")
            raise UnplayablePage(f"{self._name} does not work in a browser: {cause}.")
        return report

    async def aim(self, number: int) -> dict[str, float]:
        """Scrolls to an element of the latest view. Gives its middle (x, y), width and height."""
        return dict(await self._call("aim", number))

    async def click(self, x: float, y: float) -> None:
        async with self._working():
            await self._page.mouse.click(x, y)

    async def tick_box(self, number: int) -> None:
        at = await self.aim(number)
        await (self.click(at["x"], at["y"]) if at["is_free"] else self._call("press", number))

    async def way(self, start: int, end: int) -> list[float]:
        """From the middle of one element to that of another: right and down."""
        return list(await self._call("way", [start, end]))

    async def drag(self, path: Sequence[tuple[float, float]], pause: Callable[[], Awaitable[None]]) -> None:
        """Libraries for dragging follow the pointer with timers, so time must pass on the way."""
        mouse = self._page.mouse
        for at, point in enumerate(path):
            async with self._working():
                await mouse.move(*point, steps=3)
                if at == 0:
                    await mouse.down()
            await pause()
        async with self._working():
            await mouse.up()

    async def press(self, key: str) -> None:
        async with self._working():
            await self._page.keyboard.press(key)

    async def enter(self, number: int, value: str) -> None:
        if not await self._call("enter", [number, value]):
            # A line break that is typed would send the form or the message.
            typed = value[-_TYPED_KEYS:].rpartition("\n")[2].rpartition("\r")[2]
            async with self._working():
                if pasted := value[: len(value) - len(typed)]:
                    await self._page.keyboard.insert_text(pasted)
                await self._page.keyboard.type(typed)
        await self._call("leave")

    async def objection(self) -> tuple[int, str] | None:
        """The field for which the browser held the form back, and its message."""
        found = await self._call("objection")
        return (found["number"], found["message"]) if found else None

    async def picture(self, number: int) -> str:
        await self.aim(number)
        box = await self._call("box", number)
        async with self._working():
            return base64.b64encode(await self._page.screenshot(clip=box, full_page=True)).decode()

    async def _call(self, function: str, argument: object = None) -> Any:
        async with self._working():
            return await self._page.evaluate(f"it => __seat.{function}(it)", argument)

    @asynccontextmanager
    async def _working(self) -> AsyncIterator[None]:
        from playwright.async_api import Error

        try:
            async with asyncio.timeout(LONGEST_STEP) as self._watch:
                yield
        except TimeoutError:
            await self.aclose()
            raise UnplayablePage(f"{self._name} has a script that does not end.") from None
        except Error as error:
            await self.aclose()
            cause = error.message.splitlines()[0].partition(" at http")[0]  # an address holds the seat's code
            raise CannotContinue(f"The browser failed on {self._name}: {cause}") from None
        finally:
            self._watch = None
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    async def _answer_dialog(self, dialog: "Dialog") -> None:
        reply: str | None = ""
        if dialog.type != "beforeunload" and self._on_dialog:
            self._allow(None)
            try:
                reply = await self._on_dialog(dialog.message, dialog.type == "prompt")
            except BotError as error:
                self._failure, reply = error, None
            self._allow(LONGEST_STEP)
        with suppress(Exception):  # the tab may have been closed meanwhile
            await (dialog.dismiss() if reply is None else dialog.accept(reply))

    def _allow(self, seconds: float | None) -> None:
        if self._watch and not self._watch.expired():
            self._watch.reschedule(seconds and asyncio.get_running_loop().time() + seconds)

    async def _serve(self, route: "Route") -> None:
        request, file = route.request, None
        try:
            if request.is_navigation_request() and self._to_serve:
                file, self._to_serve = File(self._to_serve.encode(), "text/html; charset=utf-8"), None
            elif request.method == "GET" and not request.is_navigation_request():
                file = await self._file(request.url)
            elif request.resource_type in ("xhr", "fetch"):
                raise UnplayablePage(
                    f"{self._name} sends data to {URL(request.url).host}, which no bot does."
                )
        except BotError as error:
            self._failure = error
        with suppress(Exception):  # the tab may have moved on
            if file:
                headers = {"content-type": file.type, "access-control-allow-origin": "*"}
                await route.fulfill(body=file.content, headers=headers)
            else:
                await route.fulfill(status=204 if request.is_navigation_request() else 404)

    async def _file(self, address: str) -> File | None:
        url = URL(address)
        if str(url.origin()) == self.origin:
            return (
                await self._transport.static_file(url.raw_path) if url.path.startswith("/static/") else None
            )
        return await self._chromium.other_hosts.get(address, is_apps=f'="{url.origin()}/' in self._html)
