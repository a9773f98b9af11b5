"""The game's settings. Their defaults stand in game.toml."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from seatlab.kit.pairs.settings import REVERSED, STANDARD, Goal, PairSettings
from seatlab.kit.payment import check_fee_covers
from seatlab.kit.settings import Amount, one_of

from .rules import Payoffs

Points = Annotated[Amount, Field(decimal_places=2)]


class Settings(PairSettings):
    per_seat = PairSettings.per_seat | {"description_order", "other_goal"}

    reward: Points
    sucker: Points
    temptation: Points
    punishment: Points
    description_order: Annotated[str, one_of("value", ["as_options", STANDARD, REVERSED])]
    other_goal: Goal

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if len(self.labels) > 2:
            raise ValueError(f"The game has two options, but labels lists {len(self.labels)}.")
        if len(set(self.payoffs)) == 1:
            raise ValueError("reward, sucker, temptation and punishment are all equal, so no choice matters.")
        if self.pays:
            counted = self.most_rounds if self.paid_matches == "all" else self.longest_match
            check_fee_covers(self.participation_fee, -min(self.payoffs) * counted * self.point_value)
        return self

    @property
    def payoffs(self) -> Payoffs:
        return Payoffs(self.reward, self.sucker, self.temptation, self.punishment)

    @property
    def pays(self) -> bool:
        """Without a partner's move there is no payoff."""
        return super().pays and self.seated

    def has_payoffs(self) -> bool:
        return self.seated

    def described_in(self, option_order: str) -> str:
        return option_order if self.description_order == "as_options" else self.description_order

    def goals(self) -> list[str]:
        return super().goals() + ([f"other_goal.{self.other_goal}"] if self.other_goal != "none" else [])

    def claims(self) -> dict[str, bool]:
        return super().claims() | {f'other_goal = "{self.other_goal}"': self.other_goal != "none"}
