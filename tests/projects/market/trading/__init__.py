from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "trading"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    prices = models.LongStringField(initial="")


class Player(BasePlayer):
    buys = models.BooleanField()
    limit = models.IntegerField()
    units = models.IntegerField(initial=3)
    offer = models.IntegerField(initial=0)


def creating_session(subsession):
    for at, player in enumerate(subsession.get_players()):
        player.buys = at % 2 == 0
        player.limit = 80 - 5 * (at % 8) if player.buys else 15 + 5 * (at % 8)


def best(players, buys):
    offering = [player for player in players if player.buys == buys and player.offer]
    return (max if buys else min)(offering, key=lambda player: player.offer, default=None)


class Gather(WaitPage):
    pass


class Trade(Page):
    @staticmethod
    def get_timeout_seconds(player):
        return player.session.config["seconds"]

    @staticmethod
    def live_method(player, price):
        group, players = player.group, player.group.get_players()
        if price and player.units:
            player.offer = price
        buyer, seller = best(players, True), best(players, False)
        if buyer and seller and buyer.offer >= seller.offer:
            price = (seller if player.buys else buyer).offer  # the standing offer's
            group.prices += f"{price} "
            for trader in (buyer, seller):
                trader.payoff += trader.limit - price if trader.buys else price - trader.limit
                trader.units, trader.offer = trader.units - 1, 0
        bid, ask = (getattr(best(players, buys), "offer", "none") for buys in (True, False))
        book = {"bid": bid, "ask": ask, "prices": group.prices or "none"}
        return {it.id_in_group: book | {"units": it.units, "own": it.offer or "none"} for it in players}


page_sequence = [Gather, Trade]
