"""A page as a person sees it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, Literal

from llm_bots.errors import CannotAnswer

MAX_DIGITS = 30
LARGEST_INTEGER = 2**31 - 1  # what an IntegerField holds on PostgreSQL
_SPELLINGS = {True: ("True", "true", "1"), False: ("False", "false", "0")}
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# By the type of a box: what its label says about the form of an answer, and an example.
FORMATS = {
    "date": ("YYYY-MM-DD", "2000-01-01"),
    "time": ("HH:MM", "12:00"),
    "month": ("YYYY-MM", "2000-01"),
    "datetime-local": ("YYYY-MM-DDTHH:MM", "2000-01-01T12:00"),
    "color": ("#rrggbb", "#000000"),
    "email": ("an email address", "nobody@example.org"),
    "url": ("a web address", "https://example.org"),
}


def to_number(text: str | None) -> Decimal | None:
    """None for anything but a finite number of a sane size."""
    try:
        number = Decimal(text or "")
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) <= MAX_DIGITS else None


@dataclass(frozen=True)
class Option:
    label: str
    value: str  # what the form posts; never shown to a model


@dataclass(frozen=True)
class Question:
    field: str  # never shown to a model
    label: str
    kind: Literal["choice", "integer", "number", "text"]  # a checkbox is a choice of two
    options: tuple[Option, ...] = ()  # in on-screen order, with distinct labels
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    max_length: int | None = None
    required: bool = True
    error: str = ""  # why the server refused the last answer
    step: Decimal | None = None  # a slider's or box's grid, counted from the minimum; the label says so too
    default: str | None = (
        None  # stands for a blank from a strategy, which need not know that a page has moves
    )

    def encode(self, value: object) -> str | None:
        """A Python value or an option's label as an Answer holds it. None is a blank.

        The message of the ValueError for an invalid value gives away nothing that the page does not show.
        """
        text = "" if value is None else str(value)
        if not text.strip():
            if self.required and self.default is None:
                raise ValueError("An answer is required.")
            return self.default
        if self.kind == "choice":
            return self._option(value, text).value
        return self._text(text) if self.kind == "text" else self._number(text)

    def _option(self, value: object, text: str) -> Option:
        spellings = _SPELLINGS[bool(value)] if isinstance(value, int) and value in (0, 1) else (text,)
        number = to_number(text)
        matches: tuple[Callable[[Option], bool], ...] = (
            lambda option: option.value in spellings,
            lambda option: option.label == text,
            lambda option: number is not None and to_number(option.value) == number,
        )
        # A number means a value before it means a label: 3 picks "3.00", not the option labelled "3".
        for match in matches if isinstance(value, str) else matches[::2] + matches[1:2]:
            for option in filter(match, self.options):
                return option
        raise ValueError(f"Choose one of: {'; '.join(option.label for option in self.options)}.")

    def _number(self, text: str) -> str:
        number = to_number(text)
        if number is None:
            raise ValueError("Give a number.")
        if self.minimum is not None and number < self.minimum:
            raise ValueError(f"The number must be at least {self.minimum:f}.")
        if self.maximum is not None and number > self.maximum:
            raise ValueError(f"The number must be at most {self.maximum:f}.")
        if self.step and Fraction(number - (self.minimum or 0)) % Fraction(self.step):
            raise ValueError(f"The number must go in steps of {self.step:f} from {self.minimum or 0:f}.")
        if self.kind == "number":
            return f"{number:f}"
        if number != int(number):
            raise ValueError("Give a whole number.")
        if abs(number) > LARGEST_INTEGER and (self.maximum if number > 0 else self.minimum) is None:
            raise ValueError("The number has too many digits.")
        return str(int(number))

    def _text(self, text: str) -> str:
        if self.max_length is not None and len(text) > self.max_length:
            raise ValueError(f"Write at most {self.max_length} characters.")
        if UNSTORABLE.search(text):
            raise ValueError("The text holds a character that cannot be typed.")
        return text


@dataclass(frozen=True)
class Block:
    """A heading, paragraph, list or table as Markdown. A table has one line for each row."""

    text: str
    kind: Literal["heading", "text", "table"] = "text"
    folded: bool = False  # in a panel that a person can open, such as a copy of the instructions
    picture: str = ""  # a PNG in base64; `text` then names it


@dataclass(frozen=True)
class Screen:
    app: str
    page: str
    index: int  # oTree's page number within the session; a refused page keeps its index
    blocks: tuple[Block, ...] = ()
    questions: tuple[Question, ...] = ()
    refused: bool = False  # the server sent this page back after an answer
    error: str = ""  # the part of its message that belongs to no single question
    instructions: bool = False  # the page marks itself with a `data-instructions` attribute
    js_vars: Mapping[str, Any] = field(default_factory=dict)  # for scripted seats only
    lacks_picture: bool = False  # the page has one that no text describes, and the seat is not shown it
    in_browser: bool = False
    move: int = 0  # in a browser: how many moves the seat has made on this page

    @property
    def begins_page(self) -> bool:
        return not self.refused and not self.move

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks)

    def check(self, values: Mapping[str, object]) -> tuple[dict[str, str], dict[str, str]]:
        """By field: the valid values encoded, and what is wrong with the others. Other keys are ignored."""
        encoded, problems = {}, {}
        for question in self.questions:
            try:
                if (value := question.encode(values.get(question.field))) is not None:
                    encoded[question.field] = value
            except ValueError as problem:
                problems[question.field] = str(problem)
        return encoded, problems

    def fill(self, values: Mapping[str, object]) -> dict[str, str]:
        """The values for an Answer, from Python values or option labels by field."""
        encoded, problems = self.check(values)
        if problems:
            raise CannotAnswer(
                " ".join(f"{name} = {values.get(name)!r:.80}: {why}" for name, why in problems.items())
            )
        return encoded
