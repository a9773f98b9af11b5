"""The pirate game: in order of rank, pirates propose how to share the gold until a plan passes."""

from collections.abc import Mapping, Sequence
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import context, fields, flow, markup, quiz
from seatlab.kit.groups import chart, game, numbers
from seatlab.kit.questions import Choice, WholeNumber

from . import rules
from .settings import Settings as Settings

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = game.INTERNAL_FIELDS
PARTNER_FIELDS = {"offer": rules.SHARE_FIELDS[0]}  # so that a default plan is not exported through its copies


class C(BaseConstants):
    NAME_IN_URL = "crew"
    PLAYERS_PER_GROUP = None  # a setting
    NUM_ROUNDS = rules.MOST_PIRATES - 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    """The pirates who are left. A pirate's rank is its position, so in round k pirate k proposes."""

    def plan(self) -> list[int]:
        players = self.get_players()
        return [getattr(players[0], field) for field in rules.SHARE_FIELDS[: len(players)]]

    def votes(self) -> list[bool]:
        return [voter.accept for voter in self.get_players()[1:]]


_SHARE = "The coins that this proposer's plan gives to pirate {} of those left; 1 is the proposer."


class PlanFields:
    locals().update(
        {
            name: fields.shared(models.IntegerField, _SHARE.format(n))
            for n, name in enumerate(rules.SHARE_FIELDS, 1)
        }
    )


class Player(game.GroupPlayer, PlanFields):
    offer = models.IntegerField(doc="The coins that the plan gives to this voter.")
    accept = models.BooleanField(doc="1 if this voter accepted the plan. The proposer counts as accepting.")
    passed = models.BooleanField(doc="1 if the plan passed, be it with defaults. That ends the group's game.")

    def names(self) -> list[str]:
        """Of the pirates who are left."""
        t, crew = self.t, self.group.get_players()
        return [t("you" if each == self else "other", position=each.id_in_group) for each in crew]

    def tally(self) -> str:
        votes = self.group.votes()
        return self.t("results.tally", votes=1 + sum(votes), pirates=1 + len(votes))

    def vars_for_templates(self) -> dict[str, Any]:
        pirates = self.settings.players - self.round_number + 1
        return {"position": self.id_in_group, "pirates": pirates, "needed": rules.votes_needed(pirates)}

    def quiz_items(self) -> list[quiz.QuizItem]:
        t, players = self.t, self.settings.players
        needed = rules.votes_needed(players)
        counts = sorted({1, needed, needed + 1, players})
        asked = t("quiz.votes.question", players=players)
        fates = [t(f"quiz.fails.{fate}") for fate in ("again", "out", "equal")]
        return [
            quiz.QuizItem(asked, list(map(str, counts)), counts.index(needed), t("quiz.votes.hint")),
            quiz.QuizItem(t("quiz.fails.question"), fates, 1, t("quiz.fails.hint")),
            quiz.QuizItem(t("quiz.against.question"), [t("kit.yes"), t("kit.no")], 0, t("quiz.against.hint")),
        ]

    def history(self, rounds: Sequence["Player"]) -> markup.Markup:
        t = self.t
        head = [t("history.proposer"), t("history.plan"), t("results.votes")]
        rows = [
            (
                t("other", position=each.round_number) + each.marks(),
                ", ".join(map(str, each.group.plan())),
                each.tally(),
            )
            for each in rounds
        ]
        return markup.table(t("history.caption"), head, rows, style="events")

    def state(self) -> dict[str, Any]:
        pirates, gold = len(self.group.get_players()), self.settings.gold
        state = {"round": self.round_number, "position": self.id_in_group, "pirates": pirates, "gold": gold}
        if self.role == "voter":
            state |= {"plan": self.group.plan(), "distance": self.id_in_group - self.round_number}
        return state


def creating_session(subsession: Subsession) -> None:
    roles = ["out"] * (subsession.round_number - 1) + ["proposer"] + ["voter"] * rules.MOST_PIRATES
    game.set_up(subsession, with_bench=True, roles=roles)


def vars_for_plan(player: Player) -> dict[str, Any]:
    plan = player.group.plan()
    bars = chart.bars(player.t, dict(enumerate(plan, player.round_number)), marked=player.id_in_group)
    return {"shares": list(zip(player.names(), plan, strict=True)), "chart": bars}


class Instructions(flow.InstructionsPage):
    pass


class Propose(flow.MovePage):
    step = "propose.title"
    form_fields = rules.SHARE_FIELDS

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.playing and player.role == "proposer"

    @staticmethod
    def questions(player: Player) -> list[WholeNumber]:
        t, gold = player.t, player.settings.gold
        return [
            WholeNumber(field=field, label=t("propose.share", pirate=name), minimum=0, maximum=gold)
            for field, name in zip(rules.SHARE_FIELDS, player.names(), strict=False)
        ]

    @classmethod
    def error_message(cls, player: Player, values: Mapping[str, Any]) -> Any:
        if problems := super().error_message(player, values):
            return problems
        total, gold = sum(values.values()), player.settings.gold
        key = "propose.too_many" if total > gold else "propose.too_few"
        return player.t(key, total=total, gold=gold, gap=abs(total - gold)) if total != gold else None

    @classmethod
    def before_next_page(cls, player: Player, timeout_happened: bool) -> None:
        voters = player.get_others_in_group()
        if timeout_happened:  # shares that were drawn one by one would not add up
            player.timed_out, generator = True, context.seat_rng(player, "default plan")
            drawn = rules.random_plan(len(voters) + 1, player.settings.gold, generator)
            for field, share in zip(rules.SHARE_FIELDS, drawn, strict=False):
                setattr(player, field, share)
        for voter, share in zip(voters, player.group.plan()[1:], strict=True):
            voter.offer = share


class WaitForPlan(flow.RoundWaitPage):
    pass


class Vote(flow.MovePage):
    step = "vote.title"
    form_fields = ["accept"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.playing and player.role == "voter"

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        options = [(True, player.t("vote.accept")), (False, player.t("vote.reject"))]
        return [Choice(field="accept", label=player.t("vote.question"), options=options, compact=True)]

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        own = {"proposer": player.names()[0], "offer": player.offer}
        return vars_for_plan(player) | own | {"is_default": player.group.get_players()[0].timed_out}


class WaitForVotes(flow.RoundWaitPage):
    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        players, votes = group.get_players(), group.votes()
        for player, payoff in zip(players, rules.payoffs(group.plan(), votes), strict=True):
            player.passed = rules.passes(votes)
            player.pay(payoff)
        if not rules.passes(votes):
            game.go_on(players[1:])


class Results(flow.ResultsPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        own = {"proposer": player.round_number, "following": player.round_number + 1}
        return vars_for_plan(player) | own | {"payoff": numbers.points(player.t, player.payoff)}


page_sequence = [Instructions, *quiz.PAGES, Propose, WaitForPlan, Vote, WaitForVotes, Results]
