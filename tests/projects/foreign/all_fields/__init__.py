from otree.api import (
    BaseConstants,
    BaseGroup,
    BasePlayer,
    BaseSubsession,
    DecimalUnit,
    Page,
    cu,
    models,
    widgets,
)


class C(BaseConstants):
    NAME_IN_URL = "all_fields"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Kilograms(DecimalUnit):
    storage_places = 3
    input_places = 3
    output_min_places = 0
    output_max_places = 3
    input_unit_label = "kg"


class Player(BasePlayer):
    age = models.IntegerField(label="How old are you?", min=18, max=99, help_text="In full years")
    share = models.FloatField(label="Which share?", max=1.5, initial=0.5)
    change = models.FloatField(label="By how much?", min=-2.5, max=2.5)
    unbounded = models.FloatField(label="Any number", min=None)
    gift = models.CurrencyField(label="Your gift", max=cu(12.5))
    weight = models.DecimalField(unit=Kilograms, label="The parcel weighs")
    nickname = models.StringField(label="Your nickname")
    story = models.LongStringField(label="Your story")
    student = models.BooleanField(label="Are you a student?")
    colour = models.StringField(label="Your colour", choices=[["r", "Red"], ["g", "Green"]])
    mood = models.IntegerField(label="Your mood", choices=[1, 2, 3], widget=widgets.RadioSelectHorizontal)
    price = models.CurrencyField(label="Your price", choices=[cu(1.5), cu(3)], widget=widgets.RadioSelect)
    rate = models.FloatField(label="Your rate", choices=[0.25, 1.0])
    consent = models.BooleanField(label="I agree", widget=widgets.CheckboxInput)
    newsletter = models.BooleanField(label="Send me news", widget=widgets.CheckboxInput, blank=True)
    reminder = models.BooleanField(label="Remind me", widget=widgets.CheckboxInput, blank=True, initial=True)
    siblings = models.IntegerField(label="Siblings", blank=True)
    remark = models.LongStringField(label="Remarks", blank=True)
    pet = models.StringField(label="Your pet", choices=["Cat", "Dog"], blank=True)
    smoker = models.BooleanField(label="Do you smoke?", blank=True)

    years_worked = models.IntegerField(label="Years worked")
    shade = models.StringField(label="Your shade", widget=widgets.RadioSelect)

    even = models.IntegerField(label="An even number", max=10)
    rest = models.IntegerField(label="The rest to ten", max=10)


def years_worked_max(player):
    return player.age - 15


def shade_choices(player):
    return [f"{tone} {player.field_display('colour')}" for tone in ("Light", "Dark")]


def even_error_message(player, value):
    return "That is odd." if value % 2 else None


class Standard(Page):
    form_model = "player"
    form_fields = [
        *("age", "share", "change", "unbounded", "gift", "weight", "nickname", "story", "student", "colour"),
        *("mood", "price", "rate", "consent", "newsletter", "reminder"),
        *("siblings", "remark", "pet", "smoker"),
    ]

    @staticmethod
    def vars_for_template(player):
        return {"secret": "only-for-the-experimenter"}


class Dynamic(Page):
    form_model = "player"
    form_fields = ["years_worked", "shade"]


class Checked(Page):
    form_model = "player"
    form_fields = ["even", "rest"]

    @staticmethod
    def error_message(player, values):
        return "The two must add up to ten." if values["even"] + values["rest"] != 10 else None


class Goodbye(Page):
    pass


page_sequence = [Standard, Dynamic, Checked, Goodbye]
