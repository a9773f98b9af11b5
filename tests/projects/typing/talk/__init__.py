"""Shows what the first seat typed to everybody, in the ways that apps do it, and takes any number."""

import json

from markupsafe import Markup
from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models, widgets

from seatlab.kit.contract import AppSettings


class Settings(AppSettings):
    pass


class C(BaseConstants):
    NAME_IN_URL = "talk"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    text = models.LongStringField(blank=True)
    word = models.StringField(blank=True)
    whole = models.IntegerField(blank=True, min=None)
    real = models.FloatField(blank=True, min=None)
    bounded = models.FloatField(blank=True, min=0, max=1)
    amount = models.CurrencyField(blank=True, min=None)
    option = models.CurrencyField(blank=True, choices=[1, 2])
    vote = models.IntegerField(blank=True, widget=widgets.RadioSelectHorizontal, label="<b>Vote</b>")
    sentence = models.LongStringField()
    drawn = models.LongStringField()
    is_known = models.BooleanField()


class Line(ExtraModel):
    group = models.Link(Group)
    text = models.LongStringField()


def text_error_message(player, text):
    return f"<i>Not that:</i> {text}" if text.endswith("!") else None


def vote_choices(player):
    return [[1, f"For {player.group.get_player_by_id(1).text}"]]


class Ask(Page):
    form_model = "player"
    form_fields = ["text", "word", "whole", "real", "bounded", "amount", "option"]

    @staticmethod
    def live_method(player, data):
        Line.create(group=player.group, text=data["say"])
        return {0: "heard"}

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.participant.vars["said"] = [player.text]
        player.sentence = f"They wrote: {player.text}"


class Show(Page):
    form_model = "player"
    form_fields = ["vote"]

    @staticmethod
    def vars_for_template(player):
        first = player.group.get_player_by_id(1)
        text, label = first.text, first.participant.label
        player.drawn = f"[{text}]"
        player.participant.vars["drawn"] = [text, f"[{text}]"]
        player.is_known = text in ("<td>", "x<y") and "<" in text.strip()
        lines = Line.filter(group=player.group)
        return {
            "first": first,
            "own": '<b>Note</b><table><tr><td>1</td><td class="sum">5</td></tr></table>',
            "cells": f"<table><tr><td>{text}</td><td>5</td></tr></table>",
            "added": "<b>" + first.participant.vars["said"][0] + "</b>",
            "declared": Markup("<b>{}</b>").format(text),
            "attribute": f'<b title="{text}">x</b>',
            "named": f"<b>{label}</b>",
            "lines": "".join(f"<b>{line.text}</b>" for line in lines),
            "data": json.dumps(f"[{text}]"),
        }

    @staticmethod
    def js_vars(player):
        return {"text": f"[{player.group.get_player_by_id(1).text}]"}


class Later(Page):
    """By ways that cannot be followed."""

    @staticmethod
    def vars_for_template(player):
        first = player.group.get_player_by_id(1)
        return {
            "stored": first.sentence,
            "joined": "<br>".join([first.text, "end"]),
            "changed": first.text.upper()[:-1],
            "own": "<b>Note</b><table><tr><td>1</td><td>5</td></tr></table>",
            "drawn": player.participant.vars["drawn"][1] == player.drawn,
        }


def vars_for_admin_report(subsession):
    return {"cells": "".join(f"<b>{player.text}</b>" for player in subsession.get_players()[:1])}


page_sequence = [Ask, Show, Later]
