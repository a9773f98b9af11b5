"""Pieces of HTML that look the same in every game. Whatever is not already Markup is escaped."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape  # type: ignore[import-untyped]  # oTree pins a release without types

_MOST_ON_A_PHONE = 6  # columns


def join(*parts: object) -> Markup:
    return Markup("".join(map(escape, parts)))


def section(heading: object, *body: object, style: str = "part") -> Markup:
    return Markup('<section class="{}"><h3>{}</h3>{}</section>').format(style, heading, join(*body))


def folded(summary: object, *body: object) -> Markup:
    return Markup("<details><summary>{}</summary><div>{}</div></details>").format(summary, join(*body))


def notice(text: object) -> Markup:
    return Markup('<p class="notice">{}</p>').format(text)


def callout(text: object) -> Markup:
    return Markup('<p class="callout">{}</p>').format(text)


def table(
    caption: object, head: Sequence[object], rows: Iterable[Sequence[object]], style: str = ""
) -> Markup:
    """Each row's first cell is its heading. On a phone, a wide table's cells wrap, each under its name."""
    names = [escape(escape(cell).striptags()) for cell in head[1:]] if len(head) > _MOST_ON_A_PHONE else []
    style += " wrapping" if names else ""
    columns = "".join(f'<th scope="col">{escape(cell)}</th>' if cell != "" else "<td></td>" for cell in head)
    return Markup(
        f'<div class="scroll" tabindex="0"><table class="grid {style}"><caption>{escape(caption)}</caption>'
        f"<thead><tr>{columns}</tr></thead><tbody>{_rows(rows, names)}</tbody></table></div>"
    )


def facts(rows: Iterable[Sequence[object]], *, total: bool = True) -> Markup:
    """Names and values. With `total`, the last stands out as the result."""
    return Markup(f'<table class="facts{" total" * total}"><tbody>{_rows(rows)}</tbody></table>')


def _rows(rows: Iterable[Sequence[object]], names: Sequence[str] = ()) -> str:
    return "".join(
        f'<tr><th scope="row">{escape(first)}</th>{_cells(rest, names)}</tr>' for first, *rest in rows
    )


def _cells(cells: Sequence[object], names: Sequence[str]) -> str:
    tags = [f'<td data-name="{name}">' for name in names] or ["<td>"] * len(cells)
    return "".join(f"{tag}{escape(cell)}</td>" for tag, cell in zip(tags, cells, strict=True))
