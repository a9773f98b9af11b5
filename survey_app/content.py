"""What a page of the questionnaire shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatlab.kit.markup import Markup, escape
from seatlab.kit.questions import Choice

from . import rules
from .settings import WORDS, Settings

_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}


@dataclass(frozen=True, kw_only=True)
class Statement(Choice):
    language: str

    def html(self, posted: str | None, error: str) -> Markup:
        style = "likert" if self.compact else "likert in-words"
        language = _language_attributes(self.language)
        return Markup('<div class="{}" {}>{}</div>').format(style, language, super().html(posted, error))


def _language_attributes(language: str) -> Markup:
    direction = "rtl" if language.partition("-")[0] in _RIGHT_TO_LEFT else "ltr"
    return Markup('lang="{}" dir="{}"').format(language, direction)


def _options(settings: Settings) -> list[tuple[int, str]]:
    meanings = settings.phrasing.options
    responses = rules.responses_shown(len(meanings), settings.scale_order)
    if settings.label_style == WORDS:
        return [(response, meanings[response - 1]) for response in responses]
    return list(zip(responses, rules.MARKS[settings.label_style], strict=False))


def introduction(settings: Settings) -> dict[str, object]:
    """The instruction and, where the options are only marks, what each of them means."""
    instruction, meanings, _ = settings.phrasing
    key = [(mark, escape(meanings[response - 1])) for response, mark in _options(settings)]
    return {
        "language": _language_attributes(settings.item_language),
        "instruction": escape(instruction),
        "scale_key": [] if settings.label_style == WORDS else key,
    }


def statements(settings: Settings, items: Sequence[str]) -> list[Statement]:
    options = _options(settings)
    return [
        Statement(
            field=f"response_{number}",
            label=settings.phrasing.statements[item],
            options=options,
            compact=settings.label_style != WORDS,
            language=settings.item_language,
        )
        for number, item in enumerate(items, 1)
    ]
