"""What Seatlab told the app about the session and its seats, and putting players into groups."""

import secrets
from collections.abc import Sequence
from typing import Any

from otree.api import BasePlayer, BaseSubsession, models

from seatlab.bridge.roles import set_role

from .contract import KEY, SeatInfo, SeatKind, SessionInfo
from .fields import shared
from .matching import Entrant

_PERSON: SeatInfo = {"kind": "human", "settings": {}, "texts": {}}
# By session code. Reading session.vars would make oTree write the session back on every page.
_session_infos: dict[str, SessionInfo] = {}
_MOST_KEPT = 1000


class MatchingFields:
    """A mixin for Player."""

    matching_group = shared(
        models.IntegerField, "The set of seats inside which groups are drawn, numbered from 1."
    )


def seat_info(player: BasePlayer) -> SeatInfo:
    return player.participant.vars.get(KEY, _PERSON)


def seat_kind(player: BasePlayer) -> SeatKind:
    return seat_info(player)["kind"]


def disclosure_of(player: BasePlayer) -> str:
    return seat_info(player).get("disclosure") or session_info(player.session)["disclosure"]


def session_info(session: Any) -> SessionInfo:
    """Under plain oTree every seat is a person, and the seed is drawn here and kept with the session."""
    if session.code not in _session_infos:
        if len(_session_infos) >= _MOST_KEPT:
            _session_infos.clear()
        _session_infos[session.code] = session.vars.get(KEY) or SessionInfo(
            seed=session.vars.setdefault(
                "drawn_seed", session.config.get("drawn_seed", secrets.randbits(31))
            ),
            stratified=False,
            disclosure="exact",
            replacement="scripted",
            providers=[],
            bot_earnings="",
        )
    return _session_infos[session.code]


def seats_of(subsession: BaseSubsession) -> list[Entrant]:
    infos = [participant.vars.get(KEY, _PERSON) for participant in subsession.session.get_participants()]
    return [Entrant(n, info["kind"] == "human", info.get("position")) for n, info in enumerate(infos, 1)]


def place(
    subsession: BaseSubsession,
    groups: Sequence[Sequence[int]],
    sizes: Sequence[int],
    roles: Sequence[str] = (),
) -> list[BasePlayer]:
    """Moves the players into `groups` and returns them in seat order. For creating_session.

    oTree's set_group_matrix would delete the groups and commit once for each new one.
    """
    players = subsession.get_players()
    rows = subsession.get_groups()
    # With PLAYERS_PER_GROUP = None, oTree has made a single group.
    rows += [
        type(rows[0])(
            session=subsession.session,
            subsession=subsession,
            round_number=subsession.round_number,
            id_in_subsession=number + 1,
        )
        for number in range(len(rows), len(groups))
    ]
    matching_groups = [number for number, size in enumerate(sizes, 1) for _ in range(size)]
    for row, members in zip(rows, groups, strict=True):
        for position, seat in enumerate(members, 1):
            player = players[seat - 1]
            player.group = row
            player.id_in_group = position
            set_role(player, roles[position - 1] if roles else None)
            player.matching_group = matching_groups[seat - 1]
    return players
