"""oTree running inside this process, on one database, one transaction at a time."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import otree.database
import sqlalchemy as sa
from otree.database import DBWrapper, MixinVars, db
from otree.lookup import PageLookup
from sqlalchemy.engine import Engine

from data_export.errors import SeatlabError
from seatlab.bridge.embed import schema
from seatlab.bridge.embed.clock import Clock
from seatlab.bridge.embed.held_back import HeldBack
from seatlab.bridge.embed.rows import ANY_SESSION, CompiledStatements, Orm, Warm
from seatlab.storage.plan import SessionPlan

# Set in a thread that reads a snapshot of the database beside play.
reader: ContextVar[Any] = ContextVar("reader", default=None)


@dataclass(frozen=True)
class Origin:
    """Who is behind the request that is being handled."""

    source: str = "timeout"  # the server's own requests, and an admin's "advance", answer nothing
    reason: str = ""
    seconds: float | None = None
    paced_seconds: float | None = None
    templates: Mapping[str, str] = field(default_factory=dict)


class Host:
    """Use as a context manager, inside the event loop. Only one can be open at a time.

    With `commit_every`, changes reach the disk that many seconds late. That suits pilots, whose journal
    replays what a crash undoes, but never people.
    """

    current: ClassVar["Host"]
    _open: ClassVar[bool] = False

    def __init__(self, engine: Engine, folder_id: str, backups: Path, *, commit_every: float = 0) -> None:
        self.engine, self.folder_id, self._commit_every = engine, folder_id, commit_every
        self.backup = schema.prepare(engine, backups)
        self.connection = engine.connect().execution_options(
            compiled_cache=CompiledStatements(500), autocommit=False
        )
        sa.event.listen(self.connection, "handle_error", self._note_error)
        self.lock = asyncio.Lock()
        self.clock = Clock(self.connection, folder_id)
        self.origin, self.arrived_at = Origin(), time.time()  # of the request in hand
        # What a failure takes back, beside the database's own transaction.
        self.held_back = HeldBack()
        self.signals: list[tuple[Any, str]] = []  # a socket, and what it is told once all is saved
        self.page_tables: dict[str, dict[int, PageLookup]] = {}  # by session code
        self.warm: dict[int, Warm] = {}  # by session id
        self.outdated: set[int] = set()  # sessions whose rows something else has changed
        self._orm: Orm | None = None
        self._used: set[Orm] = set()  # since the last commit
        self._transaction, self._committed_at = self.connection.begin(), time.monotonic()
        self.error: BaseException | None = None  # the database's, in this transaction
        self._lost_moves = False
        self._bot_lane = asyncio.Lock()
        self._loop = asyncio.get_running_loop()
        # A lab server sets these.
        self.plan_session: Callable[[str, int, dict[str, Any]], SessionPlan] | None = None
        self.on_new_bots: Callable[[], None] = lambda: None
        self.keeps_deadlines = False

    def __enter__(self) -> "Host":
        if Host._open:
            raise SeatlabError("This Python process is already running a study or a server.")
        Host.current, Host._open = self, True
        # Python's default searches the rows in memory for garbage so often that it takes a seventh of a run.
        self._gc_threshold = gc.get_threshold()
        gc.freeze()
        gc.set_threshold(50_000, 4, 4)
        otree.database.engine = self.engine  # the Server Check page names it
        return self

    def __exit__(self, *_: object) -> None:
        self._roll_back()
        self.connection.close()
        self.engine.dispose()
        gc.unfreeze()
        gc.set_threshold(*self._gc_threshold)
        Host._open = False

    @property
    def orm(self) -> Orm:
        if self._orm is None:
            self._orm = Orm(self.connection, self.outdated)
            self._used.add(self._orm)
        return self._orm

    def focus(self, session_id: int, *, only_if_warm: bool = False) -> None:
        """The rest of this transaction concerns one session, whose rows stay in memory afterwards."""
        if session_id not in self.warm and not only_if_warm:
            self.warm[session_id] = Warm(self.connection, self.outdated, session_id)
        if session_id in self.warm and self._orm is not self.warm[session_id]:
            self._end_request()
            self._orm = self.warm[session_id]
            self._used.add(self._orm)

    @contextmanager
    def transaction(self, origin: Origin | None = None) -> Iterator[None]:
        """All of it is saved and then signalled, or none. The caller holds the lock."""
        self.origin = origin or Origin()
        is_due = time.monotonic() >= self._committed_at + self._commit_every
        try:
            self._begin()
            yield
            self._end_request()
            if is_due:
                self.flush()
            if ANY_SESSION in self.outdated:
                self.outdated.update(self.warm)
            while self.outdated:
                if stale := self.warm.get(self.outdated.pop()):
                    self._retire(stale)
            if is_due or self.error:
                self.commit()
        except BaseException:
            self._roll_back()
            raise
        finally:
            self._orm = None
        if self.signals:
            signals, self.signals = self.signals, []
            # oTree's admin pages create sessions in a thread.
            asyncio.run_coroutine_threadsafe(_deliver(signals), self._loop)

    @asynccontextmanager
    async def turn(self, origin: Origin | None = None, arrived_at: float = 0) -> AsyncIterator[None]:
        arrived_at = arrived_at or time.time()
        async with self.lock:
            if self.keeps_deadlines:
                self._give_back_lost_time()
            self.arrived_at = arrived_at
            with self.transaction(origin):
                yield

    @asynccontextmanager
    async def bot_turn(self, origin: Origin | None = None) -> AsyncIterator[None]:
        """Bots queue among themselves first, so a person never waits behind more than one of them."""
        arrived_at = time.time()
        async with self._bot_lane:
            await asyncio.sleep(0)  # lets the loop read people's requests and models' replies
            if self._lost_moves:
                await asyncio.Future()  # other seats are now ahead of the database; the run is stopping
            async with self.turn(origin, arrived_at):
                yield

    def flush(self) -> None:
        """Write all that waits in memory, so that a plain query finds it."""
        self._write_held_back()
        for orm in self._used:
            orm.flush()

    def commit(self) -> None:
        try:
            if self.error:
                raise self.error
            self.flush()
            self._transaction.commit()
        except BaseException:
            self._roll_back()
            raise
        self._used.clear()
        self._transaction, self._committed_at = self.connection.begin(), time.monotonic()

    def execute(self, statement: Any, *rows: Any, **values: Any) -> Any:
        return self.connection.execute(statement, *rows, **values)

    def undo(self) -> None:
        """Take back what this transaction has done so far, for a caller that reports the error itself."""
        self._roll_back()

    def _begin(self) -> None:
        if not self._transaction.is_active:
            self._transaction, self.error = self.connection.begin(), None

    def _end_request(self) -> None:
        if self._orm is not None and not self._orm.end_request():
            self._retire(self._orm)

    def _give_back_lost_time(self) -> None:
        self.clock.tick()
        if seconds := self.clock.lost:
            with self.transaction():
                self.clock.put_back(self.connection, seconds)
                self.outdated.add(ANY_SESSION)
            self.clock.given_back(seconds)

    def _note_error(self, context: Any) -> None:
        """Whoever catches it, the database may have dropped what came before, so nothing may be committed."""
        self.error = context.sqlalchemy_exception or context.original_exception

    def _write_held_back(self) -> None:
        held_back, self.held_back = self.held_back, HeldBack()
        held_back.write(self.connection)

    def _retire(self, orm: Orm) -> None:
        self._write_held_back()
        orm.flush()
        orm.close()
        self._used.discard(orm)
        self.warm.pop(orm.session_id or 0, None)

    def _roll_back(self) -> None:
        """Memory goes first, since a database that has failed may fail again."""
        self._lost_moves = self._commit_every > 0
        self.held_back, self.signals, self.page_tables = HeldBack(), [], {}
        for orm in self._used:
            self.warm.pop(orm.session_id or 0, None)
            orm.close()
        self._used.clear()
        self._orm = None
        with suppress(sa.exc.DBAPIError):  # the next transaction connects again
            self._transaction.rollback()
            self.connection.begin().rollback()  # what ran after a failed flush had ended the transaction
            self._begin()


async def _deliver(signals: list[tuple[Any, str]]) -> None:
    await asyncio.gather(*(socket.send_text(text) for socket, text in signals), return_exceptions=True)


def install() -> None:
    # oTree opens and closes a view of the database for each request. Here the Host does.
    DBWrapper._db = property(lambda db: reader.get() or Host.current.orm)
    # oTree commits in the middle of requests, for instance when a payoff is set, so a hook that fails
    # halfway leaves half its work behind and runs again. Only the Host commits.
    DBWrapper.commit = lambda db: db._db.settle()
    # oTree loses a change to a list in `vars` if any query comes between reading the list and changing it.
    MixinVars.vars = property(_vars_in_use)


def _vars_in_use(row: Any) -> Any:
    db._db.vars_used.add(row)
    return row._vars
