"""A table as files: CSV for programs, and what the page shows of it for LaTeX and for Word."""

import io
from functools import cache

import docx
import pandas as pd
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt
from pylatexenc.latexencode import UnicodeToLatexEncoder  # type: ignore[import-untyped]

from data_export.dataset.cells import inert
from data_export.exhibits import views, words
from data_export.exhibits.content import Table
from data_export.report import page

_LATEX = UnicodeToLatexEncoder(unknown_char_policy="replace", unknown_char_warning=False)


def files(table: Table) -> dict[str, bytes]:
    """By ending."""
    found = {"csv": _csv(table.data).encode()} if len(table.data.columns) else {}
    if page.is_shown(table):
        grid = page.grid(views.shown(table).head(views.MOST_ROWS))
        found |= {"tex": _latex(table, grid).encode(), "docx": _word(table, grid)}
    return found


def _csv(frame: pd.DataFrame) -> str:
    """As in a dataset: booleans are 0 and 1, and text is never a formula."""
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(["bool", "boolean"]), "Int64"))
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map(lambda value: inert(value) if isinstance(value, str) else value)
    return frame.rename(columns=lambda name: inert(str(name))).to_csv(
        index=False, float_format="%.10g", lineterminator="\r\n"
    )


@cache
def _tex(text: str) -> str:
    return str(_LATEX.unicode_to_latex(words.printable(text)))


def _latex(table: Table, grid: page.Grid) -> str:
    rows = [[[_tex(line.whole) for line in cell] for cell in row] for _, row in grid.rows]
    return page.fill(
        "table.tex",
        name=table.name,
        title=_tex(table.title),
        note=_tex(f"{table.note} {grid.cut_note(table)}".strip()),
        columns=[("r" if column.kind == "number" else "l", _tex(column.title)) for column in grid.columns],
        rows=rows,
    )


def _word(table: Table, grid: page.Grid) -> bytes:
    document = docx.Document()
    document.styles["Normal"].font.size = Pt(9)
    document.add_paragraph(words.printable(table.title), "Caption")
    texts = [[words.printable(column.title) for column in grid.columns]]
    texts += [
        ["\n".join(words.printable(line.whole) for line in cell) for cell in row] for _, row in grid.rows
    ]
    written = document.add_table(0, len(grid.columns), "Light Shading")
    for row in texts:
        for cell, text, column in zip(written.add_row().cells, row, grid.columns, strict=True):
            cell.text = text
            if column.kind == "number":
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.add_paragraph(words.printable(f"{table.note} {grid.cut_note(table)}".strip()))
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()
