"""A page in a browser: look, move, and look again, until the page posts its form."""

import asyncio
import math
import random
from contextlib import suppress
from dataclasses import replace

from yarl import URL

from llm_bots.agent import Answer, Turn
from llm_bots.errors import CannotAnswer, CannotContinue, NeedsBrowser, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.browser import acting
from llm_bots.pages.browser.chromium import HOW_TO_GET_ONE, find_browser
from llm_bots.pages.browser.leafing import Leafing
from llm_bots.pages.browser.moves import ACTION, LOOK, WAIT, Action, Moves
from llm_bots.pages.browser.open_page import LATENCY, OpenPage
from llm_bots.pages.browser.showing import dialog_screen, screen_of
from llm_bots.pages.browser.tab import Tab
from llm_bots.pages.browser.view import Target
from llm_bots.screen import Screen
from llm_bots.seat.state import Accepted, SeatState
from llm_bots.seat.visit import AGENT_TRIES, FALLBACK_TRIES, TOO_LATE, Visit
from llm_bots.transport import Form, ServedPage

MOST_MOVES = 100  # of the agent on one page; the fallback gets as many again
SECONDS_BETWEEN_MOVES = (5.0, 5.0)  # on a page that the seat shares with others
KEYS_PER_SECOND = 4.0  # about 48 words a minute
_FIRST_WAIT, _LONGEST_WAIT = 30, 240  # seconds without a change after which the agent is asked again
_IDLE_SHARED, _IDLE_ALONE = 3600, 180  # seconds with nothing to do after which a page has no way on
_MOST_RELOADS = 8  # of a page that the server sends back although the agent was asked nothing
_DIRECTNESS = ("page", "scripted", "model", "repaired", "blind", "fallback")


