"""The last page: what the participant is paid. It can follow any oTree app."""

from typing import Any

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession

from seatlab.kit import payment
from seatlab.kit.context import texts_of
from seatlab.kit.markup import facts
from seatlab.kit.pages import WordedPage
from seatlab.kit.settings import GuestSettings, read

doc = __doc__
Settings = GuestSettings


class C(BaseConstants):
    NAME_IN_URL = "payment"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    pass


def creating_session(subsession: Subsession) -> None:
    read(Settings, subsession.session.config)
    payment.set_up(subsession)


class Payment(WordedPage):
    final = True

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        t, config = texts_of(player), player.session.config
        fee = config["participation_fee"]
        exact = player.participant.payoff_plus_participation_fee()  # converts any points, and adds the games
        total = payment.payable(exact, config)
        earnings = (exact if exact * 1000 % 1 == 0 else total) - fee  # an eighth is shown whole, a third not
        rounded = "total_rounded" if payment.places(config) == 2 else "total_rounded_other"
        rows = [
            (t("fee"), t.money(fee, cents=True)),
            (t("earnings"), t.money(earnings, signed=True, cents=True)),
            (t("total" if total == exact else rounded), t.money(total, cents=True)),
        ]
        return {"explanations": payment.explanations(player), "amounts": facts(rows)}


page_sequence = [Payment]
