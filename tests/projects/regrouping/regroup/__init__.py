"""Everything that could make rows in memory differ from rows in the database."""

import os
import sys
from pathlib import Path

from otree.api import (
    BaseConstants,
    BaseGroup,
    BasePlayer,
    BaseSubsession,
    ExtraModel,
    Page,
    WaitPage,
    models,
)

AMOUNTS = [0, 1, 2, 3]


class C(BaseConstants):
    NAME_IN_URL = "regroup"
    PLAYERS_PER_GROUP = 3
    NUM_ROUNDS = 3


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    total = models.CurrencyField()
    newcomer = models.IntegerField()


class Player(BasePlayer):
    bid = models.IntegerField(label="Your bid", choices=AMOUNTS)
    share = models.FloatField()
    keen = models.BooleanField()
    pings = models.IntegerField(initial=0)


class Bid(ExtraModel):
    player = models.Link(Player)
    amount = models.CurrencyField()


def on_a_worker():
    return "seatlab.runs.workers.worker" in sys.modules


class Offer(Page):
    form_model = "player"
    form_fields = ["bid"]

    @staticmethod
    def live_method(player, data):
        for member in player.group.get_players():
            member.pings += data
        return {player.id_in_group: player.pings}

    @staticmethod
    def is_displayed(player):
        AMOUNTS.sort(reverse=player.round_number == 2)  # changes the field's choices in place
        return True

    @staticmethod
    def before_next_page(player, timeout_happened):
        print("Apps print things.")
        if folder := os.environ.get("PID_FOLDER"):
            Path(folder).mkdir(exist_ok=True)
            Path(folder, str(os.getpid())).touch()
        if player.session.config["fail_on_worker"] and on_a_worker():
            raise ValueError("on a worker")
        Bid.create(player=player, amount=player.bid)
        player.share, player.keen = player.bid, player.bid // 2  # the database makes a float and a boolean


class Sorting(WaitPage):
    wait_for_all_groups = True

    @staticmethod
    def after_all_players_arrive(subsession):
        ranked = sorted(subsession.get_players(), key=lambda player: player.bid)
        subsession.set_group_matrix([ranked[at : at + 3] for at in range(0, len(ranked), 3)])
        if subsession.round_number == 1:
            subsession.in_round(2).group_like_round(1)
            shared = []
            for player in ranked:
                player.participant.seen = shared


class Swapping(WaitPage):
    wait_for_all_groups = True

    @staticmethod
    def after_all_players_arrive(subsession):
        groups = subsession.get_groups()
        one, other = (group.get_player_by_id(2) for group in (groups[0], groups[-1]))
        one.group, other.group = other.group, one.group
        groups[0].newcomer = groups[0].get_player_by_id(2).id_in_subsession


class Settling(WaitPage):
    @staticmethod
    def after_all_players_arrive(group):
        players = group.get_players()
        group.total = sum(int(bid.amount) for player in players for bid in Bid.filter(player=player))
        for player in players:
            player.payoff = group.total / 3 + player.id_in_group


class Results(Page):
    @staticmethod
    def vars_for_template(player):
        return {
            "others": [other.id_in_subsession for other in player.get_others_in_group()],
            "first": player.group.get_player_by_id(1).bid,
            "earlier": [repr(earlier.share) for earlier in player.in_previous_rounds()],
        }

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.participant.seen.append(player.bid)


page_sequence = [Offer, Sorting, Swapping, Settling, Results]
