"""The game's settings. Their defaults stand in game.toml."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seatlab.kit.groups.settings import GroupSettings

from .rules import MOST_PIRATES, votes_needed


class Settings(GroupSettings):
    players: Annotated[int, Field(ge=2, le=MOST_PIRATES)]
    gold: Annotated[int, Field(ge=1, le=100_000)]

    @model_validator(mode="after")
    def _can_buy_the_votes(self) -> Self:
        if self.gold < (least := votes_needed(self.players) - 1):
            raise ValueError(
                f"The first of {self.players} pirates needs {least} other votes, and a coin for each. "
                f"Raise gold to at least {least}."
            )
        return self

    def rounds_needed(self, seed: int) -> int:
        """Between two pirates, the proposer's own vote is enough."""
        return self.players - 1
