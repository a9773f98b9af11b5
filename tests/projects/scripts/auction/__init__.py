from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "auction"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    bids = models.LongStringField(initial="")
    highest = models.IntegerField(initial=0)


class Player(BasePlayer):
    timed_out = models.BooleanField()


class Gather(WaitPage):
    pass


class Bid(Page):
    timeout_seconds = 60

    @staticmethod
    def live_method(player, amount):
        group = player.group
        if amount is not None and amount > group.highest:
            group.highest = amount
            group.bids += f"{player.id_in_group}:{amount} "
        codes = " ".join(each.participant.code for each in group.get_players())
        return {0: {"highest": group.highest, "codes": codes, "reserve": "the secret reserve"}}

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.timed_out = timeout_happened


page_sequence = [Gather, Bid]
