"""Refuse a study whose bots would meet a page that they cannot play, before it costs anything."""

from collections.abc import Iterable

from data_export.errors import SeatlabError
from seatlab.bridge.embed.page_signs import SignedPage, signed_pages
from seatlab.study.design import Cell


def check_pages(cells: Iterable[Cell]) -> list[str]:
    """Gives a warning for pages that only a person's replacement would meet."""
    cells = list(cells)
    if pages := _pages(cell for cell in cells if cell.people < cell.seats):
        raise SeatlabError(f"Bots cannot play these pages without a browser: {_listed(pages)}.")
    if pages := _pages(cells):
        return [f"A bot that takes over a person's seat leaves these pages as timeouts: {_listed(pages)}."]
    return []


def _pages(cells: Iterable[Cell]) -> list[SignedPage]:
    apps = dict.fromkeys(app for cell in cells for app in cell.game.apps)
    return [page for app in apps for page in signed_pages(app)]


def _listed(pages: list[SignedPage]) -> str:
    return "; ".join(map(str, pages))
