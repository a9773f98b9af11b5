"""One session's rows, for any oTree app."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from data_export.dataset.columns import MODEL_SETTINGS, NOT_CHOSEN
from data_export.dataset.layout import AppColumns, group_kind, matching_groups
from seatlab.kit.contract import CONSENT_APP, QUIZ_ANSWERS, QUIZ_RESULTS
from seatlab.storage.pauses import Pauses
from seatlab.storage.plan import Seat
from seatlab.storage.stored import AppLayout, PlayerRow, StoredSeat, StoredSession, Visit

Row = dict[str, Any]

# A round's source is the last of these that applies to any of its decisions.
_DIRECTNESS = ("page", "human", "imported", "scripted", "model", "repaired", "blind", "fallback", "timeout")


def is_persons_round(seat_id: int, replaced_index: int, decided: list[Visit], *, was_over: bool) -> bool:
    """A round stays the person's if they saw its first decision through, and the bot made none.

    `decided` are the group's visits with decisions. A round without any must have been over.
    """
    own = (visit for visit in decided if visit.seat_id == seat_id)
    if any(visit.page_index >= replaced_index and visit.source != "human" for visit in own):
        return False
    return replaced_index > min(visit.page_index for visit in decided) if decided else was_over


def describe_seat(seat: Seat) -> Row:
    """The columns of seats.csv that follow from the study alone."""
    model = seat.model.model_dump() | {"model_seed": seat.model.seed} if seat.model else {}
    return {
        **{column.name: model.get(column.name) for column in MODEL_SETTINGS},
        "opening": _json(model.get("opening")),
        "params": _json(model.get("params")),
        "participant": seat.participant,
        "seat_kind": seat.kind,
        "model": seat.player_name,
        "agent": seat.agent,
        "wording": seat.wording,
        "seat_settings": _json(seat.settings),
    }


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""


class SessionRows:
    """Take every app's rounds in order first: seats.csv needs what they find."""

    def __init__(
        self, session: StoredSession, seats: list[StoredSeat], visits: list[Visit], pauses: Pauses
    ) -> None:
        self.session, self._pauses = session, pauses
        self.seats = {seat.id: seat for seat in seats}
        self.visits = sorted(visits, key=lambda visit: (self.seats[visit.seat_id].number, visit.page_index))
        self._seat_values: dict[int, Row] = defaultdict(dict)
        self._bots_quiz: dict[int, Row] = defaultdict(dict)  # a replacement's results
        self._after_fallback: set[int] = set()  # seats, carried from app to app
        self._first_index = 1

    def summary(self) -> Row:
        session = self.session
        # A project may have an app of its own under this name.
        is_told = any(app["app"] == CONSENT_APP and "Disclosure" in app["pages"] for app in session.layout)
        return {
            **{name: getattr(session, name) for name in ("study", "config", "cell", "replication", "seed")},
            "session": session.name,
            "seats": len(self.seats),
            "complete": all(seat.finished for seat in self.seats.values()),
            "settings": json.dumps(session.settings, ensure_ascii=False),
            "disclosure": session.plan["info"]["disclosure"] if is_told else None,
            "versions": json.dumps(session.versions),
            "closed": session.closed,
            "paused_seconds": self._pauses.seconds_between(session.created_at, self._ended_at()),
        }

    def _ended_at(self) -> float:
        if "closed" in self.session.plan:
            return self.session.plan["closed"]["at"]
        if all(seat.finished for seat in self.seats.values()):
            return max((visit.left_at for visit in self.visits), default=0)
        return math.inf

    def factors(self, seat_id: int) -> Row:
        return dict(self.session.factors) | self.seats[seat_id].spec.factors

    def decisions(self) -> Iterator[Row]:
        decided_at: dict[int, float] = {}  # by seat: its previous decision
        for visit in self.visits:
            since = decided_at.setdefault(visit.seat_id, self.session.created_at)
            if visit.answers:
                decided_at[visit.seat_id] = visit.left_at
            common = visit._asdict() | {
                "session": self.session.name,
                "seat": self.seats[visit.seat_id].number,
                "seconds": visit.seconds and round(visit.seconds, 3),
                "paced_seconds": visit.paced_seconds and round(visit.paced_seconds, 3),
                "paused_seconds": self._pauses.seconds_between(since, visit.left_at),
            }
            for field, value in visit.answers.items():
                yield common | {"field": field, "value": value}

    def seat_rows(self) -> Iterator[tuple[int, Row]]:
        sources = Counter((visit.seat_id, visit.source) for visit in self.visits if visit.answers)
        for seat_id, seat in self.seats.items():
            status = "finished" if seat.finished else "playing" if seat.page_index else "not_started"
            has_come = seat.kind != "human" or seat.has_come
            yield (
                seat_id,
                describe_seat(seat.spec)
                | self._seat_values[seat_id]
                | self._identity(seat_id)
                | {
                    "status": status,
                    "replaced_by": self.session.replacement.agent if seat.replaced_why else "",
                    "replaced_why": seat.replaced_why,
                    "replacement": _json(
                        seat.replaced_why
                        and describe_seat(self.session.replacement) | self._bots_quiz[seat_id]
                    ),
                    "came": has_come,
                    "timeouts": sources[seat_id, "timeout"],
                    "fallbacks": sources[seat_id, "fallback"],
                    "payment": Decimal(seat.payment) if has_come else None,
                },
            )

    def rounds(
        self, entry: AppLayout, players: list[PlayerRow], columns: AppColumns
    ) -> list[tuple[int, Row]]:
        """Seat ids and rows for the app that this entry of the layout describes."""
        first_index, pages = self._first_index, len(entry["pages"])
        self._first_index += pages * entry["rounds"]
        visits = [visit for visit in self.visits if visit.app == entry["app"]]
        groups = {(player.seat_id, player.round): (player.round, player.group) for player in players}
        sources = _sources(visits, groups)
        played = self._played(entry, players, visits, groups, first_index)
        matching = matching_groups(
            {p.seat_id: p.values.get(("player", "matching_group")) for p in players},
            (((p.round, p.group), p.seat_id) for p in played if not entry.get("alone")),
        )
        self._keep_seat_values(players, columns, sources, matching)

        decided = [
            visit for visit in visits if any((visit.owner, f) in columns.rounds for f in visit.answers)
        ]
        own_source = _round_sources(decided)
        spoiled_from = self._fallback_rounds(decided, matching)
        members: dict[tuple[int, int], list[PlayerRow]] = defaultdict(list)
        for player in players:
            members[player.round, player.group].append(player)

        by_group = defaultdict(list)
        for visit in decided:
            by_group[groups[visit.seat_id, visit.round]].append(visit)

        def sitter(player: PlayerRow) -> Seat:
            replaced = self.seats[player.seat_id].replaced_index
            is_own = replaced is None or is_persons_round(
                player.seat_id,
                replaced,
                by_group[player.round, player.group],
                was_over=replaced >= first_index + pages * player.round,
            )
            return self.seats[player.seat_id].spec if is_own else self.session.replacement

        def is_chosen(player: PlayerRow, key: tuple[str, str]) -> bool:
            if original := entry["partner_fields"].get(key[1]):
                partners = (p for p in members[player.round, player.group] if p is not player)
                return all(is_chosen(partner, ("player", original)) for partner in partners)
            return sources.get(_field_key(player, key)) not in NOT_CHOSEN

        kinds = {key: group_kind(sitter(p).kind == "human" for p in group) for key, group in members.items()}
        rows = []
        for player in sorted(played, key=lambda p: (p.round, p.group, p.position)):
            seat, state = sitter(player), self.seats[player.seat_id]
            settled_at = first_index + pages * (player.round - 1) + entry["settled_after"]
            settled = player.payoff or state.finished or state.page_index >= settled_at
            row = self._identity(player.seat_id) | {
                "matching_group": matching[player.seat_id],
                "round": player.round,
                "group": player.group,
                "position": player.position,
                "role": player.role,
                "seat_kind": seat.kind,
                "model": seat.player_name,
                "group_kind": group_kind([seat.kind == "human"])
                if entry.get("alone")
                else kinds[player.round, player.group],
                "source": own_source.get((player.seat_id, player.round)),
                "after_fallback": spoiled_from.get(matching[player.seat_id], math.inf) <= player.round,
                "payoff": player.payoff if settled and entry["has_payoffs"] else None,
            }
            row |= {
                name: player.values[key] for key, name in columns.rounds.items() if is_chosen(player, key)
            }
            rows.append((player.seat_id, row))
        return rows

    def _is_after_takeover(self, visit: Visit) -> bool:
        replaced = self.seats[visit.seat_id].replaced_index
        return replaced is not None and visit.page_index >= replaced and visit.source != "human"

    def _identity(self, seat_id: int) -> Row:
        return {
            "session": self.session.name,
            "seat": self.seats[seat_id].number,
            "cell": self.session.cell,
            "participant": self.seats[seat_id].spec.participant,
        }

    def _played(
        self,
        entry: AppLayout,
        players: list[PlayerRow],
        visits: list[Visit],
        groups: Mapping[tuple[int, int], tuple[int, int]],
        first_index: int,
    ) -> list[PlayerRow]:
        seen = {(visit.seat_id, visit.round) for visit in visits}
        if entry["pages"]:
            seen |= {
                (i, (seat.page_index - first_index) // len(entry["pages"]) + 1)
                for i, seat in self.seats.items()
            }
        # A member of a fixed group has played a round even if only the others had a page in it.
        active = {groups[key] for key in seen if key in groups} if entry["fixed_groups"] else set()
        return [
            p for p in players if (p.seat_id, p.round) in seen or p.payoff or (p.round, p.group) in active
        ]

    def _keep_seat_values(
        self,
        players: list[PlayerRow],
        columns: AppColumns,
        sources: Mapping[Any, str],
        matching: Mapping[int, int],
    ) -> None:
        for player in sorted(players, key=lambda p: p.round):
            values, seat = self._seat_values[player.seat_id], self.seats[player.seat_id]
            if columns.rounds:
                values.setdefault("matching_group", matching[player.seat_id])
            for key, column in columns.seats.items():
                names = QUIZ_ANSWERS if key[1] in QUIZ_RESULTS else [key[1]]
                origins = {sources.get(_field_key(player, (key[0], name))) for name in names} - {None}
                if key[1] in QUIZ_RESULTS:
                    origins.discard("timeout")  # the app itself records that as not passed
                # The row describes the person, so a replacement's questionnaire stays in decisions.csv.
                foreign = origins & set(NOT_CHOSEN) or (seat.replaced_why and origins - {"human"})
                if player.values[key] is not None and not foreign:
                    values[column] = player.values[key]
                elif (
                    key[1] in QUIZ_RESULTS
                    and player.values[key] is not None
                    and not origins & {"human", *NOT_CHOSEN}
                ):
                    self._bots_quiz[player.seat_id][column] = player.values[key]

    def _fallback_rounds(self, decided: list[Visit], matching: Mapping[int, int]) -> dict[int, int]:
        """For each matching group, the first round that a fallback may have influenced."""
        first = {matching[seat_id]: 0 for seat_id in self._after_fallback}
        for visit in decided:
            is_bots = self.seats[visit.seat_id].kind != "human" or self._is_after_takeover(visit)
            if is_bots and visit.source in NOT_CHOSEN:
                first[matching[visit.seat_id]] = min(
                    visit.round, first.get(matching[visit.seat_id], visit.round)
                )
        self._after_fallback = {seat_id for seat_id in matching if matching[seat_id] in first}
        return first


def _field_key(player: PlayerRow, field: tuple[str, str]) -> tuple[Any, ...]:
    return (*field, player.round, player.group if field[0] == "group" else player.seat_id)


def _sources(visits: list[Visit], groups: Mapping[tuple[int, int], tuple[int, int]]) -> dict[Any, str]:
    """The source of the last answer to each field, by `_field_key`."""
    sources: dict[Any, str] = {}
    for visit in sorted(visits, key=lambda visit: visit.id):
        holder = groups[visit.seat_id, visit.round][1] if visit.owner == "group" else visit.seat_id
        sources |= {(visit.owner, name, visit.round, holder): visit.source for name in visit.answers}
    return sources


def _round_sources(decided: list[Visit]) -> dict[tuple[int, int], str]:
    ordered = sorted(decided, key=lambda visit: _DIRECTNESS.index(visit.source))
    return {(visit.seat_id, visit.round): visit.source for visit in ordered}
