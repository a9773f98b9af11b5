"""Tell text that a participant typed from an app's own markup, once the app has put them in one string.

While a page is drawn, a typed text that holds a tag is read as `Typed`. It compares and tests like the real
text, but a string that is formatted from it has stand-ins for its special characters. That is exact. For text
that came another way, such as `join` or a sentence that was stored earlier, `Trace.guard` weighs each tag.
"""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex

_SPECIALS = "<>&\"'"
_STAND_INS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"  # Unicode keeps these for a program's internal use
_MARK = str.maketrans(_SPECIALS, _STAND_INS)
_UNMARK = str.maketrans(_STAND_INS, _SPECIALS)
_ENTITIES = str.maketrans(dict(zip(_STAND_INS, map(html.escape, _SPECIALS), strict=True)))
_MARKED_IN_JSON = re.compile(r"\\ufdd([0-4])")

_SPECIAL = re.compile(f"[{_SPECIALS}]")
# A tag, an entity, or the end of an attribute's value and the start of another.
_ACTS_AS_MARKUP = re.compile(r"""<[a-z/!?]|&#?\w+;|["'][\s/]*[\w-]+\s*=""", re.IGNORECASE)
_TAG = re.compile(r"<[a-z/!?][^<>]*>?", re.IGNORECASE)
_FORMATTING = re.compile(
    r"</?(a|b|i|u|s|p|br|hr|em|strong|small|su[bp]|span|div|h[1-6]|[ou]l|li|table|t[rdh]|thead|tbody)"
    r"""( (class|id|colspan|rowspan|scope|border)=("[^"]*"|'[^']*'))* ?/?>"""
)
_WELL_FORMED = re.compile(r"""</?\w+( [\w-]+=("[^"&]*"|'[^'&]*'))* ?/?>""")
_RUNS_CODE = re.compile(r"""<script|[\s/"']on\w{1,40}\s*=""")
_OPENING = 12  # characters
_TAG_NAME = re.compile(r"<(/?)(\w+)")
_ELEMENT = re.compile(r"<(\w+)>[^<]+</\1>")


class TypedTexts:
    """What a session's participants have typed, as far as escaping would change it."""

    def __init__(self) -> None:
        self.special: set[str] = set()
        self.with_markup: set[str] = set()
        self.tags: set[str] = set()  # whole ones, which an app would not write by chance

    def add(self, texts: Iterable[str]) -> None:
        for text in filter(_SPECIAL.search, texts):
            self.special.add(text)
            if _ACTS_AS_MARKUP.search(text):
                self.with_markup.add(text)
                self.tags.update(_gist(tag) for tag in _active_tags(text) if _is_whole(tag))


class Trace:
    """The typed texts that one request has read."""

    def __init__(self, texts: TypedTexts) -> None:
        self.texts = texts
        self.is_drawing = False
        self.read: set[str] = set()
        self.followed: set[str] = set()
        self._scanned: set[str] = set()
        self._openings: set[str] = set()  # of unfinished tags, which the text after them would complete

    def note(self, value: str) -> str:
        """For a string that the app is reading from a row."""
        if value in self.texts.with_markup:
            self._add(str.__str__(value))
            return Typed(value, self) if self.is_drawing else value
        if _SPECIAL.search(value) and value not in self._scanned:
            self._scanned.add(value)
            for text in self.texts.with_markup:
                if text in value:
                    self._add(text)
        return value

    def _add(self, text: str) -> None:
        if text not in self.read:
            self.read.add(text)
            self._openings.update(tag[:_OPENING] for tag in _active_tags(text) if not _is_whole(tag))

    def guard(self, printed: str) -> str:
        """Marks what is typed in a string that is about to be printed."""
        if printed in self.texts.special and printed not in self.texts.with_markup:
            return printed.translate(_MARK)
        for text in sorted((text for text in self.read if text in printed), key=len, reverse=True):
            if not _may_be_the_apps(text, printed, is_followed=text in self.followed):
                printed = printed.replace(text, text.translate(_MARK))
        return _TAG.sub(self._mark_if_typed, printed)

    def _mark_if_typed(self, found: re.Match[str]) -> str:
        tag = found[0].lower()
        is_begun = any(tag[:length] in self._openings for length in range(2, _OPENING + 1))
        is_typed = _gist(tag) in self.texts.tags or (is_begun and not _is_harmless(tag))
        return found[0].translate(_MARK) if is_typed else found[0]


class Typed(str):
    trace: Trace

    def __new__(cls, text: str, trace: Trace) -> "Typed":
        typed = super().__new__(cls, text)
        typed.trace = trace
        return typed

    def marked(self) -> str:
        real = str.__str__(self)
        if not self.trace.is_drawing:  # the app has kept it beyond the page
            return real
        self.trace.followed.add(real)
        return real.translate(_MARK)

    def __format__(self, spec: str) -> str:
        return format(self.marked(), spec)

    def __add__(self, other: Any) -> Any:
        return self.marked() + other

    def __radd__(self, other: Any) -> Any:
        return other + self.marked()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return str, (str.__str__(self),)


def as_html(marked: str) -> str:
    return in_json(marked).translate(_ENTITIES)


def in_json(encoded: str) -> str:
    """Stand-ins that JSON has spelled out become the characters' own escapes."""
    return _MARKED_IN_JSON.sub(lambda found: f"\\u{ord(_SPECIALS[int(found[1])]):04x}", encoded)


def as_typed(marked: str) -> str:
    return str.__str__(marked).translate(_UNMARK)


def change_strings(value: Any, change: Callable[[str], str], seen: set[int]) -> Any:
    """In place, through lists and dicts, since the app may hold and alter those."""
    if type(value) in (str, Typed):
        return change(value)
    if isinstance(value, list | dict) and id(value) not in seen:
        seen.add(id(value))
        container: Any = dict if isinstance(value, dict) else list  # oTree's own would note a change
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            container.__setitem__(value, key, change_strings(item, change, seen))
    elif isinstance(value, tuple | set):
        for item in value:
            change_strings(item, change, seen)
    return value


def _active_tags(text: str) -> list[str]:
    """Those that do more than format."""
    return [tag for tag in _TAG.findall(text.lower()) if not _FORMATTING.fullmatch(tag)]


def _is_whole(tag: str) -> bool:
    return tag.endswith(">") or bool(_RUNS_CODE.search(tag))


def _gist(tag: str) -> str:
    """A tag that runs code is known again even if the app has cut off or quoted its end."""
    code = _RUNS_CODE.search(tag)
    return tag[: code.end()] if code else tag


def _is_harmless(tag: str) -> bool:
    return bool(_WELL_FORMED.fullmatch(tag)) and not _RUNS_CODE.search(tag) and "script:" not in tag


def _may_be_the_apps(text: str, printed: str, *, is_followed: bool) -> bool:
    """A typed "<td>" also stands in any table. There the tags balance, and without it they would not."""
    if text.translate(_MARK) in printed:  # the app has put it in by a way that was followed
        return True
    if not _TAG.search(text):
        return False
    rest = printed.replace(text, "")
    if not _TAG.search(rest) and printed.count(text) == 1:
        return False
    if _imbalance(rest) < _imbalance(printed):
        return False
    return is_followed or not _ELEMENT.search(text)


def _imbalance(markup: str) -> int:
    """How many tags lack their partner."""
    unclosed: Counter[str] = Counter()
    unopened = 0
    for closing, name in _TAG_NAME.findall(markup.lower()):
        if not closing:
            unclosed[name] += name not in ("br", "hr")
        elif unclosed[name]:
            unclosed[name] -= 1
        else:
            unopened += 1
    return unopened + unclosed.total()
