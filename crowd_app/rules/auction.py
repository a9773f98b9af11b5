"""A sealed-bid auction with private values, at the first or the second price (Vickrey 1961)."""

from collections.abc import Sequence
from fractions import Fraction
from random import Random
from typing import Literal, Self

from pydantic import model_validator

from ._game import Game, Move, Outcome, Positive, Rounds, Scores, mean

SCORED_RANGE = 200  # the published scores are scaled to values up to this


class Rules(Game):
    price_rule: Literal["first", "second"]
    valuation_max: Positive
    valuation_step: Positive

    @model_validator(mode="after")
    def _has_a_value_for_everybody(self) -> Self:
        if self.valuation_max % self.valuation_step:
            raise ValueError(f"valuation_max must be a multiple of valuation_step ({self.valuation_step}).")
        if len(self._values()) < self.players:
            raise ValueError(
                f"{self.players} players need different values, but there are only {len(self._values())}. "
                "Raise valuation_max or lower valuation_step."
            )
        return self

    def _values(self) -> range:
        return range(0, self.valuation_max + 1, self.valuation_step)

    def valuations(self, generator: Random) -> list[int]:
        return generator.sample(self._values(), self.players)

    def variant(self) -> str:
        return self.price_rule

    def bounds(self, valuation: int) -> tuple[int, int]:
        return 0, valuation

    def play(self, moves: Sequence[Move]) -> Outcome:
        winner, second, *_ = sorted(range(len(moves)), key=lambda n: (-moves[n].action, moves[n].tie_rank))
        price = moves[winner if self.price_rule == "first" else second].action
        won = [n == winner for n in range(len(moves))]
        payoffs = [(move.valuation - price) * wins for move, wins in zip(moves, won, strict=True)]
        return Outcome(payoffs, price, {"highest": moves[winner].action}, won=won)

    def own_verdict(self, outcome: Outcome, action: int, won: bool) -> str:
        if won:
            return "won_by_lot" if self.price_rule == "second" and outcome.result == action else "won"
        return "lost_by_lot" if action == outcome.facts["highest"] else "lost"

    def examples(self) -> list[tuple[Move, Move]]:
        value = self.valuation_max
        low, high = Move(value // 4, value), Move(value * 3 // 5, value)
        return [(high, low), (low, high)] if low != high else [(Move(value, value), low)]

    def equilibrium(self, position: int, valuation: int) -> int:
        """At the first price, the bid for independent, continuous values: an approximation here."""
        return valuation if self.price_rule == "second" else valuation * (self.players - 1) // self.players

    def scores(self, rounds: Rounds) -> Scores:
        shaded = [(move.valuation - move.action, move.valuation) for moves in rounds for move in moves]
        score = 100 - mean(amount for amount, _ in shaded) * SCORED_RANGE / self.valuation_max
        return score, 100 * mean(Fraction(max(amount, 0), value or 1) for amount, value in shaded)
