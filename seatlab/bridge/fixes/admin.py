"""Mend oTree's admin pages and exports."""

import csv
from collections.abc import Iterable
from typing import Any

import otree
from otree import export
from otree.views import admin

from data_export.dataset.cells import inert
from seatlab.bridge.embed.host import Host
from seatlab.storage import store

_stock_sanitize = export.sanitize_for_csv


def install() -> None:
    # oTree's CSV files lose line breaks and leave "=1+1" live.
    export.sanitize_for_csv = lambda value: value if isinstance(value, str) else _stock_sanitize(value)
    export._export_csv = _write_csv
    export.write_page_completion_buffer = lambda: None  # nothing is buffered
    admin.SessionPayments.vars_for_template = _payments_of_people
    # oTree's own login shows its admin menu, and fails an accessibility check.
    admin.Login.get_template_name = lambda _: "seatlab/lab/login.html"
    # The server check would call PyPI from the lab's server.
    admin.get_json_from_pypi = lambda: {"releases": {otree.__version__: []}}


def _write_csv(file: Any, rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(file).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


class _Payee:
    """A participant as the Payments page reads one, with the amount that the person is really owed."""

    def __init__(self, participant: Any, payment: str) -> None:
        self._participant = participant
        self._payment = type(participant.session.participation_fee)(payment)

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
