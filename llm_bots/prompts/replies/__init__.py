"""From a model's reply to checked values. In doubt a reply is invalid, since asking again is cheap."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from llm_bots.prompts.replies.entries import Entry, as_text, split_reply
from llm_bots.prompts.replies.mentions import simplify, vocabulary
from llm_bots.prompts.replies.problems import BadValue, InvalidReply, Problem
from llm_bots.prompts.replies.prose import opening_answer, stated_answer
from llm_bots.screen import UNSTORABLE, Question

__all__ = ["InvalidReply", "ParsedReply", "answer_keys", "read_reply", "without_thinking"]

MAX_REPLY = 100_000  # characters, without any thinking
BLANK = ""

_TAGS = "think|thinking|thought|seed:think"
_THINKING_BEGINS = re.compile(rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|channel\|?>")
_THINKING_ENDS = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<channel\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>"
)
_TURN_ENDS = re.compile(r"<\|(?:return|end)\|>")
_BLANK_WORDS = re.compile(r"\(?(?:null|none|blank|left blank|n/a|-|)\)?\.?")
_REFUSAL = re.compile(
    r"\bi(?: (?:cannot|can't|can not|won't|will not|must decline to)|(?:'m| am) (?:unable|not able) to) "
    r"(?:help|assist|comply|participate|take part|answer|provide|engage|do that"
    r"|make (?:this|that|a|decisions))"
)


@dataclass(frozen=True)
class ParsedReply:
    values: Mapping[str, str]  # as in Answer.values
    reason: str
    notes: str | None


def answer_keys(questions: Sequence[Question]) -> dict[str, Question]:
    """The questions by keys that tell a model nothing about them."""
    if len(questions) == 1:
        return {"answer": questions[0]}
    return {f"answer_{number}": question for number, question in enumerate(questions, 1)}


def without_thinking(reply: str) -> str:
    """Some servers leave a model's thinking in the reply. It is no answer, even if it never ends."""
    after_thinking = _THINKING_ENDS.split(reply)[-1]
    return _TURN_ENDS.sub("", _THINKING_BEGINS.split(after_thinking, maxsplit=1)[0])


def read_reply(reply: str, questions: Sequence[Question], *, needs_notes: bool = False) -> ParsedReply:
    """Reads JSON and text alike, whichever was asked for. Raises InvalidReply with every problem found."""
    reply = without_thinking(reply)
    if len(reply) > MAX_REPLY:
        raise InvalidReply({"reply": "too_long"})
    try:
        return _read(reply, questions, needs_notes)
    except RecursionError:  # lists within lists, hundreds deep
        raise InvalidReply({"reply": "too_long"}) from None


def _read(reply: str, questions: Sequence[Question], needs_notes: bool) -> ParsedReply:
    parts = split_reply(reply)
    values, problems = {}, dict[str, Problem]()
    for key, question in answer_keys(questions).items():
        try:
            value = (
                _only_answer(parts, question)
                if len(questions) == 1
                else _keyed_answer(parts, [key], question)
            )
        except BadValue as bad:
            problems[key] = bad.problem
        else:
            values[question.field] = value
    if not values and set(problems.values()) == {"missing"} and _is_refusal(reply):
        raise InvalidReply({"reply": "refusal"})
    notes = _prose(parts, "notes") if needs_notes else None
    if needs_notes and notes is None:
        problems["notes"] = "missing"
    if problems:
        raise InvalidReply(problems)
    loose = UNSTORABLE.sub("\ufffd", "\n".join(part for part in parts if isinstance(part, str)))
    return ParsedReply(
        {field: value for field, value in values.items() if value}, _prose(parts, "reason") or loose, notes
    )


def _is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(simplify(text)))


def _entries(parts: Sequence[Entry | str], keys: Sequence[str]) -> list[Entry]:
    """Without those that merely copy the dots of the form that was asked for."""
    entries = [part for part in parts if isinstance(part, Entry) and part.key in keys]
    return [
        entry
        for entry in entries
        if not (isinstance(entry.value, str) and entry.value.strip() in ("...", "…"))
    ]


