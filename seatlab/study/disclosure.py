"""Draw what each seat is told about the others, and keep bots from giving themselves away."""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence

from seatlab.kit.contract import Disclosure
from seatlab.storage.plan import Seat

PEOPLES_PACE = (3.0, 12.0)  # seconds on a page


def with_drawn_levels(
    seats: Sequence[Seat], order: Sequence[int], sizes: Sequence[int], levels: Sequence[Disclosure], seed: int
) -> list[Seat]:
    """Each run of `sizes` participants gets one level. Runs with equally many people get each as often."""
    numbers, alike = iter(order), defaultdict(list)
    for size in sizes:
        run = list(itertools.islice(numbers, size))
        alike[sum(seats[number - 1].kind == "human" for number in run)].append(run)
    rng = random.Random(f"{seed} disclosure")
    drawn: dict[int, Disclosure] = {}
    turns = itertools.cycle(rng.sample(levels, len(levels)))
    for runs in alike.values():
        for run in rng.sample(runs, len(runs)):
            drawn |= dict.fromkeys(run, next(turns))
    return [_with_level(seat, drawn[number]) for number, seat in enumerate(seats, 1)]


def _with_level(seat: Seat, level: Disclosure) -> Seat:
    return seat.model_copy(update={"disclosure": level, "factors": seat.factors | {"lab_disclosure": level}})


def paced(seat: Seat) -> Seat:
    return seat if seat.kind == "human" or seat.pace else seat.model_copy(update={"pace": PEOPLES_PACE})
