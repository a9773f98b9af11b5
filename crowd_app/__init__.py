"""Games in which a whole group moves at once, round after round. Each is a module in rules/."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from otree.api import BaseConstants, BaseGroup, BaseSubsession, models

from seatlab.kit import chat, context, draws, fields, flow, markup, money, quiz, seating
from seatlab.kit.groups import chart, numbers
from seatlab.kit.groups import game as groups
from seatlab.kit.questions import Choice, WholeNumber

from .rules import PUNISH_FIELDS, Game, Move, Outcome
from .settings import Settings as Settings
from .voice import Voice, voice

doc = __doc__
SEAT_FIELDS = quiz.SEAT_FIELDS
INTERNAL_FIELDS = [*groups.INTERNAL_FIELDS, "punishment_timed_out"]
_TARGETS = list(enumerate(PUNISH_FIELDS, 1))
_PUNISH = "Deduction points that this seat assigned to position {}. Only with punishment."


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


class PunishFields:
    """One for each position in a group."""

    locals().update({name: fields.shared(models.IntegerField, _PUNISH.format(n)) for n, name in _TARGETS})


class Player(groups.GroupPlayer, PunishFields):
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
    payoff_before_punishment = fields.exact_field("The payoff of the first stage. Only with punishment.")
    punishment_received = models.IntegerField(
        doc="Deduction points that the others assigned to this seat. Only with punishment."
    )
    punishment_timed_out = models.BooleanField(doc="1 if time ran out, so that the seat assigned no points.")

    @property
    def say(self) -> Voice:
        return voice(self.t, self.settings)

    def value(self) -> int:
        return self.field_maybe_none("valuation") or 0

    def punishes(self) -> bool:
        return self.playing and self.settings.rules.second_stage() is not None

    def assigned_to(self, position: int) -> int:
        return self.field_maybe_none(PUNISH_FIELDS[position - 1]) or 0

    def assigned(self) -> int:
        return sum(self.assigned_to(position) for position, _ in _TARGETS)

    def known_result(self, rules: Game) -> Decimal | None:
        return Decimal(self.group_result) if rules.informs(self.action) else None

    def first_stage(self, say: Voice) -> dict[str, object]:
        """By label, as is `settlement`."""
        t, result, valuation = say.t, self.known_result(say.game), self.field_maybe_none("valuation")
        return {
            **({} if valuation is None else {t("valuation"): valuation}),
            say("action"): say.action(self.action),
            say("result"): t("unknown") if result is None else numbers.number(t, result),
        }

    def settlement(self, say: Voice) -> dict[str, object]:
        rows: dict[str, object] = {}
        if say.game.second_stage():
            rows = {say("punish.assigned"): self.assigned(), say("punish.received"): self.punishment_received}
        return rows | {say.t("payoff"): numbers.points(say.t, self.payoff)}

    def punishment_notices(self) -> markup.Markup:
        """Nobody must take a timeout for mercy."""
        others = sum(other.punishment_timed_out for other in self.get_others_in_group())
        own = markup.notice(self.say("punish.own_timeout")) if self.punishment_timed_out else ""
        return markup.join(own, markup.notice(self.say("punish.timeouts", count=others)) if others else "")

    def everybody(self) -> list[tuple[str, str, str]]:
        """The payoffs are those before any punishment, since the final ones would show who punished."""
        t, say, players = self.t, self.say, self.group.get_players()
        names = [t("you" if each == self else "other", position=each.id_in_group) for each in players]
        payoffs = [numbers.number(t, payoff) for payoff in self.group.outcome().payoffs]
        return list(zip(names, [say.action(each.action) for each in players], payoffs, strict=True))

    def vars_for_templates(self) -> dict[str, Any]:
        return {"say": self.say}

    def quiz_items(self) -> list[quiz.QuizItem]:
        return self.say.quiz_items()

    def heading(self, step: str, done: int) -> dict[str, Any]:
        t, rounds = self.t, self.settings.rounds
        title = t("title", number=self.round_number, rounds=rounds, step=t(step))
        return {"title": title, "progress": 100 * done // rounds}

    def history(self, rounds: Sequence["Player"]) -> markup.Markup:
        say, t = self.say, self.t
        summaries = {each.round_number: each.first_stage(say) | each.settlement(say) for each in rounds}
        head = [t("kit.pairs.history.round"), *summaries[1]]
        rows = [
            (f"{each.round_number}{each.marks()}", *summaries[each.round_number].values()) for each in rounds
        ]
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
        received = {"punishment_received": self.punishment_received} if rules.second_stage() else {}
        return received | {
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


def settle_round(players: list[Player], payoffs: Sequence[Fraction | int]) -> None:
    for player, payoff in zip(players, payoffs, strict=True):
        player.pay(payoff)
    if players[0].round_number < players[0].settings.rounds:
        groups.go_on(players)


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
            if player.punishes():
                player.payoff_before_punishment = money.Money(groups.stored(outcome.payoffs[place]))
        if not players[0].punishes():
            settle_round(players, outcome.payoffs)


class Punish(flow.QuestionPage):
    """No MovePage: when time runs out, nobody is to be punished by lot."""

    only_with = "punishment"
    step = "punish_step"
    timeout_flag = "punishment_timed_out"
    form_fields = PUNISH_FIELDS

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return player.punishes()

    @staticmethod
    def questions(player: Player) -> list[WholeNumber]:
        say, limit = player.say, player.settings.rules.second_stage().limit
        return [
            WholeNumber(
                field=PUNISH_FIELDS[other.id_in_group - 1],
                label=say("punish.question", position=other.id_in_group, action=other.action),
                minimum=0,
                maximum=limit,
            )
            for other in player.get_others_in_group()
        ]

    @staticmethod
    def js_vars(player: Player) -> dict[str, Any]:
        return player.state() | {"actions": [each.action for each in player.group.get_players()]}

    @classmethod
    def before_next_page(cls, player: Player, timeout_happened: bool) -> None:
        super().before_next_page(player, timeout_happened)
        player.punishment_timed_out = timeout_happened


class WaitForPunishment(flow.RoundWaitPage):
    only_with = "punishment"
    is_displayed = staticmethod(Punish.is_displayed)

    @staticmethod
    def after_all_players_arrive(group: Group) -> None:
        players = group.get_players()
        stage, payoffs = players[0].settings.rules.second_stage(), []
        for player, before in zip(players, group.outcome().payoffs, strict=True):
            player.punishment_received = sum(each.assigned_to(player.id_in_group) for each in players)
            payoffs.append(stage.payoff(before, player.assigned(), player.punishment_received))
        settle_round(players, payoffs)


class Results(flow.ResultsPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        say, t, outcome = player.say, player.t, player.group.outcome()
        informed = say.game.informs(player.action)
        verdict = say.game.own_verdict(outcome, player.action, player.won) if outcome.won else outcome.verdict
        rows = list(player.first_stage(say).items())
        rows += [say.fact(*fact) for fact in outcome.facts.items() if informed]
        if player.punishes():
            rows.append((say("punish.before"), numbers.points(t, player.payoff_before_punishment)))
        rows += player.settlement(say).items()
        if player.settings.rounds > 1:
            rows.append((t("kit.pairs.total"), numbers.points(t, player.points_so_far)))
        told = say(f"verdict.{verdict}", winners=sum(outcome.won or ())) if verdict and informed else ""
        return {"verdict": told, "facts": markup.facts(rows)}


page_sequence = [
    *(Instructions, *quiz.PAGES, *chat.PAGES),
    *(Decide, WaitForGroup, Punish, WaitForPunishment, Results),
]
