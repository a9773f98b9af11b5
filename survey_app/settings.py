"""The questionnaire's settings. Their defaults stand in game.toml."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from seatlab.kit.configs import configs_of
from seatlab.kit.contract import FILE_CONTENTS
from seatlab.kit.settings import GuestSettings, one_of

from . import rules
from .instrument import Instrument, Phrasing

_DEFAULTS = configs_of(Path(__file__).parent)[0]
EXAMPLE = "example"
WORDS = "words"
MOST_PAGES = 100
MOST_ON_A_PAGE = 50
FACTORS = (
    "instruction_template",
    "item_wording",
    "item_language",
    "label_style",
    "scale_order",
    "item_order",
)


class Settings(GuestSettings):
    per_seat = frozenset(FACTORS)
    file_settings = frozenset({"instrument"})

    instrument: Annotated[str, Field(min_length=1)]
    instruction_template: Annotated[int, Field(ge=1)]
    item_wording: Annotated[int, Field(ge=1)]
    item_language: Annotated[str, StringConstraints(to_lower=True)]
    label_style: Annotated[str, one_of("label style", [WORDS, *rules.MARKS])]
    scale_order: Annotated[str, one_of("scale order", ["ascending", "descending"])]
    item_order: Annotated[str, one_of("item order", ["shuffled", "as_listed"])]
    items_per_page: Annotated[int, Field(ge=1, le=MOST_ON_A_PAGE)]

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A user's own session config needs none of these keys."""
        values = {name: _DEFAULTS[name] for name in cls.model_fields if name in _DEFAULTS} | given
        return values | {"item_language": values["item_language"] or values.get("language", "en")}

    @model_validator(mode="after")
    def _can_be_given(self) -> Self:
        try:
            count = len(self.phrasing.statements)
        except ValueError as error:
            raise ValueError(f"The instrument {self.instrument} cannot be given: {error}") from None
        if self.pages > MOST_PAGES:
            raise ValueError(
                f"A questionnaire has at most {MOST_PAGES} pages. For {count} items, raise items_per_page "
                f"to {-(-count // MOST_PAGES)} or more."
            )
        return self

    @classmethod
    def read_file(cls, name: str, locate: Callable[[str], Path]) -> str:
        from .reading import read_instrument  # slow to import, and most sessions have no questionnaire

        path = Path(__file__).with_name("example.csv") if name == EXAMPLE else locate(name)
        return read_instrument(path).model_dump_json()

    @cached_property
    def content(self) -> Instrument:
        """Under plain oTree no study has read the file, so it is looked for in the working folder."""
        return _parsed(FILE_CONTENTS.get(self.instrument) or self.read_file(self.instrument, Path))

    @cached_property
    def phrasing(self) -> Phrasing:
        return self.content.phrasing(self.item_language, self.item_wording, self.instruction_template)

    @property
    def pages(self) -> int:
        return len(rules.pages(self.content.items, self.items_per_page))

    def rounds_needed(self, seed: int) -> int:
        return self.pages

    def has_payoffs(self) -> bool:
        return False


@lru_cache(maxsize=32)
def _parsed(content: str) -> Instrument:
    return Instrument.model_validate_json(content)
