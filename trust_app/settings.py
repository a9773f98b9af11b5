"""The game's settings. Their defaults stand in game.toml."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seatlab.kit.pairs.settings import PairSettings


class Settings(PairSettings):
    label_sets = ("none",)  # amounts are typed, so there are no options to name or order
    has_roles = True  # a seat keeps its position with every partner

    endowment: Annotated[int, Field(ge=1, le=100_000)]
    multiplier: Annotated[int, Field(ge=1, le=100)]

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if not self.seated:
            raise ValueError('This game needs somebody in both roles. Set partner = "seated".')
        return self
