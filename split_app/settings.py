"""The game's settings. Their defaults stand in game.toml."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seatlab.kit.pairs.settings import BALANCED, LABEL_SETS, PairSettings
from seatlab.kit.settings import one_of

from .rules import GAMES

LABELS_IN_A_SET = 5


class Settings(PairSettings):
    label_sets = ("none", *LABEL_SETS)  # none: the offer is typed as a number
    has_roles = True

    game: Annotated[str, one_of("game", GAMES)]
    pie: Annotated[int, Field(ge=1, le=1_000_000)]

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if self.has_response and not self.seated:
            raise ValueError('The ultimatum game needs somebody to respond. Set partner = "seated".')
        if self.label_set in LABEL_SETS and self.pie >= LABELS_IN_A_SET:
            raise ValueError(
                f'labels = "{self.label_set}" names up to {LABELS_IN_A_SET} splits, but a pie of {self.pie} '
                f'has {self.pie + 1}. List your own labels, or set labels = "none".'
            )
        if self.label_set == "custom" and len(self.labels) != self.pie + 1:
            raise ValueError(
                f"A pie of {self.pie} has {self.pie + 1} splits, but labels lists {len(self.labels)}."
            )
        if not self.labelled and self.label_meaning != BALANCED:
            raise ValueError('label_meaning has no effect with labels = "none". Choose a set of labels.')
        if not (self.labelled or self.has_response) and self.option_order != BALANCED:
            raise ValueError('option_order has no effect with labels = "none". Choose a set of labels.')
        return self

    @property
    def has_response(self) -> bool:
        return self.game == "ultimatum"

    @property
    def labelled(self) -> bool:
        return self.label_set != "none"
