import random
import time
from pathlib import Path

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models, widgets


class C(BaseConstants):
    NAME_IN_URL = "risky"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    agree = models.BooleanField(blank=True)
    ticked = models.BooleanField(blank=True, widget=widgets.Checkbox)
    amount = models.CurrencyField(blank=True)
    message = models.LongStringField(blank=True)
    explode = models.BooleanField(blank=True)
    bonus = models.CurrencyField()
    early_draw = models.IntegerField()
    late_draw = models.IntegerField()


class Note(ExtraModel):
    player = models.Link(Player)
    worth = models.CurrencyField()


def creating_session(subsession):
    for player in subsession.get_players():
        player.early_draw = random.randrange(10**9)
        player.participant.vars["list"] = []


def custom_export(players):
    """A long export: it reads, then waits until the test lets it go on."""
    rows = [[player.participant.vars.get("said", "")] for player in players]
    Path("export-began").touch()
    while not Path("export-may-end").exists():
        time.sleep(0.02)
    yield from rows


class Ask(Page):
    form_model = "player"
    form_fields = ["agree", "ticked", "amount", "message", "explode"]

    @staticmethod
    def vars_for_template(player):
        return {"others_secret": "private-value-of-another"}

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.payoff += 1
        if player.field_maybe_none("explode"):
            raise RuntimeError("halfway through")
        player.bonus = 2
        player.late_draw = random.randrange(10**9)
        player.participant.vars["said"] = "hello"
        shared = []
        for each in player.group.get_players():
            each.participant.vars["list"] = shared
        Note.create(player=player, worth=3)
        player.participant.vars.setdefault("counted", []).append(len(player.group.get_players()))


class Show(Page):
    @staticmethod
    def vars_for_template(player):
        message = player.field_maybe_none("message") or ""
        player.participant.vars["list"].append(1)
        return {
            "message": message,
            "sentence": f"<b>They wrote:</b> {message}",
            "counted": player.participant.vars["counted"],
            "said": player.participant.vars.get("said"),
            "others": [len(other.participant.vars["list"]) for other in player.get_others_in_group()],
            "notes": Note.filter(player=player),
        }

    @staticmethod
    def js_vars(player):
        return {"message": player.field_maybe_none("message")}


class End(Page):
    pass


page_sequence = [Ask, Show, End]
