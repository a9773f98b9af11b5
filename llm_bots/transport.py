"""How a seat reaches its oTree session."""

import mimetypes
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from llm_bots.agent import Answer

Form = Sequence[tuple[str, str]]
Send = Callable[[str, Answer | None], Awaitable[None]]  # a message, and the move behind it


@dataclass(frozen=True)
class File:
    content: bytes
    type: str

    @classmethod
    def below(cls, folder: Path, name: str) -> "File | None":
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()) or not path.is_file():
            return None
        return cls(path.read_bytes(), mimetypes.guess_type(name)[0] or "")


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

    async def time_out(self, page: ServedPage, reason: str = "") -> ServedPage | None:
        """Leave the page unanswered, as a timeout. None if the server offers no way to."""

    async def wait_out(self, page: ServedPage, form: Form, answer: Answer | None) -> ServedPage:
        """Let the page's timer post the form. With an answer, waiting was the seat's decision."""

    async def static_file(self, path: str) -> File | None:
        """A file below /static/."""

    def socket(self, path: str, on_message: Callable[[str], None]) -> AbstractAsyncContextManager[Send]:
        """One of a page's websockets, by its path and query."""
