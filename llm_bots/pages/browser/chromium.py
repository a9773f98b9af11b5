"""One headless browser for all the seats of this process, started when the first of them needs it."""

import asyncio
import itertools
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from llm_bots.errors import CannotContinue
from llm_bots.pages.browser.other_hosts import OtherHosts
from llm_bots.pages.reading.cascade import SCREEN

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Page

HOW_TO_GET_ONE = "Install Chrome, Chromium or Edge, or name one in the variable SEATLAB_BROWSER."

_PROGRAMS = (
    *("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "microsoft-edge"),
    *(
        f"/Applications/{name}.app/Contents/MacOS/{name}"
        for name in ("Google Chrome", "Chromium", "Microsoft Edge")
    ),
    *(
        rf"{os.environ[folder]}\{program}"
        for program in (r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe")
        for folder in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
        if folder in os.environ
    ),
)
_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-quic",
    "--disable-gpu",
)
_SCRIPTS = ("time", "wires", "handles", "looks", "view", "hands")


def find_browser() -> str | None:
    named = os.environ.get("SEATLAB_BROWSER")
    return next(filter(None, map(shutil.which, [named] if named else _PROGRAMS)), None)


class Chromium:
    def __init__(self) -> None:
        self.users = 0
        self.other_hosts = OtherHosts()
        self._context: BrowserContext | None = None
        self._stack = AsyncExitStack()
        self._starting = asyncio.Lock()
        self._numbers = itertools.count(1)

    async def new_tab(self) -> tuple["Page", str]:
        """With an origin of its own, which keeps cookies and storage apart at less cost than a profile."""
        async with self._starting:
            if self._context is None or not (self._context.browser and self._context.browser.is_connected()):
                await self._stack.aclose()
                self._context = await self._start()
        return await self._context.new_page(), f"http://seat{next(self._numbers)}.localhost"

    async def close(self) -> None:
        await self._stack.aclose()
        await self.other_hosts.close()

    async def _start(self) -> "BrowserContext":
        from playwright.async_api import Error, async_playwright  # plain studies never import it

        playwright = await self._stack.enter_async_context(async_playwright())
        launch = partial(
            playwright.chromium.launch, executable_path=find_browser(), args=_FLAGS, handle_sigint=False
        )
        browser = None
        if not hasattr(os, "geteuid") or os.geteuid() != 0:
            with suppress(Error):  # Chromium's sandbox does not start as root, or in most containers
                browser = await launch(chromium_sandbox=True)
        try:
            browser = browser or await launch()
        except Error as error:
            cause = error.message.splitlines()[0]
            raise CannotContinue(f"The browser did not start ({cause}). {HOW_TO_GET_ONE}") from None
        context = await browser.new_context(
            viewport={"width": SCREEN["width"], "height": SCREEN["height"]},
            locale="en-US",
            timezone_id="UTC",
            reduced_motion="reduce",
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(0)
        folder = Path(__file__).with_name("scripts")
        await context.add_init_script(
            "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
        )
        return context


_shared: dict[asyncio.AbstractEventLoop, Chromium] = {}


@asynccontextmanager
async def shared_chromium() -> AsyncIterator[Chromium]:
    """It ends with its last user."""
    loop = asyncio.get_running_loop()
    chromium = _shared.get(loop) or _shared.setdefault(loop, Chromium())
    chromium.users += 1
    try:
        yield chromium
    finally:
        chromium.users -= 1
        if not chromium.users:
            del _shared[loop]
            await chromium.close()
