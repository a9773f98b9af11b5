"""A page in a browser: look, move, and look again, until the page posts its form."""

import asyncio
import math
import random
from dataclasses import replace

from yarl import URL

from llm_bots.agent import Answer, Turn
from llm_bots.errors import CannotAnswer, NeedsBrowser, Overtaken, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.browser import acting
from llm_bots.pages.browser.chat_tab import ChatTab
from llm_bots.pages.browser.chromium import HOW_TO_GET_ONE, find_browser
from llm_bots.pages.browser.leafing import Leafing
from llm_bots.pages.browser.moves import Action, Moves
from llm_bots.pages.browser.open_page import LATENCY, OpenPage
from llm_bots.pages.browser.showing import screen_of
from llm_bots.pages.browser.tab import Tab
from llm_bots.pages.browser.view import Target
from llm_bots.screen import Screen
from llm_bots.seat.dialogue import MOST_MOVES, Dialogue
from llm_bots.seat.state import Accepted, SeatState
from llm_bots.seat.visit import TOO_LATE
from llm_bots.transport import Form, ServedPage

SECONDS_BETWEEN_MOVES = (5.0, 5.0)  # on a page that the seat shares with others
KEYS_PER_SECOND = 4.0  # about 48 words a minute
_FIRST_WAIT, _LONGEST_WAIT = 30, 240  # seconds without a change after which the agent is asked again
_IDLE_SHARED, _IDLE_ALONE = 3600, 180  # seconds with nothing to do after which a page has no way on
_MOST_REFUSALS_UNASKED = 8


