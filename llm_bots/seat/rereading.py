"""Read a page that somebody else has already left, as a bot that takes over their seat must."""

from contextlib import aclosing
from dataclasses import replace

from llm_bots.pages.browser import acting
from llm_bots.pages.browser.chromium import find_browser, shared_chromium
from llm_bots.pages.browser.clock import PILOT_START, SessionClock
from llm_bots.pages.browser.leafing import Leafing
from llm_bots.pages.browser.moves import Moves
from llm_bots.pages.browser.open_page import OpenPage
from llm_bots.pages.browser.showing import screen_of
from llm_bots.pages.browser.tab import Tab
from llm_bots.pages.reading import read_page
from llm_bots.pages.signs import CHAT, LIVE, Pictures
from llm_bots.pages.styles import with_styles
from llm_bots.screen import Screen
from llm_bots.transport import ServedPage, Transport


async def reread(page: ServedPage, transport: Transport, pictures: Pictures) -> list[Screen]:
    """Nothing is sent. So nothing comes of a page whose text arrives over a socket."""
    reading = read_page(await with_styles(page, transport))
    if not reading.needs_browser(pictures):
        return [replace(reading.screen, questions=())]
    if LIVE in reading.signs or CHAT in reading.signs or find_browser() is None:
        return []
    screens: list[Screen] = []
    async with shared_chromium() as chromium, aclosing(Tab(chromium, transport)) as tab:
        copy = OpenPage(tab, transport, SessionClock(PILOT_START, "").seat(1), page, PILOT_START)
        leafing = Leafing()
        await copy.open(seed=0, on_dialog=None)
        while not copy.is_leaving:
            moves = Moves(copy)
            screen = await screen_of(copy, moves, pictures)
            if all(screen.blocks != earlier.blocks for earlier in screens):
                screens.append(replace(screen, move=len(screens)))
            target = leafing.unread(moves)
            if target is None:
                break
            await acting.try_click(copy, target)
    return screens
