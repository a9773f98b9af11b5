"""The settings of every two-player game. Their defaults stand in ../defaults.toml."""

from decimal import Decimal
from typing import Annotated, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from data_export.errors import suggest

from ..chat import ChatSeconds
from ..draws import rng
from ..matching import matching_group_sizes
from ..settings import Amount, GameSettings, one_of

MAX_ROUNDS = 200  # in a session, over all its matches
LABEL_SETS = ("letters", "colours", "number_words", "digits")
STORIES = ("neutral", "investment")
BALANCED, STANDARD, REVERSED = "balanced", "standard", "reversed"
LONGEST_LABEL = 40

Direction = Annotated[str, one_of("value", [BALANCED, STANDARD, REVERSED])]
Goal = Annotated[str, one_of("goal", ["none", "own", "common"])]


class PairSettings(GameSettings):
    per_seat = frozenset(
        {"labels", "label_meaning", "option_order", "story", "pronoun", "partner_is_person", "own_goal"}
        | {"history", "quiz"}
    )
    label_sets: ClassVar[tuple[str, ...]] = (
        LABEL_SETS  # only "none": the game has no options to name or order
    )
    has_roles: ClassVar[bool] = False  # a seat then keeps its position with every partner

    rounds: Annotated[int, Field(ge=0, le=MAX_ROUNDS)]  # of one match; 0 under a stopping rule
    continuation_probability: Annotated[Decimal, Field(ge=0)]
    max_rounds: Annotated[int, Field(ge=2, le=MAX_ROUNDS)]  # of one match under a stopping rule
    matches: Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
    matching: Annotated[str, one_of("matching", ["partner", "stranger"])]
    matching_group_size: Annotated[int, Field(ge=0)]  # 0: each fixed pair, else the whole session
    partner: Annotated[str, one_of("partner", ["seated", "described", "imagined"])]
    unit: Annotated[str, one_of("unit", ["points", "money"])]
    point_value: Annotated[Amount, Field(ge=0, decimal_places=4)]
    paid_matches: Annotated[str, one_of("value", ["all", "one"])]
    messages: bool
    message_length: Annotated[int, Field(ge=1, le=2000)]
    chat_seconds: ChatSeconds = 0
    quiz: bool
    history: bool
    labels: tuple[str, ...]  # the name of a set, or the labels themselves
    label_meaning: Direction
    option_order: Direction
    story: Annotated[str, Field(max_length=5000)]  # a name, or the story itself
    pronoun: Annotated[str, one_of("pronoun", ["they", "he", "she"])]
    partner_is_person: bool
    own_goal: Goal

    @field_validator("continuation_probability")
    @classmethod
    def _can_end(cls, probability: Decimal) -> Decimal:
        if probability >= 1:
            raise ValueError(
                "It must be below 1, or chance would never end a match. Write 75% as 0.75, and use rounds "
                "for a fixed length."
            )
        return probability

    @field_validator("labels", mode="before")
    @classmethod
    def _split_labels(cls, value: object) -> object:
        parts = value.split(",") if isinstance(value, str) else value
        return [" ".join(str(part).split()) for part in parts] if isinstance(parts, list | tuple) else parts

    @field_validator("labels")
    @classmethod
    def _set_or_distinct_labels(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len(labels) == 1 and labels[0] not in cls.label_sets:
            raise ValueError(
                f'There is no set of labels "{labels[0]}". {suggest(labels[0], cls.label_sets)} '
                'Your own are written "Left, Right".'
            )
        check_labels(labels)
        return labels

    @field_validator("story")
    @classmethod
    def _name_or_text(cls, story: str) -> str:
        if story not in STORIES and len(story.split()) < 2:
            raise ValueError(
                f'There is no story "{story}". {suggest(story, STORIES)} Your own is written as sentences.'
            )
        return story

    @model_validator(mode="after")
    def _length_is_clear(self) -> Self:
        if self.rounds and self.continuation_probability:
            raise ValueError(
                f"A match ends either after a fixed number of rounds (now {self.rounds}) or by chance. "
                "With a continuation_probability, set rounds = 0; max_rounds is then the cap."
            )
        if not self.rounds and not self.continuation_probability:
            raise ValueError("rounds = 0 needs a continuation_probability above 0.")
        if self.rounds * self.matches > MAX_ROUNDS:
            raise ValueError(
                f"{self.matches} matches of {self.rounds} rounds are more than the {MAX_ROUNDS} rounds "
                "that a session can have."
            )
        return self

    @model_validator(mode="after")
    def _partner_is_clear(self) -> Self:
        if self.matching == "stranger" and self.matches > 1:
            raise ValueError(
                'matching = "stranger" draws a new partner for every round, so there are no matches. '
                'Set matches = 1, or matching = "partner".'
            )
        if self.matching_group_size % 2:
            raise ValueError("matching_group_size must be even, since a matching group holds whole pairs.")
        if not self.seated and (self.most_rounds > 1 or self.can_talk):
            raise ValueError(
                f'With partner = "{self.partner}" nobody sits in the other seat, so there is one decision '
                "and no reply. Set rounds = 1 and matches = 1, and leave messages and chat off."
            )
        return self

    @model_validator(mode="after")
    def _payment_is_clear(self) -> Self:
        if self.unit == "money" and self.point_value != 1:
            raise ValueError(
                'unit = "money" shows each payoff as that amount of money, so point_value must be 1. '
                'Set point_value = 1, or unit = "points".'
            )
        if self.paid_matches == "one" and self.matches == 1:
            raise ValueError('paid_matches = "one" draws one of several matches, but matches is 1.')
        return self

    @model_validator(mode="after")
    def _options_exist(self) -> Self:
        asked = (self.label_set, self.label_meaning, self.option_order)
        if not self.has_options and asked != ("none", BALANCED, BALANCED):
            raise ValueError("Amounts are typed, so labels, label_meaning and option_order have no effect.")
        return self

    @property
    def has_options(self) -> bool:
        return self.label_sets != ("none",)

    @property
    def seated(self) -> bool:
        """Whether the partner is another seat of the session."""
        return self.partner == "seated"

    @property
    def can_talk(self) -> bool:
        return self.messages or self.chat_seconds > 0

    @property
    def label_set(self) -> str:
        return self.labels[0] if len(self.labels) == 1 else "custom"

    @property
    def longest_match(self) -> int:
        return self.rounds or self.max_rounds

    @property
    def most_rounds(self) -> int:
        return min(self.longest_match * self.matches, MAX_ROUNDS)

    @property
    def changes_partners(self) -> bool:
        return (self.most_rounds if self.matching == "stranger" else self.matches) > 1

    @property
    def pays(self) -> bool:
        return self.point_value > 0 and self.partner != "imagined"

    def match_lengths(self, seed: int) -> list[int]:
        """The same for every pair in the session, so that all can be matched anew together."""
        lengths: list[int] = []
        while len(lengths) < self.matches and (left := MAX_ROUNDS - sum(lengths)):
            length, generator = self.rounds or 1, rng(seed, "continuation", len(lengths) + 1)
            while (
                length < min(self.longest_match, left) and generator.random() < self.continuation_probability
            ):
                length += 1
            lengths.append(length)
        return lengths

    def rounds_needed(self, seed: int) -> int:
        return sum(self.match_lengths(seed))

    def group_size(self) -> int:
        return 2 if self.seated else 1

    def matching_groups(self, seats: int) -> list[int]:
        if not self.changes_partners:
            return matching_group_sizes(seats, self.group_size(), [self.group_size()])
        sizes = matching_group_sizes(seats, 2, [self.matching_group_size or max(seats, 2)])
        if min(sizes) < 4:
            raise ValueError(
                "Partners can change only among at least 4 seats. Add seats or raise matching_group_size, "
                'or use one match with matching = "partner".'
            )
        return sizes

    def goals(self) -> list[str]:
        """The keys of what the instructions say about goals."""
        return [f"kit.pairs.goal.{self.own_goal}"] if self.own_goal != "none" else []

    def claims(self) -> dict[str, bool]:
        """The settings that say something about the partner, and whether each is in use."""
        return {
            "partner_is_person = true": self.partner_is_person,
            f'pronoun = "{self.pronoun}"': self.pronoun != "they",
        }

    def check_people(self) -> None:
        if self.partner == "described":
            raise ValueError(
                'partner = "described" would let a person believe in a partner who does not exist. '
                'Use partner = "imagined", which says so.'
            )
        for setting, in_use in self.claims().items():
            if in_use and self.seated:
                raise ValueError(
                    f"{setting} would tell a person something about their partner that may be false. "
                    "Give that setting to model seats only, under their [[seats]]."
                )


def check_labels(labels: tuple[str, ...]) -> None:
    if not labels or not all(0 < len(label) <= LONGEST_LABEL for label in labels):
        raise ValueError(f"A label has 1 to {LONGEST_LABEL} characters.")
    if len({label.casefold() for label in labels}) < len(labels):
        raise ValueError(f"The labels {', '.join(labels)} must all differ, in more than letter case.")
