"""The fields of a two-player game, setting up its session, and paying for a round."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from otree.api import BasePlayer, BaseSubsession, models

from data_export.errors import SeatlabError

from .. import payment, quiz, seating
from ..context import app_settings, settings_of, texts_of
from ..contract import SessionInfo
from ..draws import rng
from ..fields import exact_field, shared
from ..money import Money
from .framing import Layout, View, counterbalance
from .partners import Pairs, draw_partners
from .settings import PairSettings

INTERNAL_FIELDS = ["possible_partners", "timed_out", "points_to_pay"]
_SAME_WITH_MESSAGES = ("labels", "label_meaning", "option_order", "description_order", "story")


class PairFields(seating.MatchingFields, quiz.QuizFields):
    """A mixin for Player."""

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


class Round(NamedTuple):
    subsession: BaseSubsession
    players: list[BasePlayer]  # in seat order


def view_of(player: BasePlayer) -> View:
    layout = Layout(*(player.field_maybe_none(name) for name in Layout._fields))
    return View(texts_of(player), settings_of(player), layout)


def set_up(first: BaseSubsession) -> list[Round]:
    """For creating_session in round 1. Returns the rounds in use."""
    payment.require_exact_currency()
    settings, info = app_settings(first), seating.session_info(first.session)
    seed, seats, starters = info["seed"], seating.seats_of(first), first.get_players()
    sizes, lengths = settings.matching_groups(len(seats)), settings.match_lengths(seed)
    partners = draw_partners(seed, settings, seats, info["stratified"])
    layouts = _layouts(info, starters, partners.by_round[0], sizes)
    own = [_seat_fields(player, layout) for player, layout in zip(starters, layouts, strict=True)]
    drawn = rng(seed, "paid match").randint(1, len(lengths))
    places = [(match, n + 1, length) for match, length in enumerate(lengths, 1) for n in range(length)]
    rounds = []
    for subsession, pairs, place in zip(
        first.in_rounds(1, len(places)), partners.by_round, places, strict=True
    ):
        players = seating.place(subsession, pairs, sizes)
        for number, player in enumerate(players, 1):
            player.match, player.match_round, player.match_length = place
            player.paid_round = settings.pays and (settings.paid_matches == "all" or player.match == drawn)
            player.possible_partners = partners.possible[number]
        fill(players, own)
        rounds.append(Round(subsession, players))
    return rounds


def fill(players: Sequence[BasePlayer], values: Sequence[Mapping[str, object]]) -> None:
    for player, own in zip(players, values, strict=True):
        for field, value in own.items():
            setattr(player, field, value)


def _seat_fields(player: BasePlayer, layout: Layout) -> dict[str, object]:
    settings = settings_of(player)
    texts_of(player)  # refuses bad replacement wording now, not on a page
    if seating.seat_kind(player) == "human":
        settings.check_people()
    told = {name: getattr(settings, name) for name in ("story", "pronoun", "partner_is_person", "own_goal")}
    return told | layout._asdict() | {"labels": settings.label_set}


def _layouts(
    info: SessionInfo, players: Sequence[BasePlayer], pairs: Pairs, sizes: Sequence[int]
) -> list[Layout]:
    seed, stratified, rotation = info["seed"], info["stratified"], info.get("rotation")
    wishes = [settings_of(player) for player in players]
    if not wishes[0].messages:
        # Scripts read no labels, so they must not use up the layouts that balance the other seats.
        kinds = map(seating.seat_kind, players)
        positions = {seat: position for pair in pairs for position, seat in enumerate(pair)}
        strata = [
            (kind == "scripted", stratified and kind == "human", positions[seat])
            for seat, kind in enumerate(kinds, 1)
        ]
        return counterbalance(seed, wishes, strata, rotation)
    # "Let us both take the first one" must mean the same to all who can meet.
    remaining = iter(wishes)
    common = [_common_wish(list(islice(remaining, size))) for size in sizes]
    layouts = counterbalance(seed, common, [0] * len(sizes), rotation)
    return [layout for layout, size in zip(layouts, sizes, strict=True) for _ in range(size)]


def _common_wish(wishes: Sequence[PairSettings]) -> PairSettings:
    for name in _SAME_WITH_MESSAGES:
        if len({getattr(wish, name, None) for wish in wishes}) > 1:
            raise SeatlabError(
                f"Partners who exchange messages must see the same options, but {name} differs between "
                "seats that can meet. Set it for all seats under [settings], or turn messages off."
            )
    return wishes[0]


def is_played(player: BasePlayer) -> bool:
    """Plain oTree creates every round up to the maximum."""
    return player.field_maybe_none("match") is not None


def earlier_rounds(player: BasePlayer) -> list[BasePlayer]:
    """The seat's earlier rounds of this match."""
    number = player.round_number
    return player.in_rounds(number - player.match_round + 1, number - 1) if player.match_round > 1 else []


def with_this_partner(player: BasePlayer) -> list[BasePlayer]:
    """What a strategy may remember."""
    return earlier_rounds(player) if settings_of(player).matching == "partner" else []


def pay(player: BasePlayer, payoff: Decimal) -> None:
    """Records the round's payoff in points, and what the seat is owed so far in money."""
    before = player.in_round(player.round_number - 1).points_to_pay if player.round_number > 1 else 0
    points = Decimal(before) + (payoff if player.paid_round else 0)
    player.points_to_pay = Money(points)
    if not player.paid_round:
        payment.settle(player, payoff)
        return
    t, settings, _ = view = view_of(player)
    why = t(f"kit.pairs.earned.{settings.paid_matches}", total=view.amount(points), match=player.match)
    if settings.unit == "points":
        why += t("kit.pairs.point_value", value=t.money(settings.point_value))
    payment.settle(player, payoff, owed=points * settings.point_value, explanation=why)
