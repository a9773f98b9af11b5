"""What an app and Seatlab may tell each other. All of it is optional: a plain oTree app needs none.

An app's module may define:

    Settings         a subclass of AppSettings, checked before a session exists
    SEAT_FIELDS      names of Player fields that are filled once for a seat; they go to seats.csv
    INTERNAL_FIELDS  names of fields that stay out of the app's table, such as quiz and practice answers
    PARTNER_FIELDS   {copy: original} for Player fields that copy a form field of the other seat in a pair;
                     the copy is exported only where the original is a real choice
    NUMBERED_FIELDS  such as ["item", "response"] for the Player fields item_1, response_1, item_2, ...; the
                     app's table gets these columns, and a row for each number whose first field is filled

A field's `doc=` is its entry in the codebook. Before `creating_session` runs, Seatlab puts a SeatInfo in
`participant.vars[KEY]` and a SessionInfo in `session.vars[KEY]`. Plain `otree devserver` sets neither.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict

KEY = "seatlab"
CONSENT_APP, PAYMENT_APP = "consent_app", "payment_app"  # they frame a game
# An app sets this participant var to True to have the person replaced and paid the show-up fee.
DECLINED = "seatlab_declined"
# In a replay, this session var holds what `draws_of` in the app's `replay` module made of the dataset.
RECORDED_DRAWS = "seatlab_recorded_draws"
# Seatlab replaces the value of each of AppSettings.file_settings by a key to this: "NAME#DIGEST".
FILE_CONTENTS: dict[str, str] = {}

# The kit's quiz results are no form fields, so in the dataset they take the sources of its answers.
QUIZ_RESULTS = ("quiz_attempts", "quiz_score", "quiz_passed")
QUIZ_ANSWERS = tuple(f"quiz_{number}" for number in range(1, 10))

SeatKind = Literal["human", "llm", "scripted"]
Disclosure = Literal["exact", "possible"]


class SeatInfo(TypedDict):
    kind: SeatKind  # changes when a bot takes the seat over
    settings: dict[str, Any]  # this seat's own values for names in AppSettings.per_seat
    texts: dict[str, dict[str, str]]  # replacement wording, by app name and key
    position: NotRequired[int]  # the id_in_group that the study fixes for this seat
    disclosure: NotRequired[Disclosure]  # where the session's is "drawn"


class SessionInfo(TypedDict):
    seed: int
    stratified: bool  # keep the same number of people in every group of a matching group, in every round
    disclosure: Disclosure | Literal["drawn", "none"]  # "none" only where no person takes part
    tells: NotRequired[bool]  # Seatlab does the disclosing, and adds it to any app's pages
    debrief: NotRequired[bool]  # at the end people guess who the others were, and are told
    replacement: Literal["llm", "scripted"]  # what takes over from a person who leaves
    providers: list[str]  # outside hosts that are sent a model seat's pages, replacements included
    bot_earnings: str  # who is paid what bots earn; empty for nobody
    dead_ends: NotRequired[dict[str, str]]  # by name, what pages without a way on mean: end or advance
    rotation: NotRequired[int]  # 0 to 3; each block of four sessions in a cell has each once


class AppSettings(BaseModel):
    """An app's part of the session config. The defaults stand in the session config, not here."""

    model_config = ConfigDict(extra="ignore", frozen=True, allow_inf_nan=False)
    per_seat: ClassVar[frozenset[str]] = frozenset()  # settings that may differ from seat to seat
    file_settings: ClassVar[frozenset[str]] = frozenset()  # settings that name a file, which read_file reads
    rehearsed_answers: ClassVar[dict[str, str]] = {}  # for a rehearsal, where random ones would end it

    @classmethod
    def read_file(cls, name: str, locate: Callable[[str], Path]) -> str:
        """What sessions need of this file. Raises SeatlabError for a bad one, before any session exists."""
        raise NotImplementedError

    def group_size(self) -> int | None:
        """Seats in a group, where a setting decides it and not C.PLAYERS_PER_GROUP."""
        return None

    def matching_groups(self, seats: int) -> list[int] | None:
        """Sizes of the runs of consecutive participants who only ever meet each other.

        Raises ValueError, with the reason, for a seat count that does not fit.
        """
        return None

    def rounds_needed(self, seed: int) -> int | None:
        """How many of C.NUM_ROUNDS this session plays. No others are created."""
        return None

    def has_payoffs(self) -> bool:
        """False if these settings give a round no result. The dataset then leaves `payoff` empty."""
        return True

    def check_people(self) -> None:
        """Raises ValueError if a person must not be shown these settings, because they would deceive."""
