"""Which of a study's pages need a browser. Those that bots cannot play are refused before anything starts."""

from collections.abc import Iterable

from data_export.errors import SeatlabError
from llm_bots.pages.browser.chromium import HOW_TO_GET_ONE, find_browser
from llm_bots.pages.signs import CHAT
from seatlab.bridge.embed.page_signs import SignedPage, signed_pages
from seatlab.study.design import Cell
from seatlab.study.load import Study

SEATS_IN_BROWSERS = 48


def browser_pages(cells: Iterable[Cell], *, with_people: bool = False) -> list[SignedPage]:
    """For the bots of these cells and, `with_people`, for whatever may replace a person."""
    asked = dict.fromkeys(
        (app, table.seat.pictures)
        for cell in cells
        for table in cell.tables
        if with_people or table.seat.kind != "human"
        for app in cell.game.apps
    )
    return list(
        {page.name: page for each in asked for page in signed_pages(*each) if page.signs != [CHAT]}.values()
    )


def check_pages(cells: list[Cell]) -> list[str]:
    """Gives warnings for pages that bots may never meet, or only in a seat that a person has left."""
    for_bots = browser_pages(cells)
    if certain := [page for page in for_bots if page.always_shown and not page.playable]:
        raise SeatlabError(f"No bot can play {listed(certain)}.")
    pages = browser_pages(cells, with_people=True)
    if pages and find_browser() is None:
        if for_bots:
            raise SeatlabError(f"Bots need a browser for {listed(for_bots)}. {HOW_TO_GET_ONE}")
        return [f"Without a browser, a replacement leaves {listed(pages)} as timeouts. {HOW_TO_GET_ONE}"]
    if beyond_bots := [page for page in pages if not page.playable]:
        return [f"No bot can play {listed(beyond_bots)}. A pilot stops there; beside people it is a timeout."]
    return []


def seats_at_once(study: Study) -> int:
    """Each tab takes some 30 MB, so fewer seats play at once unless the study says how many."""
    limits = study.limits
    if "seats_at_once" in limits.model_fields_set or not browser_pages(study.cells):
        return limits.seats_at_once
    return SEATS_IN_BROWSERS


def listed(pages: list[SignedPage]) -> str:
    return "; ".join(map(str, pages))
