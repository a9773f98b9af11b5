"""A cap on spending that counts calls in flight."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator

from llm_bots.errors import CannotContinue

BUDGET_REACHED = "The budget of"  # begins the message


class Budget:
    def __init__(self, cap_usd: float | None, spent_usd: float) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = spent_usd
        self._reservations: list[float] = []
        self._refused_usd = 0.0
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    @property
    def is_reached(self) -> bool:
        """Whether a call was refused that would still not fit."""
        if self.cap_usd is None or not self._refused_usd:
            return False
        return self.spent_usd + self._refused_usd > self.cap_usd

    @contextlib.asynccontextmanager
    async def reserve(self, most_usd: float) -> AsyncIterator[None]:
        """Holds back the most that a call can cost. The caller adds to `spent_usd` before leaving."""
        if self.cap_usd is None or most_usd == 0:
            yield
            return
        async with self._queue:
            while not self._fits(most_usd, self.cap_usd):
                self._settled.clear()
                await self._settled.wait()
            self._reservations.append(most_usd)
        try:
            yield
        finally:
            self._reservations.remove(most_usd)
            self._settled.set()

    def _fits(self, most_usd: float, cap_usd: float) -> bool:
        if self.spent_usd + most_usd > cap_usd:
            self._refused_usd = most_usd
            raise CannotContinue(
                f"{BUDGET_REACHED} ${cap_usd:g} is reached: ${self.spent_usd:.4f} is spent, "
                f"and the next call could cost ${most_usd:.4f}. Raise budget_usd, then resume."
            )
        return self.spent_usd + math.fsum(self._reservations) + most_usd <= cap_usd
