"""Cuts short a paragraph whose last sentences an earlier page has said in the same words."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from llm_bots.prompts.frame import Frame

SHORTEST = 60  # characters
_LONGEST_LINE = 2000
_MOST_SENTENCES = 8
_MOST_SEARCHES = 100  # of one page
_QUOTED_WORDS = 3
_SENTENCE_START = re.compile(r"(?:^ *+(?:\d+\. |- )?|(?<=[.!?]) )(?=\S)")


class Endings:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._pages: dict[str, int] = {}  # by ending, the first page that said it
        self._said: dict[int, list[str]] = {}  # by page, its lines as they were sent
        self._pointers: dict[str, str] = {}
        self._searches: Counter[int] = Counter()

    def remember(self, text: str, page: int) -> None:
        """`text` must be as it was sent."""
        for line in text.split("\n"):
            self._said.setdefault(page, []).append(line)
            for ending in endings_of(line):
                self._pages.setdefault(ending, page)

    def shorten(self, line: str, endings: Sequence[str]) -> str:
        """At the first of these endings of the line that has been said."""
        for ending in endings:
            if ending in self._pages:
                if ending not in self._pointers:
                    self._pointers[ending] = min(ending, self._point_to(ending), key=len)
                return line.removesuffix(ending) + self._pointers[ending]
        return line

    def _point_to(self, ending: str) -> str:
        """Quotes as many words as it takes to single the text out on its page."""
        page, words = self._pages[ending], ending.split(" ")
        self._searches[page] += 1
        if self._searches[page] > _MOST_SEARCHES:
            return ending
        others = "\n".join(line.removesuffix(ending) for line in self._said[page])
        for count in range(_QUOTED_WORDS, min(len(words), 12)):
            start = " ".join(words[:count]).rstrip(",.:;")
            if start not in others and ending.count(start) == 1:
                return self._frame("repeated_ending", start=start, page=page)
        return ending


@lru_cache(maxsize=1024)
def endings_of(line: str) -> tuple[str, ...]:
    """From each sentence to the end of the line, the longest first."""
    if not SHORTEST <= len(line) <= _LONGEST_LINE or line.startswith("|"):
        return ()
    starts = [start.end() for start in _SENTENCE_START.finditer(line)][:_MOST_SENTENCES]
    return tuple(line[start:] for start in starts if len(line) - start >= SHORTEST)
