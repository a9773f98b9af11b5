"""Play a small session on the real pages with random answers, to see what a model would be sent."""

import asyncio
import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError
from llm_bots.agent import Agent, Answer, Turn
from llm_bots.chat import Chat, Request
from llm_bots.errors import BotError
from llm_bots.journal import SeatLog
from llm_bots.model_agent import ModelAgent
from llm_bots.providers.caching import Prefixes
from llm_bots.providers.pool import ModelPool
from llm_bots.providers.prices import estimate_tokens
from llm_bots.screen import Screen
from llm_bots.scripted import RandomAgent
from llm_bots.seat import Accepted, Failure
from llm_bots.settings import ModelSettings
from seatlab.bridge import catalog
from seatlab.bridge.embed import pilot_time, sessions
from seatlab.bridge.embed.host import Host
from seatlab.runs import seat_agents
from seatlab.runs.bots import Bots
from seatlab.storage import snapshot
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat, SessionPlan
from seatlab.storage.stored import StoredSeat, StoredSession
from seatlab.study.agents import RECORDED
from seatlab.study.design import Cell

_MATCHING = "matching_group_size"
_REASON_TOKENS = {"none": 0, "brief": 35, "step_by_step": 300}
_NOTES_TOKENS = 100


def prose_tokens(model: ModelSettings) -> int:
    """What a reply is assumed to hold besides its answers."""
    return _REASON_TOKENS[model.reasoning] + (_NOTES_TOKENS if model.memory == "notes" else 0)


@dataclass
class Usage:
    """Of one model seat in one session."""

    # Each prompt's tokens, and those of them that an earlier prompt has left in a cache.
    prompts: list[tuple[int, int]] = field(default_factory=list)
    answer_tokens: int = 0  # of the replies, without reasons and notes

    @property
    def longest(self) -> int:
        return max((tokens for tokens, _ in self.prompts), default=0)


@dataclass
class Rehearsal:
    by_table: dict[int, list[Usage]] = field(default_factory=dict)
    notices: set[str] = field(default_factory=set)
    browser_calls: Counter[str] = field(default_factory=Counter)  # of all model seats, by app/Page
    first_request: asyncio.Future[Request] = field(default_factory=asyncio.Future)


class _MeasuredSeat:
    def __init__(self, seat: Seat, seed: str, usage: Usage, chat: Chat, rehearsal: Rehearsal) -> None:
        assert seat.model
        self._first, self._browser_calls = rehearsal.first_request, rehearsal.browser_calls
        self._settings, self._usage, self._random = seat.model, usage, RandomAgent(seed)
        self._prompts = ModelAgent(seat.model, chat)
        self._prefixes = Prefixes()

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        request, usage = self._prompts.request(screen, history), self._usage
        answer = await self._random.answer(screen, history)
        chosen, notes = (
            Turn(screen, answer).chosen(),
            "word " * _NOTES_TOKENS * (self._settings.memory == "notes"),
        )
        reply = json.dumps({"answer": chosen, "reason": "why " * prose_tokens(self._settings)})
        tokens = estimate_tokens(request.messages)
        usage.prompts.append((tokens, self._prefixes.repeated(request, tokens)))
        usage.answer_tokens += len(chosen) // 4 + 8 * len(screen.questions)
        if screen.in_browser:
            self._browser_calls[f"{screen.app}/{screen.page}"] += 1
        if not self._first.done():
            self._first.set_result(request)
        return Answer(
            answer.values, "model", memo={"exchange": [reply]} | ({"notes": notes} if notes else {})
        )


class _Consenting(RandomAgent):
    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        declared = catalog.settings_class(screen.app)
        given = declared.rehearsed_answers if declared else {}
        return Answer(given) if given else await super().answer(screen, history)


@contextmanager
def scratch_host() -> Iterator[tuple[Host, Folder]]:
    """A folder and database that are thrown away."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(Path(scratch, "rehearsal"))
        with folder.claimed():
            folder.save(database="scratch")
            with Host(folder.connect(durable=False), "rehearsal", folder.backups, commit_every=60) as host:
                yield host, folder


async def first_request(cell: Cell, host: Host, folder: Folder) -> Request | None:
    """What the first model seat to be asked anything would be sent, in the cell's first session."""
    plan = replace(cell.plan(0), name="first request")
    first = (await _play(plan, _tables(cell), host, folder, to_the_end=False)).first_request
    return first.result() if first.done() else None


