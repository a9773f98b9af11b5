"""Sections as one HTML page that needs no other file."""

import base64
import hashlib
import re
from collections.abc import Sequence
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
    templates.add_filter("base64", lambda text: base64.b64encode(text.encode()).decode())
    templates.add_filter("kind", lambda block: type(block).__name__)
    templates.add_filter("grids", _grids)
    return templates.render_template(template, **values)


def render(title: str, facts: Sequence[str], notices: Sequence[str], sections: Sequence[Section]) -> str:
    script = _source("page.js")
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    shown = [(section, [block for block in section.blocks if _is_shown(block)]) for section in sections]
    return fill(
        "page.html",
        title=title,
        style=_source("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        facts=facts,
        notices=notices,
        with_findings=[section for section in sections if section.findings],
        sections=[(section, blocks) for section, blocks in shown if blocks],
        files=[table for table in tables if not table.data.empty],
    )


def _is_shown(block: Block) -> bool:
    if isinstance(block, Table):
        rows = block.view if isinstance(block.view, pd.DataFrame) else block.data
        return block.view is not None and not rows.empty
    return not isinstance(block, Figure) or bool(block.svg)


def _grids(table: Table) -> dict[str, object]:
    """A table that no sheet of paper could hold goes on below, with its first column repeated."""
    whole = table.view if isinstance(table.view, pd.DataFrame) else views.view(table.data, table.view or {})
    view = whole.head(views.MOST_ROWS).map(lambda cell: (Line(cell),) if isinstance(cell, str) else cell)
    width = view.shape[1]
    step = _COLUMNS_IN_A_PART if width > _MOST_COLUMNS else width
    parts = (view.iloc[:, [0, *range(start, min(start + step, width))]] for start in range(1, width, step))
    is_cut = len(view) == views.MOST_ROWS and max(len(whole), len(table.data)) > len(view)
    return {"parts": [_grid(part) for part in parts], "cut_at": len(view) * is_cut}


def _grid(view: pd.DataFrame) -> dict[str, object]:
    columns = [
        {"title": title, "kind": "number" if all(_NUMERIC.match(cell[0].text) for cell in cells) else "text"}
        for title, cells in view.items()
    ]
    # A name that repeats down the first column is said once, except to a screen reader.
    repeats = view.iloc[:, 0] == view.iloc[:, 0].shift()
    return {"columns": columns, "rows": list(zip(repeats.tolist(), view.values.tolist(), strict=True))}
