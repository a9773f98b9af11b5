"""From a player to the settings and wording of its seat."""

import sys
from collections.abc import Mapping
from functools import lru_cache
from random import Random
from typing import Any

from otree.api import BasePlayer, BaseSubsession

from .contract import AppSettings
from .draws import rng
from .seating import seat_info, session_info
from .settings import read
from .wording import KIT, Texts, check_overrides

_Overrides = tuple[tuple[str, str], ...]


def app_of(row: BasePlayer | BaseSubsession) -> str:
    return type(row).__module__.partition(".")[0]


def app_settings(subsession: BaseSubsession) -> Any:
    """An instance of the app's `Settings`, as they hold for the whole session."""
    return read(sys.modules[app_of(subsession)].Settings, subsession.session.config)


def rounds_needed(app: str, config: Mapping[str, Any], seed: int) -> int | None:
    kind = getattr(sys.modules[app], "Settings", None)
    is_ours = isinstance(kind, type) and issubclass(kind, AppSettings)
    return read(kind, config).rounds_needed(seed) if kind and is_ours else None


def settings_of(player: BasePlayer) -> Any:
    """An instance of the app's `Settings`, with this seat's own values where the app allows them."""
    kind = sys.modules[app_of(player)].Settings
    config = player.session.config
    if kind.per_seat:
        own = seat_info(player)["settings"]
        config = {**config, **{name: own[name] for name in kind.per_seat & own.keys()}}
    return read(kind, config)


def texts_of(player: BasePlayer) -> Texts:
    """Seats with equal wording get the same object, so it can be the key of a cache."""
    app, settings, own = app_of(player), settings_of(player), seat_info(player)["texts"]
    overrides = (tuple(own.get(name, {}).items()) for name in (app, KIT))
    return _texts(app, settings.language, settings.currency, *overrides)


@lru_cache(maxsize=1024)
def _texts(app: str, language: str, currency: str | None, own: _Overrides, shared: _Overrides) -> Texts:
    check_overrides(app, dict(own))
    check_overrides(KIT, dict(shared))
    return Texts(app, language, currency, dict(own) | {f"{KIT}.{key}": text for key, text in shared})


def seat_rng(player: BasePlayer, purpose: str) -> Random:
    """A generator for this seat, round and purpose: the default of a timed-out decision, for instance."""
    seed = session_info(player.session)["seed"]
    return rng(seed, purpose, app_of(player), player.round_number, player.participant.id_in_session)
