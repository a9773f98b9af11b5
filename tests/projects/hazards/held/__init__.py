from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, cu, models


class C(BaseConstants):
    NAME_IN_URL = "held"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    stake = models.IntegerField(min=1, max=9)
    second = models.IntegerField(min=1, max=9)


class Trade(ExtraModel):
    group = models.Link(Group)
    seller = models.Link(Player)
    price = models.CurrencyField()


def creating_session(subsession):
    players = subsession.get_players()
    subsession.set_group_matrix([players[start::2] for start in range(2)] if len(players) == 4 else [players])


class Intro(Page):
    pass


class Stake(Page):
    form_model = "player"
    form_fields = ["stake"]

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.payoff = -20
        player.participant.wealth = [cu(player.stake)]
        Trade.create(group=player.group, seller=player, price=player.stake / 2)


class Hold(Page):
    """Everybody waits here until the experimenter advances them."""


class Second(Page):
    form_model = "player"
    form_fields = ["second"]


class End(Page):
    pass


class OtherEnd(Page):
    @staticmethod
    def is_displayed(player):
        return False


page_sequence = [Intro, Stake, Hold, Second, End, OtherEnd]
