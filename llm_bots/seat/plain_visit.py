"""A page without scripts: read its HTML, ask once, post the form."""

from dataclasses import replace
from time import monotonic

from llm_bots.agent import Agent, Turn
from llm_bots.errors import CannotAnswer, CannotContinue, Overtaken, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.reading import Reading, read_page
from llm_bots.pages.styles import with_styles
from llm_bots.seat.state import Accepted
from llm_bots.seat.visit import AGENT_TRIES, FALLBACK_TRIES, Visit
from llm_bots.transport import ServedPage

RECHECK_AFTER = 10.0  # seconds on a page after which an experimenter may have moved the seat on


class PlainVisit(Visit):
    reading: Reading

    async def _play(self) -> ServedPage | None:
        await self._read(self.page)
        return await (self._decide() if self.screen.questions else self._pass())

    async def _read(self, page: ServedPage) -> None:
        self.page = page
        self.reading = read_page(await with_styles(page, self.seat.transport))
        self.reading.require_plain(self.seat.manner.pictures)
        self.screen = self.reading.screen

    async def _pass(self) -> ServedPage | None:
        turn = Turn(self.screen)
        following = None
        if self.reading.can_submit:
            following = await self._post(turn)
        else:
            self.seat.remember(turn)
        if following is None and self.timer is not None:
            following = await self.seat.transport.time_out(self.page)
            if following is None:
                raise CannotContinue(f"The server would not let the seat time out of {self._name}.")
        if following is None and self.reading.can_submit:
            raise UnplayablePage(
                f"{self._name} has no questions, yet refuses to be left: {self.screen.error}"
            )
        self.seat.tell(Accepted(turn, self._spent))
        return following

    async def _decide(self) -> ServedPage:
        try:
            return await self._ask(self.seat.agent, AGENT_TRIES, margin=True)
        except CannotAnswer as error:
            self._fail(str(error))
        try:
            return await self._ask(self.seat.fallback, FALLBACK_TRIES, margin=False)
        except CannotAnswer as error:
            return await self._time_out(f"{self.problem} The fallback failed too: {error}")

    async def _ask(self, agent: Agent, tries: int, *, margin: bool) -> ServedPage:
        thinking = 0.0
        for _ in range(tries):
            began = monotonic()
            answer = self._with_true_source(await self._answer(agent, self._limit(thinking, margin=margin)))
            thinking += monotonic() - began
            values, problems = self.screen.check(answer.values)
            if problems:
                self._refuse(answer, problems)
                continue
            turn = Turn(self.screen, replace(answer, values=values))
            if following := await self._post(turn):
                self.seat.tell(Accepted(turn, self._spent))
                return following
        raise self._refused_too_often(tries)

    async def _post(self, turn: Turn) -> ServedPage | None:
        """None if the server sends the page back."""
        if self.seat.pace:
            await self.seat.pace(self.screen, self._spent, self._left)
        if turn.answer:
            await self._check_still_open()
        self.seat.remember(turn)
        form = self.reading.form(turn.answer.values if turn.answer else {})
        if turn.answer and self.reading.waits(turn.answer.values):
            return await self.seat.transport.wait_out(self.page, form, turn.answer)
        following = await self.seat.transport.submit(self.page, form, turn.answer)
        if not mechanics.was_refused(following):
            return following
        await self._read(following)
        return None

    async def _check_still_open(self) -> None:
        """oTree answers a late post just as it does an accepted one, so look before posting."""
        late = self._left is not None and self._left < 0
        if self.seat.deadlines and (late or self._spent > RECHECK_AFTER):
            current = await self.seat.transport.open()
            if current.path != self.page.path:
                raise Overtaken
            if late:  # the server would still take it, but a person's browser has given up by now
                await self.seat.transport.time_out(current)
                raise Overtaken
