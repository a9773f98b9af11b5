"""Carry a folder's spending from one command to the next, even if a journal is lost."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from data_export.errors import SeatlabError
from llm_bots.errors import BotError
from llm_bots.journal import spent
from llm_bots.journal.reading import known_cost
from llm_bots.providers.budget import Budget
from seatlab.storage.folder import Folder

_FILE = "spent_usd.json"
_SAVE_EVERY = 1.0


def known_in(folder: Folder) -> float:
    """Without what is only held back for requests of unknown usage."""
    total = 0.0
    for journal in folder.all_journals():
        with suppress(OSError, BotError):
            total += known_cost(journal)
    return total


@asynccontextmanager
async def counting(folder: Folder, budget: Budget) -> AsyncIterator[None]:
    """The caller has claimed the folder. The total is also kept beside the journals."""
    saved = folder.read_private(_FILE) or 0.0
    in_journals = 0.0
    for journal in folder.all_journals():
        with suppress(OSError, BotError):
            in_journals += spent([journal])
    budget.spent_usd = max(saved, in_journals)

    def save() -> None:
        nonlocal saved
        if budget.spent_usd != saved:
            with suppress(OSError, SeatlabError):  # on a full disk, the next try may succeed
                folder.save_private(_FILE, budget.spent_usd)
                saved = budget.spent_usd

    async def keep_saving() -> None:
        while True:
            save()
            await asyncio.sleep(_SAVE_EVERY)

    saving = asyncio.create_task(keep_saving())
    try:
        yield
    finally:
        saving.cancel()
        save()
