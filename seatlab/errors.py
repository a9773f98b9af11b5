"""How failures are put to the user."""

import sqlite3
import sysconfig
import traceback
from pathlib import Path

from data_export.errors import SeatlabError
from llm_bots.errors import BotError


class SeatsFailed(UserWarning):
    """A run ended, but some of its pages were answered by a fallback, or not at all."""


class DatasetIncomplete(UserWarning):
    """The dataset was written, but lacks something that its manifest names."""


def describe(error: BaseException) -> str:
    """An error in a user's code, with the last line of theirs that ran."""
    while inner := error.__cause__ or (isinstance(error, SystemExit) and error.__context__):
        error = inner
    if isinstance(error, SeatlabError):
        return str(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not {"site-packages", "bridge"} & set(Path(frame.filename).parts)
        and not frame.filename.startswith(("<", sysconfig.get_path("stdlib")))
    ]
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    if template := getattr(getattr(error, "token", error), "template_id", None):
        place = f" in {template}"
    return f"{type(error).__name__}: {error}{place}"


def explain(error: Exception) -> str | None:
    """What to tell the user. None for a fault of Seatlab's, which keeps its traceback."""
    if isinstance(error, SeatlabError | BotError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, your right to write there, and the free space."
    if type(cause := getattr(error, "orig", None)) in (sqlite3.OperationalError, sqlite3.DatabaseError):
        return (
            f"The folder's db.sqlite3 cannot be used: {cause}. Keep the folder on a local disk with free "
            "space, close other programs that have it open, or restore it from a copy."
        )
    return None
