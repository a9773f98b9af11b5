"""Pay a person who was handed over for a round that stays theirs in the data, but was settled afterwards."""

from decimal import Decimal
from typing import Any, TypedDict

from otree.api import cu
from otree.lookup import get_page_lookup
from otree.models import Participant
from sqlalchemy.engine import Connection

from seatlab.bridge import catalog
from seatlab.storage import snapshot
from seatlab.storage.session_rows import is_persons_round

_KEY = "seatlab_dropout"  # in participant.vars


class _Account(TypedDict):
    replaced_index: int
    promised: Decimal  # by the console; a later loss takes nothing from it
    earned: Decimal  # by the person, with the show-up fee
    seat_total: Decimal  # of person and bot together, when last seen
    payoffs: list[Decimal]  # of each round, likewise


def open_account(who: Participant, total: Decimal, promised: Decimal) -> None:
    payoffs = [Decimal(player.payoff) for player in who.get_players()]
    who.vars[_KEY] = _Account(
        replaced_index=who._index_in_pages,
        promised=Decimal(promised),
        earned=Decimal(total),
        seat_total=Decimal(total),
        payoffs=payoffs,
    )


def owed(connection: Connection, who: Participant, total: Decimal) -> Decimal | None:
    """Once the seat's `total` has changed. None unless a person has dropped out of it."""
    if _KEY not in who._vars:
        return None
    account: _Account = who.vars[_KEY]
    players, replaced = who.get_players(), account["replaced_index"]
    gains = {p: Decimal(p.payoff) - before for p, before in zip(players, account["payoffs"], strict=True)}
    # An app may also change the participant's payoff alone. That counts for the round in play.
    settled = [player for player in players if gains[player]] or [_player_at(who, who._index_in_pages)]
    theirs = [player for player in settled if _is_theirs(connection, player, replaced)]
    if theirs == settled:
        account["earned"] += Decimal(total) - account["seat_total"]
    elif theirs:
        account["earned"] += Decimal(cu(sum(gains[p] for p in theirs)).to_real_world_currency(who.session))
    account["seat_total"], account["payoffs"] = Decimal(total), [Decimal(p.payoff) for p in players]
    return max(account["earned"], account["promised"])


def _is_theirs(connection: Connection, player: Any, replaced_index: int) -> bool:
    app, who = player.get_folder_name(), player.participant
    fields = {(field["owner"], field["name"]) for field in catalog.app_fields(app) if field["use"] == "round"}
    members = {member.participant_id for member in player.group.get_players()}
    visits = snapshot.visits_of(connection, who.session_id)
    in_round = [v for v in visits if (v.app, v.round) == (app, player.round_number) and v.seat_id in members]
    decided = [visit for visit in in_round if any((visit.owner, name) in fields for name in visit.answers)]
    players = who.get_players()
    was_over = players.index(player) < players.index(_player_at(who, replaced_index))
    return is_persons_round(who.id, replaced_index, decided, was_over=was_over)


def _player_at(who: Participant, index: int) -> Any:
    page = get_page_lookup(who._session_code, min(index, who._max_page_index))
    return who.get_player(page.app_name, page.round_number)
