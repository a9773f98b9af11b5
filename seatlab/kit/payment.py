"""A round's payoff, and what a seat is owed on top of the show-up fee."""

from decimal import ROUND_HALF_UP, Decimal

from otree.api import BasePlayer, Currency

from data_export.errors import SeatlabError

from .context import app_of
from .markup import Markup

_LEDGER = "seatlab_earnings"  # in participant.vars: by app, the amount owed and its explanation, as strings


def to_cents(amount: Decimal) -> Decimal:
    """Rounds half up, and keeps the amount's currency class."""
    return type(amount)(amount.quantize(Decimal("0.01"), ROUND_HALF_UP))


def require_exact_currency() -> None:
    """For creating_session in a game that a user's own project may include."""
    probe = Decimal("0.000001")
    if Decimal(Currency(probe)) != probe:
        raise SeatlabError(
            "This project's currency would round the game's payoffs. In settings.py, set "
            'CURRENCY_UNIT = "seatlab.kit.money.Money" in place of USE_POINTS and REAL_WORLD_CURRENCY_CODE.'
        )


def check_fee_covers(fee: Decimal, loss: Decimal) -> None:
    """For a Settings validator, with the most that a seat can lose in the rounds that are paid."""
    if loss > fee:
        amount = f"{loss.normalize():f}"
        raise ValueError(
            f"A seat can lose {amount} with these settings, so a payment could be negative. "
            f"Raise participation_fee to at least {amount}, or use smaller losses."
        )


def settle(player: BasePlayer, payoff: Decimal, owed: Decimal | None = None, explanation: str = "") -> None:
    """Records the round's result. Calling it twice does no harm.

    `owed` is all that this game owes the seat so far; None leaves that as it was. The payment page shows
    the `explanation`. What other apps owe the seat is kept.
    """
    participant = player.participant
    total = participant.payoff
    if owed is not None:
        ledger = participant.vars.setdefault(_LEDGER, {})
        before, _ = ledger.get(app_of(player), ("0", ""))
        total += owed - Decimal(before)
        ledger[app_of(player)] = (str(Decimal(owed)), str(Markup.escape(explanation)))
    # oTree adds the change in player.payoff to participant.payoff and commits at once. Taking that change
    # off first makes the committed amount right even if the server dies in the next moment.
    participant.payoff = total - (payoff - player.payoff)
    player.payoff = payoff


def explanations(player: BasePlayer) -> list[Markup]:
    return [Markup(text) for _, text in player.participant.vars.get(_LEDGER, {}).values()]
