import time
from datetime import datetime

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models


class C(BaseConstants):
    NAME_IN_URL = "census"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    spend = models.IntegerField(min=0, max=100, label="How much do you spend?")
    milliseconds = models.IntegerField()
    door = models.StringField()
    drives = models.BooleanField(label="Do you drive?")
    car = models.StringField(blank=True, label="Which car?")
    share = models.IntegerField()
    pressed = models.StringField()
    ranking = models.StringField()
    overlap = models.IntegerField()
    gamble = models.BooleanField()
    row = models.IntegerField()
    read_from = models.FloatField()
    read_for = models.FloatField()
    guess = models.IntegerField(min=0, max=9, label="How many?")
    remembered = models.StringField()


class Slides(Page):
    pass


class Tabs(Page):
    pass


class Budget(Page):
    form_model = "player"
    form_fields = ["spend", "milliseconds"]


class Doors(Page):
    form_model = "player"
    form_fields = ["door"]


class FollowUp(Page):
    form_model = "player"
    form_fields = ["drives", "car"]


class Calculator(Page):
    form_model = "player"
    form_fields = ["share"]


class Keys(Page):
    form_model = "player"
    form_fields = ["pressed"]


class Ranking(Page):
    form_model = "player"
    form_fields = ["ranking"]


class Circles(Page):
    form_model = "player"
    form_fields = ["overlap"]


class Confirm(Page):
    form_model = "player"
    form_fields = ["gamble"]


class MinimumTime(Page):
    @staticmethod
    def vars_for_template(player):
        player.read_from = time.time()

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.read_for = datetime.now().timestamp() - player.read_from


class Stored(Page):
    form_model = "player"
    form_fields = ["remembered"]


class Pictures(Page):
    form_model = "player"
    form_fields = ["guess"]


page_sequence = [
    *(Slides, Tabs, Budget, Doors, FollowUp, Calculator, Keys, Ranking, Circles, Confirm),
    *(MinimumTime, Stored, Pictures),
]
