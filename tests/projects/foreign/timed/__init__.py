from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "timed"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    bid = models.IntegerField(label="Your bid", min=1, max=9)
    bid_timed_out = models.BooleanField()
    pause_timed_out = models.BooleanField()


class Bid(Page):
    form_model = "player"
    form_fields = ["bid"]

    @staticmethod
    def get_timeout_seconds(player):
        return player.session.config.get("bid_seconds", 60)

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.bid_timed_out = timeout_happened


class Pause(Page):
    timeout_seconds = 1

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.pause_timed_out = timeout_happened


page_sequence = [Bid, Pause]
