"""Refuse form input that oTree would silently store as another value."""

from decimal import Decimal, InvalidOperation
from typing import Any

from otree import settings
from otree.forms import fields, forms

_TRUE = {"true", "1", "yes", "on", "y"}
_FALSE = {"false", "0", "no", "off", "n", "", "none"}
_TOO_PRECISE = {"de": "Bitte geben Sie weniger Nachkommastellen ein."}


def install() -> None:
    # oTree stores True for "no", and for a checkbox posted as "False" or "0".
    forms.coerce_functions[forms.FormDataTypes.bool] = _boolean
    fields.CheckboxField.process_formdata = _read_checkbox
    # It also rounds a typed 0.125 to 0.13.
    fields.CurrencyField.pre_validate = fields.DecimalFormField.pre_validate = _refuse_rounding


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
        raise ValueError(_TOO_PRECISE.get(settings.LANGUAGE_CODE[:2], "Please use fewer decimal places."))
