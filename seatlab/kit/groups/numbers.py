"""Numbers as the pages show them."""

from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from ..markup import Markup
from ..wording import Texts

Number = Fraction | Decimal | int


def rounded(amount: Number, places: int = 2) -> Decimal:
    exact = (
        Decimal(amount.numerator) / amount.denominator if isinstance(amount, Fraction) else Decimal(amount)
    )
    return exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def number(t: Texts, amount: Number) -> str:
    return t.number(rounded(amount))


def exactly(t: Texts, amount: Fraction | int) -> str:
    """For a rule, which must not be rounded: 1.5, but 2/3."""
    return number(t, amount) if rounded(amount) == amount else str(amount)


def points(t: Texts, amount: Number) -> Markup:
    return t.points(rounded(amount))
