"""Whether the groups' compositions go together with something that the app set at creation."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypedDict

# In standard deviations of the single values. Two equal halves with no overlap at all are 2 apart.
_FAR_APART = 1.0
_MOST_NAMED = 3


class GroupAtStart(TypedDict):
    """Of all seats and rounds in an app's groups of one composition."""

    app: str
    composition: str  # such as "1 of 2"
    rows: int
    numbers: dict[str, list[float]]  # by field: count, sum and sum of squares
    levels: dict[str, int]  # by "field = level": count


def imbalances(parts: Iterable[GroupAtStart]) -> list[str]:
    """A sentence for each app in which the two cannot be told apart."""
    by_app: dict[str, dict[str, list[GroupAtStart]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        by_app[part["app"]][part["composition"]].append(part)
    sentences = []
    for app, compositions in by_app.items():
        found = list(dict(_differences(compositions)).values())
        if found:
            more = f"; and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
            sentences.append(
                f"In {app}, the number of people in a group is out of balance with what the app set at "
                f"creation: {'; '.join(found[:_MOST_NAMED])}{more}. "
                "A difference between those groups may come from that, and not from the bots."
            )
    return sentences


def _differences(compositions: dict[str, list[GroupAtStart]]) -> Iterator[tuple[str, str]]:
    """Each field with its description."""
    for one, other in itertools.combinations(sorted(compositions), 2):
        both = compositions[one] + compositions[other]
        for name in dict.fromkeys(name for part in both for name in [*part["numbers"], *part["levels"]]):
            first, second = _mean(compositions[one], name), _mean(compositions[other], name)
            field, is_level, _ = name.partition(" = ")
            # A rare level has next to no spread, so all are measured against that of an even split.
            variance = 0.25 if is_level else max(_mean(both, name, power=2) - _mean(both, name) ** 2, 0)
            if abs(first - second) > _FAR_APART * math.sqrt(variance) and not math.isclose(first, second):
                form = ".0%" if is_level else ".4g"
                where = f"where {one} seats are people and {second:{form}} where {other} are"
                yield field, f"{name} averages {first:{form}} {where}"


def _mean(parts: list[GroupAtStart], name: str, power: int = 1) -> float:
    """NaN where the field has no value."""
    if " = " in name:
        return sum(part["levels"].get(name, 0) for part in parts) / sum(part["rows"] for part in parts)
    sums = [part["numbers"][name] for part in parts if name in part["numbers"]]
    return sum(each[power] for each in sums) / sum(each[0] for each in sums) if sums else math.nan
