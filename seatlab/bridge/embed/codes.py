"""Keep other seats' participant codes from a model. Some apps show them, and each opens a seat."""

import functools
import re
from collections.abc import Callable, Sequence

from otree.database import db
from otree.models import Participant

from seatlab.kit.contract import KEY

_LIKE_A_CODE = re.compile(rb"(?<![0-9a-z])[0-9a-z]{8}(?![0-9a-z])")
_BLANK_ALL_ELSE = re.sub(rb"[^0-9a-z]", b" ", bytes(range(256)))


def hidden(html: bytes, who: Participant) -> bytes:
    """Each becomes a name such as `seat0003`. The seat's own is left to the reader, which needs it."""
    aliases = _aliases(who._session_code)
    own = who.code.encode()
    if aliases.keys() & html.translate(_BLANK_ALL_ELSE).split() <= {own}:  # as on most pages, and quicker
        return html
    return _LIKE_A_CODE.sub(lambda word: word[0] if word[0] == own else aliases.get(word[0], word[0]), html)


def restored(form: Sequence[tuple[str, str]], who: Participant) -> list[tuple[str, str]]:
    """For a choice among seats whose values are their codes."""
    codes = _codes(who._session_code)
    return [(name, codes.get(value, value)) for name, value in form]


def translators(who: Participant) -> tuple[Callable[[str], str], Callable[[str], str]]:
    """For a socket's messages, which must name seats as the page does: to the seat, and from it."""
    aliases = _aliases(who._session_code) if is_model(who) else {}
    aliases = {code: alias for code, alias in aliases.items() if code != who.code.encode()}
    codes = {alias: code for code, alias in aliases.items()}
    return functools.partial(_swapped, aliases), functools.partial(_swapped, codes)


def _swapped(words: dict[bytes, bytes], text: str) -> str:
    return _LIKE_A_CODE.sub(lambda word: words.get(word[0], word[0]), text.encode()).decode()


def is_model(who: Participant) -> bool:
    return bool(who._vars[KEY]["kind"] == "llm")


@functools.lru_cache(maxsize=1024)
def _aliases(session_code: str) -> dict[bytes, bytes]:
    seats = db.query(Participant.code, Participant.id_in_session).filter_by(_session_code=session_code)
    return {code.encode(): b"seat%04d" % number for code, number in seats}


@functools.lru_cache(maxsize=1024)
def _codes(session_code: str) -> dict[str, str]:
    return {alias.decode(): code.decode() for code, alias in _aliases(session_code).items()}
