"""A session gets only the rounds and pages that its settings use, also under plain oTree.

oTree creates all NUM_ROUNDS, and walks each participant through the unused ones in one request. Under
prodserver on SQLite, its timeout worker can lock that request out.
"""

import secrets
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import FunctionType
from typing import Any

import otree.lookup
import otree.session
import otree.views.rest
from otree import common, settings
from otree.database import db
from otree.lookup import PageLookup
from otree.models import Session

_stock_create = otree.session.create_session


def pages_in_use(app: str, config: Mapping[str, Any]) -> list[Any]:
    """A page that is `only_with` a setting has no index in a session without that setting."""
    pages = common.get_pages_module(app).page_sequence
    return [page for page in pages if not getattr(page, "only_with", "") or config.get(page.only_with)]


def page_table(session_code: str) -> dict[int, PageLookup]:
    """What each page index of a session means."""
    session = Session.objects_get(code=session_code)
    lookups = []
    for app in session.config["app_sequence"]:
        model = common.get_models_module(app).Subsession
        rounds = model.objects_filter(session=session).with_entities(model.round_number, model.id)
        name_in_url, pages = (
            common.get_builtin_constant(app, "name_in_url"),
            pages_in_use(app, session.config),
        )
        lookups += [
            PageLookup(app, page, number, subsession_id, name_in_url, session.id)
            for number, subsession_id in sorted(rounds)
            for page in pages
        ]
    return dict(enumerate(lookups, 1))


def create_session(
    config: str,
    rounds: Mapping[str, int | None],
    run_creating_session: Callable[[Session, Any], None] = otree.session.run_creating_session_functions,
    **options: Any,
) -> Session:
    """`rounds` has the session's apps in their order. None stands for NUM_ROUNDS."""

    def constant(app: str, name: str) -> Any:
        return (name == "num_rounds" and rounds[app]) or common.get_builtin_constant(app, name)

    configs = dict(otree.session.SESSION_CONFIGS_DICT)
    if config in configs:
        configs[config] = configs[config] | {"app_sequence": list(rounds)}
    # oTree's function takes these three from its module. This copy of it gets ours.
    names = vars(otree.session) | {
        "get_builtin_constant": constant,
        "SESSION_CONFIGS_DICT": configs,
        "run_creating_session_functions": run_creating_session,
    }
    session = FunctionType(_stock_create.__code__, names)(config, **_stock_create.__kwdefaults__ | options)
    reported = filter(None, session._admin_report_apps())
    session._admin_report_num_rounds = ";".join(str(constant(app, "num_rounds")) for app in reported)
    last_page = len(page_table(session.code))  # oTree has counted every page of each page_sequence
    for participant in session.get_participants():
        participant._max_page_index = last_page
    db.commit()
    return session


def install_in_plain_otree(rounds_needed: Callable[[str, Mapping[str, Any], int], int | None]) -> None:
    """`rounds_needed` gets an app, the session config and the seed. None stands for NUM_ROUNDS."""
    if getattr(settings, "RUN_BY_SEATLAB", False):
        return

    def create(session_config_name: str, **options: Any) -> Session:
        changes = options.get("modified_session_config_fields") or {}
        config = {**otree.session.SESSION_CONFIGS_DICT.get(session_config_name, {}), **changes}
        seed = config.get("drawn_seed", secrets.randbits(31))  # a stopping rule draws the rounds from it
        rounds = {app: rounds_needed(app, config, seed) for app in config.get("app_sequence", ())}
        if any(rounds.values()):
            options["modified_session_config_fields"] = changes | {"drawn_seed": seed}
        return create_session(session_config_name, rounds, **options)

    otree.session.create_session = otree.views.rest.create_session = create
    otree.lookup._get_session_lookups = lru_cache(maxsize=32)(page_table)
