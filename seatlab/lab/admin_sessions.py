"""Plan a session that is asked for in oTree's own admin pages or REST API."""

import secrets
from dataclasses import replace
from typing import Any

from data_export.errors import SeatlabError
from llm_bots.providers.pool import check_offline
from seatlab.bridge import catalog
from seatlab.runs.browser_pages import check_pages
from seatlab.storage.plan import SessionPlan
from seatlab.study.load import load_study


def plan_for_admin(config: str, seats: int, changed: dict[str, Any], budget_usd: float | None) -> SessionPlan:
    wanted = catalog.bot_defaults(config) | changed
    bots, agent = wanted.pop("bot_seats"), wanted.pop("bot_agent")
    if not isinstance(bots, int) or not 0 <= bots <= seats:
        raise SeatlabError(f"bot_seats must be a whole number from 0 to {seats}, the number of participants.")
    tables = [{"agent": "human", "count": seats - bots}, {"agent": agent, "count": bots}]
    data = {"config": config, "seed": secrets.randbelow(10**9), "seats": tables}
    # oTree's REST API may also set keys that the session config does not have.
    known = catalog.default_settings(config) if config in catalog.config_names() else {}
    settings = catalog.plain_settings(wanted)
    study = load_study(data | {"settings": {key: settings[key] for key in settings.keys() & known}})
    check_pages(study.cells)
    for model in study.models():
        check_offline(model, budget_usd)
    plan = study.cells[0].plan(0)
    plan = replace(plan, settings=settings | plan.settings)
    # Without bots, seats keep the numbers that oTree's pages show.
    return plan if bots else replace(plan, order=sorted(plan.order))
