"""What a simultaneous game must say about itself."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from random import Random
from typing import Annotated, ClassVar, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _fraction(value: object) -> Fraction:
    """By way of its digits, since the float 0.6 is a little less than six tenths."""
    if not re.fullmatch(r"\d{1,6}(\.\d{1,6}|/[1-9]\d{0,5})?", str(value)):
        raise ValueError(f'"{value}" is no ratio. Write it like 0.5 or "2/3", with at most six decimals.')
    return Fraction(str(value))


Ratio = Annotated[Fraction, Field(le=100), BeforeValidator(_fraction)]
Count = Annotated[int, Field(ge=0, le=100_000)]
Positive = Annotated[Count, Field(ge=1)]
Exact = Fraction | int


class Move(NamedTuple):
    action: int
    valuation: int = 0
    tie_rank: int = 0


class Outcome(NamedTuple):
    payoffs: Sequence[Exact]
    result: Exact  # the one figure that sums the round up
    facts: Mapping[str, Exact | Sequence[int]] = {}  # what else is announced, by its key in the wording
    verdict: str = ""  # the key of a sentence for everybody
    won: Sequence[bool] | None = None  # in a game with winners; each then gets `own_verdict`


class Punishment(NamedTuple):
    """A second stage in which seats pay to lower each other's payoffs (Fehr and Gächter 2002)."""

    cost: int  # of a deduction point, to the seat that assigns it
    impact: int  # of a deduction point, on the seat that gets it
    limit: int  # the most points for one other seat

    def payoff(self, before: Exact, assigned: int, received: int) -> Exact:
        return before - self.cost * assigned - self.impact * received


PUNISH_FIELDS = [f"punish_{position}" for position in range(1, 11)]  # by the position that gets the points
Rounds = Sequence[Sequence[Move]]
Scores = tuple[Exact, Exact]  # as in GAMA-Bench's published tables, and as its authors scored later


class Game(BaseModel):
    """The fields are the game's settings, and the placeholders of its wording."""

    model_config = ConfigDict(frozen=True, extra="ignore")
    options: ClassVar[tuple[str, ...]] = ()  # the wording's keys for actions 0, 1, ...; none for a number
    open_actions: ClassVar[bool] = False  # whether everybody learns everybody's action
    scores_groups: ClassVar[bool] = False  # whether a score needs all moves of a round

    players: int

    def bounds(self, valuation: int) -> tuple[int, int]:
        """The lowest and the highest action."""
        return 0, len(self.options) - 1

    def play(self, moves: Sequence[Move]) -> Outcome:
        raise NotImplementedError

    def examples(self) -> Sequence[tuple[Move, Move]]:
        """Up to three cases for the comprehension check: the own move, and that of each of the others."""
        raise NotImplementedError

    def equilibrium(self, position: int, valuation: int) -> int:
        """This seat's action in an equilibrium of one round."""
        raise NotImplementedError

    def scores(self, rounds: Rounds) -> Scores | None:
        """Out of 100. None for a game that is not part of the benchmark."""
        return None

    def valuations(self, generator: Random) -> Sequence[int]:
        """A round's private values by position, in a game that has them."""
        return ()

    def variant(self) -> str:
        """The key of a further paragraph of the instructions, where settings choose between rules."""
        return ""

    def terms(self) -> Mapping[str, Exact]:
        """Further placeholders for the wording."""
        return {}

    def limit(self) -> int | None:
        """A threshold for the result, drawn as a line in the chart."""
        return None

    def informs(self, action: int) -> bool:
        """Whether a seat that acted like this learns more than its own payoff."""
        return True

    def own_verdict(self, outcome: Outcome, action: int, won: bool) -> str:
        """In a game with winners. It must say no more than the seat can tell from the figures."""
        return "won" if won else "lost"

    def second_stage(self) -> Punishment | None:
        """Needs `open_actions`, and a setting named `punishment` that turns it on."""
        return None

    def worst_payoff(self) -> Exact:
        """In one round, where that can be negative."""
        return 0


def mean(values: Iterable[Exact]) -> Fraction:
    listed = list(values)
    return Fraction(sum(listed), len(listed))


def total(moves: Iterable[Move]) -> int:
    return sum(move.action for move in moves)


def mean_action(rounds: Rounds) -> Fraction:
    return mean(move.action for moves in rounds for move in moves)
