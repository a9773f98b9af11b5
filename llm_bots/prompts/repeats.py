"""Sends repeated text once. What is left out is replaced by a pointer to it, so no page loses its meaning."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from llm_bots.chat import Image, Part
from llm_bots.prompts.frame import Frame
from llm_bots.screen import Block, Screen

LONG_PARAGRAPH = 200  # characters; anything shorter may be a result, which is better said again
LONG_TABLE = 8  # rows
MOST_COMPARED = 100_000  # pairs of equal rows in two tables; beyond that a table is sent whole
MOST_POINTERS = 100  # on one page, since each searches the page that it points to
QUOTED_WORDS = 5
PLACES_KEPT = 4  # for each text, so that a heading on every page does not slow the search
_NUMBERED = re.compile(r"\|?[^|]*\d")
_RULE = re.compile(r"[|: ]*-{3}[-|: ]*")


@dataclass(frozen=True)
class _Table:
    rows: list[str]
    page: int
    growing: bool


class Repeats:
    """Remembers what one transcript holds, so it must be given exactly the pages of that transcript."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._sent: dict[int, list[str | None]] = {}  # by page: each block's text, if it was sent in full
        self._places: dict[str, list[tuple[int, int]]] = {}  # by text: its pages and positions in _sent
        self._first_seen_on: dict[str, tuple[str, str] | None] = {}  # None stands for the instructions
        self._pointers: dict[tuple[int, int, int], str] = {}
        self._tables: dict[str, _Table] = {}  # by header
        self._images: dict[Image, tuple[int, int]] = {}  # the page that showed each, and its place there

    def shorten(self, screen: Screen, number: int, *, instructions: bool) -> list[Part]:
        """The content of the transcript's page `number`."""
        blocks = screen.blocks
        texts = [_comparable(block) for block in blocks]
        standing = [
            text if self._is_standing(block, text, screen) else ""
            for block, text in zip(blocks, texts, strict=True)
        ]
        grown = self._shorten_tables(blocks, number)
        parts: list[Part] = []
        sent: list[str | None] = []
        tries = 0
        while (position := len(sent)) < len(blocks):
            tries += standing[position] in self._places
            length, pointer = self._pointer(standing, position) if tries <= MOST_POINTERS else (0, "")
            parts.append(pointer if length else grown.get(position, blocks[position].text))
            if picture := blocks[position].picture:
                parts.append(self._image_once(Image("image/png", picture), number))
            sent += [None] * length or [None if position in grown else texts[position]]
        self._sent[number] = sent
        for position, text in enumerate(sent):
            if text:
                self._first_seen_on.setdefault(text, None if instructions else (screen.app, screen.page))
                if len(places := self._places.setdefault(text, [])) < PLACES_KEPT:
                    places.append((number, position))
        return parts

    def _image_once(self, image: Image, number: int) -> Part:
        if image in self._images:
            page, place = self._images[image]
            return self._frame("repeated_image", page=page, number=place)
        self._images[image] = number, 1 + sum(page == number for page, _ in self._images.values())
        return image

    def _is_standing(self, block: Block, text: str, screen: Screen) -> bool:
        """Whether pages carry this text along, as opposed to news that happens to equal older news."""
        here = (screen.app, screen.page)
        is_long = block.kind == "text" and len(text) >= LONG_PARAGRAPH
        return block.folded or is_long or self._first_seen_on.get(text, here) != here

    def _pointer(self, texts: Sequence[str], start: int) -> tuple[int, str]:
        """How many blocks from `start` on can be left out, and what to say in their place."""
        length, page, first = 0, 0, 0
        for number, position in self._places.get(texts[start], ()):
            run = _common_run(texts, start, self._sent[number], position)
            if run > length:
                length, page, first = run, number, position
        if not length:
            return 0, ""
        passage = " ".join(texts[start : start + length])
        if (page, first, length) not in self._pointers:
            self._pointers[page, first, length] = self._point_to(passage, page)
        pointer = self._pointers[page, first, length]
        return (length, pointer) if len(pointer) < len(passage) else (0, "")

    def _point_to(self, passage: str, page: int) -> str:
        """Quotes as many words from each end as it takes to single the passage out on its page."""
        whole_page = " ".join(filter(None, self._sent[page]))
        words, count = passage.split(), QUOTED_WORDS
        while True:
            start, end = " ".join(words[:count]), " ".join(words[-count:])
            if count >= len(words) or all(whole_page.find(at) == whole_page.rfind(at) for at in (start, end)):
                return self._frame("repeated_text", page=page, start=start, end=end)
            count *= 2

    def _shorten_tables(self, blocks: Sequence[Block], number: int) -> dict[int, str]:
        """By position, the growing tables without the rows that they had before."""
        tables = {
            at: _header_and_rows(block.text) for at, block in enumerate(blocks) if block.kind == "table"
        }
        headers = Counter(header for header, _ in tables.values())
        shortened = {}
        for position, (header, rows) in tables.items():
            if headers[header] > 1:  # "this table" would not say which one is meant
                self._tables.pop(header, None)
            elif lines := self._new_rows(header, rows, number):
                shortened[position] = "\n".join([header, *lines])
        return shortened

    def _new_rows(self, header: str, rows: list[str], number: int) -> list[str] | None:
        before = self._tables.get(header, _Table([], number, growing=False))
        copies = Counter(rows)
        if sum(copies[row] for row in before.rows) > MOST_COMPARED:
            before = _Table([], number, growing=False)
        old, new, size = SequenceMatcher(None, before.rows, rows, autojunk=False).find_longest_match()
        # One old row may differ: a total, or a round that was still under way.
        growing = size >= max(len(before.rows) - 1, 1) and (before.growing or len(rows) > len(before.rows))
        # A table of results can gain a row too, but it is short and its rows are not numbered.
        growing &= size >= LONG_TABLE or all(_NUMBERED.match(row) for row in rows[new : new + size])
        if rows != before.rows:
            self._tables[header] = _Table(rows, number, growing)
        if not growing:
            return None
        pointer = self._frame("repeated_rows", first=old + 1, last=old + size, page=before.page)
        return [*rows[:new], pointer, *rows[new + size :]]


def parts_of(block: Block) -> list[Part]:
    return [block.text, Image("image/png", block.picture)] if block.picture else [block.text]


def _common_run(now: Sequence[str], start: int, before: Sequence[str | None], position: int) -> int:
    most = min(len(now) - start, len(before) - position)
    return next((run for run in range(most) if now[start + run] != before[position + run]), most)


def _comparable(block: Block) -> str:
    """A copy of a heading may stand at another level. A picture's text never stands for the picture."""
    if block.picture:
        return ""
    return " ".join((block.text.lstrip("#") if block.kind == "heading" else block.text).split())


def _header_and_rows(table: str) -> tuple[str, list[str]]:
    lines = table.split("\n")
    height = next((count for count, line in enumerate(lines[:4], 1) if _RULE.fullmatch(line)), 1)
    return "\n".join(lines[:height]), lines[height:]
