"""Everything that chance decides in a session, as plain data that recorded draws could replace."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, TypedDict

from seatlab.kit.draws import rng
from seatlab.kit.matching import Entrant, draw_groups

from . import rules
from .settings import Settings


class GroupDraws(TypedDict):
    seats: list[int]  # in order of position
    drawn_seat: int  # whose pick becomes the rule
    coin: bool


class RoundDraws(TypedDict):
    offered: list[str]  # left, right
    valuations: list[str]  # in seat order
    groups: list[GroupDraws]


class SessionDraws(TypedDict):
    rounds: list[RoundDraws]
    paid_round: int


class PracticeDraws(NamedTuple):
    """One practice round, for the seat and then its two computer players."""

    valuations: list[Decimal]
    reports: list[Decimal]  # the seat's own report and vote are used only if its time runs out
    votes: list[int]
    coin: bool


def draw_session(seed: int, settings: Settings, seats: Sequence[Entrant], stratified: bool) -> SessionDraws:
    sizes = settings.matching_groups(len(seats))
    first = settings.last_ex_ante_round
    offers = _offers(seed, "ex_ante", first) + _offers(seed, "ad_interim", settings.rounds - first)
    rounds = []
    for number, offered in enumerate(offers, 1):
        valuations = [
            str(rng(seed, "valuation", number, seat.number).choice(settings.values)) for seat in seats
        ]
        groups = [
            GroupDraws(
                seats=members,
                drawn_seat=rng(seed, "drawn member", number, group).choice(members),
                coin=rng(seed, "coin", number, group).random() < 0.5,
            )
            for group, members in enumerate(
                draw_groups(seed, number, seats, sizes, rules.GROUP_SIZE, stratified)
            )
        ]
        rounds.append(RoundDraws(offered=offered, valuations=valuations, groups=groups))
    return SessionDraws(rounds=rounds, paid_round=rng(seed, "paid round").randint(1, settings.rounds))


def _offers(seed: int, stage: str, rounds: int) -> list[list[str]]:
    """Blocks of all six pairs, in random order and with random sides. Each stage starts a new block."""
    generator = rng(seed, "offers", stage)
    offers: list[list[str]] = []
    while len(offers) < rounds:
        offers += [generator.sample(pair, 2) for pair in generator.sample(rules.PAIRS, len(rules.PAIRS))]
    return offers[:rounds]


def draw_practice(seed: int, values: rules.Values, seat: int, rule: str) -> PracticeDraws:
    generator = rng(seed, "practice", seat, rule)
    return PracticeDraws(
        valuations=generator.choices(values, k=rules.GROUP_SIZE),
        reports=generator.choices(values, k=rules.GROUP_SIZE),
        votes=generator.choices((0, 1), k=rules.GROUP_SIZE),
        coin=generator.random() < 0.5,
    )
