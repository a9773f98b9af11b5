"""The games' exact amounts. oTree's default currency would turn a transfer of 0.125 into 0.13."""

from decimal import Decimal

from otree.api import DecimalUnit


class Money(DecimalUnit):
    storage_places = 6
    input_places = 2
    output_min_places = 2
    output_max_places = 6


def json_number(amount: Decimal) -> int | float:
    """For js_vars, in the spelling that a form posts."""
    return int(amount) if amount == int(amount) else float(amount)
