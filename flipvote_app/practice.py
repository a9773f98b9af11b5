"""The four practice rounds, one for each rule, against drawn members."""

from decimal import Decimal
from typing import Any

from seatlab.kit.flow import GamePage, GamePlayer
from seatlab.kit.markup import Markup, join, notice
from seatlab.kit.questions import Choice
from seatlab.kit.seating import seat_kind, session_info

from . import feedback, questions, rules
from .draws import PracticeDraws, draw_practice


class _Practice(GamePage):
    rule: str
    explains_timeout = True

    @staticmethod
    def is_displayed(player: GamePlayer) -> bool:
        return player.round_number == 1 and player.settings.practice and seat_kind(player) != "scripted"

    @classmethod
    def vars_for_template(cls, player: GamePlayer) -> dict[str, Any]:
        return _round(player, cls.rule)


class PracticeReport(_Practice):
    rule = "AGV"
    form_fields = ["practice_report"]

    @staticmethod
    def questions(player: GamePlayer) -> list[Choice]:
        return [questions.decision(player.t, player.settings.values, "AGV", "practice_")]


class PracticeResult(_Practice):
    rule = "AGV"


class PracticeVote(_Practice):
    rule = "SM"
    form_fields = ["practice_vote"]

    @staticmethod
    def questions(player: GamePlayer) -> list[Choice]:
        return [questions.decision(player.t, player.settings.values, "SM", "practice_")]


class PracticeEnd(_Practice):
    """The vote's result, and the two rounds in which there is nothing to decide."""

    long = True

    @staticmethod
    def vars_for_template(player: GamePlayer) -> dict[str, Any]:
        title = player.t("practice.last_title", first=rules.RULES.index("SM") + 1, rounds=len(rules.RULES))
        undecided = [_round(player, rule) for rule in ("NSQ", "RAND")]
        return {"title": title, "vote": _round(player, "SM"), "undecided": undecided}


def _round(player: GamePlayer, rule: str) -> dict[str, Any]:
    t, seed = player.t, session_info(player.session)["seed"]
    draws = draw_practice(seed, player.settings.values, player.participant.id_in_session, rule)
    return {
        "title": t("practice.title", round=rules.RULES.index(rule) + 1, rounds=len(rules.RULES)),
        "rule_in_force": feedback.rule_in_force(t, "practice.rule", rule),
        "valuation": t.money(draws.valuations[0], signed=True),
        "result": _result(player, rule, draws),
    }


def _result(player: GamePlayer, rule: str, draws: PracticeDraws) -> Markup:
    t, (valuations, reports, votes, coin) = player.t, draws
    field = questions.DECISION_FIELDS.get(rule)
    answer = player.field_maybe_none(f"practice_{field}") if field else None
    if answer is not None and rule == "AGV":
        reports[0] = Decimal(answer)
    elif answer is not None:
        votes[0] = answer
    outcome = rules.play(player.settings.values, rule, valuations, reports=reports, votes=votes, coin=coin)
    decision = reports[0] if rule == "AGV" else votes[0] if rule == "SM" else None
    played = feedback.Played(
        rule, valuations[0], decision, outcome.provision, outcome.transfers[0], outcome.payoffs[0]
    )
    late = notice(t(f"timeout.{field}")) if field and answer is None else ""
    return join(late, feedback.result(t, played, others=reports[1:] if rule == "AGV" else votes[1:]))


PAGES = [PracticeReport, PracticeResult, PracticeVote, PracticeEnd]
