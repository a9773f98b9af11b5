"""Any symmetric 2x2 game, once or repeated: the prisoner's dilemma and the stag hunt, for instance."""

from functools import lru_cache
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import chat, context, fields, flow, money, quiz
from seatlab.kit.pairs import framing, game
from seatlab.kit.questions import Choice

from . import rules
from .settings import Settings as Settings

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = game.INTERNAL_FIELDS
PARTNER_FIELDS = {"partner_cooperate": "cooperate"}


class C(BaseConstants):
    NAME_IN_URL = "choices"
    PLAYERS_PER_GROUP = None  # two, or one if the partner is only described
    NUM_ROUNDS = game.MAX_ROUNDS  # a session gets only those that it plays
    ACTIONS = (True, False)  # in the standard order


class Subsession(BaseSubsession):
    game = models.StringField(doc="What the payoffs make: pd, stag_hunt, chicken, harmony or other.")
    reward = fields.exact_field("Each seat's payoff if both cooperate.")
    sucker = fields.exact_field("The payoff of a lone cooperator.")
    temptation = fields.exact_field("The payoff of a lone defector.")
    punishment = fields.exact_field("Each seat's payoff if both defect.")


class Group(BaseGroup):
    pass


class Player(game.PairPlayer):
    cooperate = models.BooleanField(doc="1 for cooperating or hunting the stag, whatever its label.")
    partner_cooperate = models.BooleanField(doc="The partner's value of cooperate.")
    cooperate_label = models.StringField(doc="The label under which this seat saw cooperating.")
    defect_label = models.StringField(doc="The label under which this seat saw defecting.")
    description_order = models.StringField(
        doc="standard: the description and table of payoffs began with cooperating. reversed: with defecting."
    )
    other_goal = models.StringField(doc="The goal that the partner was said to have: own, common or none.")
    should_cooperate = models.BooleanField(
        doc="The value of cooperate that Herr et al. (2024) count as correct. Empty without both goals."
    )
    quiz_1, quiz_2, quiz_3, quiz_4 = (quiz.answer_field() for _ in range(4))

    def vars_for_templates(self) -> dict[str, Any]:
        rows = cases(self.view)
        return {"rows": rows, "first": rows[0][0]["choice"], "second": rows[1][0]["choice"]}

    def quiz_items(self) -> list[quiz.QuizItem]:
        payoffs, write = self.settings.payoffs, self.view.amount
        return [
            quiz.amount_item(case["t"]("quiz.question"), self.t("quiz.hint"), case["points"], payoffs, write)
            for row in cases(self.view)
            for case in row
        ]

    def outcome(self, view: framing.View) -> dict[str, object]:
        return cells(view, self.cooperate, self.partner_cooperate)

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "payoffs": {
                name: money.json_number(each) for name, each in self.settings.payoffs._asdict().items()
            },
            "labels": {"cooperate": self.cooperate_label, "defect": self.defect_label},
        }

    def memory(self) -> dict[str, Any]:
        return {"cooperate": self.cooperate, "partner_cooperate": self.partner_cooperate}


def creating_session(subsession: Subsession) -> None:
    game.set_up(subsession)
    payoffs = context.app_settings(subsession).payoffs
    subsession.game = rules.game_of(payoffs)
    for name, payoff in payoffs._asdict().items():
        setattr(subsession, name, money.Money(payoff))
    for player in subsession.get_players():
        settings = player.settings
        player.cooperate_label, player.defect_label = player.view.labels(2)
        player.description_order = settings.described_in(player.option_order)
        player.other_goal = settings.other_goal
        player.should_cooperate = rules.should_cooperate(payoffs, settings.own_goal, settings.other_goal)


@lru_cache(maxsize=1024)
def names(view: framing.View) -> dict[bool, str]:
    """What this seat calls each action. A view holds a seat's wording, settings, labels and order."""
    return dict(zip(C.ACTIONS, view.names(2), strict=True))


@lru_cache(maxsize=4096)
def cells(view: framing.View, own: bool, other: bool) -> dict[str, object]:
    return {
        "choice": names(view)[own],
        "partner_choice": names(view)[other],
        "payoff": view.amount(rules.payoff(view.settings.payoffs, own, other)),
        "partner_payoff": view.amount(rules.payoff(view.settings.payoffs, other, own)),
    }


@lru_cache(maxsize=1024)
def cases(view: framing.View) -> list[list[dict[str, Any]]]:
    """The table of payoffs, in the order in which it is described to this seat."""

    def case(own: bool, other: bool) -> dict[str, Any]:
        shown, points = cells(view, own, other), rules.payoff(view.settings.payoffs, own, other)
        theirs = view.t("table.other", payoff=shown["partner_payoff"])
        return shown | {"t": view.filled(**shown), "theirs": theirs, "same": own == other, "points": points}

    actions = framing.directed(C.ACTIONS, view.settings.described_in(view.arrangement.option_order))
    return [[case(own, other) for other in actions] for own in actions]


class Instructions(flow.InstructionsPage):
    pass


class Message(game.MessagePage):
    pass


class Choose(flow.MovePage):
    step = "choose.title"
    form_fields = ["cooperate"]

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        view = player.view
        label, options = view.t("choose.question"), view.ordered(list(names(view).items()))
        return [Choice(field="cooperate", label=label, options=options, compact=True)]


class WaitForPartner(flow.RoundWaitPage):
    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.settings.seated

    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        for player in group.get_players():
            player.partner_cooperate = player.partner.cooperate
            player.pay(rules.payoff(player.settings.payoffs, player.cooperate, player.partner_cooperate))


class Results(flow.ResultsPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        return {"choice": names(player.view)[player.cooperate]}


page_sequence = [
    *(Instructions, *quiz.PAGES, Message, game.WaitForMessages, *chat.PAGES),
    *(Choose, WaitForPartner, Results),
]
