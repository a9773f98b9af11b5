"""Numbers as people and models write them."""

import re
from decimal import Decimal

from llm_bots.prompts.replies.problems import BadValue
from llm_bots.screen import Question

MAX_DIGITS = 15  # on either side of the point; a float holds no more
_CURRENCY = r"(?:[$€£¥₹]|(?:eur|usd|gbp|chf)(?![a-z]))"
_SIGN = "[-+−–‐‑]"
# The groups are bounded, since a search starts anew after every comma.
NUMBER = re.compile(
    rf"(?:(?P<sign>{_SIGN})(?:{_CURRENCY} ?)?|{_CURRENCY} ?(?P<late_sign>{_SIGN})?)?"
    r"(?P<digits>[0-9]++(?:[.,][0-9]++){0,12}+|\.[0-9]++)(?P<exponent>e[-+]?[0-9]{1,3})?(?!\w)",
    re.IGNORECASE,
)
# Only where a whole number is asked for can "17 200" not be two numbers or a decimal.
WHOLE_NUMBER = re.compile(
    NUMBER.pattern.replace("<digits>", r"<digits>[1-9][0-9]{0,2}(?: [0-9]{3}){1,4}+(?![.,]?[0-9])|"),
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(
    rf"{NUMBER.pattern} ?(?:{_CURRENCY}|%|euros?|dollars?|points?|tokens?)?", re.IGNORECASE
)


def to_decimal(number: re.Match[str], question: Question | None = None) -> Decimal:
    """The value of a match of NUMBER or WHOLE_NUMBER."""
    sign = "" if (number["sign"] or number["late_sign"] or "+") == "+" else "-"
    digits, exponent = number["digits"].replace(" ", ""), number["exponent"] or ""
    if question and question.kind == "integer" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        thousands = Decimal(sign + digits.replace(",", "") + exponent)
        if _is_in_range(thousands, question):
            return thousands
    return Decimal(sign + _with_point(digits) + exponent)


def _is_in_range(number: Decimal, question: Question) -> bool:
    low, high = question.minimum, question.maximum
    return (low is None or number >= low) and (high is None or number <= high)


def _with_point(digits: str) -> str:
    # 1,234 is about one in Germany and over a thousand in Britain. Prompts ask for a decimal point, so 1.234
    # is taken at its word, but nobody who means two and a half has cause to write 2.500.
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3}|\.\d\d0)", digits):
        raise BadValue("unclear_number")
    if re.fullmatch(r"(\d*+[.,])?\d++", digits):
        return digits.replace(",", ".")
    if grouped := re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits):
        return f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
    raise BadValue("unclear_number")


def amount(label: str) -> Decimal | None:
    """The number, if the label is nothing but a number with its unit."""
    try:
        return to_decimal(number) if (number := _WITH_UNIT.fullmatch(label.strip())) else None
    except BadValue:
        return None


def checked(number: Decimal, question: Question) -> str:
    """The number as the form takes it."""
    if not _is_in_range(number, question):
        raise BadValue("out_of_range")
    if number and not -MAX_DIGITS <= number.adjusted() < MAX_DIGITS:
        raise BadValue("out_of_range")
    if number == int(number):
        return str(int(number))
    if question.kind == "integer":
        raise BadValue("not_whole")
    return f"{number:f}".rstrip("0")
