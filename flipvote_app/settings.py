"""The game's settings. Their defaults stand in game.toml."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from seatlab.kit.configs import configs_of
from seatlab.kit.matching import matching_group_sizes
from seatlab.kit.payment import check_fee_covers
from seatlab.kit.settings import LISTED, Amount, GameSettings, one_of

from . import rules

MAX_ROUNDS = 18
_DEFAULT_TREATMENT = configs_of(Path(__file__).parent)[0]["treatment"]


class Settings(GameSettings):
    treatment: Annotated[str, one_of("treatment", [*rules.TREATMENTS, rules.CUSTOM])]
    valuations: Annotated[tuple[Amount, ...], LISTED]  # empty: the treatment's
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
    ex_ante_rounds: Annotated[int, Field(ge=0)] | None  # None, written "auto": two thirds of the rounds
    matching_group_size: Annotated[tuple[int, ...], LISTED]
    quiz: bool
    practice: bool
    questionnaire: bool
    history: bool
    rules_shown: Annotated[str, one_of("value", ["all", "offered"])]

    @field_validator("valuations")
    @classmethod
    def _four_amounts(cls, amounts: rules.Values) -> rules.Values:
        if amounts and not len(amounts) == len(set(amounts)) == 4:
            raise ValueError(
                'Give four different amounts, such as "-3, -1, 1, 7", with a point for decimals.'
            )
        if any(amount != round(amount, 2) for amount in amounts):
            raise ValueError("A valuation can have at most two decimals.")
        # One spelling for each amount, since it is also the value that a form posts.
        return tuple(Decimal(f"{amount.normalize() + 0:f}") for amount in sorted(amounts))

    @field_validator("ex_ante_rounds", mode="before")
    @classmethod
    def _auto(cls, value: object) -> object:
        if isinstance(value, str) and value != "auto" and not value.strip().isdecimal():
            raise ValueError(f'"{value}" is neither a number of rounds nor "auto".')
        return None if value == "auto" else value

    @field_validator("matching_group_size")
    @classmethod
    def _whole_groups(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        if not sizes or any(size <= 0 or size % rules.GROUP_SIZE for size in sizes):
            raise ValueError("A matching group holds whole groups of three. Use 3, 6, 9 and so on.")
        return sizes

    @model_validator(mode="after")
    def _no_contradiction(self) -> Self:
        if self.treatment == rules.CUSTOM and not self.valuations:
            raise ValueError('The treatment "custom" needs four valuations, such as "-3, -1, 1, 5".')
        # Valuations replace the default treatment, which a user cannot help having.
        if self.treatment not in (rules.CUSTOM, _DEFAULT_TREATMENT, rules.treatment_of(self.values)):
            raise ValueError(
                f'These valuations are not those of the treatment "{self.treatment}". Remove one of the two.'
            )
        if self.last_ex_ante_round > self.rounds:
            raise ValueError(f"ex_ante_rounds is {self.ex_ante_rounds}, but rounds is only {self.rounds}.")
        if self.rules_shown == "offered" and (self.quiz or self.practice):
            raise ValueError(
                'The quiz and the practice cover all four rules, which rules_shown = "offered" does not '
                "explain beforehand. Set quiz and practice to false."
            )
        check_fee_covers(self.participation_fee, -rules.payoff_range(self.values)[0])
        return self

    @property
    def values(self) -> rules.Values:
        return self.valuations or rules.TREATMENTS[self.treatment]

    @property
    def last_ex_ante_round(self) -> int:
        return round(self.rounds * 2 / 3) if self.ex_ante_rounds is None else self.ex_ante_rounds

    def stage(self, round_number: int) -> str:
        return "ex_ante" if round_number <= self.last_ex_ante_round else "ad_interim"

    def matching_groups(self, seats: int) -> list[int]:
        return matching_group_sizes(seats, rules.GROUP_SIZE, self.matching_group_size)

    def rounds_needed(self, seed: int) -> int:
        return self.rounds
