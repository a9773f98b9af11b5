"""Earns oTree's own points, and shows them in every way that oTree offers."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, cu, models


class C(BaseConstants):
    NAME_IN_URL = "earn"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1
    ENDOWMENT = cu(100)


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    stake = models.CurrencyField(label="How much do you stake?", min=0, max=C.ENDOWMENT)
    seventh = models.CurrencyField()


class Stake(Page):
    form_model = "player"
    form_fields = ["stake"]

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.seventh = float(player.stake) / 7
        player.payoff = player.stake / 3


class Earned(Page):
    pass


page_sequence = [Stake, Earned]
