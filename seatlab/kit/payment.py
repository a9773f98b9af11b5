"""A round's payoff, and what a seat is owed on top of the show-up fee."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from pathlib import Path
from typing import Any, Literal

from otree.api import BasePlayer, BaseSubsession, Currency

from data_export.errors import SeatlabError

from . import currency
from .context import app_of
from .currency import BESIDE_PAYOFF, IN_PAYOFF, RATE
from .markup import Markup
from .money import Money
from .settings import GameSettings, GuestSettings

Config = Mapping[str, Any]

currency.install()


def set_up(subsession: BaseSubsession) -> None:
    """For creating_session in an app that pays."""
    session = subsession.session
    check_settings(session.config["app_sequence"], session.config)
    fee = session.config["participation_fee"]
    if _is_all_money(session.config) and not isinstance(fee, Money):
        # oTree's Payments page would give it the project's symbol, whatever the game's `currency`.
        session.config = {**session.config, "participation_fee": Money(fee)}


def settle(player: BasePlayer, payoff: Decimal, owed: Decimal | None = None, explanation: str = "") -> None:
    """Records the round's result. Calling it twice does no harm.

    `owed` is all that this game owes the seat so far; None leaves that as it was. The payment page shows
    the `explanation`. What other apps owe the seat is kept.
    """
    currency.set_payoff(player, payoff)
    if owed is None:
        return
    participant, name = player.participant, _ledger_of(player.session.config)
    ledger = participant.vars.setdefault(name, {})
    before, _ = ledger.get(app_of(player), ("0", ""))
    ledger[app_of(player)] = (str(Decimal(owed)), str(Markup.escape(explanation)))
    total = participant.payoff
    if name == IN_PAYOFF:
        total = Money(Decimal(total) + Decimal(owed) - Decimal(before))
    participant.payoff = total  # even unchanged, this has the seat's stored payment refreshed


def explanations(player: BasePlayer) -> list[Markup]:
    ledger = player.participant.vars.get(_ledger_of(player.session.config), {})
    return [Markup(text) for _, text in ledger.values()]


def places(config: Config) -> int:
    """The decimals of a payment in a session with this config."""
    apps = config["app_sequence"]
    return currency.places_of(None if own_apps(apps) else config.get("currency"))


def payable(amount: Decimal, config: Config) -> Decimal:
    """Rounds half up, and keeps the amount's currency class."""
    return type(amount)(amount.quantize(Decimal(1).scaleb(-places(config)), ROUND_HALF_UP))


def own_apps(apps: Sequence[str]) -> list[str]:
    """Those that count in the project's currency."""
    built_in = _apps_with(GameSettings, apps) + _apps_with(GuestSettings, apps)
    return [app for app in apps if app not in built_in]


def unit_of(app: str) -> Literal["points", "money", "game", "nothing"]:
    """What the app adds to `participant.payoff`."""
    if not own_apps([app]) and not _apps_with(GameSettings, [app]):
        return "nothing"
    if own_apps([app]) or isinstance(Currency(0), Money):
        return "points" if currency.has_points() else "money"
    return "game"


def check_fee_covers(fee: Decimal, loss: Decimal) -> None:
    """For a Settings validator, with the most that a seat can lose in the rounds that are paid."""
    if loss > fee:
        amount = f"{loss.normalize():f}"
        raise ValueError(
            f"A seat can lose {amount} with these settings, so a payment could be negative. "
            f"Raise participation_fee to at least {amount}, or use smaller losses."
        )


def check_settings(apps: Sequence[str], config: Config) -> None:
    """Refuses a setting about money that this sequence of apps would ignore or change."""
    for key in ("participation_fee", RATE):
        value = config.get(key, 0)
        if not _is_amount(value) or (key == RATE and isinstance(value, str)):  # oTree converts only the fee
            raise SeatlabError(f"{key} must be a number such as 0.5, not {value!r}.")
    own, games = own_apps(apps), _apps_with(GameSettings, apps)
    _check_rate(config.get(RATE, 1), own, games)
    code, wanted = currency.project_code(), config.get("currency")
    if own and code and wanted not in (None, code) and _means_our_currency(apps, own):
        raise SeatlabError(
            f'currency is "{wanted}", but {own[0]} pays in the project\'s REAL_WORLD_CURRENCY_CODE, '
            f'"{code}". Make the two agree.'
        )
    if games and not currency.holds_fee(config):
        raise SeatlabError(
            f"oTree would round the participation_fee of {config['participation_fee']}. Use fewer "
            "decimals, or raise REAL_WORLD_CURRENCY_DECIMAL_PLACES in settings.py."
        )


def _is_amount(value: Any) -> bool:
    try:
        amount = Decimal(value)
    except (ArithmeticError, TypeError, ValueError):
        return False
    return not isinstance(value, bool) and amount.is_finite() and amount.adjusted() < 12


def _check_rate(rate: float, own: list[str], games: list[str]) -> None:
    if rate == 1 or _mention(own, RATE):
        return
    if own and not currency.has_points():
        raise SeatlabError(
            f"{RATE} is {rate}, but this project has no points, so oTree would ignore it and pay the "
            f"payoffs of {own[0]} as they are. Set it to 1, or set USE_POINTS = True without a CURRENCY_UNIT."
        )
    # The project's default is there for its other apps.
    if games and not own and rate != currency.default_rate():
        raise SeatlabError(
            f"{games[0]} does not use {RATE}. Remove it; a game with points has the setting point_value."
        )


def _means_our_currency(apps: Sequence[str], own: list[str]) -> bool:
    """An app may have a `currency` of its own, such as "ECU"."""
    return len(own) < len(apps) or not _mention(own, r"""(['"]|config\.)currency\b""")


def _mention(apps: Iterable[str], pattern: str) -> bool:
    """Whether one of the apps seems to read a setting itself."""
    return any(_mentions(app, pattern) for app in apps)


@cache
def _mentions(app: str, pattern: str) -> bool:
    files = (path for folder in sys.modules[app].__path__ for path in Path(folder).rglob("*.*"))
    sources = (path for path in files if path.suffix in {".py", ".html"})
    return any(re.search(pattern.encode(), path.read_bytes()) for path in sources)


def _apps_with(kind: type, apps: Iterable[str]) -> list[str]:
    declared = {app: getattr(sys.modules.get(app), "Settings", None) for app in apps}
    return [app for app, found in declared.items() if isinstance(found, type) and issubclass(found, kind)]


def _ledger_of(config: Config) -> str:
    return IN_PAYOFF if _is_all_money(config) else BESIDE_PAYOFF


def _is_all_money(config: Config) -> bool:
    apps = config["app_sequence"]
    only_games_pay = bool(_apps_with(GameSettings, apps)) and not own_apps(apps)
    return isinstance(Currency(0), Money) or (only_games_pay and currency.can_store_money())
