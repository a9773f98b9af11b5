"""Deadlines, kept by the server itself.

oTree's worker is a second process. It deadlocks on SQLite, outlives a killed server, acts 6 to 9 seconds
late and drops overdue tasks. This one reads everything from the participants, so a restart loses nothing.
"""

import asyncio
import logging
import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from otree import constants
from otree.api import Page
from otree.lookup import get_page_lookup
from otree.models import Participant
from starlette.datastructures import FormData

from seatlab.bridge.embed.asgi import TIMEOUT_FORM, browse
from seatlab.bridge.embed.clock import LATE_AFTER
from seatlab.bridge.embed.host import Host
from seatlab.storage import store

_SUBMIT_AFTER = 2.0  # the browser's own countdown goes first, since it sends what was typed
_NUDGE_AFTER = 5
_RETRY_AFTER = 5
_TICK = 0.5

_stock_post = Page.post
_who, _seat = Participant.__table__.c, store.seats.c
log = logging.getLogger(__name__)


def install() -> None:
    Page.post = _post


def _post(page: Any) -> Any:
    who, form = page.participant, page._form_data
    if Host.current.origin.source == "human" and constants.admin_secret_code in form:
        return page._redirect_to_page_the_user_should_be_on()  # that code would let a person skip any page
    deadline = who._timeout_expiration_time if who._timeout_page_index == who._index_in_pages else None
    if deadline and Host.current.keeps_deadlines and constants.admin_secret_code not in form:
        if Host.current.arrived_at > deadline + LATE_AFTER:  # it may have waited for the lock since
            page._form_data = FormData([*form.multi_items(), (constants.timeout_happened, "1")])
        elif form.get(constants.timeout_happened) and not page._is_past_timeout():
            # The browser's countdown ran on through an outage. oTree would take the form as an answer.
            return page._redirect_to_page_the_user_should_be_on()
    return _stock_post(page)


async def keep_deadlines(host: Host, frozen: Collection[int]) -> None:
    """Runs until cancelled. `frozen` holds the ids of sessions that cannot go on."""
    await asyncio.gather(host.clock.keep_ticking(), _move_those_due(host, frozen))


async def _move_those_due(host: Host, frozen: Collection[int]) -> None:
    troubled: dict[int, float] = {}
    while True:
        await asyncio.sleep(_TICK)
        try:
            async with host.turn():
                host.clock.beat(host.connection)
                due = [row for row in host.execute(_due(host)) if row.session_id not in frozen]
        except sa.exc.DBAPIError as error:
            log.error("The database does not answer: %s", error.orig)
            host.clock.lost += _TICK  # nobody could answer meanwhile
            continue
        for seat_id, session_id in due:
            if troubled.get(seat_id, 0) < time.time():
                try:
                    async with host.bot_turn():
                        host.focus(session_id)
                        await _move_on(Participant.objects_get(id=seat_id))
                except Exception:
                    log.exception("A page failed while the server was timing it out or loading it.")
                    troubled[seat_id] = time.time() + _RETRY_AFTER


def _due(host: Host) -> Any:
    now = time.time()
    was_shown = sa.func.coalesce(_who._timeout_page_index, 0) == _who._index_in_pages
    expired = was_shown & (_who._timeout_expiration_time < now - _SUBMIT_AFTER)
    # A closed browser never leaves a wait page or loads the next page, whose clock would then never start.
    is_person = (_seat.kind == "human") & _seat.replaced_index.is_(None)
    unseen = ~was_shown & is_person & (sa.func.coalesce(_who._last_request_timestamp, 0) < now - _NUDGE_AFTER)
    return (
        sa.select([_who.id, _who.session_id])
        .where((_who.id == _seat.id) & (_seat.session_id == store.sessions.c.id))
        .where(
            (store.sessions.c.folder == host.folder_id)
            & _who._index_in_pages.between(1, _who._max_page_index)
        )
        .where(expired | unseen)
    )


async def _move_on(who: Any) -> None:
    if who._index_in_pages > who._max_page_index:
        return
    if who._timeout_page_index == who._index_in_pages:
        if (who._timeout_expiration_time or time.time()) < time.time() - _SUBMIT_AFTER:
            await browse(who, TIMEOUT_FORM)
        return
    page = get_page_lookup(who._session_code, who._index_in_pages).page_class
    # Loading that kind of wait page would offer an absent person for a new group.
    if not getattr(page, "group_by_arrival_time", False) or who._gbat_grouped:
        await browse(who)
