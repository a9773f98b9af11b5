from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "invest"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 2


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    sent = models.IntegerField(min=0, max=100, label="How much do you send?")


class Player(BasePlayer):
    returned = models.IntegerField(min=0, max=300, initial=0, label="How much do you return?")


class Send(Page):
    form_model, form_fields = "group", ["sent"]

    @staticmethod
    def is_displayed(player):
        return player.id_in_group == 1


class Sent(WaitPage):
    pass


class Return(Page):
    form_model, form_fields = "player", ["returned"]

    @staticmethod
    def is_displayed(player):
        return player.id_in_group == 2


class End(Page):
    @staticmethod
    def is_displayed(player):
        return player.round_number == C.NUM_ROUNDS


page_sequence = [Send, Sent, Return, End]
