"""The loop that plays one seat from its current page to its last.

In a history, the last turn with a page's index says how that page ended. If it has questions and no answer,
the page ended as a timeout, whatever was tried before.
"""

import asyncio
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Protocol

from llm_bots.agent import Agent, Answer, Turn
from llm_bots.errors import BotError, CannotAnswer, CannotContinue, Overtaken, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.reading import Reading, read_page
from llm_bots.pages.styles import with_styles
from llm_bots.screen import Screen
from llm_bots.transport import ServedPage, Transport

AGENT_TRIES = 4  # the first answer, and three more after refusals
FALLBACK_TRIES = 20
LONGEST_MARGIN = 5.0  # seconds before a deadline that are kept for the fallback
RECHECK_AFTER = 10.0  # seconds on a page after which an experimenter may have moved the seat on
_TOO_LATE = "The page was closed before the answer arrived."


@dataclass(frozen=True)
class Failure:
    """A page that the seat's own agent did not answer."""

    app: str
    page: str
    index: int
    problem: str


@dataclass(frozen=True)
class Accepted:
    """A page that the seat has left in the ordinary way."""

    turn: Turn
    seconds: float


@dataclass(frozen=True)
class SeatResult:
    failures: tuple[Failure, ...]  # those from before a restart too


class Log(Protocol):
    def history(self) -> list[Turn]: ...

    def add_turn(self, turn: Turn) -> None: ...


Pace = Callable[[Screen, float, float | None], Awaitable[None]]  # seconds spent; seconds left, if timed
OnEvent = Callable[[Accepted | Failure], None]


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
) -> SeatResult:
    """Play the seat to its end, or on from where an earlier run stopped.

    `attended`: people are waiting, so CannotContinue from the agent and UnplayablePage do not stop the seat,
    and an untimed page gets `patience` seconds. `deadlines`: the server enforces its pages' timers.
    """
    seat = _Seat(
        transport, agent, log, fallback, attended, deadlines, patience, pace, on_event, log.history()
    )
    page: ServedPage | None = await transport.open()
    while page is not None and not mechanics.is_finished(page):
        page = await (transport.wait(page) if mechanics.is_wait_page(page) else _Visit(seat, page).play())
    return SeatResult(tuple(seat.all_failures()))


@dataclass
class _Seat:
    transport: Transport
    agent: Agent
    log: Log
    fallback: Agent
    attended: bool
    deadlines: bool
    patience: float
    pace: Pace | None
    on_event: OnEvent | None
    history: list[Turn]
    failures: dict[int, Failure] = field(default_factory=dict)

    def remember(self, turn: Turn) -> None:
        self.log.add_turn(turn)
        self.history.append(turn)

    def tell(self, event: Accepted | Failure) -> None:
        if self.on_event:
            self.on_event(event)

    def all_failures(self) -> list[Failure]:
        found = {}
        for index, turn in {turn.screen.index: turn for turn in self.history}.items():
            screen, answer = turn.screen, turn.answer
            if screen.questions and (answer is None or answer.source == "fallback"):
                found[index] = Failure(
                    screen.app, screen.page, index, answer.reason if answer else screen.error
                )
        return sorted((found | self.failures).values(), key=lambda failure: failure.index)


class _Visit:
    """One page, from its first showing until the seat has left it."""

    reading: Reading

    def __init__(self, seat: _Seat, page: ServedPage) -> None:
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
            await self._read(self.page)
            return await (self._decide() if self.screen.questions else self._pass())
        except UnplayablePage as error:
            if not self.seat.attended:
                raise
            return await self._time_out(str(error))
        except Overtaken:
            if self.screen.questions:
                self._fail(_TOO_LATE)
            self._close_unanswered(_TOO_LATE)
            return await self.seat.transport.open()

    async def _read(self, page: ServedPage) -> None:
        self.page = page
        self.reading = read_page(await with_styles(page, self.seat.transport))
        self.reading.require_plain()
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
        errors = [self.screen.error, *(f"{q.field}: {q.error}" for q in self.screen.questions if q.error)]
        raise CannotAnswer(f"{tries} answers were refused. {' '.join(filter(None, errors))}".strip())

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
        return (
            replace(answer, source="repaired") if self.screen.refused and answer.source == "model" else answer
        )

    def _refuse(self, answer: Answer, problems: dict[str, str]) -> None:
        """As a browser does, before anything is posted."""
        given = {name: str(value) for name, value in answer.values.items() if value is not None}
        self.seat.remember(Turn(self.screen, replace(answer, values=given)))
        questions = tuple(replace(q, error=problems.get(q.field, "")) for q in self.screen.questions)
        self.screen = replace(self.screen, questions=questions, refused=True, error="")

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

    async def _time_out(self, problem: str) -> ServedPage:
        self._fail(problem)
        self._close_unanswered("No answer was accepted.")
        following = await self.seat.transport.time_out(self.page)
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
