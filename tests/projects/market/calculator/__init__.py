from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "calculator"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 3


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    invested = models.IntegerField(min=0, max=20, label="How many of your 20 points do you invest?")


class Invest(Page):
    form_model = "player"
    form_fields = ["invested"]


class Results(Page):
    pass


page_sequence = [Invest, Results]
