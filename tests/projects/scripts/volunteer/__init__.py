from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "volunteer"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    volunteers = models.BooleanField()
    waited = models.BooleanField()


class Press(Page):
    form_model = "player"
    form_fields = ["volunteers"]
    timeout_seconds = 4

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.waited = timeout_happened


page_sequence = [Press]
