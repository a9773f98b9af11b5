"""Finds the places where a text names a possible answer to a question."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile

from llm_bots.prompts.replies.numbers import NUMBER, WHOLE_NUMBER, amount, checked, to_decimal
from llm_bots.prompts.replies.problems import BadValue, Problem
from llm_bots.screen import Option, Question

_SUPERSCRIPT = re.compile("[²³¹⁰-⁹]")
# Models that were trained on mathematics put their answer in a box. In JSON, \b becomes a backspace.
_BOXED = re.compile(
    r"(?:\$\$?|\\[(\[])? ?(?:\\b|\x08)oxed\{(?:\\text\w{0,2}\{([^{}]{1,200})\}|([^{}]{1,200}))\}"
    r"(?: ?(?:\$\$?|\\[)\]]))?"
)
_NUMBERED = re.compile(r"(\d{1,3})[:.)] (.+)")
_PIECE = re.compile(r".{1,200}\S{0,100}", re.DOTALL)  # normalising a run of accents takes quadratic time


def simplify(text: str) -> str:
    """Without letter case, quotation marks and Markdown, none of which changes what is said."""
    if "oxed{" in text:
        text = _BOXED.sub(r" ⟦\1\2⟧", text)
    pieces = _PIECE.findall(_SUPERSCRIPT.sub(r"^\g<0>", text))
    text = "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).casefold().replace("’", "'")
    text = re.sub(r"""["“”„‘«»`]|(?<!\w)'|'(?!\w)|(?<!\d)\*|\*(?!\d)""", "", text).replace("_", " ")
    return re.sub(r"[^\S\n]+", " ", text).strip()


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    value: str = ""  # what the form would post
    problem: Problem | None = None  # for a number that cannot be the answer


class Vocabulary:
    """The ways to name the answers to one question."""

    def __init__(self, question: Question) -> None:
        self.question = question
        amounts = {amount(option.label): option.value for option in question.options}
        distinct = len(amounts) == len(question.options) and None not in amounts
        self.is_numeric = question.kind != "choice" or distinct
        self._amounts = amounts
        self._names = {} if self.is_numeric else _names(question.options)
        # Longest first, so that "strongly agree" is never read as "agree".
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)"
        number = WHOLE_NUMBER if question.kind == "integer" else NUMBER
        self._pattern = number if self.is_numeric else re.compile(rf"(?:{names})(?!\w|[.,]\d|[-']\w|\+)")
        self._anywhere = re.compile(rf"(?<![\w'])(?:{self._pattern.pattern})", self._pattern.flags)
        self._words = {option.value: _words(option.label) for option in question.options}
        self._all_words = set[str]().union(*self._words.values())
        self._labels = {form: _by_label(question.options, form) for form in (str.strip, simplify)}
        self.asked = simplify(question.label)
        self.page = simplify(" ".join([question.label, *(option.label for option in question.options)]))

    def exactly(self, text: str) -> str | None:
        """The value of the option that has `text` as its whole label, perhaps after a number: "0: Yes"."""
        value = self._labelled(text)
        if value is not None or self.is_numeric or not (numbered := _NUMBERED.fullmatch(text.strip())):
            return value
        value = self._labelled(numbered[2])
        return None if numbered[1] in self.words_of_others(value or "") else value

    def _labelled(self, text: str) -> str | None:
        for form, values_by_label in self._labels.items():
            values = values_by_label.get(form(text), [])
            if len(values) == 1:
                return values[0]
        return None

    def at(self, text: str, position: int) -> Mention | None:
        match = self._pattern.match(text, position)
        return self._mention(match) if match else None

    def within(self, text: str) -> Iterator[Mention]:
        return map(self._mention, self._anywhere.finditer(text))

    def words_of_others(self, value: str) -> set[str]:
        """Words such as "strongly", which set other options apart from this one."""
        return self._all_words - self._words.get(value, set())

    def _mention(self, match: re.Match[str]) -> Mention:
        if not self.is_numeric:
            return Mention(*match.span(), self._names[match[0]])
        try:
            number = to_decimal(match, self.question)
            if self.question.kind != "choice":
                return Mention(*match.span(), checked(number, self.question))
        except BadValue as bad:
            return Mention(*match.span(), problem=bad.problem)
        if number in self._amounts:
            return Mention(*match.span(), self._amounts[number])
        return Mention(*match.span(), problem="not_an_option")


@lru_cache(maxsize=512)
def vocabulary(question: Question) -> Vocabulary:
    return Vocabulary(question)


def _by_label(options: tuple[Option, ...], form: Callable[[str], str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for option in options:
        values.setdefault(form(option.label), []).append(option.value)
    return values


def _words(label: str) -> set[str]:
    return set(re.findall(r"\w+", simplify(label)))


def _names(options: tuple[Option, ...]) -> dict[str, str]:
    """Values by name: whole labels, and the parts of a label that belong to no other option."""
    labels = [simplify(option.label).rstrip(".!") for option in options]
    common = set.intersection(*map(_words, labels)) if len(labels) > 1 else set()
    parts = [_parts(label, common) for label in labels]
    copies = Counter(labels)
    uses = Counter(name for label, own in zip(labels, parts, strict=True) for name in {label, *own})
    return {
        name: option.value
        for option, label, own in zip(options, labels, parts, strict=True)
        for name in (label, *own)
        if name and (copies[name] == 1 if name == label else uses[name] == 1)
    }


def _parts(label: str, common: set[str]) -> set[str]:
    """For "Rule Red (a coin flip)" beside "Rule Blue": "rule red", "red" and "a coin flip"."""
    first, *rest = (part.strip() for part in re.split(r"[()]|: | [-–—=] ", label))
    words = dropwhile(common.__contains__, first.split())
    # A bare number in brackets is more likely a payoff than a name.
    return {first, " ".join(words), *(part for part in rest if amount(part) is None)}
