"""What a section of the report is made of. All strings are text, except a `Fragment`'s."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from data_export.exhibits.canvas import Drawing


@dataclass(frozen=True)
class Line:
    """A table's cell is a string, or a tuple of these."""

    text: str
    style: str = ""  # small, line for one of several equal lines, or a verdict
    flag: str = ""

    @property
    def whole(self) -> str:
        return f"{self.text} ({self.flag})" if self.flag else self.text


Shown = str | tuple[Line, ...]
Cell = str | Callable[[Any], Shown]  # the name of a column of text or counts, or a function of the row


@dataclass(frozen=True)
class Table:
    """`data` goes to a CSV file. The page shows `view`: a frame, or the cells of `data` by heading."""

    name: str
    title: str
    data: pd.DataFrame
    view: pd.DataFrame | Mapping[str, Cell] | None = None
    note: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    """If there was nothing to draw, the page leaves it out."""

    name: str
    title: str
    drawing: Drawing
    note: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Prose:
    title: str = ""
    text: str = ""
    bullets: Sequence[str] = ()


@dataclass(frozen=True)
class Fragment:
    """A part that has a template of its own."""

    html: str


@dataclass(frozen=True)
class Finding:
    claim: str
    evidence: str = ""
    verdict: str = ""


Block = Table | Figure | Prose | Fragment


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
    findings: Sequence[Finding] = ()
    intro: str = ""
    methods: str = ""  # its sentences in the methods paragraph
