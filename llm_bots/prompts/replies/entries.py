"""Splits a reply into keyed entries, whether it is written as JSON or as "key: value" lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from llm_bots.prompts.replies.problems import InvalidReply

MAX_OBJECTS = 1000  # in one reply; each broken one costs a pass over the text

_ANSWER = r"(?:answer|choice|decision)(?:[ _]?\d{1,4})?"
_PROSE = r"reason|reasoning|explanation|justification|rationale|thoughts?|notes"
_LINE_KEY = re.compile(
    rf"(?:^[ \t>#*_`-]{{0,9}}(?:\d{{1,3}}[.)] [*_]{{0,3}})?|(?<=[.!,;] )[*_]{{0,3}})"
    rf"\"?((?:my |final ){{0,2}}{_ANSWER}|{_PROSE})\"?[*_` ]{{0,4}}[:=：](?:[*_]{{2}}(?=\s))?",
    re.IGNORECASE | re.MULTILINE,
)
_OBJECT_START = re.compile(r"""\{\s*+["'“]?[\w ]{1,60}["'”]?\s*+:""")
_JSON_KEY = re.compile(
    rf"""["'“]([\w ]{{1,60}})["'”]\s*+:|(?<=[{{,\n])\s{{0,20}}({_ANSWER}|{_PROSE})\s*+:""", re.IGNORECASE
)
_BRACE_OR_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}]')
_ESCAPES = re.compile(r"""(?:\\(?:["\\/nrt]|u[0-9a-fA-F]{4}))+""")


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps a key which it has twice."""


# Numbers stay text, so that no digit is lost on the way through a float.
_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs, parse_float=str, parse_int=str, strict=False)


@dataclass(frozen=True)
class Entry:
    key: str  # "answer", "answer_2", "reason", "notes", or one that the model made up
    value: Any  # text, or whatever else JSON can hold
    is_json: bool


def split_reply(reply: str) -> list[Entry | str]:
    """The entries in order, with any loose text between them."""
    parts: list[Entry | str] = []
    position = objects = 0
    while start := _OBJECT_START.search(reply, position):
        objects += 1
        if objects > MAX_OBJECTS:
            raise InvalidReply({"reply": "too_long"})
        parts += _lines(reply[position : start.start()])
        pairs, position = _json_object(reply, start.start())
        parts += [Entry(_key(key), value, is_json=True) for key, value in pairs]
    return [*parts, *_lines(reply[position:])]


def as_text(value: Any) -> str:
    """A reason or notes, also if the model gave them as a list or an object."""
    if isinstance(value, _Pairs | dict):
        return "\n".join(f"{key}: {as_text(item)}" for key, item in dict(value).items())
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    return "" if value is None else str(value).strip()


def _key(written: str) -> str:
    key = re.sub(r"^(?:(?:my|final)[ _])+", "", written.strip().lower())
    if re.fullmatch(_ANSWER, key):
        number = re.sub(r"\D", "", key)
        return f"answer_{int(number)}" if number else "answer"
    return "reason" if key != "notes" and re.fullmatch(_PROSE, key) else key


def _lines(text: str) -> Iterator[Entry | str]:
    loose, *keyed = _LINE_KEY.split(re.sub(r"```\w*", "", text))
    if loose.strip():
        yield loose.strip()
    for key, value in zip(keyed[::2], keyed[1::2], strict=True):
        yield Entry(_key(key), value, is_json=False)


def _json_object(reply: str, start: int) -> tuple[list[tuple[str, Any]], int]:
    try:
        return _DECODER.raw_decode(reply, start)
    except (ValueError, RecursionError):
        depth, end = 0, len(reply)
        for token in _BRACE_OR_STRING.finditer(reply, start):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                end = token.end()
                break
        return list(_broken_object(reply[start:end])), end


def _broken_object(text: str) -> Iterator[tuple[str, Any]]:
    """Mends one value at a time: mending the whole would drop a second answer, or the 5 of `2,5`."""
    _, *pieces = _JSON_KEY.split(text)
    for number, (quoted, bare, rest) in enumerate(
        zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True), 1
    ):
        key, written = quoted or bare, rest.strip()
        if number * 3 == len(pieces):
            if not written.endswith(("}", '"', "'")) and _key(key) not in ("reason", "notes"):
                yield key, ...  # the text stops in mid-value: 12 may have been going to be 120
                return
            written = written.removesuffix("}").rstrip()
        yield (
            key,
            _broken_value(written.removesuffix(",").rstrip(), is_prose=_key(key) in ("reason", "notes")),
        )


def _broken_value(written: str, *, is_prose: bool) -> Any:
    try:
        return _DECODER.decode(written)
    except (ValueError, RecursionError):
        pass
    if is_prose and written.startswith(('"', "'")):
        text = written[1:].removesuffix(written[0]).replace("\\'", "'")
        return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return None if written == "None" else re.sub(r"""^["'“](.*)["'”]$""", r"\1", written, flags=re.DOTALL)
