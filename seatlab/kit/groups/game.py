"""What a game for fixed groups inherits: its Player, seating the groups, and taking seats out of them."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from otree.api import BaseSubsession, models
from sqlalchemy.ext.declarative import declared_attr

from .. import flow, payment, quiz, seating
from ..context import app_settings, texts_of
from ..fields import exact_field, shared
from ..markup import Markup, join, notice, section
from ..matching import draw_groups
from ..money import Money
from ..wording import Texts
from .numbers import points, rounded
from .settings import MAX_ROUNDS as MAX_ROUNDS
from .settings import GroupSettings

INTERNAL_FIELDS = [*quiz.INTERNAL_FIELDS, "playing", "timed_out", "points_so_far"]


class GroupPlayer(flow.GamePlayer, seating.MatchingFields, quiz.QuizFields):
    __abstract__ = True

    playing = shared(models.BooleanField, "1 once it is certain that the seat has this round.", initial=False)
    timed_out = shared(models.BooleanField, "1 if the seat's decision is a random default.", initial=False)
    points_so_far = shared(exact_field, "The sum of the seat's payoffs up to this round.")
    quiz_1, quiz_2, quiz_3 = (declared_attr(lambda cls: quiz.answer_field()) for _ in range(3))

    def pay(self, payoff: Fraction | int) -> None:
        """Records the round's payoff in points, and what the seat is owed so far in money."""
        before = self.in_round(self.round_number - 1).points_so_far if self.round_number > 1 else 0
        total = Decimal(before) + stored(payoff)
        self.points_so_far = Money(total)
        t, value = self.t, self.settings.point_value
        why = t("kit.pairs.earned.all", total=points(t, total))
        if value:
            why += t("kit.pairs.point_value", value=t.money(value))
        if value and total < 0 and self.settings.forgives_losses():
            total, why = Decimal(0), why + t("kit.groups.no_loss")
        payment.settle(self, stored(payoff), owed=stored(Fraction(total * value)), explanation=why)

    def is_playing(self) -> bool:
        return self.playing

    def goes_on(self) -> bool:
        """Whether a seat whose round is settled has another."""
        last = self.settings.rounds_needed(seating.session_info(self.session)["seed"])
        return self.round_number < last and self.in_round(self.round_number + 1).playing

    def stops_early(self) -> bool:
        return not self.goes_on()

    def frame(self) -> dict[str, Any]:
        return _instruction_parts(self.t, self.settings)

    def heading(self, step: str, done: int) -> dict[str, Any]:
        t = self.t
        return {"title": t("title", number=self.round_number, step=t(step))}

    def timeout_notices(self) -> Markup:
        """The others too must not take a default for a choice."""
        others = sum(other.timed_out for other in self.get_others_in_group())
        return join(
            notice(self.t("kit.pairs.timeout.own")) if self.timed_out else "",
            notice(self.t("kit.groups.timeouts", count=others)) if others else "",
        )

    def whole_history(self) -> Markup:
        return self.explained_history(self.in_all_rounds())


@lru_cache(maxsize=256)
def _instruction_parts(t: Texts, settings: GroupSettings) -> dict[str, Any]:
    seconds = settings.seconds_to_chat()
    overview = t(f"kit.groups.{'overview_with_chat' if seconds else 'overview'}", players=settings.players)
    if seconds:
        overview += t("kit.chat.allowed", seconds=seconds)
    timeouts, fee = t("kit.timeouts") if settings.timeout_seconds else "", t.money(settings.participation_fee)
    if settings.point_value:
        value = t("kit.pairs.point_value", value=t.money(settings.point_value))
        losses = (
            "kit.groups.no_loss" if settings.forgives_losses() else "losses" if settings.can_lose() else ""
        )
        pay = join(t("kit.groups.payment", fee=fee), t(losses) if losses else "", value)
    else:
        pay = t("kit.pairs.payment.fee_only", fee=fee) if settings.participation_fee else Markup()
    return {
        "overview": section(t("kit.pairs.heading.overview"), overview, timeouts),
        "payment": section(t("kit.pairs.heading.payment"), pay) if pay else "",
    }


def set_up(
    subsession: BaseSubsession, *, with_bench: bool = False, roles: Sequence[str] = ()
) -> list[list[Any]]:
    """For creating_session. Returns the round's groups, each in order of position.

    The bench is one more group, for seats that are out of the game. `roles` are this round's, by position.
    """
    settings, info = app_settings(subsession), seating.session_info(subsession.session)
    seats = seating.seats_of(subsession)
    sizes = settings.matching_groups(len(seats))
    groups = draw_groups(info["seed"], 1, seats, sizes, settings.players, info["stratified"])
    players = seating.place(subsession, [*groups, []] if with_bench else groups, sizes, roles)
    if subsession.round_number == 1:
        payment.set_up(subsession)
        for player in players:
            player.playing = True
            texts_of(player)  # refuses bad replacement wording now, not on a page
    return [[players[seat - 1] for seat in group] for group in groups]


def go_on(staying: Collection[GroupPlayer]) -> list[Any]:
    """Gives these members of a group another round, and returns their players in it.

    The others move to the bench. There no wait page waits for them, and they get no row in the dataset.
    """
    following = [player.in_round(player.round_number + 1) for player in staying]
    for player in following:
        player.playing = True
    for member in following[0].group.get_players():
        if not member.playing:
            member.group = member.subsession.get_groups()[-1]
    return following


def stored(amount: Fraction | int) -> Decimal:
    """A share such as a third has no exact decimal."""
    return rounded(amount, Money.storage_places)
