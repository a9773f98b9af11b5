"""Text with {placeholders}. Unlike in str.format, "{player.age}" is a name and reads no attribute."""

import re
from collections.abc import Mapping

_TOKEN = re.compile(r"\{\{|\}\}|\{\s*+([^{}]+)\}|[{}]")


def placeholders(template: str) -> list[str]:
    """The names in order of first use. The ValueError's message continues a sentence about the template."""
    tokens = list(_TOKEN.finditer(template))
    if any(len(token[0]) == 1 for token in tokens):
        raise ValueError(
            "has a brace that encloses no name. Write {{ or }} for a brace that is meant as text."
        )
    return list(dict.fromkeys(token[1].strip() for token in tokens if token[1]))


def fill(template: str, values: Mapping[str, object]) -> str:
    return _TOKEN.sub(lambda token: str(values[token[1].strip()]) if token[1] else token[0][0], template)
