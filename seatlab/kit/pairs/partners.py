"""Who is whose partner in each round."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..matching import Entrant, draw_groups
from .settings import PairSettings

Pairs = list[list[int]]  # seat numbers, in order of position


class Partners(NamedTuple):
    by_round: list[Pairs]
    possible: dict[int, int]  # by seat: how many seats can become its partner


class _Pool(NamedTuple):
    """Pairs whose members may be matched with each other."""

    pairs: Pairs
    two_sides: bool  # first members only ever meet second members

    @property
    def turns(self) -> int:
        return len(self.pairs) if self.two_sides else 2 * len(self.pairs) - 1

    def turn(self, number: int) -> Pairs:
        """Nobody meets the same seat twice before they have met all that they can."""
        firsts, seconds = map(list, zip(*self.pairs, strict=True))
        if self.two_sides:
            seconds = _rotated(seconds, number)
        else:  # a round-robin tournament: one seat stays, and the others move round it
            circle = [firsts[0], *_rotated(firsts[1:] + seconds[::-1], number)]
            firsts, seconds = circle[: len(firsts)], circle[len(firsts) :][::-1]
        return [list(pair) for pair in zip(firsts, seconds, strict=True)]


def draw_partners(seed: int, settings: PairSettings, seats: Sequence[Entrant], stratified: bool) -> Partners:
    sizes, lengths = settings.matching_groups(len(seats)), settings.match_lengths(seed)
    first = draw_groups(seed, 0, seats, sizes, settings.group_size(), stratified)
    if not settings.changes_partners:
        return Partners([first] * sum(lengths), {seat.number: 1 for seat in seats})
    if settings.has_roles or any(seat.position for seat in seats):
        roles = {number: position for pair in first for position, number in enumerate(pair, 1)}
        seats = [seat._replace(position=roles[seat.number]) for seat in seats]
    pools = _pools(first, seats, sizes, stratified)
    if settings.matching == "stranger":
        by_round = [
            draw_groups(seed, number + 1, seats, sizes, 2, stratified) for number in range(lengths[0])
        ]
    else:
        by_match = [[pair for pool in pools for pair in pool.turn(match)] for match in range(len(lengths))]
        by_round = [pairs for pairs, length in zip(by_match, lengths, strict=True) for _ in range(length)]
    return Partners(by_round, {seat: pool.turns for pool in pools for pair in pool.pairs for seat in pair})


def _pools(pairs: Pairs, seats: Sequence[Entrant], sizes: Sequence[int], stratified: bool) -> list[_Pool]:
    homes = [home for home, size in enumerate(sizes) for _ in range(size)]
    has_sides = seats[0].position is not None  # all seats have a position by now, or none has
    grouped: dict[tuple[int, bool, bool], Pairs] = defaultdict(list)
    for pair in pairs:
        home = homes[pair[0] - 1]
        first, second = (seats[number - 1].person for number in pair)
        mixed = stratified and first != second
        if mixed and second and not has_sides:  # one side of people, one of bots
            pair, first = pair[::-1], True
        grouped[home, mixed, mixed and first].append(pair)
    return [_Pool(members, mixed or has_sides) for (_, mixed, _), members in grouped.items()]


def _rotated(seats: list[int], steps: int) -> list[int]:
    steps %= len(seats)
    return seats[steps:] + seats[:steps]