class BrowserVisit(Visit):
    open: OpenPage

    def __init__(self, seat: SeatState, page: ServedPage, tab: Tab, need: NeedsBrowser) -> None:
        super().__init__(seat, page)
        self._tab, self._need, self._clock = tab, need, seat.manner.clock
        self._random = random.Random(f"{seat.manner.seed}/browser/{self.place.number}")
        self._standing = Answer({}, "page")  # the source and reason of what the form holds
        self._last_action: Action | None = None
        self._shown = 0  # screens that were not another try
        self._asked = self._refusals = self._reloads = self._idle_waits = 0
        self._refusal: acting.Blocked | None = None
        self._next_look = 0.0
        self._is_forced = self._has_missed = False

    async def _play(self) -> ServedPage | None:
        if find_browser() is None:
            raise UnplayablePage(f"{self._need} {HOW_TO_GET_ONE}")
        try:
            while True:
                following = await self._play_as_served()
                if following is None or following.path != self.page.path:
                    return following
                self.page = following
        except CannotAnswer as error:
            self._clock.work()
            return await self._time_out(f"{self.problem} The fallback failed too: {error}")
        finally:
            self._clock.work()

    async def _play_as_served(self) -> ServedPage | None:
        """Gives the same page again if the server refuses its form, or the page reloads itself."""
        self.open = OpenPage(self._tab, self.seat.transport, self._clock, self.page, self._clock.now())
        self._leafing, self._idle_since = Leafing(), self._clock.now()
        await self._clock.sleep(
            self._clock.now() + 0.001
        )  # in a pilot, seats that arrive together take turns
        try:
            await self.open.open(self._random.getrandbits(31), self._answer_dialog)
            await self._note_refusal_by_server()
            while not self.open.is_leaving:
                if not await self._go_on():
                    self._pass_screen(await self._look(Moves(self.open)))
                    self.seat.tell(Accepted(Turn(self.screen), self._spent))
                    return None
        finally:
            await self.open.close()
        return await self._leave()

    async def _note_refusal_by_server(self) -> None:
        self._was_refused = mechanics.was_refused(self.page)
        if not self._was_refused:
            return
        if self._asked:
            self._refusal = acting.Blocked("")
            return
        self._reloads += 1
        if self._reloads > _MOST_RELOADS:
            error = Moves(self.open).reading.screen.error
            raise UnplayablePage(f"{self._name} has no questions, yet refuses to be left: {error}")
        await self.open.pass_time(2**self._reloads)  # the server may be keeping a minimum time

    async def _go_on(self) -> bool:
        """False if the page has no way on."""
        moves = Moves(self.open, refused=self._was_refused)
        self._was_refused = False
        if self._asked >= MOST_MOVES and not self.problem:
            self._fail(f"The seat made {MOST_MOVES} moves on this page, which is the most allowed.")
            self._standing = Answer({}, "fallback", self.problem)
        if self._asked >= MOST_MOVES and self.open.deadline is not None:
            await self.open.pass_time(_LONGEST_WAIT)
            return True
        if not moves.has_inputs and not self._refusal:
            if moves.keeps_nothing and (target := self._leafing.unread(moves) or self._leafing.way_on(moves)):
                return await self._click_unasked(moves, target)
            if moves.keeps_nothing or all(action.kind == "wait" for action in moves.actions):
                return await self._idle(moves)
            if target := self._leafing.forced(moves):
                return await self._click_unasked(moves, target)
        if not moves.actions:
            self._refusal = None
            return True
        if self._is_stranded(moves):
            return False
        await self._move(moves)
        return True

    def _is_stranded(self, moves: Moves) -> bool:
        """As on a last page with a chat that has gone quiet."""
        return self._idle_waits > 3 and self.open.deadline is None and not moves.clicks

    async def _click_unasked(self, moves: Moves, target: Target) -> bool:
        self._pass_screen(await self._look(moves))
        self._is_forced = True
        with suppress(acting.Blocked):
            await acting.click(self.open, target)
        self._is_forced = False
        await self.open.settle()
        return True

    async def _idle(self, moves: Moves) -> bool:
        page = self.open
        self._pass_screen(await self._look(moves))
        longest = _IDLE_SHARED if page.is_shared else _IDLE_ALONE if page.alarm else 0
        page.changed = False
        await page.pass_time(longest if page.deadline is None else _IDLE_SHARED, until_changed=True)
        if page.changed and page.is_shared:
            await page.settle()
        return page.changed or page.is_leaving or page.deadline is not None

    async def _look(self, moves: Moves) -> Screen:
        return await screen_of(self.open, moves, self.seat.manner.pictures)

    def _pass_screen(self, screen: Screen) -> None:
        """A screen that the agent will read along with the next one that it is asked about."""
        if screen.blocks != self.screen.blocks or not self._shown:
            self.screen = replace(screen, move=self._shown)
            self._shown += 1
            self.seat.remember(Turn(self.screen))

    async def _move(self, moves: Moves) -> None:
        page = self.open
        await self._show(moves)
        page.changed = False
        looked_at = self._clock.now()
        answer = await self._think(self._random.uniform(LATENCY, 4 * LATENCY))
        if answer is None:
            return
        action = moves.action(answer.values)
        await self._hold_back(moves, answer, looked_at)
        if page.is_leaving:
            self._miss()
            return
        self._commit_to(answer)
        self._last_action, page.author = action, answer
        changed_meanwhile = page.changed
        try:
            await acting.fill(page, moves, answer.values)
            if action.kind == "wait" and answer.values.keys() - {ACTION}:
                page.changed = changed_meanwhile  # the seat knows what it has entered
            if not page.is_shared:
                await self._go_through(moves, action)
            await acting.finish(page, moves, action, answer.values)
        except acting.Blocked as blocked:
            self._refusal = blocked
        await page.settle()
        page.author = None
        if page.is_shared:
            gap = self._random.uniform(*self.seat.manner.seconds_between_moves or SECONDS_BETWEEN_MOVES)
            self._next_look = looked_at + gap
        if action.kind == "wait":
            await self._wait(action)
        await page.pass_time(self._next_look - self._clock.now())

    async def _go_through(self, seen: Moves, action: Action) -> None:
        """A Next button that the entries have brought up, and nothing else with it, costs no second call."""
        if action is LOOK and len(seen.actions) == 1 and not self.open.is_leaving:
            await self.open.settle()
            now = Moves(self.open)
            is_same_form = [it.question.field for it in now.fields] == [
                it.question.field for it in seen.fields
            ]
            is_same = is_same_form and now.reading.screen.blocks == seen.reading.screen.blocks
            if is_same and len(now.clicks) == len(now.submits) == 1 and not self.open.is_leaving:
                await acting.click(self.open, now.submits[0])

    async def _wait(self, action: Action) -> None:
        page = self.open
        longest = action.seconds or min(_FIRST_WAIT * 2**self._idle_waits, _LONGEST_WAIT)
        if not action.seconds and not page.is_shared and page.deadline is not None:
            longest = math.ceil(page.deadline - self._clock.now()) + _FIRST_WAIT
        await page.pass_time(longest, until_changed=True)
        self._idle_waits = 0 if page.changed or action.seconds else self._idle_waits + 1

    async def _show(self, moves: Moves) -> None:
        screen = replace(await self._look(moves), questions=moves.questions())
        refusal, self._refusal = self._refusal, None
        if refusal is None:
            self.screen, self._refusals = replace(screen, move=self._shown), 0
            self._shown += 1
            return
        self._refusals += 1
        questions = [
            replace(q, error=refusal.message) if q.field == refusal.field else q for q in screen.questions
        ]
        error = screen.error or ("" if refusal.field else refusal.message)
        self.screen = replace(
            screen, questions=tuple(questions), error=error, refused=True, move=self._shown - 1
        )

    async def _think(self, reaction_time: float) -> Answer | None:
        """The page runs on meanwhile: in a pilot for the reaction time, however long the call takes."""
        page, ready_at = self.open, self._clock.now() + reaction_time
        thinking = asyncio.create_task(self._decide())
        try:
            if self._clock.is_real:
                thinking.add_done_callback(lambda _: self._clock.wake_by(0))
                while not thinking.done() and not page.is_leaving:
                    await page.tick(self._clock.now() + _FIRST_WAIT)
                if not thinking.done():
                    self._miss()
                    return None
            else:
                await page.pass_time(ready_at - self._clock.now())
            return await thinking
        finally:
            thinking.cancel()
            await asyncio.gather(thinking, return_exceptions=True)

    async def _decide(self) -> Answer:
        """A valid answer to the screen, from the agent or else from the fallback."""
        self._asked += 1
        if self.open.is_shared and self._asked <= MOST_MOVES and not self.screen.refused:
            self.problem = ""  # one failed move does not take a whole market from the agent
        if not self.problem:
            try:
                return await self._valid_answer(is_fallback=False)
            except CannotAnswer as error:
                self._fail(str(error))
                self._refusals = 0
        if self._asked > 2 * MOST_MOVES:
            raise CannotAnswer(f"It made {MOST_MOVES} moves without leaving the page.")
        return await self._valid_answer(is_fallback=True)

    async def _valid_answer(self, *, is_fallback: bool) -> Answer:
        seat = self.seat
        agent, tries = (seat.fallback, FALLBACK_TRIES) if is_fallback else (seat.agent, AGENT_TRIES)
        while self._refusals < tries:
            limit = self._limit(0, margin=not is_fallback)
            if self.open.is_shared and limit is not None:  # the page's own end is the only deadline
                limit = seat.patience
            answer = self._with_true_source(await self._answer(agent, limit))
            values, problems = self.screen.check(answer.values)
            if not problems:
                return replace(answer, values=values)
            self._refuse(answer, problems)
            self._refusals += 1
        raise self._refused_too_often(tries)

    async def _hold_back(self, moves: Moves, answer: Answer, looked_at: float) -> None:
        """Beside people, a message takes as long as typing it would."""
        if self.seat.pace:
            await self.seat.pace(self.screen, self._spent, self._left)
        if self._clock.is_real and self.seat.attended and self.open.is_shared:
            boxes = [field.question.field for field in moves.fields if field.question.kind != "choice"]
            ready_at = looked_at + sum(len(answer.values.get(name, "")) for name in boxes) / KEYS_PER_SECOND
            await self.open.pass_time(min(ready_at, (self.open.deadline or math.inf) - 2) - self._clock.now())
        if self._clock.is_real and not self.open.is_leaving:
            await self.open.step()

    def _commit_to(self, answer: Answer) -> None:
        self.seat.remember(Turn(self.screen, answer))
        self._has_missed = False
        is_less_direct = _DIRECTNESS.index(answer.source) >= _DIRECTNESS.index(self._standing.source)
        if is_less_direct or self._standing.source != "fallback":
            self._standing = replace(
                answer, source=answer.source if is_less_direct else self._standing.source
            )

    def _miss(self) -> None:
        """The page ended before the move. Where others keep a page moving, that is bound to happen."""
        self._has_missed = not self.open.is_shared or self._standing.source == "page"

    async def _answer_dialog(self, message: str, asks_for_text: bool) -> str | None:
        if self._is_forced and not asks_for_text:
            return ""
        self.screen = replace(dialog_screen(self.screen, message, asks_for_text), move=self._shown)
        self._shown, self._refusals = self._shown + 1, 0
        answer = await self._decide()
        self._commit_to(answer)
        reply = answer.values.get(self.screen.questions[0].field)
        return reply if asks_for_text else "" if reply == "True" else None

    async def _leave(self) -> ServedPage | None:
        transport, form = self.seat.transport, self.open.posted
        if form is None:
            stays = URL(self.open.went_to or "").host == URL(self._tab.origin).host
            self._reloads += 1
            if self._reloads > MOST_MOVES:
                raise CannotContinue(f"{self._name} reloads itself without end.")
            return await transport.open() if stays else None
        entries = [pair for pair in form if pair[0] != mechanics.TIMEOUT_FIELD]
        is_timeout = any(name == mechanics.TIMEOUT_FIELD and value for name, value in form)
        answer = self._standing
        if not self._has_missed and (self.open.notices or not self._asked):
            self._pass_screen(await self._look(Moves(self.open)))
        if self._has_missed:
            self._fail(TOO_LATE)
            self._close_unanswered(TOO_LATE)
            following = await self._close_as_timeout(entries)
        elif is_timeout:
            following = await transport.wait_out(
                self.page, entries, answer if self._is_complete(entries) else None
            )
        else:
            if self.seat.pace and not self._asked:
                await self.seat.pace(self.screen, self._spent, self._left)
            following = await transport.submit(self.page, entries, answer)
        if following.path != self.page.path and not self._has_missed:
            self.seat.tell(Accepted(Turn(self.screen, answer if self._asked else None), self._spent))
        return following

    async def _close_as_timeout(self, entries: Form) -> ServedPage:
        """A script may have posted the form, but what it holds is not the seat's answer."""
        if self.timer is not None:
            return await self.seat.transport.wait_out(self.page, entries, None)
        return await self.seat.transport.submit(self.page, entries, Answer({}, "fallback", TOO_LATE))

    def _is_complete(self, entries: Form) -> bool:
        """Whether the form that the timer posts is the seat's doing. oTree puts zeros into what is blank."""
        moves = Moves(self.open)
        if self._last_action is WAIT and not moves.fields and len(moves.clicks) <= 1:
            return True  # press or wait
        filled = {name for name, value in entries if value}
        return set(self.open.view.required) <= filled
