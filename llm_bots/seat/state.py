"""What a seat carries from page to page."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from llm_bots.agent import Agent, Turn
from llm_bots.pages.browser.clock import Clock
from llm_bots.pages.signs import Pictures
from llm_bots.screen import Screen
from llm_bots.transport import Transport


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
class Manner:
    """How the seat goes about pages in a browser."""

    clock: Clock = field(default_factory=Clock)
    seed: str = ""
    seconds_between_moves: tuple[float, float] | None = None  # on pages that it shares with others
    pictures: Pictures = "undescribed"


class Log(Protocol):
    def history(self) -> list[Turn]: ...

    def add_turn(self, turn: Turn) -> None: ...


Pace = Callable[[Screen, float, float | None], Awaitable[None]]  # seconds spent; seconds left, if timed
OnEvent = Callable[[Accepted | Failure], None]


@dataclass
class SeatState:
    transport: Transport
    agent: Agent
    log: Log
    fallback: Agent
    attended: bool
    deadlines: bool
    patience: float
    pace: Pace | None
    on_event: OnEvent | None
    manner: Manner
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
