"""Note what an app has set for each group of a new session, before anybody has decided anything."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from statistics import fmean
from typing import Any

from otree.models import Session

from seatlab.bridge import catalog
from seatlab.storage.balance import GroupAtStart

_LONGEST_LEVEL = 60  # characters
_LARGEST = 10**15  # which also leaves out infinity and NaN

Values = dict[str, Any]


def groups_at_start(session: Session, people: Collection[int]) -> list[GroupAtStart]:
    """The groups of each app's first round. `people` are participants' ids."""
    found = []
    for subsession in session.get_subsessions():
        app = subsession.get_folder_name()
        if subsession.round_number > 1 or not catalog.has_round_fields(app):
            continue
        values = {player: dict(_values(app, player)) for player in subsession.get_players()}
        names = _telling(list(values.values()))
        for group in subsession.get_groups():
            members = group.get_players()
            numbers, shares = _summary([values[player] for player in members], names)
            count = sum(player.participant_id in people for player in members)
            found.append(
                GroupAtStart(app=app, people=count, seats=len(members), numbers=numbers, shares=shares)
            )
    return found


def _values(app: str, player: Any) -> Iterator[tuple[str, Any]]:
    for field in catalog.app_fields(app):
        owner = player if field["owner"] == "player" else getattr(player, field["owner"])
        if field["use"] != "internal" and field["name"] != "matching_group":
            yield f"{field['owner']}.{field['name']}", owner.field_maybe_none(field["name"])
    for owner in ("participant", "session"):
        for name, value in getattr(player, owner)._vars.items():
            if not str(name).startswith("seatlab") and name != "drawn_seed":
                yield f"{owner}.{name}", value


def _telling(players: list[Values]) -> set[str]:
    """Text that differs for every player is a code or a name, and no treatment."""
    levels = defaultdict(set)
    for values in players:
        for name, value in values.items():
            levels[name].add("number" if _is_number(value) else str(value))
    return {name for name in levels if len(levels[name]) < max(len(players), 3)}


def _summary(members: list[Values], names: set[str]) -> tuple[dict[str, float], dict[str, float]]:
    numbers: dict[str, list[float]] = defaultdict(list)
    levels: Counter[str] = Counter()
    for values in members:
        for name, value in values.items():
            if _is_number(value):
                numbers[name].append(float(value))
            elif value is not None and name in names and len(str(value)) <= _LONGEST_LEVEL:
                levels[f"{name} = {value}"] += 1
    means = {name: fmean(each) for name, each in numbers.items()}
    return means, {level: count / len(members) for level, count in levels.items()}


def _is_number(value: Any) -> bool:
    return (
        isinstance(value, int | float | Decimal)
        and not isinstance(value, bool)
        and -_LARGEST < value < _LARGEST
    )
