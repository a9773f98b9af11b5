from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models, widgets


class C(BaseConstants):
    NAME_IN_URL = "handmade"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1
    SCALE = [[1, "Disagree"], [2, "Neutral"], [3, "Agree"]]


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


def scale(label):
    return models.IntegerField(label=label, choices=C.SCALE, widget=widgets.RadioSelect)


class Player(BasePlayer):
    transport = models.StringField()
    insured = models.BooleanField(blank=True)
    city = models.StringField()
    motto = models.LongStringField()
    confidence = models.IntegerField()
    tokens = models.IntegerField(max=20)
    version = models.StringField()
    endowment = models.IntegerField()
    locked = models.IntegerField(blank=True)
    milliseconds = models.IntegerField(blank=True)

    trusting = scale("I trust people")
    patient = scale("I am patient")
    low_guess = models.IntegerField()
    high_guess = models.IntegerField()

    accept = models.BooleanField()


class Inputs(Page):
    form_model = "player"
    form_fields = [
        *("transport", "insured", "city", "motto", "confidence", "tokens"),
        *("version", "endowment", "locked", "milliseconds"),
    ]


class Tables(Page):
    form_model = "player"
    form_fields = ["trusting", "patient", "low_guess", "high_guess"]

    @staticmethod
    def vars_for_template(player):
        return {"statements": ["trusting", "patient"]}


class Buttons(Page):
    form_model = "player"
    form_fields = ["accept"]


page_sequence = [Inputs, Tables, Buttons]
