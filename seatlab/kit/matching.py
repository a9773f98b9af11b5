"""Who meets whom. Seats are numbered from 1, and a matching group is a run of consecutive seats."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from .draws import rng


class Entrant(NamedTuple):
    number: int
    person: bool = False
    position: int | None = None  # a fixed id_in_group


def matching_group_sizes(seats: int, group_size: int, wanted: Sequence[int]) -> list[int]:
    """Several `wanted` sizes are taken as they are. One is repeated, and left-over groups are spread."""
    if seats < group_size or seats % group_size:
        below = seats - seats % group_size
        nearest = f"{below} or {below + group_size}" if below > 0 else group_size
        raise ValueError(f"{seats} seats do not divide into groups of {group_size}. Use {nearest} seats.")
    if len(wanted) > 1:
        if sum(wanted) != seats:
            raise ValueError(
                f"The sizes in matching_group_size add up to {sum(wanted)}, but there are {seats} seats."
            )
        return list(wanted)
    count = max(1, seats // wanted[0])
    groups, larger = divmod(seats // group_size, count)
    return [groups * group_size] * (count - larger) + [(groups + 1) * group_size] * larger


def draw_groups(
    seed: int, period: int, seats: Sequence[Entrant], sizes: Sequence[int], group_size: int, stratified: bool
) -> list[list[int]]:
    """The seat numbers of every group, in order of position.

    The same `period` gives the same groups: pass the round for strangers, and a constant for partners.
    """
    groups = []
    start = 0
    for number, size in enumerate(sizes, 1):
        generator = rng(seed, "groups", period, number)
        members = seats[start : start + size]
        if stratified:
            _check_people_divide(members, size // group_size)
        groups += _deal(_by_position(members, group_size, generator), stratified, generator)
        start += size
    return groups


def _check_people_divide(members: Sequence[Entrant], groups: int) -> None:
    people = sum(seat.person for seat in members)
    if people % groups:
        raise ValueError(
            f"Seats {members[0].number} to {members[-1].number} form {groups} groups, which cannot share "
            f"{people} people equally. Change the number of people or the size of the matching groups."
        )


def _by_position(members: Sequence[Entrant], group_size: int, generator: Random) -> list[list[Entrant]]:
    """One column of seats for each position. Seats without a fixed one get it by lot, whatever their kind."""
    groups = len(members) // group_size
    for position, count in Counter(seat.position for seat in members if seat.position is not None).items():
        if not 1 <= position <= group_size:
            raise ValueError(f"There is no position {position} in a group of {group_size}.")
        if count > groups:
            raise ValueError(
                f"{count} of seats {members[0].number} to {members[-1].number} are fixed to position "
                f"{position}, but these seats form only {groups} groups."
            )
    free = [seat for seat in members if seat.position is None]
    generator.shuffle(free)
    columns = [[seat for seat in members if seat.position == position + 1] for position in range(group_size)]
    for column in columns:
        column.extend([free.pop() for _ in range(groups - len(column))])
        generator.shuffle(column)
    return columns


def _deal(columns: list[list[Entrant]], stratified: bool, generator: Random) -> list[list[int]]:
    if stratified:
        # People are dealt round the groups like cards: each column starts where the last one's people ended.
        dealt = 0
        for column in generator.sample(columns, len(columns)):
            column.sort(key=lambda seat: not seat.person)
            cut = -dealt % len(column)
            column[:] = column[cut:] + column[:cut]
            dealt += sum(seat.person for seat in column)
    groups = [[seat.number for seat in row] for row in zip(*columns, strict=True)]
    generator.shuffle(groups)
    return groups
