"""What the console polls: every session in brief, the seats of those that are unfolded, and the bots."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

import sqlalchemy as sa

from llm_bots.seat import Failure
from seatlab.bridge import monitor
from seatlab.lab.console.seats import Roster, seat_rows
from seatlab.lab.lab import BotEvent, Lab
from seatlab.storage import store

_MOST_EVENTS = 25
_LONGEST_TEXT = 1_500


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
                if tally.code not in self._rosters:  # in a thread, since the first price loads a long list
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
            "sessions": sessions,
            "bots": self._bots(tallies),
        }

    def _summary(self, tally: Any) -> dict[str, Any]:
        roster = self._rosters[tally.code]
        finished = tally.finished == tally.seats
        return {
            **{name: tally[name] for name in ("id", "code", "people", "absent", "replaced")},
            "name": roster.session.name,
            "bots": tally.seats - tally.people,
            "finished": finished,
            "frozen": None if finished else self._lab.frozen.get(tally.id),
            "progress": round(tally.pages_done / max(tally.pages, 1), 3),
            "currency": monitor.currency(roster.session.settings),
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
            "last_error": totals.last_error,
            "fallbacks": lab.fallbacks,
            "stopped": lab.pool.stopped,
            "trouble": self._by_problem(lab.trouble, tallies),
            "failing": self._by_problem(lab.failing, tallies),
            "uses_models": bool(prices),
            "spend_known": False not in prices,
            "spent_usd": totals.spent_usd,
            "budget_usd": lab.pool.budget.cap_usd,
            "events": [_event(event) for event in islice(reversed(lab.events), _MOST_EVENTS)],
        }

    def _by_problem(self, problems: Mapping[int, str], tallies: list[Any]) -> list[dict[str, Any]]:
        """Seats of a session that have the same problem share an entry."""
        seats = defaultdict(list)
        for roster in (self._rosters[tally.code] for tally in tallies):
            for seat_id in problems.keys() & roster.numbers.keys():
                seats[roster.session.name, problems[seat_id]].append(roster.numbers[seat_id])
        return [
            {"session": session, "problem": _shortened(problem), "seats": sorted(numbers)}
            for (session, problem), numbers in seats.items()
        ]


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
        "answer": _shortened(answer),
        "reason": _shortened(reason),
    }


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
