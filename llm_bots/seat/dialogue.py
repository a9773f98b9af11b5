"""The agent's side of a page that it sees more than once: what it is shown, and whose answers count."""

from abc import ABC
from dataclasses import replace

from llm_bots.agent import Answer, Turn
from llm_bots.errors import CannotAnswer
from llm_bots.pages.browser.acting import Blocked
from llm_bots.pages.browser.open_page import OpenPage
from llm_bots.pages.browser.showing import dialog_screen
from llm_bots.screen import Screen
from llm_bots.seat.state import SeatState
from llm_bots.seat.visit import AGENT_TRIES, FALLBACK_TRIES, Visit
from llm_bots.transport import ServedPage

MOST_MOVES = 100  # of the agent on one page; the fallback gets as many again
_DIRECTNESS = ("page", "scripted", "model", "repaired", "blind", "fallback")


class Dialogue(Visit, ABC):
    open: OpenPage

    def __init__(self, seat: SeatState, page: ServedPage) -> None:
        super().__init__(seat, page)
        self.asked = 0
        self.standing = Answer({}, "page")  # its source and reason are those of what the form holds
        self.refusal: Blocked | None = None  # of the last move
        self._shown = 0  # screens that were not another try
        self._refusals = 0

    def pass_by(self, screen: Screen) -> None:
        """A screen that the agent will read along with the next one that it is asked about."""
        if screen.blocks != self.screen.blocks or not self._shown:
            self._show_next(screen)
            self.seat.remember(Turn(self.screen))

    def show(self, screen: Screen) -> None:
        refusal, self.refusal = self.refusal, None
        if refusal is None:
            self._show_next(screen)
            return
        self._refusals += 1
        questions = tuple(
            replace(question, error=refusal.message) if question.field == refusal.field else question
            for question in screen.questions
        )
        error = screen.error or ("" if refusal.field else refusal.message)
        self.screen = replace(screen, questions=questions, error=error, refused=True, move=self._shown - 1)

    def is_out_of_moves(self) -> bool:
        if self.asked == MOST_MOVES and self.standing.source != "fallback":
            self._fail(f"The seat made {MOST_MOVES} moves on this page, which is the most allowed.")
            self.standing = Answer({}, "fallback", self.problem)
        return self.asked >= MOST_MOVES

    async def decide(self) -> Answer:
        """A valid answer to the screen, from the agent or else from the fallback."""
        self.asked += 1
        if self.asked > 2 * MOST_MOVES:
            raise CannotAnswer(f"It made {MOST_MOVES} moves without leaving the page.")
        if self.asked > MOST_MOVES:
            self.problem = self.standing.reason
        elif self.open.is_shared and not self.screen.refused:
            self.problem = ""  # one failed move does not take a whole market from the agent
        if not self.problem:
            try:
                return await self._valid_answer(is_fallback=False)
            except CannotAnswer as error:
                self._fail(str(error))
                self._refusals = 0
        return await self._valid_answer(is_fallback=True)

    def commit_to(self, answer: Answer) -> None:
        self.seat.remember(Turn(self.screen, answer))
        if self.standing.source != "fallback":
            source = max(answer.source, self.standing.source, key=_DIRECTNESS.index)
            self.standing = replace(answer, source=source)

    async def ask_about_dialog(self, message: str, asks_for_text: bool) -> str | None:
        self._show_next(dialog_screen(self.screen, message, asks_for_text))
        answer = await self.decide()
        self.commit_to(answer)
        reply = answer.values.get(self.screen.questions[0].field)
        if asks_for_text:
            return reply
        return "" if reply == "True" else None

    def _show_next(self, screen: Screen) -> None:
        self.screen = replace(screen, move=self._shown)
        self._shown += 1
        if not self.problem or self.open.is_shared:  # a fallback's tries count over the whole page
            self._refusals = 0

    async def _valid_answer(self, *, is_fallback: bool) -> Answer:
        seat = self.seat
        agent, tries = (seat.fallback, FALLBACK_TRIES) if is_fallback else (seat.agent, AGENT_TRIES)
        while self._refusals < tries:
            limit = self._limit(0, margin=not is_fallback)
            if self.open.is_shared and limit is not None:  # no fallback need step in before its end
                limit = seat.patience
            answer = self._with_true_source(await self._answer(agent, limit))
            values, problems = self.screen.check(answer.values)
            if not problems:
                return replace(answer, values=values)
            self._refuse(answer, problems)
            self._refusals += 1
        raise self._refused_too_often(tries)
