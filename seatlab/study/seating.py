"""Draw which seat becomes which of oTree's participants.

oTree fills groups with consecutive participants, so this one draw sets composition and roles in any app.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence

from seatlab.storage.plan import Seat


def draw_order(
    seats: Sequence[Seat],
    group_size: int,
    matching_groups: Sequence[int],
    people_per_group: Sequence[int] | None,
    seed: int,
) -> list[int]:
    """Seat numbers in participant order. Raises ValueError if the study's wishes cannot all be met."""
    rng = random.Random(f"{seed} seating")
    room = _room_by_kind(seats, group_size, matching_groups, people_per_group, seed)
    groups = [[0] * group_size for _ in room]
    numbers = rng.sample(range(1, len(seats) + 1), len(seats))
    turn = rng.sample(range(len(groups)), len(groups))

    def kind(number: int) -> bool:
        return people_per_group is not None and seats[number - 1].kind == "human"

    for number in numbers:
        if position := seats[number - 1].position:
            if position > group_size:
                raise ValueError(f"position = {position} does not exist in groups of {group_size}.")
            free = [g for g in turn if not groups[g][position - 1] and room[g][kind(number)]]
            if not free:
                raise ValueError(
                    f"Too many seats ask for position {position}: there are {len(groups)} groups."
                )
            chosen = max(free, key=lambda g: room[g][kind(number)])
            groups[chosen][position - 1] = number
            room[chosen][kind(number)] -= 1
    waiting = {
        human: [n for n in numbers if not seats[n - 1].position and kind(n) == human]
        for human in (False, True)
    }
    order = []
    for group, space in zip(groups, room, strict=True):
        members = [waiting[human].pop() for human in space for _ in range(space[human])]
        rng.shuffle(members)
        order += [number or members.pop() for number in group]
    return order


def _room_by_kind(
    seats: Sequence[Seat],
    group_size: int,
    matching_groups: Sequence[int],
    people: Sequence[int] | None,
    seed: int,
) -> list[dict[bool, int]]:
    """For each group, how many people (True) and other seats (False) it takes."""
    drawn = _draw_compositions(matching_groups, people or [0], seed)
    counts = [
        count for size, count in zip(matching_groups, drawn, strict=True) for _ in range(size // group_size)
    ]
    if people is not None:
        if max(people) > group_size:
            raise ValueError(f"people_per_group cannot be above {group_size}, the size of a group.")
        if len(people) > len(matching_groups):
            raise ValueError(
                f"people_per_group lists {len(people)} matching groups, but the session has "
                f"{len(matching_groups)}. Add seats, or make the matching groups smaller."
            )
        present = sum(seat.kind == "human" for seat in seats)
        if present != sum(counts):
            raise ValueError(
                f"people_per_group needs {sum(counts)} human seats for the {len(counts)} groups, "
                f"but the study has {present}."
            )
    return [{True: count, False: group_size - count} for count in counts]


def _draw_compositions(matching_groups: Sequence[int], people: Sequence[int], seed: int) -> list[int]:
    """In turn, they would keep step with an app that hands out its treatments in turn.

    Only matching groups of one size swap, so that every draw needs the same number of people.
    """
    by_size = defaultdict(list)
    for size, count in zip(matching_groups, itertools.cycle(people)):
        by_size[size].append(count)
    rng = random.Random(f"{seed} compositions")
    for counts in by_size.values():
        rng.shuffle(counts)
    return [by_size[size].pop() for size in matching_groups]
