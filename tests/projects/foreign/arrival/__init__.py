import time

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "arrival"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    effort = models.IntegerField(label="Your effort", max=9)
    group_effort = models.IntegerField()


def group_by_arrival_time_method(subsession, waiting_players):
    if len(waiting_players) >= 2:
        return waiting_players[:2]
    for player in waiting_players:
        arrived = player.participant.vars.setdefault("arrived", time.time())
        if time.time() - arrived > subsession.session.config.get("alone_after", 600):
            return [player]
    return None


class Lobby(WaitPage):
    group_by_arrival_time = True


class Work(Page):
    form_model = "player"
    form_fields = ["effort"]


class Total(WaitPage):
    @staticmethod
    def after_all_players_arrive(group):
        for player in group.get_players():
            player.group_effort = sum(member.effort for member in group.get_players())


page_sequence = [Lobby, Work, Total]
