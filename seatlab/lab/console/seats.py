"""One session's seats as the console shows them."""

import functools
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy.engine import Connection

from llm_bots.providers.prices import price_of
from seatlab.bridge import monitor
from seatlab.bridge.monitor import Place
from seatlab.lab import holders
from seatlab.lab.desk import Terms, is_payable
from seatlab.lab.lab import Lab
from seatlab.storage import payments, snapshot
from seatlab.storage.plan import Seat
from seatlab.storage.stored import StoredSeat, StoredSession


@dataclass(frozen=True)
class Roster:
    """What changes in a session only when it is closed, so that it is read once and not with every poll."""

    session: StoredSession
    agents: dict[int, str]  # by seat id
    numbers: dict[int, int]
    prices: set[bool]  # for each model seat, whether its price is known
    replacement_prices: set[bool]

    @classmethod
    def read(cls, connection: Connection, session_id: int) -> "Roster":
        session = snapshot.session_with_id(connection, session_id)
        seats = snapshot.seats_of(connection, session_id)
        return cls(
            session,
            {seat.id: seat.spec.agent for seat in seats},
            {seat.id: seat.number for seat in seats},
            _prices(*(seat.spec for seat in seats)),
            _prices(session.replacement),
        )


def _prices(*seats: Seat) -> set[bool]:
    return {bool(seat.model and price_of(seat.model)) for seat in seats if seat.kind == "llm"}


def seat_rows(lab: Lab, connection: Connection, roster: Roster) -> list[dict[str, Any]]:
    session = roster.session
    seats, frozen = snapshot.seats_of(connection, session.id), session.id in lab.halted
    place_at = functools.cache(functools.partial(monitor.place_of, session.layout, frozen=frozen))
    places = {seat.id: place for seat in seats if not seat.finished and (place := place_at(seat.page_index))}
    groups = functools.cache(functools.partial(monitor.groups, connection, session.id))
    awaited = waiting_for({seat.id: seat.page_index for seat in seats}, places, groups)
    holding = Counter(seat_id for others in awaited.values() for seat_id in others)
    not_chosen = Counter(monitor.not_chosen(connection, session.id))
    ways, payouts = holders.ways_in(connection, session.id), payments.payouts_in(connection, session.id)
    return [
        _sitter(lab, roster, seat)
        | _position(seat, places.get(seat.id))
        | {
            "state": _state(seat, places.get(seat.id)),
            "way": ways.get(seat.code),
            "paid": payouts[seat.code].amount if seat.code in payouts else None,
            "waits_for": sorted(roster.numbers[other] for other in awaited.get(seat.id, ())),
            "holds_up": holding[seat.id],
            "timeouts": not_chosen[seat.id, "timeout"],
            "fallbacks": not_chosen[seat.id, "fallback"],
            "stuck": seat.id in lab.trouble,
            "takeover": vars(Terms.of(session, seat))
            if not (seat.is_bot or seat.finished or frozen)
            else None,
        }
        for seat in seats
    ]


def waiting_for(
    indexes: Mapping[int, int], places: Mapping[int, Place], groups: Callable[[str, int], Mapping[int, int]]
) -> dict[int, set[int]]:
    """For each seat on a wait page, those who must act before it opens. All are seat ids.

    A missing member who waits on an earlier page is not at fault, so the seats that it waits for count.
    """
    awaited: dict[int, set[int]] = {}
    by_gate: dict[tuple[int, int | None], set[int]] = {}
    for seat in sorted(places, key=indexes.__getitem__):
        place, index = places[seat], indexes[seat]
        if place.awaits == "arrivals":
            awaited[seat] = set()
        elif place.awaits:
            group = groups(place.app, place.round) if place.awaits == "group" else {}
            gate = index, group.get(seat)
            if gate not in by_gate:
                missing = (
                    other for other, at in indexes.items() if at < index and group.get(other) == gate[1]
                )
                by_gate[gate] = {cause for other in missing for cause in awaited.get(other) or {other}}
            awaited[seat] = by_gate[gate]
    return awaited


def _sitter(lab: Lab, roster: Roster, seat: StoredSeat) -> dict[str, Any]:
    is_person = seat.kind == "human"
    return {
        "id": seat.id,
        "number": seat.number,
        "kind": roster.session.replacement.kind if seat.replaced_why else seat.kind,
        "agent": roster.session.replacement.agent if seat.replaced_why else roster.agents[seat.id],
        "replaced_why": seat.replaced_why,
        "label": seat.label,
        "link": lab.link(seat) if is_person and seat.replaced_why != "absent" else None,
        "payment": payments.amount_of(roster.session, seat) if is_person else None,
        "payable": is_payable(lab, roster.session, seat),
    }


def _position(seat: StoredSeat, place: Place | None) -> dict[str, Any]:
    if not place:
        return {"place": None, "idle": None, "left": None}
    now = time.time()
    since = seat.shown_at if seat.shown_index == seat.page_index else seat.moved_at
    deadline = seat.deadline if seat.deadline_index == seat.page_index else None
    return {
        "place": vars(place),
        "idle": max(int(now - since), 0),
        "left": max(int(deadline - now), 0) if deadline else None,
    }


def _state(seat: StoredSeat, place: Place | None) -> str:
    if not seat.page_index or not (seat.is_bot or seat.has_come):
        return "absent"
    return "finished" if not place else "waiting" if place.awaits else "playing"
