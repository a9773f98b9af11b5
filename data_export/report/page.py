"""Sections as one HTML page that needs no other file."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import minijinja
import pandas as pd

from data_export.exhibits import views
from data_export.exhibits.content import Block, Figure, Line, Section, Table

_MOST_COLUMNS, _COLUMNS_IN_A_PART = 10, 6
_NUMERIC = re.compile(r"[−+$.]?\d|[<>] |–$|unknown|$")


def _source(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text("utf-8")


def fill(template: str, **values: object) -> str:
    """In a template named *.html, every value is escaped unless it is marked `safe`."""
    templates = minijinja.Environment(
        loader=_source, undefined_behavior="strict", trim_blocks=True, lstrip_blocks=True
    )
    templates.add_filter("base64", lambda figure: base64.b64encode(figure.drawing.files["svg"]).decode())
    templates.add_filter("kind", lambda block: type(block).__name__)
    templates.add_filter("grids", _grids)
    return templates.render_template(template, **values)


def render(
    title: str, facts: Sequence[str], notices: Sequence[str], timing: str, sections: Sequence[Section]
) -> str:
    script = _source("page.js")
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    shown = [(section, [block for block in section.blocks if is_shown(block)]) for section in sections]
    return fill(
        "page.html",
        title=title,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        facts=facts,
        notices=notices,
        timing=timing,
        with_findings=[section for section in sections if section.findings],
        sections=[(section, blocks) for section, blocks in shown if blocks],
        files=[table for table in tables if len(table.data) and not is_shown(table)],
    )


def is_shown(block: Block) -> bool:
    if isinstance(block, Table):
        rows = block.view if isinstance(block.view, pd.DataFrame) else block.data
        return block.view is not None and not rows.empty
    return not isinstance(block, Figure) or bool(block.drawing.files)


@dataclass(frozen=True)
class Heading:
    title: str
    kind: str  # number or text


@dataclass(frozen=True)
class Grid:
    columns: list[Heading]
    rows: list[tuple[bool, list[tuple[Line, ...]]]]  # with whether the first cell repeats the one above

    def cut_note(self, table: Table) -> str:
        is_cut = len(self.rows) == views.MOST_ROWS < len(views.shown(table))
        return f"These are the first {len(self.rows)} rows; the CSV file has all." if is_cut else ""


def grid(view: pd.DataFrame) -> Grid:
    columns = [
        Heading(title, "number" if all(_NUMERIC.match(cell[0].text) for cell in cells if cell) else "text")
        for title, cells in view.items()
    ]
    repeats = view.iloc[:, 0] == view.iloc[:, 0].shift()
    return Grid(columns, list(zip(repeats.tolist(), view.values.tolist(), strict=True)))


def _grids(table: Table) -> list[Grid]:
    """A table that no sheet of paper could hold goes on below, with its first column repeated."""
    view = views.shown(table).head(views.MOST_ROWS)
    width = view.shape[1]
    step = _COLUMNS_IN_A_PART if width > _MOST_COLUMNS else width
    starts = range(1, max(width, 2), step)
    return [grid(view.iloc[:, [0, *range(start, min(start + step, width))]]) for start in starts]
