"""What a coordinator and its workers tell each other. A session goes by the name of its journal file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from llm_bots.chat import Reply, ReplyMode, Request
from seatlab.storage.plan import SessionPlan


@dataclass(frozen=True)
class Setup:
    folder_id: str
    project: Mapping[str, bytes] | None  # its files, for a worker that cannot see the working folder


@dataclass(frozen=True)
class Play:
    session: str
    plan: SessionPlan
    place: int
    code_version: Mapping[str, str]
    preferred_replies: Mapping[int, ReplyMode]  # by seat
    own_code: Mapping[str, bytes]  # by agent, its Python file, if the worker cannot see it


@dataclass(frozen=True)
class Replied:
    session: str
    seat: int
    reply: Reply


@dataclass(frozen=True)
class Ask:
    session: str
    seat: int
    request: Request


@dataclass(frozen=True)
class Reject:
    session: str
    seat: int
    request: Request
    problem: str
    refusal: bool


@dataclass(frozen=True)
class Played:
    session: str
    rows: Any
    journal: bytes


@dataclass(frozen=True)
class Progress:
    running: dict[str, dict[int, float]]
    new_failures: int


@dataclass(frozen=True)
class Failed:
    problem: str
