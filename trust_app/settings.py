"""The game's settings. Their defaults stand in game.toml."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seatlab.kit.pairs.settings import BALANCED, PairSettings


class Settings(PairSettings):
    label_sets = ("none",)
    has_roles = True

    endowment: Annotated[int, Field(ge=1, le=100_000)]
    multiplier: Annotated[int, Field(ge=1, le=100)]

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if not self.seated:
            raise ValueError('This game needs somebody in both roles. Set partner = "seated".')
        if (self.label_set, self.label_meaning, self.option_order) != ("none", BALANCED, BALANCED):
            raise ValueError("Amounts are typed, so labels, label_meaning and option_order have no effect.")
        return self
