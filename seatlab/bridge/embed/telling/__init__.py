"""Say on any app's page who is in the group and which moves were nobody's choice, and record it."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any, TypedDict

from otree import common
from otree.api import Page, WaitPage
from starlette.responses import HTMLResponse

from seatlab.bridge import catalog
from seatlab.bridge.embed.host import Host
from seatlab.kit.contract import KEY
from seatlab.kit.disclosure import head_count
from seatlab.kit.markup import Markup, join
from seatlab.kit.pages import WordedPage
from seatlab.kit.seating import disclosure_of, seat_kind, session_info
from seatlab.kit.wording import Texts
from seatlab.storage import page_notes

_NEWS = "seatlab_news"  # in participant.vars
_FORM_BEGINS = re.compile(rb'(?=<form class="otree-form")')
_LINE = Markup('<p class="alert alert-{} seatlab-{}">{}</p>')


class _News(TypedDict):
    """It is told on the next page, and again for the rest of its round if that has not ended."""

    key: str
    after: int  # a page index
    round: tuple[str, int] | None
    first_shown: int | None


def install() -> None:
    stock_render, stock_record = Page.render_page, Page._record_page_completion_time

    def render(page: Any, context: dict[str, Any]) -> Any:
        return _with_lines(page, context, stock_render(page, context))

    def record(page: Any) -> None:
        _note_leaving(page)
        stock_record(page)

    Page.render_page, Page._record_page_completion_time = render, record


@cache
def texts(language: str) -> Texts:
    return Texts(__name__, language if language == "de" else "en", None)


@cache
def has_groups(app: str) -> bool:
    """oTree puts everybody into one group where people only ever work alone."""
    pages = common.get_pages_module(app).page_sequence
    meets = any(issubclass(page, WaitPage) or getattr(page, "live_method", None) for page in pages)
    return bool(meets or common.get_builtin_constant(app, "players_per_group"))


def _tells(page: Any) -> bool:
    return session_info(page.session).get("tells", False) and has_groups(page._lookup.app_name)


def _with_lines(page: Any, context: dict[str, Any], response: Any) -> Any:
    is_person = page.participant._vars[KEY]["kind"] == "human"
    if is_person and Host.current.origin.source != "human":  # the server loads pages for a closed browser
        return response
    is_ours = isinstance(page, WordedPage)
    t = texts(context["t"].language if is_ours else str(page.session.config.get("language")))
    news = {key: t(key) for key in _news(page)}
    group = Markup(context.get("co_players", "")) if is_ours else _group_line(page, t)
    if is_person:
        for key, text in (news | {"group": group}).items():
            if text and key != "late":
                _note(page, "told", key.partition(".")[0], text.striptags())
    lines = [_LINE.format("warning", "news", text) for text in news.values()]
    if group and not is_ours:
        lines.append(_LINE.format("secondary", "group", group))
    if not lines:
        return response
    added = join(*lines).encode()
    return HTMLResponse(_FORM_BEGINS.sub(lambda _: added, response.body, count=1))


def _group_line(page: Any, t: Texts) -> Markup:
    """Read afresh on every page, since an app may regroup and a bot may take a seat over."""
    if not _tells(page) or disclosure_of(page.player) != "exact":
        return Markup()
    counts = Counter(seat_kind(other) for other in page.player.get_others_in_group())
    return t("group", seats=head_count(t, counts)) if counts else Markup()


def _news(page: Any) -> Iterator[str]:
    if not page.participant._vars.get(_NEWS):
        return
    index, place = page._index_in_pages, (page._lookup.app_name, page.round_number)
    kept: list[_News] = []
    for news in page.participant.vars[_NEWS]:
        if index <= news["after"]:
            kept.append(news)
        elif news["first_shown"] in (None, index) or news["round"] == place:
            kept.append(news | {"first_shown": news["first_shown"] or index})
            yield news["key"]
    page.participant.vars[_NEWS] = kept


def _note_leaving(page: Any) -> None:
    origin, form = Host.current.origin, getattr(page, "form", None)
    if not form or not (page.timeout_happened or origin.source == "fallback"):
        return
    is_person, is_ours = seat_kind(page.player) == "human", isinstance(page, WordedPage)
    if is_person:
        for field in form.field_names:
            if entered := ", ".join(map(str, page._form_data.getlist(field))):
                _note(page, "not_sent", field, entered)
        if is_ours and not page.explains_timeout:
            _announce(page, page.player, "late", for_round=False)
    elif _tells(page) and _is_move(page, form.field_names):
        for other in page.player.get_others_in_group():
            is_exact = disclosure_of(other) == "exact"
            if origin.source == "fallback":
                _announce(page, other, "stand_in.exact" if is_exact else "stand_in.possible", for_round=True)
            elif origin.source == "timeout" and is_exact and not is_ours:
                _announce(page, other, "stand_in.late", for_round=True)


def _is_move(page: Any, fields: list[str]) -> bool:
    """Not a quiz, a practice round or a questionnaire."""
    moves = {field["name"] for field in catalog.app_fields(page._lookup.app_name) if field["use"] == "round"}
    return not moves.isdisjoint(fields)


def _announce(page: Any, player: Any, key: str, *, for_round: bool) -> None:
    place = (page._lookup.app_name, page.round_number) if for_round else None
    news = _News(key=key, after=page._index_in_pages, round=place, first_shown=None)
    player.participant.vars[_NEWS] = [*player.participant.vars.get(_NEWS, ()), news]


def _note(page: Any, kind: page_notes.Kind, field: str, value: str) -> None:
    who = page.participant
    place = {"app": page._lookup.app_name, "round": page.round_number, "page": type(page).__name__}
    page_notes.add(
        Host.current.connection, kind, field, value, session_id=who.session_id, seat_id=who.id, **place
    )
