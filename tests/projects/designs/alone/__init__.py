from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "alone"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    way = models.IntegerField(choices=[[10, "Left"], [20, "Middle"], [30, "Right"]], label="Which way?")
    tokens = models.IntegerField(choices=[1, 2, 3], label="How many?")


class Pick(Page):
    form_model, form_fields = "player", ["way", "tokens"]


page_sequence = [Pick]
