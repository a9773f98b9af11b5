"""Hold a session's journal against its database, which is the record of what was decided."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from llm_bots.errors import BotError
from llm_bots.journal import Contents
from seatlab.storage.stored import StoredSeat, StoredSession, Visit

_BY_A_MODEL = ("model", "repaired", "blind")
_MOST_LISTED = 5


class JournalCheck:
    def __init__(
        self, path: Path, session: StoredSession, seats: list[StoredSeat], visits: list[Visit]
    ) -> None:
        self._session, self._path = session.name, path
        self._contents: Contents | None = None
        self._state = "is incomplete"
        try:
            self._contents = Contents(path)
        except FileNotFoundError:
            self._state = "is missing"
        except (OSError, BotError):
            self._state = "cannot be read"
        numbers = {seat.id: seat.number for seat in seats if session.sitter(seat).model}
        played = [v for v in visits if v.seat_id in numbers and v.source not in ("human", "timeout")]
        self._seen = {(numbers[v.seat_id], v.page_index) for v in played}
        self._answered = {(numbers[v.seat_id], v.page_index) for v in played if v.source in _BY_A_MODEL}

    def calls(self) -> Iterator[dict[str, Any]]:
        return self._contents.calls() if self._contents else iter(())

    def lacks(self) -> list[str]:
        """What calls.jsonl cannot hold, as sentences."""
        found, journal = [], f"journal/{self._path.name}"
        if lost := self._answered - (self._contents.pages_with_replies if self._contents else set()):
            found.append(
                f"calls.jsonl lacks the calls behind {len(lost)} answer(s) in session {self._session}, "
                f"because {journal} {self._state}. The answers themselves are in the tables."
            )
        if lines := self._contents and self._contents.damaged_lines:
            listed = ", ".join(map(str, lines[:_MOST_LISTED])) + (", ..." if lines[_MOST_LISTED:] else "")
            found.append(
                f"calls.jsonl may lack calls or prompts of session {self._session}, because {journal} is "
                f"damaged in line {listed}."
            )
        return found

    @property
    def restores_every_memory(self) -> bool:
        """Whether the model seats would go on with all the pages that they have seen."""
        if not self._contents:
            return not self._seen
        return not self.lacks() and self._seen <= self._contents.pages_seen
