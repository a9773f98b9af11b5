"""Mend oTree's admin pages and exports."""

import csv
import html
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import otree
from otree import export
from otree.common import AUTH_COOKIE_NAME
from otree.views import admin
from otree.views.cbv import enqueue_admin_message
from pydantic import ValidationError
from starlette.types import Scope

from data_export.dataset.cells import inert
from data_export.errors import SeatlabError
from seatlab.bridge import catalog
from seatlab.bridge.embed.host import Host
from seatlab.kit import payment
from seatlab.kit.currency import RATE, places_of
from seatlab.kit.money import Money
from seatlab.storage import store

_stock_sanitize = export.sanitize_for_csv
_stock_edit = admin.SessionEditProperties.form_valid


def install() -> None:
    # oTree's CSV files lose line breaks and leave "=1+1" live.
    export.sanitize_for_csv = lambda value: value if isinstance(value, str) else _stock_sanitize(value)
    export._export_csv = _write_csv
    admin.SessionPayments.vars_for_template = _payments_of_people
    admin.SessionEditProperties.form_valid = _edit_properties
    # Saving this form would round the amounts to the decimals that it shows.
    form = admin.SessionEditPropertiesForm
    form.participation_fee.kwargs["places"] = max(2, places_of(None))
    form.real_world_currency_per_point.kwargs["places"] = None
    # oTree's own login shows its admin menu, and fails an accessibility check.
    admin.Login.get_template_name = lambda _: "seatlab/lab/login.html"
    # The server check would call PyPI from the lab's server.
    admin.get_json_from_pypi = lambda: {"releases": {otree.__version__: []}}


def log_out(scope: Scope) -> None:
    scope["session"].pop(AUTH_COOKIE_NAME, None)


def needs_login(scope: Scope) -> bool:
    """Once the router has seen the scope."""
    return bool(getattr(scope.get("endpoint"), "_requires_login", False))


def _write_csv(file: Any, rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(file).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _edit_properties(view: Any, form: Any) -> Any:
    """oTree takes any fee and rate: a fee that no longer covers a loss, or a rate that nothing uses."""
    session, host = view.session, Host.current
    ours = store.sessions.c.id == session.id
    stored = host.execute(store.sessions.select(ours)).first()
    typed = {key: form[key].data for key in ("participation_fee", RATE)}
    amounts = {key: amount if amount is None else float(amount) for key, amount in typed.items()}
    changed = {key: amount for key, amount in amounts.items() if amount != float(session.config[key])}
    try:
        if changed:
            catalog.SessionConfig.of(stored.config, stored.plan["settings"] | amounts)
    except (SeatlabError, ValidationError) as error:
        reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        reason = html.escape(reason.removeprefix("Value error, "))
        enqueue_admin_message("danger", f"Nothing was changed. {reason}")
        return view.redirect("SessionEditProperties", code=session.code)
    had_money = isinstance(session.participation_fee, Money)
    response = _stock_edit(view, form)
    if had_money:
        session.config = {**session.config, "participation_fee": Money(typed["participation_fee"])}
    host.execute(store.sessions.update(ours), settings=stored.settings | changed)
    return response


class _Payee:
    """A participant as the Payments page reads one, with the amount that the person is really owed."""

    def __init__(self, participant: Any, owed: str) -> None:
        self._participant = participant
        session = participant.session
        self._payment = type(session.participation_fee)(payment.payable(Decimal(owed), session.config))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._participant, name)

    def payoff_plus_participation_fee(self) -> Any:
        return self._payment

    def payoff_in_real_world_currency(self) -> Any:
        return self._payment - self._participant.session.participation_fee if self._payment else self._payment


def _payments_of_people(view: Any) -> dict[str, Any]:
    """oTree's own list and total include bots, and what a bot earned in a dropout's seat."""
    seat = store.seats.c
    people = store.seats.select((seat.session_id == view.session.id) & (seat.kind == "human"))
    owed = {row.id: row.payment for row in Host.current.execute(people)}
    payees = [_Payee(who, owed[who.id]) for who in view.session.get_participants() if who.id in owed]
    total = sum(payee.payoff_plus_participation_fee() for payee in payees)
    return {
        "participants": payees,
        "total_payments": total,
        "mean_payment": total / max(len(payees), 1),
        "participation_fee": view.session.participation_fee,
    }
