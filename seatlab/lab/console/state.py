"""What the console polls: every session in brief, the seats of those that are unfolded, and the bots."""

import asyncio
from collections.abc import Collection
from itertools import islice
from typing import Any

import sqlalchemy as sa

from llm_bots.seat import Failure
from seatlab.bridge import monitor
from seatlab.lab.console.alerts import alerts, for_console, shortened
from seatlab.lab.console.seats import Roster, seat_rows
from seatlab.lab.lab import BotEvent, Lab
from seatlab.storage import store

_MOST_EVENTS = 25


class Watch:
    """Reads on a connection of its own, so a poll never takes the lock that participants queue for."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._rosters: dict[str, Roster] = {}  # by oTree's session code, since ids are used again
        self._compiled = sa.util.LRUCache(100)

    async def state(self, unfolded: Collection[int]) -> dict[str, Any]:
        lab = self._lab
        with store.snapshot(lab.host.engine) as plain:
            connection = plain.execution_options(compiled_cache=self._compiled)
            tallies = connection.execute(monitor.tallies(lab.host.folder_id)).fetchall()
            for tally in tallies:
                known = self._rosters.get(tally.code)
                if not known or (tally.id in lab.closed and not known.session.closed):
                    # In a thread, since the first price loads a long list.
                    self._rosters[tally.code] = await asyncio.to_thread(Roster.read, connection, tally.id)
            sessions = [
                self._summary(tally)
                | {
                    "seats": seat_rows(lab, connection, self._rosters[tally.code])
                    if tally.id in unfolded
                    else None
                }
                for tally in tallies
            ]
        return {
            "address": lab.address,
            "warnings": [*lab.imbalances, *lab.lacks],
            "alerts": alerts(lab, [self._rosters[tally.code] for tally in tallies]),
            "sessions": sessions,
            "bots": self._bots(tallies),
        }

    def _summary(self, tally: Any) -> dict[str, Any]:
        roster = self._rosters[tally.code]
        finished = tally.finished == tally.seats
        return {
            **{name: tally[name] for name in ("id", "code", "people", "came", "absent", "replaced")},
            "name": roster.session.name,
            "bots": tally.seats - tally.people,
            "finished": finished,
            "closed": roster.session.closed,
            "frozen": None if finished or roster.session.closed else self._lab.frozen.get(tally.id),
            "progress": round(tally.pages_done / max(tally.pages, 1), 3),
            "currency": roster.session.currency,
            "replacement": roster.session.replacement.agent,
        }

    def _bots(self, tallies: list[Any]) -> dict[str, Any]:
        lab, totals = self._lab, self._lab.pool.totals
        prices: set[bool] = set()
        for tally in tallies:
            roster = self._rosters[tally.code]
            prices |= roster.prices | (roster.replacement_prices if tally.replaced else set())
        return {
            "paused": not lab.bots.moving.is_set(),
            "playing": len(lab.bots.transports),
            "calls": totals.calls,
            "in_flight": totals.in_flight,
            "errors": totals.errors,
            "last_error": totals.last_error and for_console(totals.last_error),
            "fallbacks": lab.fallbacks,
            "uses_models": bool(prices),
            "spend_known": False not in prices,
            "cost_usd": totals.known_usd,
            "held_usd": max(totals.spent_usd - totals.known_usd, 0),
            "budget_usd": lab.pool.budget.cap_usd,
            "events": [_event(event) for event in islice(reversed(lab.events), _MOST_EVENTS)],
        }


def _event(noted: BotEvent) -> dict[str, Any]:
    event = noted.event
    if isinstance(event, Failure):
        page, source, answer, reason = event.page, "failed", "", event.problem
    else:
        turn = event.turn
        assert turn.answer
        page, source, answer, reason = turn.screen.page, turn.answer.source, turn.chosen(), turn.answer.reason
    return {
        "at": noted.at,
        "session": noted.session,
        "seat": noted.seat,
        "page": page,
        "source": source,
        "answer": shortened(answer),
        "reason": shortened(for_console(reason) if source in ("failed", "fallback") else reason),
    }
