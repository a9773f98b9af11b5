"""The settings of every game for a fixed group. Their defaults stand in ../defaults.toml."""

from typing import Annotated

from pydantic import Field

from ..matching import matching_group_sizes
from ..settings import Amount, GameSettings

MAX_ROUNDS = 100


class GroupSettings(GameSettings):
    per_seat = frozenset({"history", "quiz"})

    players: Annotated[int, Field(ge=2, le=100)]  # in a group
    point_value: Annotated[Amount, Field(ge=0, decimal_places=4)]  # 0: points are not paid
    quiz: bool
    history: bool

    def seconds_to_chat(self) -> int:
        """In each round, for a game that has the kit's chat pages."""
        return 0

    def can_lose(self) -> bool:
        """If so, the app's text `losses` says how they are paid."""
        return False

    def forgives_losses(self) -> bool:
        """Whether a total below zero is paid as zero, in a game whose losses no fee could cover."""
        return False

    def group_size(self) -> int:
        return self.players

    def matching_groups(self, seats: int) -> list[int]:
        return matching_group_sizes(seats, self.players, [self.players])
