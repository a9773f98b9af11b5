"""Form questions that check an answer and draw themselves, in the seat's language and not oTree's."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from .markup import Markup, join
from .wording import Texts


@dataclass(frozen=True, kw_only=True)
class FormQuestion:
    field: str
    label: str
    required: bool = True  # an optional question needs a field with blank=True
    refusal: Markup | None = None  # in place of the usual complaint

    def accepts(self, value: Any) -> bool:
        raise NotImplementedError

    def complaint(self, t: Texts) -> Markup:
        """What to say about any answer that is refused."""
        raise NotImplementedError

    def html(self, posted: str | None, error: str) -> Markup:
        raise NotImplementedError

    def draw(self, generator: Random) -> Any:
        """A random answer, for a decision whose time ran out."""
        raise NotImplementedError

    def _attributes(self, error: str) -> Markup:
        invalid = Markup(' aria-invalid="true" aria-describedby="error_{}"').format(self.field)
        name = Markup('name="{}"').format(self.field)
        return join(name, " required" if self.required else "", invalid if error else "")

    def _error(self, error: str) -> Markup:
        box = Markup('<div class="form-control-errors" id="error_{}">{}</div>')
        return box.format(self.field, error) if error else Markup()

    def _input(self, attributes: Markup, posted: str | None, error: str) -> Markup:
        return Markup(
            '<div class="question"><label for="id_{0}">{1}</label>'
            '<input id="id_{0}" {2} {3} value="{4}">{5}</div>'
        ).format(
            self.field, self.label, self._attributes(error), attributes, posted or "", self._error(error)
        )


@dataclass(frozen=True, kw_only=True)
class Choice(FormQuestion):
    options: Sequence[tuple[Any, str]]  # each a stored value and its label; None is "no answer"
    note: str = ""  # shown between the question and its options
    compact: bool = False  # short options, side by side

    def accepts(self, value: Any) -> bool:
        return any(value == offered for offered, _ in self.options)

    def complaint(self, t: Texts) -> Markup:
        return t("kit.form.choose")

    def draw(self, generator: Random) -> Any:
        return generator.choice(self.options)[0]

    def html(self, posted: str | None, error: str) -> Markup:
        attributes = self._attributes(error)
        return Markup(
            '<fieldset class="question"><legend>{}</legend>{}<div class="options{}">{}</div>{}</fieldset>'
        ).format(
            self.label,
            self.note,
            self._layout(),
            join(*(self._radio(number, attributes, posted) for number in range(len(self.options)))),
            self._error(error),
        )

    def _layout(self) -> str:
        if not self.compact:
            return ""
        marks = [str(label) for value, label in self.options if value is not None]
        is_scale = 4 < len(marks) <= 11 and all(len(mark) <= 4 for mark in marks)
        return " compact scale" if is_scale else " compact"

    def _radio(self, number: int, attributes: Markup, posted: str | None) -> Markup:
        stored, label = self.options[number]
        value = "" if stored is None else str(stored)
        return Markup(
            '<div class="option"><input type="radio" id="id_{0}-{1}" {2} value="{3}"{4}>'
            '<label for="id_{0}-{1}">{5}</label></div>'
        ).format(self.field, number, attributes, value, " checked" if value == posted else "", label)


@dataclass(frozen=True, kw_only=True)
class WholeNumber(FormQuestion):
    minimum: int
    maximum: int

    def accepts(self, value: Any) -> bool:
        return self.minimum <= value <= self.maximum

    def complaint(self, t: Texts) -> Markup:
        return t("kit.form.whole_number", minimum=self.minimum, maximum=self.maximum)

    def draw(self, generator: Random) -> int:
        return generator.randint(self.minimum, self.maximum)

    def html(self, posted: str | None, error: str) -> Markup:
        bounds = Markup('type="number" step="1" min="{}" max="{}"').format(self.minimum, self.maximum)
        return self._input(bounds, posted, error)


@dataclass(frozen=True, kw_only=True)
class ShortText(FormQuestion):
    max_length: int
    wide: bool = False

    def accepts(self, value: Any) -> bool:
        return len(value) <= self.max_length

    def complaint(self, t: Texts) -> Markup:
        return t("kit.form.text", maximum=self.max_length)

    def html(self, posted: str | None, error: str) -> Markup:
        # A shared lab computer would otherwise suggest what earlier participants typed.
        box = Markup('type="text" maxlength="{}" autocomplete="off"').format(self.max_length)
        return self._input(box + Markup(' class="wide"' * self.wide), posted, error)
