"""The games' settings. Their defaults stand in game.toml."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, create_model, model_validator

from seatlab.kit.chat import ChatSeconds
from seatlab.kit.groups.game import stored
from seatlab.kit.groups.settings import MAX_ROUNDS, GroupSettings
from seatlab.kit.payment import check_fee_covers
from seatlab.kit.settings import one_of

from .rules import GAMES, Game, game_of


class CrowdSettings(GroupSettings):
    game: Annotated[str, one_of("game", GAMES)]
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
    chat_seconds: ChatSeconds = 0

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        loss = -stored(self.rules.worst_payoff()) * self.rounds * self.point_value
        check_fee_covers(self.participation_fee, loss)
        return self

    @cached_property
    def rules(self) -> Game:
        return game_of(self.model_dump(exclude_none=True))

    def seconds_to_chat(self) -> int:
        return self.chat_seconds

    def can_lose(self) -> bool:
        return self.rules.worst_payoff() < 0

    def forgives_losses(self) -> bool:
        return self.rules.second_stage() is not None

    def rounds_needed(self, seed: int) -> int:
        return self.rounds


# Any game's parameters pass through; the game that is played checks its own.
_PARAMETERS: dict[str, Any] = {
    name: (Any, None)
    for game in GAMES.values()
    for name in game.model_fields
    if name not in CrowdSettings.model_fields
}
Settings = create_model("Settings", __base__=CrowdSettings, **_PARAMETERS)