class BrowserVisit(Dialogue):
    def __init__(self, seat: SeatState, page: ServedPage, tab: Tab, need: NeedsBrowser) -> None:
        super().__init__(seat, page)
        self._tab, self._need, self._clock = tab, need, seat.manner.clock
        self._random = random.Random(f"{seat.manner.seed}/browser/{self.place.number}")
        self._leafing = Leafing()
        self._loads = self._waits_in_vain = 0
        self._next_look = self._idle_since = 0.0
        self._is_unasked_click = self._has_waited = self._has_missed = False
        self._adds_fields = False  # to a form that had none, on a click

    async def _play(self) -> ServedPage | None:
        if not isinstance(self._tab, ChatTab) and find_browser() is None:
            raise UnplayablePage(f"{self._need} {HOW_TO_GET_ONE}")
        try:
            while self._loads <= 2 * MOST_MOVES:
                following = await self._play_as_served()
                if following is None or following.path != self.page.path:
                    return following
                self.page = following
            raise UnplayablePage(f"{self.open.name} reloads itself without end.")
        except CannotAnswer as error:
            return await self._time_out(f"{self.problem} The fallback failed too: {error}")
        finally:
            self._clock.work()

    async def _play_as_served(self) -> ServedPage | None:
        """Gives the same page again if the server refuses its form, or the page reloads itself."""
        now = self._idle_since = self._clock.now()
        page = self.open = OpenPage(self._tab, self.seat.transport, self._clock, self.page, now)
        page.adds_fields, self._leafing = self._adds_fields, Leafing()
        self._loads += 1
        await self._clock.sleep(now + 0.001)  # in a pilot, seats that arrive together take turns
        try:
            await page.open(self._random.getrandbits(31), self._answer_dialog)
            if mechanics.was_refused(self.page):
                await self._note_refusal_by_server()
            while not page.is_leaving:
                has_way_on = await self._go_on()
                if self._adds_fields != page.adds_fields:
                    return self.page
                if not has_way_on:
                    self.seat.tell(Accepted(Turn(self.screen), self._spent))
                    return None
        finally:
            await page.close()
        return await (self._follow() if page.posted is None else self._hand_in(page.posted))

    async def _note_refusal_by_server(self) -> None:
        if self.asked:
            self.refusal = acting.Blocked("")
        elif self._loads > _MOST_REFUSALS_UNASKED:
            error = Moves(self.open).reading.screen.error
            raise UnplayablePage(f"{self._name} has no questions, yet refuses to be left: {error}")
        else:
            await self.open.pass_time(2**self._loads)  # the server may be keeping a minimum time

    async def _go_on(self) -> bool:
        """False if the page has no way on."""
        moves = Moves(self.open)
        if self.is_out_of_moves():
            if self.open.deadline is not None:
                await self.open.pass_time(_LONGEST_WAIT)
                return True
            if self.open.is_shared and not moves.submits:
                raise CannotAnswer("It sees no way on.")
        if not moves.actions:
            self.refusal = None
        if not moves.has_inputs and not self.refusal:
            if moves.keeps_nothing:
                return await self._leaf(moves)
            if all(action.kind == "wait" for action in moves.actions):
                return await self._idle(moves)
            if target := self._leafing.forced(moves):
                await self._click_unasked(moves, target)
                return True
        if self._waits_in_vain > 3 and self.open.deadline is None and not moves.clicks:
            return False  # as on a last page with a chat that has gone quiet
        await self._move(moves)
        self._idle_since = self._clock.now()
        return True

    async def _leaf(self, moves: Moves) -> bool:
        page, leafing = self.open, self._leafing
        target = leafing.unread(moves)
        if target is None and leafing.way_out is not None:
            self.pass_by(await self._look(moves))
            page.posted = leafing.way_out
            return True
        target = target or leafing.way_on(moves)
        if target is None:
            return await self._idle(moves)
        await self._click_unasked(moves, target)
        has_fields = any(name != mechanics.TIMEOUT_FIELD for name, _ in page.posted or ())
        if has_fields or (page.view.records and not Moves(page).fields):
            self._adds_fields = True  # so the click did decide something, and the page is begun anew
        elif page.posted is not None and not target.submits and not page.is_over:
            leafing.way_out, page.posted = page.posted, None  # there may be more to read first
        return True

    async def _click_unasked(self, moves: Moves, target: Target) -> None:
        self.pass_by(await self._look(moves))
        self._is_unasked_click = True
        await acting.try_click(self.open, target)
        self._is_unasked_click = False
        self._idle_since = self._clock.now()

    async def _idle(self, moves: Moves) -> bool:
        page, now = self.open, self._clock.now()
        if now >= self._next_look:  # a seat that only watches a market reads it at its usual pace
            self.pass_by(await self._look(moves))
            self._next_look = now + self._gap()
        if page.is_shared or page.deadline is not None:
            patience = float(_IDLE_SHARED)
        else:
            patience = self._idle_since + _IDLE_ALONE - now if page.alarm else 0
        page.changed = False
        await page.pass_time(patience, until_changed=True)
        if page.changed and page.is_shared:
            await page.settle()
        return page.changed or page.is_leaving or page.deadline is not None

    async def _look(self, moves: Moves) -> Screen:
        return await screen_of(self.open, moves, self.seat.manner.pictures)

    def _gap(self) -> float:
        fewest, most = self.seat.manner.seconds_between_moves or SECONDS_BETWEEN_MOVES
        return self._random.uniform(fewest, most) if self.open.is_shared else 0

    async def _move(self, moves: Moves) -> None:
        page = self.open
        self.show(replace(await self._look(moves), questions=moves.questions()))
        page.changed = False
        looked_at = self._clock.now()
        answer = await self._think()
        if answer:
            await self._hold_back(moves, answer, looked_at)
        if answer is None or page.is_leaving:
            # Where others keep a page moving, its end is bound to cut off somebody's move.
            self._has_missed = not page.is_shared or (page.is_over and self.standing.source == "page")
            return
        self.commit_to(answer)
        action = moves.action(answer.values)
        self._has_waited = action.kind == "wait"
        self.refusal = await acting.make_move(page, moves, answer)
        if action.kind == "wait":
            await self._wait(action)
        self._next_look = looked_at + self._gap()
        await page.pass_time(self._next_look - self._clock.now())

    async def _think(self) -> Answer | None:
        """The page runs on meanwhile: in a pilot for a moment, however long the call takes."""
        page = self.open
        thinking = asyncio.create_task(self.decide())
        try:
            if not self._clock.is_real:
                await page.pass_time(self._random.uniform(LATENCY, 4 * LATENCY))
                return await thinking
            thinking.add_done_callback(lambda _: self._clock.wake_by(0))
            while not thinking.done() and not page.is_leaving:
                await page.tick(self._clock.now() + _FIRST_WAIT)
            return thinking.result() if thinking.done() else None
        finally:
            thinking.cancel()
            await asyncio.gather(thinking, return_exceptions=True)

    async def _hold_back(self, moves: Moves, answer: Answer, looked_at: float) -> None:
        """Beside people, a message takes as long as typing it would."""
        page = self.open
        if self.seat.pace:
            await self.seat.pace(self.screen, self._spent, self._left)
        if not self._clock.is_real or page.is_leaving:
            return
        if self.seat.attended and page.is_shared:
            boxes = [field.question.field for field in moves.fields if field.question.kind != "choice"]
            typed_at = looked_at + sum(len(answer.values.get(name, "")) for name in boxes) / KEYS_PER_SECOND
            await page.pass_time(min(typed_at, (page.deadline or math.inf) - 2) - self._clock.now())
        await page.step()

    async def _wait(self, action: Action) -> None:
        page = self.open
        longest = action.seconds or min(_FIRST_WAIT * 2**self._waits_in_vain, _LONGEST_WAIT)
        if not action.seconds and not page.is_shared and page.deadline is not None:
            longest = _IDLE_SHARED  # nobody else can change its mind
        await page.pass_time(longest, until_changed=True)
        self._waits_in_vain = 0 if page.changed or action.seconds else self._waits_in_vain + 1

    async def _answer_dialog(self, message: str, asks_for_text: bool) -> str | None:
        if self._is_unasked_click and not asks_for_text:
            return ""
        return await self.ask_about_dialog(message, asks_for_text)

    async def _follow(self) -> ServedPage | None:
        """The page has gone to another address without posting its form."""
        if URL(self.open.went_to or "").host != URL(self._tab.origin).host:
            return None
        following = await self.seat.transport.open()
        if following.path != self.page.path and self.asked and not self.open.is_shared:
            raise Overtaken
        return following

    async def _hand_in(self, form: Form) -> ServedPage:
        page, transport = self.open, self.seat.transport
        entries = [pair for pair in form if pair[0] != mechanics.TIMEOUT_FIELD]
        is_timeout = page.is_over and len(entries) < len(form)
        if self._has_missed:
            self._fail(TOO_LATE)
            self._close_unanswered(TOO_LATE)
            self._has_missed = False
            if is_timeout:
                return await transport.wait_out(self.page, entries, None)
            self.standing = Answer({}, "fallback", TOO_LATE)  # a script's own timer has posted it
            return await transport.submit(self.page, form, self.standing)
        if page.is_shared or page.notices or not self.asked:
            self.pass_by(await self._look(Moves(page)))
        if is_timeout:
            answer = self.standing if self._is_complete(entries) else None
            following = await transport.wait_out(self.page, entries, answer)
        else:
            if self.seat.pace and not self.asked:
                await self.seat.pace(self.screen, self._spent, self._left)
            following = await transport.submit(self.page, form, self.standing)
        if following.path != self.page.path:
            self.seat.tell(Accepted(Turn(self.screen, self.standing if self.asked else None), self._spent))
        return following

    def _is_complete(self, entries: Form) -> bool:
        """Whether the form that the timer posts is the seat's doing. oTree puts zeros into what is blank."""
        moves = Moves(self.open)
        if self._has_waited and not self.open.is_shared and not moves.fields and len(moves.clicks) <= 1:
            return True  # press or wait
        return set(self.open.view.required) <= {name for name, value in entries if value}
