"""A session as the study asks for it, with every file already read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from llm_bots.pages.signs import Pictures
from llm_bots.settings import ModelSettings
from seatlab.kit.contract import Disclosure, SeatKind, SessionInfo

# A model's settings that change cost and speed, never a decision.
HARMLESS = {"base_url", "api_key_env", "price", "request_timeout", "max_concurrency"}
HARMLESS |= {"service", "headers_env", "flex"}


class Seat(BaseModel):
    """Stored with the session, so that it goes on after a restart whatever became of the study's files."""

    model_config = ConfigDict(frozen=True, protected_namespaces=())

    agent: str
    kind: SeatKind
    model: ModelSettings | None = None
    fallback: str = "scripted:random"
    code_folder: str = ""  # where the Python files named by `agent` and `fallback` lie
    settings: dict[str, Any] = {}
    wording: str = ""
    texts: dict[str, dict[str, str]] = {}
    templates: dict[str, str] = {}
    sends_to: str = ""  # the outside host behind a proxy on this computer
    position: int | None = None
    disclosure: Disclosure | None = None  # where it is drawn
    pace: tuple[float, float] | None = None
    seconds_between_moves: tuple[float, float] | None = None
    participant: str = ""  # a simulated participant's stable id
    factors: dict[str, Any] = {}  # that participant's attributes
    recorded: dict[str, dict[str, str]] = {}  # decisions to repeat, by round and field

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def pictures(self) -> Pictures:
        if self.agent.startswith("scripted:") or (self.model and self.model.images is False):
            return "none"
        return "all" if self.model and self.model.images else "undescribed"

    @property
    def folder(self) -> Path:
        return Path(self.code_folder)

    @property
    def player_name(self) -> str:
        """The model or the strategy."""
        return self.agent.partition(":")[2]


@dataclass(frozen=True)
class SessionPlan:
    name: str
    study: str
    config: str
    cell: str
    replication: int
    factors: dict[str, Any]
    settings: dict[str, Any]
    seats: list[Seat]  # seat 1 first
    order: list[int]  # seat numbers in the order of oTree's participants
    info: SessionInfo
    replacement: Seat
    labels: list[str]  # of the human seats, in order; may be empty
    draws: Any = None  # recorded ones, in the form that the app takes
    files: dict[str, str] = field(default_factory=dict)  # contents, by the values of file settings
