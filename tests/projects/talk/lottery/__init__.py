"""Draws in every place where an app can make them, and a page that shows the participant code."""

import random

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "lottery"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 2


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    prize = models.FloatField()


class Player(BasePlayer):
    guess = models.IntegerField(min=1, max=9, label="Your guess")
    early = models.FloatField()
    late = models.FloatField()


def creating_session(subsession):
    if subsession.round_number == 1:
        subsession.group_randomly()
    for player in subsession.get_players():
        player.early = random.random()


class Shuffle(WaitPage):
    wait_for_all_groups = True

    @staticmethod
    def is_displayed(player):
        return player.round_number == 2

    @staticmethod
    def after_all_players_arrive(subsession):
        subsession.group_randomly()


class Guess(Page):
    form_model = "player"
    form_fields = ["guess"]

    @staticmethod
    def vars_for_template(player):
        return {"codes": [other.participant.code for other in player.get_others_in_group()]}

    @staticmethod
    def error_message(player, values):
        if not player.participant.vars.get("was_refused"):
            player.participant.vars["was_refused"] = True
            return f"Think again, {player.participant.code}."
        return None

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.late = random.random()


class Draw(WaitPage):
    @staticmethod
    def after_all_players_arrive(group):
        group.prize = random.random()


page_sequence = [Shuffle, Guess, Draw]
