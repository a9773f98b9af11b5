"""Sessions, seats and visits as the database holds them. `store` explains their columns."""

import json
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from seatlab.kit.contract import SeatKind, SessionInfo
from seatlab.storage.balance import GroupAtStart
from seatlab.storage.plan import Seat

Why = Literal["declined", "dropout", "absent"]
Closed = Literal["early", "mistake"]  # after a mistake, nobody is paid


class ExtraModel(TypedDict):
    table: str
    fields: list[dict[str, str]]  # name, type and doc
    links: list[dict[str, str]]  # column, name, table and owner


class AppLayout(TypedDict):
    """An app's pages and rounds in one session, which fix the meaning of every page index."""

    app: str
    pages: list[str]
    rounds: int
    all_rounds: bool  # all of NUM_ROUNDS
    fixed_groups: bool
    alone: NotRequired[bool]  # nothing links its seats, although oTree has them in one group
    has_payoffs: bool
    settled_after: int  # a round's payoff is known after this many of its pages
    partner_fields: dict[str, str]
    extras: list[ExtraModel]
    payment_places: NotRequired[int]
    digest: NotRequired[str]  # the first release's only version


class Closing(TypedDict):
    why: Closed
    at: float


class StoredPlan(TypedDict):
    settings: dict[str, Any]  # the study's own
    info: SessionInfo
    draws: Any
    participant_fields: list[str]
    versions: NotRequired[dict[str, str]]
    groups_at_start: NotRequired[list[GroupAtStart]]
    currency: NotRequired[str]  # the project's
    closed: NotRequired[Closing]  # by the experimenter


@dataclass
class StoredSeat:
    id: int
    code: str
    session_id: int
    number: int
    kind: SeatKind
    spec_json: str
    finished: bool
    payment: str
    browser: str | None
    shown_index: int | None
    shown_at: float
    replaced_index: int | None
    replaced_why: Why | None
    # From oTree's participant.
    label: str | None
    visited: bool
    page_index: int
    moved_at: float
    deadline_index: int | None
    deadline: float | None

    @cached_property
    def spec(self) -> Seat:
        return Seat.model_validate(json.loads(self.spec_json))

    @property
    def is_bot(self) -> bool:
        return self.kind != "human" or bool(self.replaced_why)

    @property
    def has_come(self) -> bool:
        """Whether a person has opened the seat. oTree's "advance" also moves seats that nobody has."""
        return self.shown_index is not None


@dataclass
class StoredSession:
    id: int
    name: str
    study: str
    config: str
    cell: str
    replication: int
    seed: int
    factors: dict[str, Any]
    settings: dict[str, Any]
    layout: list[AppLayout]
    replacement_json: str
    plan: StoredPlan
    # From oTree's session.
    code: str
    is_demo: bool
    created_at: float

    @cached_property
    def replacement(self) -> Seat:
        return Seat.model_validate(json.loads(self.replacement_json))

    @property
    def apps(self) -> list[str]:
        return [entry["app"] for entry in self.layout]

    @cached_property
    def pages(self) -> int:
        return sum(len(entry["pages"]) * entry["rounds"] for entry in self.layout)

    @property
    def versions(self) -> dict[str, str]:
        return dict(self.plan.get("versions") or {entry["app"]: entry["digest"] for entry in self.layout})

    @property
    def closed(self) -> Closed | None:
        return self.plan["closed"]["why"] if "closed" in self.plan else None

    @property
    def currency(self) -> str:
        """Empty if neither the session nor the project names one."""
        return str(self.settings.get("currency") or self.plan.get("currency", ""))

    @property
    def language(self) -> str:
        return str(self.settings.get("language", "en"))

    def sitter(self, seat: StoredSeat) -> Seat:
        """Who plays the seat now."""
        return self.replacement if seat.replaced_why else seat.spec


class Visit(NamedTuple):
    id: int
    seat_id: int
    page_index: int
    app: str
    round: int
    page: str
    owner: str
    answers: dict[str, str]
    source: str
    reason: str
    seconds: float | None
    paced_seconds: float | None
    left_at: float


@dataclass(frozen=True)
class PlayerRow:
    seat_id: int
    round: int
    group: int
    position: int
    role: str
    payoff: Decimal
    values: dict[tuple[str, str], Any]  # by owner and name
