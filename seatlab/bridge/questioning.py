"""What an app's code says about its recorded answers: which page asks for which field."""

from typing import Any

from otree import common
from otree.api import Page

from data_export.importers.recording import App, FormPage
from seatlab.bridge import catalog
from seatlab.kit import currency, pages, payment, quiz


def describe_app(app: str) -> App:
    module = common.get_models_module(app)
    return App(
        fields=catalog.app_fields(app),
        pages=[_form_page(app, page) for page in common.get_pages_module(app).page_sequence if _asks(page)],
        preset=frozenset(
            (model.__name__.lower(), column.name)
            for model in (module.Group, module.Player)
            for column in model.__table__.columns
            if column.default is not None and column.default.arg is not None
        ),
        copies=getattr(module, "PARTNER_FIELDS", {}),
        payoff_unit=payment.unit_of(app),
        payment_places=currency.places_of(None),
    )


def _asks(page: Any) -> bool:
    if issubclass(page, pages.WordedPage):
        # An export holds only the last of a quiz's attempts.
        return _overrides(page, "questions", pages.WordedPage) and not issubclass(page, quiz.Quiz)
    return issubclass(page, Page) and bool(page.form_model)


def _overrides(page: type, name: str, base: type) -> bool:
    return any(name in vars(parent) for parent in page.__mro__ if parent not in base.__mro__)


def _form_page(app: str, page: Any) -> FormPage:
    if issubclass(page, pages.WordedPage):
        names = page.form_fields or None
    else:
        names = None if _overrides(page, "get_form_fields", Page) else page.form_fields
    # Apps from before oTree 5 give the model's class.
    owner = getattr(page.form_model, "__name__", page.form_model).lower()
    known = {(field["owner"], field["name"]) for field in catalog.app_fields(app)}
    keys = None if names is None else [(owner, name) for name in names if (owner, name) in known]
    return FormPage(page.__name__, keys, getattr(page, "timeout_flag", None))
