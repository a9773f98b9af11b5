"""Record each answer's source and time, and each seat's payment, in the transaction that changes them."""

import re
import time
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from otree import common2, constants
from otree.api import BaseGroup, Page
from otree.models import Participant, Session

from data_export.dataset.cells import cell_text
from llm_bots.errors import UnplayablePage
from llm_bots.pages.reading import Reading, read_page
from llm_bots.transport import ServedPage
from seatlab.bridge.embed import codes, sessions
from seatlab.bridge.embed.endings import meaning_of_dead_end
from seatlab.bridge.embed.host import Host, Origin
from seatlab.kit.contract import DECLINED, KEY
from seatlab.storage import store

_seat = store.seats.c
_SHOWN = sa.select([_seat.shown_index, _seat.shown_at]).where(_seat.id == sa.bindparam("seat"))
_UPDATE_SEAT = store.seats.update(_seat.id == sa.bindparam("seat"))

# By participant code and page index: the button of a page on which a person may press or wait.
_may_wait: dict[tuple[str, int], str] = {}

_stock_get = Page.get
_stock_record_completion = Page._record_page_completion_time


def install() -> None:
    Page.get = _get
    Page._record_page_completion_time = _record_completion
    sa.event.listen(Participant.payoff, "set", lambda who, *_: Host.current.held_back.repriced.add(who))
    sa.event.listen(Participant._index_in_pages, "set", _note_move)
    # An admin can edit the show-up fee or the value of a point.
    sa.event.listen(Session.config, "set", _reprice_session)
    # oTree buffers page times in memory, where a crash loses them.
    common2.write_row_to_page_buffer = _record_page_time


def seconds_on_page(host: Host, who: Participant) -> float | None:
    """Until the request in hand arrived. Bots time themselves."""
    if host.origin.source != "human":
        return host.origin.seconds
    shown = host.execute(_SHOWN, seat=who.id).first()
    return max(host.arrived_at - shown.shown_at, 0) if shown.shown_index == who._index_in_pages else None


def mark_finished(host: Host, seat_id: int) -> None:
    host.execute(_UPDATE_SEAT, seat=seat_id, finished=True)


def _note_move(who: Participant, index: int, *_: object) -> None:
    """The last pages may be wait pages, or not be shown to this seat at all."""
    if index and index > who._max_page_index:
        mark_finished(Host.current, who.id)


def _get(page: Any) -> Any:
    response = _stock_get(page)
    host = Host.current
    # The server loads pages for a closed browser. Bots report their own end.
    if response.status_code == 200 and host.origin.source in ("human", "timeout"):
        seat, index = page.participant.id, page._index_in_pages
        if page.has_form() and page.remaining_timeout_seconds() is not None:
            _note_if_may_wait(page, _reading(page, response))
        if host.execute(_SHOWN, seat=seat).first().shown_index != index:  # a reload keeps the clock running
            is_last = index == page.participant._max_page_index and not page.has_form()
            reading = None if is_last or page.has_form() else _reading(page, response)
            is_dead_end = reading is not None and not reading.leads_on
            changes: dict[str, Any] = {
                "finished": is_last or (is_dead_end and meaning_of_dead_end(page.participant) == "end")
            }
            if host.origin.source == "human":
                changes |= {"shown_index": index, "shown_at": time.time()}
                _keep_instructions(host, page, response.body)
            host.execute(_UPDATE_SEAT, seat=seat, **changes)
    return response


def _reading(page: Any, response: Any) -> Reading | None:
    with suppress(UnplayablePage):  # people can use pages that are too large or deep for the reader
        return read_page(ServedPage(page.participant._url_i_should_be_on(), response.body.decode(), {}))
    return None


def _note_if_may_wait(page: Any, reading: Reading | None) -> None:
    if reading and len(reading.fields) == 1 and reading.fields[0].waiting:
        _may_wait[page.participant.code, page._index_in_pages] = reading.fields[0].name


def _source(page: Any, origin: Origin) -> str:
    """A timeout is nobody's decision, unless waiting was one of the page's two options."""
    button = _may_wait.pop((page.participant.code, page._index_in_pages), None)
    if not page.timeout_happened:
        return origin.source
    if origin.source == "human":  # their own browser's timer has posted the page
        return "human" if button and button not in page._form_data else "timeout"
    # A bot's late answer lacks this code, and the server's own timeouts have no other source.
    return origin.source if constants.admin_secret_code in page._form_data else "timeout"


def _keep_instructions(host: Host, page: Any, body: bytes) -> None:
    """A model that takes the seat over must have read what the person has."""
    if page.has_form() or page.session._vars[KEY]["replacement"] != "llm":
        return
    if page.round_number == 1 or b"data-instructions" in body:
        who = page.participant
        html = codes.hidden(body, who).decode()
        host.execute(
            store.pages_read.insert(),
            session_id=who.session_id,
            seat_id=who.id,
            app=page._lookup.app_name,
            path=who._url_i_should_be_on(),
            html=re.sub(rf"(?<!\w){re.escape(who.label)}(?!\w)", "", html)
            if _is_telling(who.label)
            else html,
        )


def _is_telling(label: str | None) -> bool:
    """A label such as "12" names nobody, and may stand on the page for another reason."""
    return bool(label and len(label) > 2 and not label.isdigit())


def _record_completion(page: Any) -> None:
    """oTree calls this once it has accepted a page and run `before_next_page`."""
    _stock_record_completion(page)
    host, participant = Host.current, page.participant
    origin = host.origin
    form = getattr(page, "form", None)
    answers = _answers(form, page.timeout_happened) if form else {}
    visit = {
        "session_id": participant.session_id,
        "seat_id": participant.id,
        "page_index": page._index_in_pages,
        "app": page._lookup.app_name,
        "round": page.round_number,
        "page": type(page).__name__,
        "owner": "group" if form and isinstance(form.instance, BaseGroup) else "player",
        "answers": answers,
        "source": _source(page, origin),
        "reason": origin.reason.replace("\0", ""),
        "seconds": seconds_on_page(host, participant),
        "paced_seconds": origin.paced_seconds,
        "left_at": time.time(),
    }
    host.held_back.visits.append(visit)
    if participant._vars.get(DECLINED) and participant._vars[KEY]["kind"] == "human":
        sessions.hand_over(host, participant.id, "declined")


def _answers(form: Any, timed_out: bool) -> dict[str, str]:
    """What the seat sent or, after a timeout, what the app went on with."""
    return {
        name: cell_text(form.instance.field_maybe_none(name) if timed_out else form[name].data)
        for name in form.field_names
    }


def _reprice_session(session: Session, *_: object) -> None:
    if sa.inspect(session).persistent:
        Host.current.held_back.repriced.update(session.get_participants())


def _record_page_time(row: common2.TimeSpentRow) -> None:
    Host.current.held_back.page_times.append(",".join(map(str, vars(row).values())))
