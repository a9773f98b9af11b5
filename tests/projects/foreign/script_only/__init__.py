from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "script_only"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    clicks = models.IntegerField()


class Market(Page):
    @staticmethod
    def is_displayed(player):
        return player.session.config["name"] == "live_only"

    @staticmethod
    def live_method(player, data):
        return {0: "done"}


class Counter(Page):
    form_model = "player"
    form_fields = ["clicks"]

    @staticmethod
    def is_displayed(player):
        return player.session.config["name"] == "hidden_only"


class Doors(Page):
    form_model = "player"
    form_fields = ["clicks"]


page_sequence = [Market, Counter, Doors]
