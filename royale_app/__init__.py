"""Battle royale: players of unequal skill shoot in turn until one is left. A round is one player's turn."""

from collections.abc import Sequence
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import context, draws, flow, markup, quiz, seating
from seatlab.kit.groups import game, numbers
from seatlab.kit.questions import Choice

from . import rules
from .settings import Settings as Settings

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = game.INTERNAL_FIELDS


class C(BaseConstants):
    NAME_IN_URL = "contest"
    PLAYERS_PER_GROUP = None  # a setting
    NUM_ROUNDS = game.MAX_ROUNDS  # a session gets only max_turns of them


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    def get_shooter(self) -> "Player":
        return next(player for player in self.get_players() if player.shooter)


class Player(game.GroupPlayer):
    hit_rate = models.IntegerField(doc="The chance that this seat's aimed shot hits, in percent.")
    luck = models.IntegerField(
        doc="Drawn always, from 1 to 100. An aimed shot hits if it is at most hit_rate."
    )
    shooter = models.BooleanField(initial=False, doc="1 if it was this seat's turn.")
    target = models.IntegerField(doc="The position that the shooter aimed at, or 0 for a deliberate miss.")
    eliminated = models.BooleanField(
        doc="1 if this seat was hit in this turn, be it by a default shot. It then has no further rows."
    )

    def name_of(self, position: int) -> str:
        return self.t("you" if position == self.id_in_group else "other", position=position)

    def shot(self) -> str:
        """What happened in this round."""
        shooter, hit = self.group.get_shooter(), any(each.eliminated for each in self.group.get_players())
        key = "wasted" if shooter.target == rules.NOBODY else "hit" if hit else "missed"
        return self.t(
            f"shot.{key}", shooter=self.name_of(shooter.id_in_group), target=self.name_of(shooter.target)
        )

    def rates(self) -> list[tuple[str, str]]:
        t, rates = self.t, self.settings.hit_rates.items()
        return [(t("other", position=position), t("rates.percent", rate=rate)) for position, rate in rates]

    def vars_for_templates(self) -> dict[str, Any]:
        own = {"position": self.id_in_group, "rate": self.hit_rate, "turn": self.round_number}
        return own | {"turns": self.settings.max_turns, "prize": numbers.points(self.t, self.settings.prize)}

    def quiz_items(self) -> list[quiz.QuizItem]:
        def item(name: str, options: Sequence[str], right: int) -> quiz.QuizItem:
            question = self.t(f"quiz.{name}.question", turns=self.settings.max_turns)
            labels = [self.t(f"quiz.{name}.{option}") for option in options]
            return quiz.QuizItem(question, labels, right, self.t(f"quiz.{name}.hint"))

        return [
            item("chance", ("target", "shooter", "half"), 1),
            item("miss", ("nothing", "out", "again"), 0),
            item("cap", ("nobody", "best", "shared"), 2),
        ]

    def history(self, rounds: Sequence["Player"]) -> markup.Markup:
        t, rows = self.t, [(f"{each.round_number}{each.marks()}", each.shot()) for each in rounds]
        return markup.table(
            t("history.caption"), [t("history.turn"), t("history.shot")], rows, style="events"
        )

    def state(self) -> dict[str, Any]:
        return {
            "round": self.round_number,
            "max_turns": self.settings.max_turns,
            "position": self.id_in_group,
            "hit_rates": [[each.id_in_group, each.hit_rate] for each in self.group.get_players()],
        }


def creating_session(subsession: Subsession) -> None:
    rates, seed = context.app_settings(subsession).hit_rates, seating.session_info(subsession.session)["seed"]
    for players in game.set_up(subsession, with_bench=True):
        first = players[0]
        first.shooter = first.round_number == 1
        luck = draw_luck(seed, first.round_number, first.matching_group)
        for player in players:
            player.hit_rate, player.luck = rates[player.id_in_group], luck


def draw_luck(seed: int, turn: int, group: int) -> int:
    return draws.rng(seed, "luck", turn, group).randint(1, 100)


class Instructions(flow.InstructionsPage):
    pass


class Shoot(flow.MovePage):
    step = "shoot.title"
    form_fields = ["target"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.shooter

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        t, rates = player.t, {other.id_in_group: other.hit_rate for other in player.get_others_in_group()}
        options = [(position, t("shoot.aim", position=position, rate=rates[position])) for position in rates]
        options.append((rules.NOBODY, t("shoot.miss")))
        refusal = t("shoot.refused", positions=", ".join(map(str, rates)))
        return [Choice(field="target", label=t("shoot.question"), options=options, refusal=refusal)]


class WaitForShot(flow.RoundWaitPage):
    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        players, turn, shooter = group.get_players(), group.round_number, group.get_shooter()
        settings, hit = shooter.settings, rules.hits(shooter.target, shooter.hit_rate, shooter.luck)
        left = {
            each.id_in_group: each for each in players if not (hit and each.id_in_group == shooter.target)
        }
        for player in players:
            player.eliminated = player.id_in_group not in left
            player.pay(rules.payoff(player.id_in_group, left, turn, settings.max_turns, settings.prize))
        if not rules.is_over(left, turn, settings.max_turns):
            following = rules.next_shooter(shooter.id_in_group, left)
            for player in game.go_on(left.values()):
                player.shooter = player.id_in_group == following


class Results(flow.ResultsPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        left = [each.id_in_group for each in player.group.get_players() if not each.eliminated]
        return {
            "count": len(left),
            "positions": ", ".join(map(str, left)),
            "shooter": player.name_of(rules.next_shooter(player.group.get_shooter().id_in_group, left)),
            "payoff": numbers.points(player.t, player.payoff),
        }


page_sequence = [Instructions, *quiz.PAGES, Shoot, WaitForShot, Results]
