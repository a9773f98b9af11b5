"""The wording around a page: frame.toml, with a study's replacements."""

import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from llm_bots.prompts.template import fill, placeholders


@cache
def default_frame() -> Mapping[str, str]:
    return tomllib.loads(files("llm_bots").joinpath("frame.toml").read_text(encoding="utf-8"))


def check_frame(replacements: Mapping[str, object]) -> None:
    """Raises ValueError for an entry or a placeholder that frame.toml does not have."""
    defaults = default_frame()
    for key, wording in replacements.items():
        if key not in defaults:
            raise ValueError(f'The frame has no entry "{key}". {_nearest(key, defaults)}')
        if not isinstance(wording, str):
            raise ValueError(f'The frame entry "{key}" must be text in quotation marks.')
        try:
            used = placeholders(wording)
        except ValueError as error:
            raise ValueError(f'The frame entry "{key}" {error}') from None
        known = placeholders(defaults[key])
        for name in used:
            if name not in known:
                advice = _nearest(name, known) if known else "It takes none."
                raise ValueError(f'The frame entry "{key}" has no placeholder "{name}". {advice}')


def _nearest(name: str, valid: Collection[str]) -> str:
    return f'The nearest is "{get_close_matches(name.lower(), valid, n=1, cutoff=0)[0]}".'


class Frame:
    def __init__(self, replacements: Mapping[str, str]) -> None:
        check_frame(replacements)
        self._entries = {**default_frame(), **replacements}

    def __call__(self, entry: str, /, **values: object) -> str:
        return fill(self._entries[entry], values).strip()


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
