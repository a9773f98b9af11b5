"""Sends the rows of a growing table, such as a history of rounds, once."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from llm_bots.prompts.frame import Frame
from llm_bots.screen import Block

LONG_TABLE = 8  # rows
MOST_COMPARED = 100_000  # pairs of equal rows in two tables; beyond that a table is sent whole
_LONGEST_CAPTION = 60  # characters
_NUMBERED = re.compile(r"\|?[^|]*\d")
_RULE = re.compile(r"[|: ]*-{3}[-|: ]*")


@dataclass(frozen=True)
class _Table:
    rows: list[str]
    caption: str
    page: int  # that showed its latest rows
    header_page: int  # the last one that showed its header
    growing: bool


class GrowingTables:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._tables: dict[str, _Table] = {}  # by header
        self._captions: dict[str, set[str]] = {}  # the headers that each has stood above

    def shorten(self, blocks: Sequence[Block], number: int) -> dict[int, str]:
        """By position, what stands on page `number` for a growing table and for its caption."""
        tables = {
            at: _header_and_rows(block.text) for at, block in enumerate(blocks) if block.kind == "table"
        }
        headers = Counter(header for header, _ in tables.values())
        shortened: dict[int, str] = {}
        for position, (header, rows) in tables.items():
            caption = _caption(blocks[position - 1]) if position else ""
            self._captions.setdefault(caption, set()).add(header)
            if headers[header] > 1:  # "this table" would not say which one is meant
                self._tables.pop(header, None)
            elif (text := self._continued(header, rows, caption, number)) is not None:
                shortened |= {position - 1: "", position: text}
            elif lines := self._new_rows(header, rows, caption, number):
                shortened[position] = "\n".join([header, *lines])
        return shortened

    def _continued(self, header: str, rows: list[str], caption: str, number: int) -> str | None:
        """A table that has only gained rows at its end needs no header, if its caption says which it is."""
        before = self._tables.get(header)
        if not (before and caption and caption == before.caption and len(self._captions[caption]) == 1):
            return None
        old, new = rows[: len(before.rows)], rows[len(before.rows) :]
        if not old or old != before.rows or not (before.growing or (new and _is_history(old))):
            return None
        if not new:
            return self._frame("same_table", caption=caption)
        self._tables[header] = _Table(rows, caption, number, before.header_page, growing=True)
        return "\n".join([self._frame("added_rows", caption=caption, page=before.header_page), *new])

    def _new_rows(self, header: str, rows: list[str], caption: str, number: int) -> list[str] | None:
        before, copies = self._tables.get(header), Counter(rows)
        if not before or sum(copies[row] for row in before.rows) > MOST_COMPARED:
            before = _Table([], caption, number, number, growing=False)
        old, new, size = SequenceMatcher(None, before.rows, rows, autojunk=False).find_longest_match()
        # One old row may differ: a total, or a round that was still under way.
        growing = size >= max(len(before.rows) - 1, 1) and (before.growing or len(rows) > len(before.rows))
        growing &= _is_history(rows[new : new + size])
        page = number if rows != before.rows else before.page
        self._tables[header] = _Table(rows, caption, page, number, growing)
        if not growing:
            return None
        pointer = self._frame("repeated_rows", first=old + 1, last=old + size, page=before.page)
        return [*rows[:new], pointer, *rows[new + size :]]


def _is_history(rows: Sequence[str]) -> bool:
    """A table of results can gain a row too, but it is short and its rows are not numbered."""
    return len(rows) >= LONG_TABLE or all(_NUMBERED.match(row) for row in rows)


def _caption(block: Block) -> str:
    text = block.text.lstrip("# ")
    is_caption = block.kind != "table" and not block.picture and len(text) <= _LONGEST_CAPTION
    return text if is_caption and "\n" not in text else ""


def _header_and_rows(table: str) -> tuple[str, list[str]]:
    lines = table.split("\n")
    height = next((count for count, line in enumerate(lines[:4], 1) if _RULE.fullmatch(line)), 1)
    return "\n".join(lines[:height]), lines[height:]