async def rehearse(cell: Cell, seats: int, host: Host, folder: Folder) -> Rehearsal:
    """Of a larger session, about this many seats stand for all."""
    return await play_through(*small_session(cell, seats), host, folder)


async def play_through(plan: SessionPlan, tables: list[int], host: Host, folder: Folder) -> Rehearsal:
    return await _play(plan, tables, host, folder, to_the_end=True)


async def _play(
    plan: SessionPlan, tables: list[int], host: Host, folder: Folder, *, to_the_end: bool
) -> Rehearsal:
    async with host.turn():
        with pilot_time.while_creating(catalog.app_sequence(plan.config, plan.settings), plan.settings):
            created = sessions.create(host, plan)
        session = snapshot.session_with_id(host.connection, created.id)
        seats = snapshot.seats_of(host.connection, session.id)
        for participant in created.get_participants():
            participant.initialize(None)
    rehearsal = Rehearsal()

    def agent_for(pool: ModelPool, seat: Seat, apps: Sequence[str], seed: str, log: SeatLog) -> Agent:
        if seat.model:
            rehearsal.by_table.setdefault(tables[log.number - 1], []).append(usage := Usage())
            return _MeasuredSeat(seat, seed, usage, pool.chat(seat.model, log), rehearsal)
        # A user's own agent might call a model, and a check must cost nothing.
        is_script = seat.agent.startswith("scripted:") and seat.agent != RECORDED
        return seat_agents.agent_for(pool, seat, apps, seed, log) if is_script else _Consenting(seed)

    def note(session: StoredSession, seat: StoredSeat, event: Accepted | Failure) -> None:
        if isinstance(event, Failure):
            agent = plan.seats[seat.number - 1].agent
            if agent.startswith("scripted:") and agent not in ("scripted:random", RECORDED):
                rehearsal.notices.add(f"{agent} failed on {event.app}/{event.page}: {event.problem}")

    async with ModelPool(offline=True) as pool:
        bots = Bots(host, folder, partial(agent_for, pool), note)
        playing = [asyncio.create_task(bots.play(session, seat, attended=False)) for seat in seats]
        watching = asyncio.create_task(bots.notice_deadlock(patience=5))
        try:
            everybody = asyncio.gather(*playing)
            either: list[asyncio.Future[Any]] = [everybody, watching]
            either += [] if to_the_end else [rehearsal.first_request]
            done, _ = await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except BotError as error:
            raise SeatlabError(f"A rehearsal with random answers stopped. {error}") from error
        finally:
            for task in (*playing, watching):
                task.cancel()
            await asyncio.gather(everybody, *playing, watching, return_exceptions=True)
    return rehearsal


def _tables(cell: Cell) -> list[int]:
    return [index for index, table in enumerate(cell.tables) for _ in range(table.table.count)]


def small_session(cell: Cell, wanted: int) -> tuple[SessionPlan, list[int]]:
    """The cell's first session, or a part of it with every table in it, and the table of each seat."""
    plan, tables = cell.plan(0), _tables(cell)
    group = cell.game.seats_in_a_group()
    size = -(-max(len(set(tables)), wanted) // group) * group if group else len(tables)
    if size >= len(tables):
        return plan, tables
    settings = plan.settings | ({_MATCHING: size} if catalog.checks_setting(plan.config, _MATCHING) else {})
    try:
        catalog.SessionConfig.of(plan.config, settings).matching_groups(size)
    except ValueError:
        return plan, tables
    in_turn = sorted(range(len(tables)), key=lambda seat: seat - tables.index(tables[seat]))[:size]
    seats = [plan.seats[seat].model_copy(update={"position": None}) for seat in in_turn]
    order, info = list(range(1, size + 1)), plan.info | {"stratified": False}
    small = replace(plan, settings=settings, seats=seats, order=order, info=info, draws=None)
    return small, [tables[seat] for seat in in_turn]
