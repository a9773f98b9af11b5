"""Check models, keys, budget and disk before people depend on them."""

import asyncio
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from llm_bots.errors import BotError
from llm_bots.providers.pool import check_offline
from llm_bots.providers.prices import price_of
from llm_bots.settings import ModelSettings
from seatlab.lab.console.alerts import for_console
from seatlab.lab.lab import Lab
from seatlab.lab.trial import Route, route_of, try_out
from seatlab.study.load import Study

_LEAST_DISK, _LOW_DISK = 100 * 10**6, 10**9  # bytes
_LOW_BUDGET = 0.1  # the share that is left
_REPLY_WITHIN = 60  # seconds


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["ok", "warning", "failed"]
    detail: str


async def preflight(lab: Lab, study: Study | None = None) -> list[Check]:
    """For a study that is about to be opened or, without one, for the sessions in play."""
    in_play = await lab.models_in_play()
    models = await asyncio.to_thread(study.models) if study else in_play
    cap = lab.budget_with(study) if study else lab.pool.budget.cap_usd
    reachable = await asyncio.gather(*(_check_model(lab, variants) for variants in _by_model(models)))
    return [
        *(reachable or [Check("Model and key", "ok", "No seat needs a model.")]),
        await asyncio.to_thread(_check_budget, [*models, *in_play], cap, lab.pool.budget.spent_usd),
        *_check_own_budget(study.limits.budget_usd if study else None, cap),
        _check_disk(shutil.disk_usage(lab.folder.path).free),
    ]


def _by_model(models: Iterable[ModelSettings]) -> Iterable[list[ModelSettings]]:
    """Settings that differ only in prompt or sampling share one trial."""
    alike: dict[Route, list[ModelSettings]] = {}
    for model in models:
        alike.setdefault(route_of(model), []).append(model)
    return alike.values()


async def _check_model(lab: Lab, variants: list[ModelSettings]) -> Check:
    settings = variants[0]
    name = f"{settings.provider}:{settings.model}"
    try:
        await asyncio.to_thread(_check_settings, variants)
        if settings.provider == "local":
            await lab.pool.prepare(settings)
            return Check(name, "ok", "The embedded model is loaded.")
        async with asyncio.timeout(_REPLY_WITHIN):
            await try_out(settings, requests=3)
    except BotError as error:
        return Check(name, "failed", for_console(str(error)))
    except TimeoutError:
        return Check(name, "failed", f"It sent no reply within {_REPLY_WITHIN} seconds.")
    return Check(name, "ok", "It accepted a short test request and replied.")


def _check_settings(variants: list[ModelSettings]) -> None:
    for settings in variants:
        check_offline(settings)


def _check_budget(models: list[ModelSettings], cap: float | None, spent: float) -> Check:
    paid = [settings for settings in models if settings.provider != "local"]
    if not paid:
        return Check("Budget", "ok", "Nothing costs money.")
    try:
        unpriced = sorted({settings.model for settings in paid if not price_of(settings)})
    except BotError as error:
        return Check("Budget", "failed", str(error))
    if unpriced:
        advice = "Give its seats price = { input = ..., output = ... }, in dollars for a million tokens."
        effect = "so no budget can be kept" if cap else "so the spend will be unknown"
        detail = f"The price of {', '.join(unpriced)} is not known, {effect}. {advice}"
        return Check("Budget", "failed" if cap else "warning", detail)
    if cap is None:
        return Check("Budget", "warning", "Nothing limits the spend. Press Set budget.")
    if spent >= cap:
        return Check(
            "Budget", "failed", f"This folder has spent ${spent:,.2f} of ${cap:,.2f}. Press Set budget."
        )
    result: Literal["ok", "warning"] = "warning" if cap - spent < _LOW_BUDGET * cap else "ok"
    return Check("Budget", result, f"${cap - spent:,.2f} of ${cap:,.2f} is left.")


def _check_own_budget(wanted: float | None, cap: float | None) -> list[Check]:
    if wanted in (None, cap):
        return []
    detail = f"It asks for ${wanted:,.2f}, but the budget stays at ${cap:,.2f} until you press Set budget."
    return [Check("The study's budget", "warning", detail)]


def _check_disk(free: int) -> Check:
    detail = f"{free / 10**9:,.2f} GB is free for the data."
    if free >= _LOW_DISK:
        return Check("Disk", "ok", detail)
    return Check("Disk", "failed" if free < _LEAST_DISK else "warning", f"{detail} Make room first.")
