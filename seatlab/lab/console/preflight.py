"""Check models, keys, budget and disk before people depend on them."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from llm_bots.chat import Message, Request
from llm_bots.errors import BotError
from llm_bots.journal import Journal
from llm_bots.providers.pool import ModelPool, RetryPolicy, check_offline, price_of
from llm_bots.settings import ModelSettings
from seatlab.lab.lab import Lab
from seatlab.study.load import Study

_LEAST_DISK, _LOW_DISK = 100 * 10**6, 10**9  # bytes
_LOW_BUDGET = 0.1  # the share that is left
_REPLY_WITHIN = 60  # seconds
_TRIAL_TOKENS = 256
_TRIAL = Request([Message.of("user", "Reply with the word OK.")], "text", None, "", "preflight", 1, 1)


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
        _check_disk(shutil.disk_usage(lab.folder.path).free),
    ]


def _by_model(models: Iterable[ModelSettings]) -> Iterable[list[ModelSettings]]:
    """Settings that differ only in prompt or sampling share one trial."""
    alike: dict[tuple[str | None, ...], list[ModelSettings]] = {}
    for model in models:
        alike.setdefault((model.provider, model.model, model.base_url, model.api_key_env), []).append(model)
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
            await _try_out(settings)
    except BotError as error:
        return Check(name, "failed", str(error))
    except TimeoutError:
        return Check(name, "failed", f"It sent no reply within {_REPLY_WITHIN} seconds.")
    return Check(name, "ok", "It accepted a short test request and replied.")


def _check_settings(variants: list[ModelSettings]) -> None:
    for settings in variants:
        check_offline(settings)


async def _try_out(settings: ModelSettings) -> None:
    """Only a real request shows a mistyped model or an empty account. It stays out of the dataset."""
    settings = settings.model_copy(update={"max_tokens": settings.max_tokens or _TRIAL_TOKENS})
    with tempfile.TemporaryDirectory() as scratch, Journal(Path(scratch, "trial.jsonl")) as journal:
        async with ModelPool(retry=RetryPolicy(requests=3)) as pool:
            await pool.prepare(settings)
            await pool.chat(settings, journal.seat(1)).complete(_TRIAL)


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
        return Check("Budget", "warning", "Nothing limits the spend. Set budget_usd under [limits].")
    if spent >= cap:
        return Check(
            "Budget", "failed", f"This folder has spent ${spent:,.2f} of ${cap:,.2f}. Raise budget_usd."
        )
    result: Literal["ok", "warning"] = "warning" if cap - spent < _LOW_BUDGET * cap else "ok"
    return Check("Budget", result, f"${cap - spent:,.2f} of ${cap:,.2f} is left.")


def _check_disk(free: int) -> Check:
    detail = f"{free / 10**9:,.2f} GB is free for the data."
    if free >= _LOW_DISK:
        return Check("Disk", "ok", detail)
    return Check("Disk", "failed" if free < _LEAST_DISK else "warning", f"{detail} Make room first.")
