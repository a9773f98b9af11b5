"""What a two-player game inherits: its Player, the message pages, and setting up its session."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from otree.api import BaseSubsession, models

from .. import flow, payment, quiz, seating
from ..context import app_settings
from ..draws import rng
from ..fields import exact_field, shared
from ..markup import Markup, callout, escape, facts, join, notice, table
from ..money import Money
from ..questions import ShortText
from . import instructions
from .framing import Arrangement, View, deal_arrangements
from .partners import draw_partners
from .settings import MAX_ROUNDS as MAX_ROUNDS

INTERNAL_FIELDS = [*quiz.INTERNAL_FIELDS, "possible_partners", "timed_out", "points_to_pay"]


class PairPlayer(flow.GamePlayer, seating.MatchingFields, quiz.QuizFields):
    __abstract__ = True

    match = shared(models.IntegerField, "The match, from 1. Under partner matching each has its own partner.")
    match_round = shared(models.IntegerField, "The round within the match, from 1.")
    match_length = shared(
        models.IntegerField, "Rounds that the match had. Under a stopping rule no seat knew it beforehand."
    )
    paid_round = shared(models.BooleanField, "1 if this round's payoff counts for the payment.")
    message = shared(
        models.LongStringField, "What this seat wrote to its partner before the decision.", blank=True
    )
    story = shared(models.StringField, "The cover story that this seat read: its name, or the study's text.")
    labels = shared(models.StringField, "The set of labels that this seat saw; custom for a study's own.")
    label_meaning = shared(
        models.StringField,
        "standard: the set's first label meant cooperating, or the lowest offer. reversed: its last did.",
    )
    option_order = shared(
        models.StringField,
        "standard: cooperating, accepting or the lowest offer was listed first. reversed: it was last.",
    )
    pronoun = shared(models.StringField, "The pronoun for the partner that this seat read: they, he or she.")
    partner_is_person = shared(
        models.BooleanField, "1 if this seat was told that its partner is a person, whether or not that held."
    )
    own_goal = shared(models.StringField, "The goal that this seat was given: own gain, common gain or none.")

    possible_partners = shared(models.IntegerField, "How many seats can become this seat's partner.")
    timed_out = shared(models.BooleanField, "1 if the seat's decision is a random default.", initial=False)
    points_to_pay = shared(exact_field, "The sum of the payoffs that count for the payment, so far.")

    def outcome(self, view: View) -> dict[str, object]:
        """A settled round for the result and the history, by keys under `history.` in the app's wording."""
        raise NotImplementedError

    def memory(self) -> dict[str, Any]:
        """A settled round, as a strategy remembers it."""
        raise NotImplementedError

    @property
    def view(self) -> View:
        return View(self.t, self.settings, Arrangement(*map(self.field_maybe_none, Arrangement._fields)))

    @property
    def partner(self) -> Any:
        return self.get_others_in_group()[0]

    def pay(self, payoff: Decimal | int) -> None:
        """Records the round's payoff in points, and what the seat is owed so far in money."""
        before = self.in_round(self.round_number - 1).points_to_pay if self.round_number > 1 else 0
        points = Decimal(before) + (payoff if self.paid_round else 0)
        self.points_to_pay = Money(points)
        if not self.paid_round:
            payment.settle(self, Decimal(payoff))
            return
        t, settings, _ = view = self.view
        why = t(f"kit.pairs.earned.{settings.paid_matches}", total=view.amount(points), match=self.match)
        if settings.unit == "points":
            why += t("kit.pairs.point_value", value=t.money(settings.point_value))
        payment.settle(self, Decimal(payoff), owed=points * settings.point_value, explanation=why)

    def state(self) -> dict[str, Any]:
        settings = self.settings
        remembered = self.earlier_rounds() if settings.matching == "partner" else []
        return {
            "match": self.match,
            "round": self.match_round,
            "rounds": settings.rounds or None,
            "continuation_probability": float(settings.continuation_probability),
            "history": [each.memory() for each in remembered],
            "partner_message": (settings.messages and self.partner.field_maybe_none("message")) or "",
        }

    def earlier_rounds(self) -> list[Any]:
        """Of this match."""
        number = self.round_number
        return self.in_rounds(number - self.match_round + 1, number - 1) if self.match_round > 1 else []

    def ends_session(self) -> bool:
        last_match = self.match == self.settings.matches and self.match_round == self.match_length
        return last_match or self.round_number == self.settings.most_rounds

    def frame(self) -> dict[str, Any]:
        return instructions.parts(self.view, self.possible_partners)

    def heading(self, step: str, done: int) -> dict[str, Any]:
        t, settings, places = self.t, self.settings, []
        if settings.matches > 1:
            places.append(t("kit.pairs.place.match", match=self.match, matches=settings.matches))
        if settings.longest_match > 1:
            key = "kit.pairs.place.round_of" if settings.rounds else "kit.pairs.place.round"
            places.append(t(key, round=self.match_round, rounds=settings.rounds))
        title = join(Markup(" · ").join(places), ": " if places else "", t(step))
        # Under a stopping rule the bar would give the length away.
        return {"title": title, "progress": 100 * done // settings.most_rounds if settings.rounds else None}

    def news(self) -> Markup:
        if self.round_number == 1 or self.possible_partners == 1:
            return Markup()
        if self.settings.matching == "stranger":
            return callout(self.t("kit.pairs.partners.redrawn"))
        return callout(self.t("kit.pairs.partners.new")) if self.match_round == 1 else Markup()

    def said(self) -> Markup:
        return escape(" ".join((self.field_maybe_none("message") or "").split()))

    def timeout_notices(self) -> Markup:
        """A partner too must not take a default for a choice."""
        late = ["own" if each == self else "partner" for each in self.group.get_players() if each.timed_out]
        return join(*(notice(self.t(f"kit.pairs.timeout.{whose}")) for whose in late))

    def result(self) -> Markup:
        t, settings, _ = view = self.view
        rows = [(t(f"history.{key}"), cell) for key, cell in self.outcome(view).items()]
        if settings.longest_match > 1:
            rows.append(_total(view, [*self.earlier_rounds(), self]))
        return facts(rows, total=settings.longest_match > 1)

    def history(self, rounds: Sequence[Any]) -> Markup:
        t, _, _ = view = self.view
        head = [t("kit.pairs.history.round"), *(t(f"history.{key}") for key in rounds[0].outcome(view))]
        rows = [(f"{each.match_round}{each.marks()}", *each.outcome(view).values()) for each in rounds]
        total = Markup("<p>{}: {}</p>").format(*_total(view, rounds))
        return table(t("kit.pairs.history.caption"), head, rows, style="rounds") + total


def _total(view: View, rounds: Sequence[PairPlayer]) -> tuple[Markup, Markup]:
    label = view.t("kit.pairs.match_total" if view.settings.matches > 1 else "kit.pairs.total")
    return label, view.amount(sum(Decimal(each.payoff) for each in rounds))


class MessagePage(flow.QuestionPage):
    step = "kit.pairs.messages.title"
    form_fields = ["message"]

    @staticmethod
    def is_displayed(player: PairPlayer) -> bool:
        return player.settings.messages

    @staticmethod
    def questions(player: PairPlayer) -> list[ShortText]:
        label, length = player.t("kit.pairs.messages.question"), player.settings.message_length
        return [ShortText(field="message", label=label, max_length=length, required=False, wide=True)]

    @staticmethod
    def js_vars(player: flow.GamePlayer) -> dict[str, Any]:
        """Both write at the same time."""
        return {key: value for key, value in player.state().items() if key != "partner_message"}


class WaitForMessages(flow.RoundWaitPage):
    is_displayed = staticmethod(MessagePage.is_displayed)


def set_up(subsession: BaseSubsession) -> None:
    """For creating_session. In round 1 it seats the pairs of all rounds, and fills PairPlayer's fields."""
    if subsession.round_number > 1:
        return
    payment.set_up(subsession)
    settings, info = app_settings(subsession), seating.session_info(subsession.session)
    seed, seats, starters = info["seed"], seating.seats_of(subsession), subsession.get_players()
    sizes, lengths = settings.matching_groups(len(seats)), settings.match_lengths(seed)
    partners = draw_partners(seed, settings, seats, info["stratified"])
    wishes, kinds = [each.settings for each in starters], list(map(seating.seat_kind, starters))
    arrangements = deal_arrangements(info, wishes, kinds, partners.by_round[0], sizes)
    shown = list(map(_shown_to, starters, arrangements))
    drawn = rng(seed, "paid match").randint(1, len(lengths))
    places = [(match, n + 1, length) for match, length in enumerate(lengths, 1) for n in range(length)]
    for each, pairs, place in zip(
        subsession.in_rounds(1, len(places)), partners.by_round, places, strict=True
    ):
        for number, player in enumerate(seating.place(each, pairs, sizes), 1):
            player.match, player.match_round, player.match_length = place
            player.paid_round = settings.pays and (settings.paid_matches == "all" or player.match == drawn)
            player.possible_partners = partners.possible[number]
            for field, value in shown[number - 1].items():
                setattr(player, field, value)


def _shown_to(player: PairPlayer, arrangement: Arrangement) -> dict[str, object]:
    settings = player.view.settings  # a view refuses bad replacement wording now, not on a page
    if seating.seat_kind(player) == "human":
        settings.check_people()
    told = {name: getattr(settings, name) for name in ("story", "pronoun", "partner_is_person", "own_goal")}
    return told | (arrangement._asdict() if settings.has_options else {}) | {"labels": settings.label_set}
