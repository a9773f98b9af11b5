import asyncio
import random
from pathlib import Path

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "market"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    total = models.IntegerField()


class Player(BasePlayer):
    bid = models.IntegerField(min=4, max=4)
    again = models.IntegerField(min=2, max=2)
    kept = models.IntegerField()


class Offer(ExtraModel):
    player = models.Link(Player)
    price = models.CurrencyField()


def creating_session(subsession):
    for player in subsession.get_players():
        player.participant.bids = []


def is_person(player):
    """The tests give every person a label. Bots get the same questions without live messages."""
    return bool(player.participant.label)


def trade(player):
    player.payoff += 10
    player.participant.bids.append(0)
    Offer.create(player=player, price=1)


class Bid(Page):
    form_model = "player"
    form_fields = ["bid"]
    is_displayed = staticmethod(is_person)

    @staticmethod
    def live_method(player, data):
        trade(player)
        if data == "fail":
            raise RuntimeError("halfway through")
        if data == "draw":
            return {player.id_in_group: random.random()}
        return {0: data} if data != "bad reply" else "no dict"

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.payoff += player.bid
        player.participant.bids.append(player.bid)


class Settle(WaitPage):
    live_method = staticmethod(Bid.live_method)

    @staticmethod
    def after_all_players_arrive(group):
        group.total = sum(player.bid for player in group.get_players())
        for player in group.get_players():
            player.payoff += group.total


class Again(Page):
    form_model = "player"
    form_fields = ["again"]
    is_displayed = staticmethod(is_person)

    @staticmethod
    def get_timeout_seconds(player):
        return {"away": 0.5, "timed": 5}.get(player.participant.label)

    @staticmethod
    async def live_method(player, data):
        trade(player)
        yield {0: data}
        if data in ("hold", "hold and fail"):
            Path("holding").touch()
            while Path("holding").exists():
                await asyncio.sleep(0.02)
        if data in ("fail", "hold and fail"):
            raise RuntimeError("halfway through")

    @staticmethod
    def before_next_page(player, timeout_happened):
        player.payoff += player.again
        player.kept = len(player.participant.bids)


class BotPage(Page):
    form_model = "player"
    template_name = "market/Again.html"

    @staticmethod
    def is_displayed(player):
        return not is_person(player)


class BotBid(BotPage):
    form_fields = ["bid"]
    before_next_page = staticmethod(Bid.before_next_page)


class BotAgain(BotPage):
    form_fields = ["again"]
    before_next_page = staticmethod(Again.before_next_page)


class End(Page):
    pass


page_sequence = [Bid, BotBid, Settle, Again, BotAgain, End]
