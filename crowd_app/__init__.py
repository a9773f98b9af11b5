"""Games in which a whole group moves at once, round after round. Each is a module in rules/."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import context, draws, fields, flow, markup, money, quiz, seating
from seatlab.kit.groups import chart, numbers
from seatlab.kit.groups import game as groups
from seatlab.kit.questions import Choice, WholeNumber

from .rules import Game, Move, Outcome
from .settings import Settings as Settings
from .voice import Voice, voice

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = groups.INTERNAL_FIELDS


class C(BaseConstants):
    NAME_IN_URL = "group"
    PLAYERS_PER_GROUP = None  # a setting
    NUM_ROUNDS = groups.MAX_ROUNDS  # a session gets only those that it plays


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    def outcome(self) -> Outcome:
        players = self.get_players()
        moves = [Move(each.action, each.value(), each.field_maybe_none("tie_rank") or 0) for each in players]
        return players[0].settings.rules.play(moves)


class Player(groups.GroupPlayer):
    game = models.StringField(doc="The game that was played, such as guess or auction.")
    valuation = models.IntegerField(doc="The seat's private value in this round. Only in the auction.")
    tie_rank = models.IntegerField(
        doc="Drawn with the valuation. Of equal highest bids, the lowest rank wins."
    )
    action = models.IntegerField(
        doc="The guess, claim, contribution or bid; 1 for going to the bar or for the costly dish, else 0."
    )
    group_result = fields.exact_field(
        "What the round came to, with any defaults in it: the target, the number at the bar, the sum of "
        "claims or of contributions, the number of costly dishes, or the price."
    )
    won = models.BooleanField(doc="1 if the seat won, be it with a default. Only in guess and auction.")

    @property
    def say(self) -> Voice:
        return voice(self.t, self.settings)

    def value(self) -> int:
        return self.field_maybe_none("valuation") or 0

    def known_result(self, rules: Game) -> Decimal | None:
        return Decimal(self.group_result) if rules.informs(self.action) else None

    def summary(self, say: Voice) -> dict[str, object]:
        """A settled round, by label. The payoff comes last."""
        t, result, valuation = say.t, self.known_result(say.game), self.field_maybe_none("valuation")
        return {
            **({} if valuation is None else {t("valuation"): valuation}),
            say("action"): say.action(self.action),
            say("result"): t("unknown") if result is None else numbers.number(t, result),
            t("payoff"): numbers.points(t, self.payoff),
        }

    def vars_for_templates(self) -> dict[str, Any]:
        return {"say": self.say, "rounds": self.settings.rounds}

    def quiz_items(self) -> list[quiz.QuizItem]:
        return self.say.quiz_items()

    def heading(self, step: str, done: int) -> dict[str, Any]:
        return super().heading(step, done) | {"progress": 100 * done // self.settings.rounds}

    def history(self, rounds: Sequence["Player"]) -> markup.Markup:
        say, t = self.say, self.t
        head = [t("kit.pairs.history.round"), *rounds[0].summary(say)]
        rows = [(each.round_number, *each.summary(say).values()) for each in rounds]
        results = {each.round_number: each.known_result(say.game) for each in rounds}
        bars = chart.bars(t, results, marked=len(rounds), limit=say.game.limit())
        figure = markup.Markup("<figure><figcaption>{}</figcaption>{}</figure>").format(say("chart"), bars)
        return markup.join(
            figure if len(rounds) > 1 else "", markup.table(t("history"), head, rows, "rounds")
        )

    def state(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "settings": {"game": settings.game, **settings.rules.model_dump(mode="json")},
            "round": self.round_number,
            "rounds": settings.rounds,
            "position": self.id_in_group,
            "valuation": self.field_maybe_none("valuation"),
            "bounds": settings.rules.bounds(self.value()),
            "history": [each.memory(settings.rules) for each in self.earlier_rounds()],
        }

    def memory(self, rules: Game) -> dict[str, Any]:
        result = self.known_result(rules)
        return {
            "action": self.action,
            "group_result": None if result is None else money.json_number(result),
            "payoff": money.json_number(Decimal(self.payoff)),
        }


def creating_session(subsession: Subsession) -> None:
    settings, seed = context.app_settings(subsession), seating.session_info(subsession.session)["seed"]
    for players in groups.set_up(subsession):
        for player in players:
            player.game = settings.game
        drawn = draw_values(settings.rules, seed, subsession.round_number, players[0].matching_group)
        for player, (valuation, tie_rank) in zip(players, drawn, strict=False):
            player.valuation, player.tie_rank = valuation, tie_rank


def draw_values(game: Game, seed: int, round_number: int, group: int) -> list[tuple[int, int]]:
    """Each position's valuation and tie rank. Empty in a game without private values."""
    generator = draws.rng(seed, "valuations", round_number, group)
    values = game.valuations(generator)
    return list(zip(values, generator.sample(range(1, len(values) + 1), len(values)), strict=True))


class Instructions(flow.InstructionsPage):
    pass


class Decide(flow.MovePage):
    form_fields = ["action"]

    @staticmethod
    def questions(player: Player) -> list[Choice | WholeNumber]:
        say = player.say
        label, (low, high) = say("question"), say.game.bounds(player.value())
        if say.game.options:
            options = [(action, say.action(action)) for action in range(low, high + 1)]
            return [Choice(field="action", label=label, options=options, compact=True)]
        refusal = say("refused", valuation=player.value())
        return [WholeNumber(field="action", label=label, minimum=low, maximum=high, refusal=refusal)]

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        return {"situation": player.say("situation", valuation=player.value())}


class WaitForGroup(flow.RoundWaitPage):
    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        players, outcome = group.get_players(), group.outcome()
        for place, player in enumerate(players):
            player.group_result = money.Money(groups.stored(outcome.result))
            player.won = outcome.won[place] if outcome.won else None
            player.pay(outcome.payoffs[place])
        if group.round_number < players[0].settings.rounds:
            groups.go_on(players)


class Results(flow.ResultsPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        say, t, outcome = player.say, player.t, player.group.outcome()
        informed = say.game.informs(player.action)
        verdict = ("won" if player.won else "lost") if outcome.won else outcome.verdict
        *known, payoff = player.summary(say).items()
        rows = [*known, *(say.fact(*fact) for fact in outcome.facts.items() if informed), payoff]
        if player.settings.rounds > 1:
            rows.append((t("kit.pairs.total"), numbers.points(t, player.points_so_far)))
        everybody = [
            (
                t("you" if each == player else "other", position=each.id_in_group),
                say.action(each.action),
                numbers.number(t, each.payoff),
            )
            for each in player.group.get_players()
            if say.game.open_actions
        ]
        told = say(f"verdict.{verdict}") if verdict and informed else ""
        return {"verdict": told, "facts": markup.facts(rows), "everybody": everybody}


page_sequence = [Instructions, *quiz.PAGES, Decide, WaitForGroup, Results]
