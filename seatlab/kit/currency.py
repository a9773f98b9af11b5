"""Lets games pay exact amounts of money in a project that has points, or any other currency of oTree's.

The project's currency stays oTree's own, so other apps are shown, rounded and paid as without Seatlab.
Games also run on a plain oTree server, which is why this one module of the kit reaches past `otree.api`.
"""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache
from typing import Any

from babel.numbers import get_currency_precision
from otree import database, settings
from otree.api import BasePlayer, Currency
from otree.currency import RealWorldCurrency
from otree.models import Participant
from otree.session import SESSION_CONFIGS_DICT

from .money import Money

RATE = "real_world_currency_per_point"
# In participant.vars: by app, the amount that a game owes and its explanation, as strings.
IN_PAYOFF = "seatlab_earnings"  # participant.payoff is Money, and includes these
BESIDE_PAYOFF = "seatlab_earnings_apart"  # participant.payoff holds the points of other apps


@cache
def install() -> None:
    for config in (getattr(settings, "SESSION_CONFIG_DEFAULTS", {}), *SESSION_CONFIGS_DICT.values()):
        if config.get("currency") == "":
            config["currency"] = project_code() or "EUR"
    database.BaseCurrencyType.process_bind_param = _store_currency
    database.DecimalFieldType.process_bind_param = lambda column, amount, _: _rounded_text(
        amount, column.unit
    )
    database.CurrencyType.process_result_value = _load_currency
    Participant.payoff_in_real_world_currency = _earnings
    Participant.payoff_plus_participation_fee = _payment


def project_code() -> str | None:
    """None under a CURRENCY_UNIT, which has no code."""
    return None if settings.CURRENCY_UNIT_PATH else str(settings.REAL_WORLD_CURRENCY_CODE)


def has_points() -> bool:
    return bool(settings.USE_POINTS and not settings.CURRENCY_UNIT_PATH)


def default_rate() -> Any:
    return getattr(settings, "SESSION_CONFIG_DEFAULTS", {}).get(RATE, 1)


def places_of(code: str | None) -> int:
    """The decimals of a payment in this currency, or in the project's own."""
    if code is None or code == project_code():
        unit = settings.CURRENCY_UNIT_CLASS
        is_own_unit = unit and unit is not Money
        return int(unit.output_max_places if is_own_unit else settings.REAL_WORLD_CURRENCY_DECIMAL_PLACES)
    return get_currency_precision(code)


def holds_fee(config: Mapping[str, Any]) -> bool:
    """oTree rounds every show-up fee to the project's currency."""
    fee = config["participation_fee"]
    return Decimal(RealWorldCurrency(fee)) == Decimal(Money(fee))


def can_store_money() -> bool:
    """Stored Money is known by its decimals, unless the project's currency has just as many."""
    return isinstance(Currency(0), Money) or not _looks_like_money(Currency(0))


def set_payoff(player: BasePlayer, payoff: Decimal) -> None:
    """oTree's own setter would round the payoff, and add it to the participant's."""
    player._payoff = Money(payoff)


def _looks_like_money(amount: Decimal) -> bool:
    return amount.as_tuple().exponent == -Money.storage_places


def _store_currency(column: Any, amount: Any, dialect: object) -> str | None:
    return _rounded_text(amount, Money if isinstance(amount, Money) else column.MONEY_CLASS)


def _rounded_text(amount: Any, unit: Callable[[Any], Decimal]) -> str | None:
    """oTree stores an assigned 10/3 whole and rounds it on reading. The dataset reads what is stored."""
    if amount is None:
        return None
    given, rounded = Decimal(amount), Decimal(unit(amount))
    return str(given if given == rounded and not _looks_like_money(given) else rounded)


def _load_currency(column: Any, text: str | None, dialect: object) -> Any:
    if text is None:
        return None
    amount = Decimal(text)
    return Money(amount) if _looks_like_money(amount) and can_store_money() else Currency(amount)


def _earnings(participant: Any) -> Any:
    payoff = participant.payoff
    if not isinstance(payoff, Money):
        payoff = Currency(payoff)  # an app may have assigned a plain number
    from_games = sum(Decimal(owed) for owed, _ in participant._vars.get(BESIDE_PAYOFF, {}).values())
    return payoff.to_real_world_currency(participant.session) + from_games


def _payment(participant: Any) -> Any:
    earnings, fee = _earnings(participant), participant.session.config["participation_fee"]
    return earnings + Decimal(fee) if isinstance(earnings, Money) else fee + earnings
