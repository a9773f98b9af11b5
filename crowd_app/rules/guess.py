"""Guess a fraction of the average (Nagel 1995)."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Self

from pydantic import model_validator

from ._game import Count, Game, Move, Outcome, Ratio, Rounds, Scores, mean_action


class Rules(Game):
    lowest: Count
    highest: Count
    ratio: Ratio
    prize: Count

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.lowest >= self.highest:
            raise ValueError(f"lowest ({self.lowest}) must be below highest ({self.highest}).")
        return self

    def bounds(self, valuation: int) -> tuple[int, int]:
        return self.lowest, self.highest

    def play(self, moves: Sequence[Move]) -> Outcome:
        average = mean_action([moves])
        target = self.ratio * average
        closest = min(abs(move.action - target) for move in moves)
        won = [abs(move.action - target) == closest for move in moves]
        winning = sorted({move.action for move, wins in zip(moves, won, strict=True) if wins})
        payoffs = [Fraction(self.prize * wins, sum(won)) for wins in won]
        return Outcome(payoffs, target, {"average": average, "winning": winning}, won=won)

    def own_verdict(self, outcome: Outcome, action: int, won: bool) -> str:
        return "shared" if won and sum(outcome.won or ()) > 1 else super().own_verdict(outcome, action, won)

    def examples(self) -> list[tuple[Move, Move]]:
        low, middle, high = (Move(self.lowest + (self.highest - self.lowest) * n // 10) for n in (4, 6, 9))
        return [(low, middle), (high, middle), (middle, middle)]

    def equilibrium(self, position: int, valuation: int) -> int:
        if self.ratio == 1:
            return (self.lowest + self.highest) // 2  # any number will do, if all take it
        return self.lowest if self.ratio < 1 else self.highest

    def scores(self, rounds: Rounds) -> Scores:
        height = 100 * (mean_action(rounds) - self.lowest) / (self.highest - self.lowest)
        if self.ratio == 1:
            off_centre = abs(2 * height - 100)
            return off_centre, 100 - off_centre
        score = 100 - height if self.ratio < 1 else height
        return score, score
