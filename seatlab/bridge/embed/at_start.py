"""Note what an app has set for the groups of a new session, before anybody has decided anything."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from otree.models import Session

from seatlab.bridge import catalog
from seatlab.storage.balance import GroupAtStart

_LONGEST_LEVEL = 60  # characters
_MOST_LEVELS = 8  # text with more is a code or a name, and no treatment
_LARGEST = 10**15  # which also leaves out infinity and NaN


def groups_at_start(session: Session, people: Collection[int]) -> list[GroupAtStart]:
    """`people` are participants' ids."""
    rows: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for subsession in session.get_subsessions():
        app = subsession.get_folder_name()
        for group in subsession.get_groups() if catalog.has_round_fields(app) else ():
            members = group.get_players()
            composition = f"{sum(player.participant_id in people for player in members)} of {len(members)}"
            for player in members:
                rows[app, composition].append(dict(_values(app, player)))
    return [_summary(app, composition, own) for (app, composition), own in rows.items()]


def _values(app: str, player: Any) -> Iterator[tuple[str, Any]]:
    for field in catalog.app_fields(app):
        owner = player if field["owner"] == "player" else getattr(player, field["owner"])
        if field["use"] != "internal" and field["name"] != "matching_group":
            yield f"{field['owner']}.{field['name']}", owner.field_maybe_none(field["name"])
    for owner in ("participant", "session"):
        for name, value in getattr(player, owner)._vars.items():
            if not str(name).startswith("seatlab") and name != "drawn_seed":
                yield f"{owner}.{name}", value


def _summary(app: str, composition: str, rows: list[dict[str, Any]]) -> GroupAtStart:
    numbers: dict[str, list[float]] = defaultdict(list)
    texts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, value in (cell for row in rows for cell in row.items()):
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            numbers[name] += [float(value)] if abs(float(value)) < _LARGEST else []
        elif value is not None and len(str(value)) <= _LONGEST_LEVEL:
            texts[name][f"{name} = {value}"] += 1
    sums = {name: [len(own), sum(own), sum(each**2 for each in own)] for name, own in numbers.items() if own}
    levels = {level: n for own in texts.values() if len(own) <= _MOST_LEVELS for level, n in own.items()}
    return GroupAtStart(app=app, composition=composition, rows=len(rows), numbers=sums, levels=levels)
