"""The trust game: what one seat sends is multiplied, and the other returns any part of it."""

from decimal import Decimal
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import chat, context, flow, quiz
from seatlab.kit.pairs import framing, game
from seatlab.kit.questions import WholeNumber

from . import rules
from .settings import Settings as Settings

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = game.INTERNAL_FIELDS


class C(BaseConstants):
    NAME_IN_URL = "two_steps"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = game.MAX_ROUNDS  # a session gets only those that it plays
    SENDER_ROLE = "sender"
    RECEIVER_ROLE = "receiver"


class Subsession(BaseSubsession):
    endowment = models.IntegerField(doc="What the sender has at the start of a round. The receiver has none.")
    multiplier = models.IntegerField(doc="What each unit that is sent becomes for the receiver.")


class Group(BaseGroup):
    sent = models.IntegerField(doc="What the sender sent, before it was multiplied. It is in both rows.")
    returned = models.IntegerField(doc="What the receiver returned, in both rows. Empty if nothing was sent.")

    def moves(self) -> dict[str, int]:
        return {"sent": self.sent, "returned": self.returned if self.sent else 0}


class Player(game.PairPlayer):
    quiz_1, quiz_2 = (quiz.answer_field() for _ in range(2))

    def payoffs(self, sent: int, returned: int) -> tuple[int, ...]:
        """This seat's, then its partner's."""
        both = rules.payoffs(self.settings.endowment, self.settings.multiplier, sent, returned)
        return both if self.role == C.SENDER_ROLE else both[::-1]

    def vars_for_templates(self) -> dict[str, Any]:
        return {"endowment": self.view.amount(self.settings.endowment)}

    def question(self, field: str, maximum: int) -> WholeNumber:
        unit = self.settings.currency if self.settings.unit == "money" else self.t("points")
        return WholeNumber(field=field, label=self.t(f"ask.{field}", unit=unit), minimum=0, maximum=maximum)

    def quiz_items(self) -> list[quiz.QuizItem]:
        t, write, sent = self.t, self.view.amount, max(1, self.settings.endowment * 2 // 5)
        arrived = sent * self.settings.multiplier
        returned = arrived // 6
        case = t(f"quiz.{self.role}", sent=write(sent), returned=write(returned))
        payoffs = list(map(Decimal, self.payoffs(sent, returned)))
        tempting = [*payoffs, *map(Decimal, (arrived, returned, sent))]
        return [
            quiz.amount_item(t(f"quiz.{whose}", case=case), t("quiz.hint"), right, tempting, write)
            for whose, right in zip(("own", "partner"), payoffs, strict=True)
        ]

    def outcome(self, view: framing.View) -> dict[str, object]:
        moves = self.group.moves()
        paid = dict(zip(("payoff", "partner_payoff"), self.payoffs(**moves), strict=True))
        return {key: view.amount(amount) for key, amount in (moves | paid).items()}

    def state(self) -> dict[str, Any]:
        own = {"endowment": self.settings.endowment, "multiplier": self.settings.multiplier}
        return super().state() | own | {"role": self.role, "sent": self.group.field_maybe_none("sent")}

    def memory(self) -> dict[str, Any]:
        return self.group.moves()


def creating_session(subsession: Subsession) -> None:
    game.set_up(subsession)
    settings = context.app_settings(subsession)
    subsession.endowment, subsession.multiplier = settings.endowment, settings.multiplier


class Instructions(flow.InstructionsPage):
    pass


class Message(game.MessagePage):
    pass


class Send(flow.MovePage):
    form_model = "group"
    form_fields = ["sent"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.role == C.SENDER_ROLE

    @staticmethod
    def questions(player: Player) -> list[WholeNumber]:
        return [player.question("sent", maximum=player.settings.endowment)]


class WaitForSender(flow.RoundWaitPage):
    pass


class SendBack(flow.MovePage):
    form_model = "group"
    form_fields = ["returned"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.role == C.RECEIVER_ROLE and player.group.sent > 0

    @staticmethod
    def questions(player: Player) -> list[WholeNumber]:
        return [player.question("returned", maximum=player.group.sent * player.settings.multiplier)]

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        sent, write = player.group.sent, player.view.amount
        return {"sent": write(sent), "arrived": write(sent * player.settings.multiplier)}


class WaitForReceiver(flow.RoundWaitPage):
    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        for player in group.get_players():
            player.pay(player.payoffs(**group.moves())[0])


class Results(flow.ResultsPage):
    pass


page_sequence = [
    *(Instructions, *quiz.PAGES, Message, game.WaitForMessages, *chat.PAGES),
    *(Send, WaitForSender, SendBack, WaitForReceiver, Results),
]
