"""The loop that plays one seat from its current page to its last.

In a history, the last turn with a page's index says how that page ended. If it has questions and no answer,
the page ended as a timeout, whatever was tried before.
"""

from contextlib import aclosing
from dataclasses import dataclass

from llm_bots.agent import Agent
from llm_bots.errors import NeedsBrowser, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.browser.chat_tab import ChatTab
from llm_bots.pages.browser.chromium import shared_chromium
from llm_bots.pages.browser.tab import Tab
from llm_bots.seat.browser_visit import BrowserVisit
from llm_bots.seat.plain_visit import PlainVisit
from llm_bots.seat.state import Accepted, Failure, Log, Manner, OnEvent, Pace, SeatState
from llm_bots.transport import ServedPage, Transport

__all__ = ["Accepted", "Failure", "Manner", "SeatResult", "play"]


@dataclass(frozen=True)
class SeatResult:
    failures: tuple[Failure, ...]  # those from before a restart too


async def play(
    transport: Transport,
    agent: Agent,
    log: Log,
    *,
    fallback: Agent,
    attended: bool,
    deadlines: bool = True,
    patience: float = 180,
    pace: Pace | None = None,
    on_event: OnEvent | None = None,
    manner: Manner | None = None,
) -> SeatResult:
    """Play the seat to its end, or on from where an earlier run stopped.

    `attended`: people are waiting, so CannotContinue from the agent and UnplayablePage do not stop the seat,
    and an untimed page gets `patience` seconds. `deadlines`: the server enforces its pages' timers.
    """
    manner = manner or Manner()
    seat = SeatState(
        transport, agent, log, fallback, attended, deadlines, patience, pace, on_event, manner, log.history()
    )
    async with shared_chromium() as chromium, aclosing(Tab(chromium, transport)) as tab:
        page: ServedPage | None = await transport.open()
        while page is not None and not mechanics.is_finished(page):
            page = await (_wait(seat, page) if mechanics.is_wait_page(page) else _visit(seat, page, tab))
    return SeatResult(tuple(seat.all_failures()))


async def _wait(seat: SeatState, page: ServedPage) -> ServedPage:
    if mechanics.can_act_while_waiting(page):
        place = mechanics.place(page)
        problem = f"The wait page {place.app}/{place.page} has a chat or a live task, which no bot can play."
        if not seat.attended:
            raise UnplayablePage(problem)
        if place.number not in seat.failures:
            seat.failures[place.number] = Failure(*place, problem)
            seat.tell(seat.failures[place.number])
    return await seat.transport.wait(page)


async def _visit(seat: SeatState, page: ServedPage, tab: Tab) -> ServedPage | None:
    plain = PlainVisit(seat, page)
    try:
        return await plain.play()
    except NeedsBrowser as need:
        if plain.reading.has_only_a_chat(seat.manner.pictures):
            tab = ChatTab(seat.transport)
        return await BrowserVisit(seat, plain.page, tab, need).play()
