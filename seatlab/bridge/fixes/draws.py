"""Make the draws of ordinary oTree apps follow the study's seed, whatever the order of arrival."""

import random
from typing import Any

from otree import common
from otree.api import Page, WaitPage

from seatlab.bridge.embed.seeds import seed_of, seeded

_stock_group_randomly = common._group_randomly
_stock_after_all_arrive = WaitPage._run_aapa_and_notify


def install() -> None:
    # oTree shuffles groups with a generator of its own, and apps draw from the global one in any order.
    common._group_randomly = _group_randomly
    WaitPage._run_aapa_and_notify = _after_all_arrive
    for kind in (Page, WaitPage):
        kind.inner_dispatch = _seeded_dispatch(kind.inner_dispatch)


def _seeded_dispatch(dispatch: Any) -> Any:
    def inner_dispatch(page: Any, request: Any) -> Any:
        with seeded(
            seed_of(page.session), page.participant.id_in_session, page._index_in_pages, request.method
        ):
            return dispatch(page, request)

    return inner_dispatch


def _after_all_arrive(page: Any, group_or_subsession: Any) -> None:
    group = 0 if page.wait_for_all_groups else group_or_subsession.id_in_subsession
    with seeded(seed_of(page.session), "group", group, page._index_in_pages):
        _stock_after_all_arrive(page, group_or_subsession)


def _group_randomly(*arguments: Any) -> Any:
    # oTree's own generator also makes participant codes, so it must stay unseeded.
    own, common.rng = common.rng, random
    try:
        return _stock_group_randomly(*arguments)
    finally:
        common.rng = own
