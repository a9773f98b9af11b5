"""A linear public goods game, with a fresh endowment in every round, and perhaps costly punishment."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from ._game import (
    PUNISH_FIELDS,
    Count,
    Game,
    Move,
    Outcome,
    Positive,
    Punishment,
    Ratio,
    Rounds,
    Scores,
    mean_action,
    total,
)


class Rules(Game):
    open_actions = True

    endowment: Positive
    multiplier: Ratio
    punishment: bool = False
    punishment_cost: Count = 1
    punishment_impact: Positive = 3
    punishment_limit: Positive = 10

    @model_validator(mode="after")
    def _has_a_field_for_everybody(self) -> Self:
        if self.punishment and self.players > len(PUNISH_FIELDS):
            raise ValueError(f"With punishment, a group has at most {len(PUNISH_FIELDS)} players.")
        return self

    def second_stage(self) -> Punishment | None:
        stage = Punishment(self.punishment_cost, self.punishment_impact, self.punishment_limit)
        return stage if self.punishment else None

    def bounds(self, valuation: int) -> tuple[int, int]:
        return 0, self.endowment

    def play(self, moves: Sequence[Move]) -> Outcome:
        share = self.multiplier * total(moves) / self.players
        return Outcome(
            [self.endowment - move.action + share for move in moves], total(moves), {"share": share}
        )

    def examples(self) -> list[tuple[Move, Move]]:
        nothing, everything = Move(0), Move(self.endowment)
        return [(everything, everything), (nothing, everything), (everything, nothing)]

    def equilibrium(self, position: int, valuation: int) -> int:
        return self.endowment if self.multiplier > self.players else 0

    def scores(self, rounds: Rounds) -> Scores | None:
        if self.punishment:
            return None
        given = 100 * mean_action(rounds) / self.endowment
        return given if self.multiplier > 1 else 100 - given, 100 - given
