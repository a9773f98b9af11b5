"""Refuse form input that oTree would silently store as another value, or fail on."""

import math
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from otree import settings
from otree.forms import fields, forms

from seatlab.bridge.embed.host import Host

_TRUE = {"true", "1", "yes", "on", "y"}
_FALSE = {"false", "0", "no", "off", "n", "", "none"}
_GERMAN = {
    "Please use fewer decimal places.": "Bitte geben Sie weniger Nachkommastellen ein.",
    "Please enter a number with fewer digits.": "Bitte geben Sie eine Zahl mit weniger Stellen ein.",
    "Please enter a number.": "Bitte geben Sie eine Zahl ein.",
    "Please type this again. It holds a character that cannot be stored.": (
        "Bitte tippen Sie dies neu ein. Es enthält ein Zeichen, das nicht gespeichert werden kann."
    ),
}
# oTree computes with 28 digits. This leaves room for decimals and a multiplier.
_MOST_CURRENCY = 10**15


def install() -> None:
    # oTree stores True for "no", and for a checkbox posted as "False" or "0".
    forms.coerce_functions[forms.FormDataTypes.bool] = _boolean
    fields.CheckboxField.process_formdata = _read_checkbox
    # It also rounds a typed 0.125 to 0.13.
    fields.CurrencyField.pre_validate = fields.DecimalFormField.pre_validate = _refuse_rounding
    # It takes NaN, which passes every bound, and fails on what the database cannot hold.
    typed = fields.IntegerField, fields.FloatField, fields.CurrencyField, fields.DecimalFormField
    chosen = fields.RadioField, fields.RadioFieldHorizontal, fields.DropdownField
    for kind in (fields.StringField, *typed, *chosen):
        kind.process_formdata = _only_storable(kind.process_formdata)


def _only_storable(read: Callable[[Any, list[str]], None]) -> Callable[[Any, list[str]], None]:
    def read_storable(field: Any, values: list[str]) -> None:
        try:
            read(field, values)
            objection = _objection(field.data)
        except ArithmeticError:
            objection = "Please enter a number."
        if objection:
            field.data = None
            raise _refusal(objection)

    return read_storable


def _objection(value: object) -> str | None:
    if isinstance(value, str) and "\0" in value:
        return "Please type this again. It holds a character that cannot be stored."
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return "Please enter a number."
    if isinstance(value, int):
        limit = 2**31 if Host.current.engine.name == "postgresql" else 2**63
        return None if -limit <= value < limit else "Please enter a number with fewer digits."
    if isinstance(value, Decimal) and value.copy_abs() >= _MOST_CURRENCY:
        return "Please enter a number with fewer digits."
    return None


def _refusal(english: str) -> ValueError:
    return ValueError(_GERMAN[english] if settings.LANGUAGE_CODE.startswith("de") else english)


def _boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _TRUE | _FALSE:
        raise ValueError(f"{value!r} is neither yes nor no")
    return word in _TRUE


def _read_checkbox(field: Any, values: list[str]) -> None:
    field.data = bool(values) and str(values[0]).strip().lower() not in _FALSE


def _refuse_rounding(field: Any, form: Any) -> None:
    if field.data is None or not field.raw_data:
        return
    try:
        typed = Decimal(fields.handle_localized_number_input(field.raw_data[0]))
    except InvalidOperation:
        return  # oTree has already refused it
    if typed != Decimal(field.data):
        raise _refusal("Please use fewer decimal places.")
