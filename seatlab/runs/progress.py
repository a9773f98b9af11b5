"""Show how far a run is: one live line in a terminal, and plain lines now and then in a log."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from llm_bots.providers.pool import ModelPool
from llm_bots.seat import Accepted, Failure
from seatlab.storage.stored import StoredSeat, StoredSession

_LOG_EVERY = 10.0


@dataclass
class Tally:
    sessions: int
    sessions_done: int = 0
    failures: int = 0
    # By session name: each seat's share of its pages.
    running: dict[str, dict[int, float]] = field(default_factory=dict)

    def open(self, session: StoredSession, seats: list[StoredSeat]) -> None:
        self.running[session.name] = {seat.id: min(seat.page_index / session.pages, 1) for seat in seats}

    def note(self, session: StoredSession, seat: StoredSeat, event: Accepted | Failure) -> None:
        if isinstance(event, Failure):
            self.failures += 1
        else:
            self.running[session.name][seat.id] = event.turn.screen.index / session.pages

    def close(self, name: str) -> None:
        self.running.pop(name, None)  # a worker may finish a session before it reports on it
        self.sessions_done += 1

    @property
    def share(self) -> float:
        partial = sum(sum(seats.values()) / len(seats) for seats in self.running.values())
        return (self.sessions_done + partial) / self.sessions


@asynccontextmanager
async def reporting(tally: Tally, pool: ModelPool, *, quiet: bool) -> AsyncIterator[None]:
    console = Console(stderr=True, quiet=quiet, highlight=False)
    began, share_before = time.monotonic(), tally.share

    def line() -> str:
        elapsed, share, totals = max(time.monotonic() - began, 1e-3), tally.share, pool.totals
        parts = [f"{share:.0%}", f"{tally.sessions_done:,}/{tally.sessions:,} sessions"]
        if totals.calls:
            parts += [f"{totals.calls:,} calls ({totals.calls / elapsed:.1f}/s)", spend_text(pool)]
        parts.append(f"{tally.failures} failures")
        if share_before < share < 1:
            parts.append(f"{timedelta(seconds=round(elapsed * (1 - share) / (share - share_before)))} left")
        return ", ".join(parts)

    async def keep_showing() -> None:
        while not console.is_terminal:
            await asyncio.sleep(_LOG_EVERY)
            console.print(line(), soft_wrap=True)
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while True:
                row = Table.grid(padding=(0, 1))
                row.add_row(ProgressBar(1, tally.share, width=16), Text(line()))
                live.update(row, refresh=True)
                await asyncio.sleep(0.25)

    showing = asyncio.create_task(keep_showing())
    try:
        yield
    finally:
        showing.cancel()
        await asyncio.wait([showing])
        console.print(line(), soft_wrap=True)


def spend_text(pool: ModelPool) -> str:
    spent = f"${pool.totals.spent_usd:.4f}"
    if pool.totals.unpriced:
        return f"{spent} and calls of unknown cost" if pool.totals.spent_usd else "cost unknown"
    return spent
