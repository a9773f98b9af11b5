"""The error for anything that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class SeatlabError(Exception):
    """Its message names the cause and says what to do; the command line prints it without a traceback."""


def suggest(name: object, valid: Iterable[object], otherwise: str = "") -> str:
    """A sentence that points from a mistyped name to the nearest valid one, or lists them all."""
    names = {str(option).casefold(): str(option) for option in valid}
    if nearest := get_close_matches(str(name)[:200].casefold(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    return otherwise or f"Choose from: {', '.join(names.values())}."