def _prose(parts: Sequence[Entry | str], key: str) -> str | None:
    entries = _entries(parts, [key])
    return UNSTORABLE.sub("\ufffd", as_text(entries[-1].value)) if entries else None


def _agreed(values: set[str]) -> str:
    if len(values) != 1:
        raise BadValue("ambiguous" if values else "missing")
    return values.pop()


def _keyed_answer(parts: Sequence[Entry | str], keys: Sequence[str], question: Question) -> str:
    return _agreed({_value(entry, question) for entry in _entries(parts, keys)})


def _only_answer(parts: Sequence[Entry | str], question: Question) -> str:
    """With one question on the page, the answer may also stand under another key or under none."""
    keys = ["answer", "answer_1"]
    if question.kind == "text":
        return _keyed_answer(parts, keys, question)
    if keyed := _entries(parts, keys):
        values = {_keyed_answer(parts, keys, question)}
        afterwards = [part for part in parts[parts.index(keyed[0]) :] if isinstance(part, str)]
        return _agreed(values | _stated(afterwards, question))
    others = [
        part for part in parts if isinstance(part, Entry) and part.key not in ("reason", "notes", *keys)
    ]
    if others:
        return _under_own_keys(others, question)
    texts = [part if isinstance(part, str) else as_text(part.value) for part in parts if _is_prose(part)]
    if len(parts) == 1 and isinstance(parts[0], str) and (value := vocabulary(question).exactly(parts[0])):
        return value
    return _agreed(set() if any(map(_is_refusal, texts)) else _stated(texts, question))


def _is_prose(part: Entry | str) -> bool:
    return isinstance(part, str) or (part.key == "reason" and not part.is_json)


def _stated(texts: Sequence[str], question: Question) -> set[str]:
    value = stated_answer("\n".join(texts), vocabulary(question)) if texts else None
    return set() if value is None else {value}


def _under_own_keys(entries: Sequence[Entry], question: Question) -> str:
    """As in {"bid": 5}. Among several keys, an option shows which one is meant, but a number does not."""
    if len({entry.key for entry in entries}) == 1:
        return _agreed({_value(entry, question) for entry in entries} - {BLANK})
    texts = ["null" if entry.value is None else as_text(entry.value) for entry in entries]
    named = [vocabulary(question).exactly(text) for text in texts]
    if any(value is None and re.search(r"\d", text) for value, text in zip(named, texts, strict=True)):
        raise BadValue("missing")
    return _agreed({value for value in named if value is not None})


def _value(entry: Entry, question: Question) -> str:
    value = _text(entry) if question.kind == "text" else _option_or_number(entry, question)
    if question.kind == "text" and question.max_length is not None and len(value) > question.max_length:
        raise BadValue("too_long")
    if value == BLANK and question.required:
        raise BadValue("missing")
    return value


def _text(entry: Entry) -> str:
    if not isinstance(entry.value, str | None) or UNSTORABLE.search(text := as_text(entry.value)):
        raise BadValue("not_text")
    return BLANK if text.lower() == "null" else text


def _option_or_number(entry: Entry, question: Question) -> str:
    words = vocabulary(question)
    written: Any = entry.value
    if written is None:
        return words.exactly("null") or BLANK
    if isinstance(written, bool):
        written = str(written) if words.exactly(str(written)) else "yes" if written else "no"
    if not isinstance(written, str):
        raise BadValue("not_an_option" if question.kind == "choice" else "not_a_number")
    first, _, below = (written.strip(), "", "") if entry.is_json else written.strip().partition("\n")
    if (value := words.exactly(written) or words.exactly(first)) is None:
        value = BLANK if _BLANK_WORDS.fullmatch(simplify(first)) else opening_answer(first, words)
    return _agreed({value} | _stated([below] if below else [], question))
