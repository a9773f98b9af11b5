"""One page, from its first showing until the seat has left it, with or without a browser."""

import asyncio
import traceback
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from time import monotonic

from llm_bots.agent import Agent, Answer, Turn
from llm_bots.errors import BotError, CannotAnswer, CannotContinue, NeedsBrowser, Overtaken, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.screen import Screen
from llm_bots.seat.state import Failure, SeatState
from llm_bots.transport import ServedPage

AGENT_TRIES = 4  # the first answer, and three more after refusals
FALLBACK_TRIES = 20
LONGEST_MARGIN = 5.0  # seconds before a deadline that are kept for the fallback
TOO_LATE = "The page was closed before the answer arrived."


class Visit(ABC):
    def __init__(self, seat: SeatState, page: ServedPage) -> None:
        self.seat = seat
        self.page = page
        self.place = mechanics.place(page)
        self.screen = Screen(*self.place)  # stays empty if the page cannot be read
        self.arrived = monotonic()
        self.timer = mechanics.seconds_left(page)
        self.problem = ""
        while seat.history and seat.history[-1].screen.index >= self.place.number:
            seat.history.pop()

    async def play(self) -> ServedPage | None:
        """The next page, or None if this one is the last."""
        try:
            return await self._play()
        except NeedsBrowser:
            raise
        except UnplayablePage as error:
            if not self.seat.attended:
                raise
            return await self._time_out(str(error))
        except Overtaken:
            if self.screen.questions:
                self._fail(TOO_LATE)
            self._close_unanswered(TOO_LATE)
            return await self.seat.transport.open()

    @abstractmethod
    async def _play(self) -> ServedPage | None: ...

    def _limit(self, thinking: float, *, margin: bool) -> float | None:
        left = self._left
        if left is not None and self.timer is not None:
            return left - (min(LONGEST_MARGIN, self.timer / 3) if margin else 0)
        return self.seat.patience - thinking if self.seat.attended else None

    async def _answer(self, agent: Agent, limit: float | None) -> Answer:
        cut_off = asyncio.timeout(limit)
        try:
            async with cut_off:
                answer = await agent.answer(self.screen, tuple(self.seat.history))
        except Exception as error:
            if isinstance(error, CannotContinue | UnplayablePage) and not self.seat.attended:
                raise
            raise CannotAnswer(
                "No answer came in time." if cut_off.expired() else _describe(error)
            ) from error
        if not isinstance(answer, Answer):
            raise CannotAnswer(f"The agent returned {type(answer).__name__}, not an Answer.")
        return answer

    def _with_true_source(self, answer: Answer) -> Answer:
        if self.problem:
            return replace(answer, source="fallback", reason=self.problem)
        if answer.source in ("model", "repaired") and self._has_missed_a_picture():
            return replace(answer, source="blind")
        return (
            replace(answer, source="repaired") if self.screen.refused and answer.source == "model" else answer
        )

    def _has_missed_a_picture(self) -> bool:
        """On this page, or on one of this app that asked nothing, such as its instructions."""
        if self.seat.manner.pictures != "none":
            return False
        earlier = (turn.screen for turn in self.seat.history if turn.screen.lacks_picture)
        return self.screen.lacks_picture or any(
            screen.index == self.screen.index or (screen.app == self.screen.app and not screen.questions)
            for screen in earlier
        )

    def _refuse(self, answer: Answer, problems: dict[str, str]) -> None:
        """As a browser does, before anything is posted."""
        given = {name: str(value) for name, value in answer.values.items() if value is not None}
        self.seat.remember(Turn(self.screen, replace(answer, values=given)))
        questions = tuple(replace(q, error=problems.get(q.field, "")) for q in self.screen.questions)
        self.screen = replace(self.screen, questions=questions, refused=True, error="")

    def _refused_too_often(self, tries: int) -> CannotAnswer:
        errors = [self.screen.error, *(f"{q.field}: {q.error}" for q in self.screen.questions if q.error)]
        return CannotAnswer(f"{tries} answers were refused. {' '.join(filter(None, errors))}".strip())

    async def _time_out(self, problem: str) -> ServedPage:
        self._fail(problem)
        self._close_unanswered("No answer was accepted.")
        # A live page has no field that would show the timeout, so its reason does.
        following = await self.seat.transport.time_out(self.page, problem if self.screen.in_browser else "")
        if following is None:
            raise CannotContinue(f"The seat is stuck on {self._name}, which has no timer. {problem}")
        return following

    def _close_unanswered(self, why: str) -> None:
        if self.screen.questions:
            # The journal takes a screen that is not refused for a new visit, and would forget the tries.
            tried = any(turn.screen.index == self.place.number for turn in self.seat.history[-1:])
            self.seat.remember(Turn(replace(self.screen, refused=tried, error=why)))

    def _fail(self, problem: str) -> None:
        self.problem = problem
        failure = self.seat.failures[self.place.number] = Failure(*self.place, problem)
        self.seat.tell(failure)

    @property
    def _name(self) -> str:
        return f"{self.place.app}/{self.place.page}"

    @property
    def _spent(self) -> float:
        return monotonic() - self.arrived

    @property
    def _left(self) -> float | None:
        return self.timer - self._spent if self.seat.deadlines and self.timer is not None else None


def _describe(error: Exception) -> str:
    if isinstance(error, BotError):
        return str(error) or type(error).__name__
    origin = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(origin.filename).name}, line {origin.lineno})."
