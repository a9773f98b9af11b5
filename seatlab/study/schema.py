"""The keys of a study file."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, JsonValue

from data_export.analysis.plan import Plan
from llm_bots.settings import ModelSettings, Strict
from seatlab.kit.contract import Disclosure

MOST_SEATS_IN_A_SESSION = 1_000
MOST_CELLS = 10_000
MOST_SEATS_IN_A_STUDY = 1_000_000

Count = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]
Seconds = Annotated[float, Field(ge=0, le=600)]
Changes = dict[str, JsonValue]
# Either a list of values for the key that the factor is named after, or named sets of changes.
Factors = dict[str, JsonValue]


class SeatTable(Strict):
    """One [[seats]] table. Its other keys are a model's settings."""

    model_config = ConfigDict(extra="allow")

    agent: str
    count: Count = 1
    name: str = ""
    fallback: str = "scripted:random"
    position: Positive | None = None
    pace: tuple[Seconds, Seconds] | None = None
    seconds_between_moves: tuple[Seconds, Seconds] | None = None
    settings: Changes = {}
    wording: str = ""
    sends_to: str = ""
    personas: str = ""
    persona_columns: list[str] = []


class Participants(Strict):
    count: Positive
    sampled: Factors = {}


class Lab(Strict):
    disclosure: (
        Literal["exact", "possible", "none"] | Annotated[list[Disclosure], Field(min_length=2)] | None
    ) = None
    disclosure_by: Literal["group", "person"] | None = None  # what gets one level of a list; unset: group
    debrief: bool = False
    bot_earnings: str = ""
    replacement: str = ""
    labels: str = ""


class Limits(Strict):
    budget_usd: float | None = Field(default=None, gt=0)
    seats_at_once: Positive = 300


class StudyFile(Strict):
    config: str
    name: Annotated[str, Field(pattern=r"^[\w.-]{1,60}$")] = ""
    sessions: Positive = 1
    seed: Annotated[int, Field(strict=True)] = 1
    settings: Changes = {}
    seats: list[dict[str, Any]] = Field(min_length=1)
    people_per_group: Count | Annotated[list[Count], Field(min_length=1)] | None = None
    factors: Factors = {}
    design: Literal["crossed", "one_at_a_time"] = "crossed"
    cells: dict[str, Changes] = {}
    participants: Participants | None = None
    replay: str = ""
    dead_ends: dict[str, Literal["end", "advance"]] = {}
    extends: str = ""
    lab: Lab = Lab()
    limits: Limits = Limits()
    analysis: Plan = Plan()


MODEL_KEYS = set(ModelSettings.model_fields) - {"provider", "model", "frame"}
SEAT_KEYS = MODEL_KEYS | set(SeatTable.model_fields)
