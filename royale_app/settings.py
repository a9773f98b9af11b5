"""The game's settings. Their defaults stand in game.toml."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seatlab.kit.groups.settings import MAX_ROUNDS, GroupSettings

from . import rules

Percent = Annotated[int, Field(ge=1, le=100)]


class Settings(GroupSettings):
    lowest_hit_rate: Percent
    highest_hit_rate: Percent
    max_turns: Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
    prize: Annotated[int, Field(ge=0, le=100_000)]

    @model_validator(mode="after")
    def _rates_rise(self) -> Self:
        if self.lowest_hit_rate > self.highest_hit_rate:
            raise ValueError(f"lowest_hit_rate must not be above highest_hit_rate ({self.highest_hit_rate}).")
        return self

    @property
    def hit_rates(self) -> dict[int, int]:
        return rules.hit_rates(self.players, self.lowest_hit_rate, self.highest_hit_rate)

    def rounds_needed(self, seed: int) -> int:
        return self.max_turns
