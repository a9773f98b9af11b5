"""Flip a Coin or Vote: groups of three choose a rule for deciding on a project, then apply it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import flow, payment, quiz, seating
from seatlab.kit.context import app_settings, texts_of
from seatlab.kit.contract import RECORDED_DRAWS
from seatlab.kit.fields import exact_field
from seatlab.kit.markup import Markup
from seatlab.kit.money import Money, json_number
from seatlab.kit.questions import Choice, FormQuestion

from . import feedback, instructions, practice, questions, rules
from .draws import RoundDraws, draw_session
from .questions import DECISION_FIELDS
from .settings import MAX_ROUNDS, Settings

doc = __doc__
QUESTIONNAIRE = ["age", "gender", "field_of_study", "left_right", "party", "risk_self", "risk_others"]
SEAT_FIELDS = [*quiz.SEAT_FIELDS, *QUESTIONNAIRE]
INTERNAL_FIELDS = [
    *quiz.INTERNAL_FIELDS,
    *("practice_report", "practice_vote", "choice_timed_out", "decision_timed_out"),
]


class C(BaseConstants):
    NAME_IN_URL = "project"
    PLAYERS_PER_GROUP = rules.GROUP_SIZE
    NUM_ROUNDS = MAX_ROUNDS  # a session gets only those that it plays


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(flow.GamePlayer, seating.MatchingFields, quiz.QuizFields):
    """The group's facts stand here too, so that one query fetches a seat's whole history."""

    treatment = models.StringField(doc="The lab treatment that has the session's valuations, else custom.")
    stage = models.StringField(doc="ex_ante: the valuation is learnt after the pick; ad_interim: before it.")
    rule_1 = models.StringField(doc="The rule offered first: AGV, SM, NSQ or RAND.")
    rule_2 = models.StringField(doc="The rule offered second.")
    valuation = exact_field("What the project pays this seat if it is carried out.")
    choice = models.StringField(doc="The offered rule that this seat picked.")
    group_rule = models.StringField(doc="The rule that the group used: the drawn member's pick.")
    report = exact_field("The valuation that this seat stated. Only under AGV.")
    vote = models.IntegerField(doc="1 for the project, 0 against it. Only under SM.")
    transfer = exact_field("The transfer received, or paid if negative. 0 under every rule but AGV.")
    provision = models.BooleanField(doc="1 if the group's project was carried out.")
    drawn_member = models.BooleanField(doc="1 if this seat's pick became the group's rule.")
    coin = models.BooleanField(doc="The group's coin, 1 for the project. Drawn always, used only under RAND.")
    paid_round = models.BooleanField(doc="1 in the round that was drawn for payment.")

    choice_timed_out = models.BooleanField(initial=False, doc="1 if the pick is a random default.")
    decision_timed_out = models.BooleanField(
        initial=False, doc="1 if the report or vote is a random default."
    )
    practice_report = exact_field("The valuation stated in the first practice round.")
    practice_vote = models.IntegerField(doc="The vote in the second practice round: 1 for, 0 against.")
    quiz_1, quiz_2, quiz_3, quiz_4, quiz_5, quiz_6, quiz_7 = (quiz.answer_field() for _ in range(7))

    age = models.IntegerField(blank=True, doc="Age in years.")
    gender = models.StringField(blank=True, doc="female, male or other.")
    field_of_study = models.StringField(blank=True, doc="Field of study, as typed.")
    left_right = models.IntegerField(blank=True, doc="Political position, from 1 (left) to 11 (right).")
    party = models.StringField(blank=True, doc="The party that the participant would vote for, as typed.")
    risk_self = models.IntegerField(doc="Own willingness to take risks, from 0 (none) to 10 (very high).")
    risk_others = models.IntegerField(
        doc="The average student's supposed willingness to take risks, 0 to 10."
    )

    def played(self) -> feedback.Played:
        rule = self.group_rule
        decision = getattr(self, DECISION_FIELDS[rule]) if rule in DECISION_FIELDS else None
        return feedback.Played(
            rule,
            self.valuation,
            decision,
            self.provision,
            self.transfer,
            self.payoff,
            self.choice,
            self.choice_timed_out,
            self.decision_timed_out,
        )

    def has_decision(self) -> bool:
        return self.field_maybe_none("group_rule") in DECISION_FIELDS

    def panels(self) -> Markup:
        """What can be looked up under a question."""
        in_play = (self.group_rule,) if self.has_decision() else (self.rule_1, self.rule_2)
        return instructions.reference(self.t, self.settings, self.stage, in_play)

    def vars_for_templates(self) -> dict[str, Any]:
        return {"reference": f"{__name__}/reference.html", "round": self.round_number}

    def quiz_items(self) -> list[quiz.QuizItem]:
        return questions.quiz_items(self.t, self.settings)

    def heading(self, step: str, done: int) -> dict[str, Any]:
        rounds = self.settings.rounds
        return {
            "title": self.t(step, round=self.round_number, rounds=rounds),
            "progress": 100 * done // rounds,
        }

    def marks(self) -> str:
        return flow.OWN_DRAW if self.choice_timed_out or self.decision_timed_out else ""

    def history(self, rounds: Sequence["Player"]) -> Markup:
        return feedback.history(self.t, [each.played() for each in rounds])

    def state(self) -> dict[str, Any]:
        knows_valuation = self.stage == "ad_interim" or self.has_decision()
        return {
            "round": self.round_number,
            "valuations": [json_number(value) for value in self.settings.values],
            "valuation": json_number(self.valuation) if knows_valuation else None,
            "offered": [self.rule_1, self.rule_2],
        }


def creating_session(subsession: Subsession) -> None:
    if subsession.round_number > 1:
        return
    payment.set_up(subsession)
    session = subsession.session
    settings, info = app_settings(subsession), seating.session_info(session)
    recorded = session.vars.pop(RECORDED_DRAWS, None)
    draws = recorded or draw_session(info["seed"], settings, seating.seats_of(subsession), info["stratified"])
    for each, drawn in zip(subsession.in_rounds(1, settings.rounds), draws["rounds"], strict=True):
        set_up_round(each, settings, drawn, paid=each.round_number == draws["paid_round"])
    for player in subsession.get_players():
        texts_of(player)  # refuses bad replacement wording now, not on a page


def set_up_round(subsession: Subsession, settings: Settings, drawn: RoundDraws, paid: bool) -> None:
    sizes = settings.matching_groups(len(drawn["valuations"]))
    players = seating.place(subsession, [group["seats"] for group in drawn["groups"]], sizes)
    treatment, stage = rules.treatment_of(settings.values), settings.stage(subsession.round_number)
    for group in drawn["groups"]:
        for seat in group["seats"]:
            player = players[seat - 1]
            player.treatment, player.stage, player.paid_round = treatment, stage, paid
            player.rule_1, player.rule_2 = drawn["offered"]
            player.valuation = Money(drawn["valuations"][seat - 1])
            player.drawn_member, player.coin = seat == group["drawn_seat"], group["coin"]


def settle_round(players: list[Player]) -> None:
    first = players[0]
    rule = first.group_rule
    outcome = rules.play(
        first.settings.values,
        rule,
        [Decimal(player.valuation) for player in players],
        reports=[Decimal(player.report) for player in players] if rule == "AGV" else (),
        votes=[player.vote for player in players] if rule == "SM" else (),
        coin=first.coin,
    )
    for player, transfer, payoff in zip(players, outcome.transfers, outcome.payoffs, strict=True):
        player.provision, player.transfer = outcome.provision, Money(transfer)
        if player.paid_round:
            t = player.t
            why = t("payment", round=player.round_number, payoff=t.money(payoff, signed=True))
            payment.settle(player, payoff, owed=payoff, explanation=why)
        else:
            payment.settle(player, payoff)


class Instructions(flow.InstructionsPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        settings = player.settings
        size = settings.matching_groups(player.session.num_participants)[player.matching_group - 1]
        ends = (settings.participation_fee + end for end in rules.payoff_range(settings.values))
        low, high = (player.t.money(payment.payable(end, player.session.config)) for end in ends)
        own = {"rounds": settings.rounds, "same_group": size == rules.GROUP_SIZE, "low": low, "high": high}
        return instructions.opening(player.t, settings) | own


class Change(flow.InstructionsPage):
    @staticmethod
    def is_displayed(player: Player) -> bool:
        return 1 < player.round_number == player.settings.last_ex_ante_round + 1

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        return {"steps": instructions.steps(player.t, player.stage)}


class ChooseRule(flow.MovePage):
    step = "choose.title"
    timeout_flag = "choice_timed_out"
    form_fields = ["choice"]

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        return [questions.choice(player.t, (player.rule_1, player.rule_2))]

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        t, known = player.t, player.stage == "ad_interim"
        return {
            "valuation": t.money(player.valuation, signed=True) if known else None,
            "offered": instructions.offered_rules(t, player.settings, (player.rule_1, player.rule_2)),
        }


class WaitForRule(flow.RoundWaitPage):
    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        players = group.get_players()
        rule = next(player.choice for player in players if player.drawn_member)
        for player in players:
            player.group_rule = rule
        if rule not in DECISION_FIELDS:
            settle_round(players)


class ApplyRule(flow.MovePage):
    step = "decide.title"
    timeout_flag = "decision_timed_out"
    form_fields = ["report", "vote"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.has_decision()

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        return [questions.decision(player.t, player.settings.values, player.group_rule)]

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        t = player.t
        rule = feedback.rule_in_force(t, "decide.rule", player.group_rule)
        return {"rule_in_force": rule, "valuation": t.money(player.valuation, signed=True)}


class WaitForOutcome(flow.RoundWaitPage):
    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.has_decision()

    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        settle_round(group.get_players())


class Results(flow.ResultsPage):
    step = "results.title"

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        return {"result": feedback.result(player.t, player.played())}


class Questionnaire(flow.GamePage):
    long = True
    form_fields = QUESTIONNAIRE

    @staticmethod
    def is_displayed(player: Player) -> bool:
        settings = player.settings
        last = player.round_number == settings.rounds
        return last and settings.questionnaire and seating.seat_kind(player) != "scripted"

    @staticmethod
    def questions(player: Player) -> list[FormQuestion]:
        return questions.questionnaire(player.t)


page_sequence = [
    *(Instructions, *quiz.PAGES, *practice.PAGES, Change),
    *(ChooseRule, WaitForRule, ApplyRule, WaitForOutcome, Results, Questionnaire),
]
