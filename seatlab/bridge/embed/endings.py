"""Tell a last page from one on which people wait for the experimenter. Neither has a button."""

from typing import Any

from otree.lookup import get_page_lookup

from seatlab.kit.contract import KEY

_PLACE = ("_index_in_pages", "_current_app_name", "_current_page_name", "_round_number")


def meaning_of_dead_end(who: Any) -> str | None:
    """For a participant on a page with no way on: "end", "advance", or None if nothing says which."""
    if who._index_in_pages > who._max_page_index:
        return "end"
    page = get_page_lookup(who._session_code, who._index_in_pages).page_class
    declared: dict[str, str] = who.session._vars[KEY].get("dead_ends", {})
    if page.__name__ in declared:
        return declared[page.__name__]
    return "end" if getattr(page, "final", False) or not _has_pages_ahead(who) else None


def _has_pages_ahead(who: Any) -> bool:
    place = {name: getattr(who, name) for name in _PLACE}
    try:
        for index in range(who._index_in_pages + 1, who._max_page_index + 1):
            who._index_in_pages = index
            if who._get_page_instance()._is_displayed():
                return True
    except Exception:  # it reads an answer that a page ahead would give
        return True
    finally:
        for name, value in place.items():
            setattr(who, name, value)
    return False
