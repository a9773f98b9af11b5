"""Splitting a pie: the ultimatum game, and the dictator game, in which the responder has no say."""

from decimal import Decimal
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import chat, context, flow, quiz
from seatlab.kit.pairs import framing, game
from seatlab.kit.questions import Choice, WholeNumber

from . import rules
from .settings import Settings as Settings

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = [*game.INTERNAL_FIELDS, "offer_seen", "accept_seen"]


class C(BaseConstants):
    NAME_IN_URL = "shares"
    PLAYERS_PER_GROUP = None  # two, or one if the partner is only described
    NUM_ROUNDS = game.MAX_ROUNDS  # a session gets only those that it plays
    PROPOSER_ROLE, RESPONDER_ROLE = rules.ROLES


class Subsession(BaseSubsession):
    game = models.StringField(doc="ultimatum or dictator.")
    pie = models.IntegerField(doc="The amount that is split in each round.")


class Group(BaseGroup):
    offer = models.IntegerField(
        doc="The responder's share as the proposer set it, whatever its label. It stands in both their rows."
    )
    accept = models.BooleanField(
        doc="1 if the responder accepted. It stands in both their rows, and is empty in the dictator game."
    )


class Player(game.PairPlayer):
    offer_labels = models.StringField(doc="The labels that this seat saw for the offers 0, 1, 2 and so on.")
    # Copies, so that one query fetches a seat's whole history.
    offer_seen = models.IntegerField(doc="The offer that the round went on with.")
    accept_seen = models.BooleanField(doc="1 if the pie was split.")
    quiz_1, quiz_2, quiz_3 = (quiz.answer_field() for _ in range(3))

    def responds(self) -> bool:
        return self.role == C.RESPONDER_ROLE and self.settings.has_response

    def vars_for_templates(self) -> dict[str, Any]:
        t, settings, _ = view = self.view
        side, pie = f"{settings.game}.{self.role}", view.amount(settings.pie)
        names = view.names(settings.pie + 1) if settings.labelled else []
        splits = [{"name": name} | amounts(view, self.role, offer) for offer, name in enumerate(names)]
        return {
            "own_rules": t(f"{side}.rules", pie=pie, zero=view.amount(0)),
            "reminder": t(f"{side}.reminder", pie=pie),
            "splits": view.ordered(splits),
        }

    def quiz_items(self) -> list[quiz.QuizItem]:
        return quiz_for(self.view, self.role)

    def outcome(self, view: framing.View) -> dict[str, object]:
        response = view.t("response.accepted" if self.accept_seen else "response.rejected")
        moves = {"offer": view.amount(self.offer_seen), "response": response}
        paid = amounts(view, self.role, self.offer_seen, self.accept_seen)
        return moves | paid if view.settings.has_response else paid

    def state(self) -> dict[str, Any]:
        settings, offer = self.settings, self.group.field_maybe_none("offer")
        return super().state() | {
            "game": settings.game,
            "role": self.role,
            "pie": settings.pie,
            "offer": offer,
        }

    def memory(self) -> dict[str, Any]:
        return {"offer": self.offer_seen, "accept": self.accept_seen}


def creating_session(subsession: Subsession) -> None:
    game.set_up(subsession)
    settings = context.app_settings(subsession)
    subsession.game, subsession.pie = settings.game, settings.pie
    for player in subsession.get_players():
        if player.settings.labelled:
            player.offer_labels = ", ".join(player.view.labels(settings.pie + 1))
        else:  # accepting and rejecting are then the only options that have an order
            player.label_meaning = None
            player.option_order = player.option_order if player.responds() else None


def shares(pie: int, role: str, offer: int, accept: bool) -> tuple[int, ...]:
    """The payoff of this role, then its partner's."""
    return rules.payoffs(pie, offer, accept)[:: 1 if role == C.PROPOSER_ROLE else -1]


def amounts(view: framing.View, role: str, offer: int, accept: bool = True) -> dict[str, Any]:
    own, other = shares(view.settings.pie, role, offer, accept)
    return {"payoff": view.amount(own), "partner_payoff": view.amount(other)}


def quiz_for(view: framing.View, role: str) -> list[quiz.QuizItem]:
    """The examples lie on both sides of the equal split, so that neither suggests what to offer."""
    t, pie = view.t, view.settings.pie
    low, high = pie // 4, pie - pie // 4

    def item(name: str, offer: int, accept: bool, whose: str) -> quiz.QuizItem:
        case = t(f"quiz.{role}.{name}", pie=view.amount(pie), offer=view.amount(offer))
        right = Decimal(shares(pie, role, offer, accept)[whose == "partner"])
        wrong, hint = (
            map(Decimal, (0, low, high, pie)),
            t("quiz.hint.split" if accept else "quiz.hint.rejected"),
        )
        return quiz.amount_item(t(f"quiz.ask.{whose}", case=case), hint, right, wrong, view.amount)

    if not view.settings.has_response:
        return [item("given", offer, True, "own") for offer in (low, high)]
    accepted = [item("accepted", offer, True, "own") for offer in (low, high)]
    return [*accepted, item("rejected", pie // 2, False, "partner")]


class Instructions(flow.InstructionsPage):
    pass


class Message(game.MessagePage):
    pass


class Offer(flow.MovePage):
    step = "offer.title"
    form_model = "group"
    form_fields = ["offer"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.role == C.PROPOSER_ROLE

    @staticmethod
    def questions(player: Player) -> list[Choice | WholeNumber]:
        t, settings, _ = view = player.view
        if settings.labelled:
            options = view.ordered(list(enumerate(view.names(settings.pie + 1))))
            return [Choice(field="offer", label=t("offer.labelled"), options=options, compact=True)]
        unit = settings.currency if settings.unit == "money" else t("offer.points")
        label = t(f"{settings.game}.question", unit=unit)
        return [WholeNumber(field="offer", label=label, minimum=0, maximum=settings.pie)]


class WaitForOffer(flow.RoundWaitPage):
    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.responds()


class Respond(flow.MovePage):
    step = "response.title"
    form_model = "group"
    form_fields = ["accept"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.responds()

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        t, _, _ = view = player.view
        options = view.ordered([(True, t("response.accept")), (False, t("response.reject"))])
        return [Choice(field="accept", label=t("response.question"), options=options, compact=True)]

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        return amounts(player.view, player.role, player.group.offer)


class WaitForOutcome(flow.RoundWaitPage):
    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        players = group.get_players()
        settings = players[0].settings
        accept = group.accept if settings.has_response else True
        for player, payoff in zip(players, rules.payoffs(settings.pie, group.offer, accept), strict=False):
            player.offer_seen, player.accept_seen = group.offer, accept
            player.pay(payoff)


class Results(flow.ResultsPage):
    pass


page_sequence = [
    *(Instructions, *quiz.PAGES, Message, game.WaitForMessages, *chat.PAGES),
    *(Offer, WaitForOffer, Respond, WaitForOutcome, Results),
]
