"""What each seat of an oTree export was owed. The file has a fee and a rate, but not whether points apply."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

from data_export.importers.otree_rows import FEE, RATE, Person
from data_export.importers.recording import App


class Unknown(Exception):
    """Completes the sentence "They have no payment, because"."""


def payment(person: Person, apps: Sequence[App | None]) -> Decimal:
    """`apps` are the session's, with None for one whose code is not at hand."""
    fee, rate = person.config.get(FEE), person.config.get(RATE)
    if fee is None or person.payoff is None:
        raise Unknown("the file lacks their fee or total payoff. oTree's wide export has both")
    units = {app.payoff_unit if app else None for app in apps} - {"nothing"}
    if "game" in units and len(units) > 1:
        raise Unknown("oTree's export leaves out what a built-in game owes beside another app")
    if rate == 1 or not person.payoff or (units and units <= {"game", "money"}):
        return Decimal(fee) + person.payoff
    if units != {"points"} or rate is None:
        raise Unknown("an export does not say whether payoffs are points. Import it in the project's folder")
    places = max(app.payment_places for app in apps if app)
    converted = Decimal(float(person.payoff) * float(rate))  # oTree's own arithmetic
    return Decimal(fee) + converted.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
