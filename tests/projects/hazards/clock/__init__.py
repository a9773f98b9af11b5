from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "clock"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    bid = models.IntegerField(min=5, max=9)
    again = models.IntegerField(min=5, max=9)
    timed_out = models.BooleanField()


class Bid(Page):
    form_model = "player"
    form_fields = ["bid"]

    @staticmethod
    def get_timeout_seconds(player):
        return player.session.config["seconds"]

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.timed_out = timeout_happened


class Meet(WaitPage):
    pass


class Again(Page):
    form_model = "player"
    form_fields = ["again"]
    timeout_seconds = 1


class End(Page):
    pass


page_sequence = [Bid, Meet, Again, End]
