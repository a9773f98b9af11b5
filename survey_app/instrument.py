"""An instrument once its file has been read, and the texts of one way to give it."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from data_export.errors import suggest

MOST_ITEMS = 1000


class Item(BaseModel):
    name: str
    subscale: str  # empty for a filler
    reversed: bool
    texts: dict[str, str]  # by `column`


class Phrasing(NamedTuple):
    instruction: str
    options: list[str]
    statements: dict[str, str]  # by item


def column(language: str, wording: int = 1) -> str:
    return f"text_{language}" + (f"_{wording}" if wording > 1 else "")


@cache
def built_in_phrases() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))


class Instrument(BaseModel):
    """Where it has no options or no instructions of its own, the built-in ones serve."""

    items: list[Item]
    options: dict[str, list[str]]  # by language
    instructions: dict[str, list[str]]  # by language

    def phrasing(self, language: str, wording: int, template: int) -> Phrasing:
        """Raises ValueError, with what to add to the file, if it lacks any of these texts."""
        wanted, known = column(language, wording), self.items[0].texts
        if wanted not in known:
            raise ValueError(
                f'it has no wording {wording} in the language "{language}". Add a column "{wanted}", or '
                f"change item_language or item_wording. It has {', '.join(known)}."
            )
        instructions = _own_or_built_in("instruction", self.instructions, language)
        if template > len(instructions):
            raise ValueError(
                f"it has no instruction {template}. Add a row of the kind instruction, or change "
                f"instruction_template. {suggest(template, range(1, len(instructions) + 1))}"
            )
        options = _own_or_built_in("option", self.options, language)
        return Phrasing(instructions[template - 1], options, {i.name: i.texts[wanted] for i in self.items})


def _own_or_built_in(kind: str, own: dict[str, list[str]], language: str) -> list[str]:
    if language in own:
        return own[language]
    if own or language not in built_in_phrases():
        raise ValueError(
            f'it has no {kind}s in the language "{language}". Write them in the column '
            f'"{column(language)}", in rows of the kind {kind}.'
        )
    return list(built_in_phrases()[language][f"{kind}s"])
