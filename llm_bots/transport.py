"""How a seat reaches its oTree session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from llm_bots.agent import Answer

Form = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class ServedPage:
    """oTree's response, after all redirects."""

    path: str
    html: str
    headers: Mapping[str, str]  # with lower-case names


class Transport(Protocol):
    """One seat's connection. A server that fails or is gone for good raises CannotContinue."""

    async def open(self) -> ServedPage:
        """The page that the seat is on."""

    async def submit(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        """Post the form. A server that records sources and reasons takes them from `answer`.

        A transport that can tell that the seat had already left the page raises Overtaken.
        """

    async def wait(self, page: ServedPage) -> ServedPage:
        """Sleep until oTree signals this wait page, then load the seat's page again."""

    async def time_out(self, page: ServedPage) -> ServedPage | None:
        """Leave the page unanswered, as a timeout. None if the server offers no way to."""

    async def wait_out(self, page: ServedPage, form: Form, answer: Answer) -> ServedPage:
        """Let the page's timer post the form, because the seat has decided to wait."""

    async def static_text(self, path: str) -> str:
        """A file below /static/, or nothing if there is none."""
