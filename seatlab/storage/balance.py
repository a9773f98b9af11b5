"""Whether the groups' compositions go together with something that the app set at creation."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean, pstdev
from typing import TypedDict

# In standard deviations of all groups. Two equal halves with no overlap at all are 2 apart.
_FAR_APART = 1.0
_MOST_NAMED = 3

Composition = tuple[int, int]  # people and seats


class GroupAtStart(TypedDict):
    app: str
    people: int
    seats: int
    numbers: dict[str, float]  # by field: the mean over its members
    shares: dict[str, float]  # by "field = level"; a level that no member has is left out


def imbalances(groups: Iterable[GroupAtStart]) -> list[str]:
    """A sentence for each app in which the two cannot be told apart."""
    by_app: dict[str, dict[Composition, list[GroupAtStart]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        by_app[group["app"]][group["people"], group["seats"]].append(group)
    sentences = []
    for app, compositions in by_app.items():
        found = dict(_differences(compositions))
        if found:
            more = f"; and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
            sentences.append(
                f"In {app}, the number of people in a group is out of balance with what the app set at "
                f"creation: {'; '.join(list(found.values())[:_MOST_NAMED])}{more}. "
                "A difference between those groups may come from that, and not from the bots."
            )
    return sentences


def _differences(compositions: dict[Composition, list[GroupAtStart]]) -> Iterator[tuple[str, str]]:
    """Each field with its description."""
    for one, other in itertools.combinations(sorted(compositions), 2):
        both = compositions[one] + compositions[other]
        for name in dict.fromkeys(name for group in both for name in group["numbers"] | group["shares"]):
            first, second = _values(compositions[one], name), _values(compositions[other], name)
            if not first or not second or round(spread := pstdev(first + second), 9) == 0:
                continue
            if abs(fmean(first) - fmean(second)) > _FAR_APART * spread:
                field, is_level, _ = name.partition(" = ")
                means = [
                    f"{fmean(each):.0%}" if is_level else f"{fmean(each):.4g}" for each in (first, second)
                ]
                yield field, f"{name} averages {means[0]} {_in(one)} and {means[1]} {_in(other)}"


def _values(groups: list[GroupAtStart], name: str) -> list[float]:
    if " = " in name:
        return [group["shares"].get(name, 0.0) for group in groups]
    return [group["numbers"][name] for group in groups if name in group["numbers"]]


def _in(composition: Composition) -> str:
    return "where {} of {} seats are people".format(*composition)
