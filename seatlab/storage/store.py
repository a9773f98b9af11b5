"""Seatlab's own tables, which lie beside oTree's, and the connection to both."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection, Engine
from sqlalchemy.pool import QueuePool

from data_export.errors import SeatlabError

metadata = sa.MetaData()

folders = sa.Table(
    "seatlab_folder",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("alive_at", sa.Float),  # the server's last sign of life, which measures an outage
)

# The fields of each app that ever ran, so that an export needs neither oTree nor the app's code.
apps = sa.Table(
    "seatlab_app",
    metadata,
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("fields", sa.JSON, nullable=False),
)

# What apps made of the files that settings name. Like the rest of the database, it is never exported.
files = sa.Table(
    "seatlab_file",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("content", sa.Text, nullable=False),
)

sessions = sa.Table(
    "seatlab_session",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),  # oTree's
    sa.Column("folder", sa.String(32), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("place", sa.Integer, nullable=False, default=0),  # in a pilot's order, whoever finishes first
    sa.Column("study", sa.Text, nullable=False),
    sa.Column("config", sa.Text, nullable=False),
    sa.Column("cell", sa.Text, nullable=False),
    sa.Column("replication", sa.Integer, nullable=False),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("factors", sa.JSON, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("layout", sa.JSON, nullable=False),
    sa.Column("replacement", sa.JSON, nullable=False),
    sa.Column("plan", sa.JSON, nullable=False),  # what else it takes to create the same session again
    sa.UniqueConstraint("folder", "name"),
)

seats = sa.Table(
    "seatlab_seat",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),  # oTree's participant
    sa.Column("code", sa.String(16), nullable=False, unique=True),
    sa.Column("session_id", sa.Integer, nullable=False, index=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("kind", sa.String(10), nullable=False),  # at the start; a takeover leaves it
    sa.Column("spec", sa.JSON, nullable=False),
    sa.Column("finished", sa.Boolean, nullable=False, default=False),
    sa.Column("payment", sa.Text),  # stops moving when a person is replaced
    sa.Column("browser", sa.String(64)),  # only the first release wrote it; see `holdings`
    sa.Column("shown_index", sa.Integer),
    sa.Column("shown_at", sa.Float),
    sa.Column("replaced_index", sa.Integer),
    sa.Column("replaced_why", sa.String(10)),
)

# One row for each page that a seat left, written in the same transaction as its answers.
visits = sa.Table(
    "seatlab_visit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("session_id", sa.Integer, nullable=False, index=True),
    sa.Column("seat_id", sa.Integer, nullable=False),
    sa.Column("page_index", sa.Integer, nullable=False),
    sa.Column("app", sa.String(64), nullable=False),
    sa.Column("round", sa.Integer, nullable=False),
    sa.Column("page", sa.Text, nullable=False),
    sa.Column("owner", sa.String(10), nullable=False),  # whose fields the form held: player or group
    sa.Column("answers", sa.JSON, nullable=False),
    sa.Column("source", sa.String(10), nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("seconds", sa.Float),
    sa.Column("paced_seconds", sa.Float),
    sa.Column("left_at", sa.Float, nullable=False),
)

# A person's pages without questions, where a model may have to take the seat over.
pages_read = sa.Table(
    "seatlab_page_read",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("session_id", sa.Integer, nullable=False),
    sa.Column("seat_id", sa.Integer, nullable=False, index=True),
    sa.Column("app", sa.String(64), nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("html", sa.Text, nullable=False),
)

# Who holds a person's seat. These tables name a seat by its code, since SQLite uses ids again.
holdings = sa.Table(
    "seatlab_holding",
    metadata,
    sa.Column("seat_code", sa.String(16), primary_key=True),
    sa.Column("holder", sa.String(200), primary_key=True, index=True),  # KIND:ID, such as browser:3f9c
    sa.Column("way", sa.String(10), nullable=False),  # how they came to it
    sa.Column("since", sa.Float, nullable=False),
    sa.Column("released", sa.Boolean, nullable=False, default=False),  # they may take another seat
)

# What the experimenter has ticked off as paid.
payouts = sa.Table(
    "seatlab_payout",
    metadata,
    sa.Column("seat_code", sa.String(16), primary_key=True),
    sa.Column("amount", sa.Text, nullable=False),
    sa.Column("paid_at", sa.Float, nullable=False),
)

# When the experimenter held the bots. The end of a running pause moves on every second.
pauses = sa.Table(
    "seatlab_pause",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("folder", sa.String(32), nullable=False),
    sa.Column("began", sa.Float, nullable=False),
    sa.Column("ended", sa.Float, nullable=False),
)


def connect(target: Path | str, *, durable: bool = True) -> Engine:
    """An engine for a SQLite file or a PostgreSQL URL. Without `durable`, a power cut may undo commits."""
    if isinstance(target, Path):

        def open_file() -> sqlite3.Connection:
            connection = sqlite3.connect(target, check_same_thread=False, timeout=30)
            synchronous = "FULL" if durable else "NORMAL"
            # With a write-ahead log, readers see a snapshot and never hold up play.
            for pragma in ("journal_mode=WAL", "foreign_keys=ON", f"synchronous={synchronous}"):
                connection.execute(f"PRAGMA {pragma}")
            return connection

        engine = sa.create_engine("sqlite://", creator=open_file, poolclass=QueuePool, max_overflow=-1)
    else:
        engine = sa.create_engine(target, max_overflow=-1, connect_args={"connect_timeout": 10})
    try:
        engine.connect().close()
    except sa.exc.DBAPIError as error:
        place, advice = (
            (target, "Work in a writable copy of its folder on a local disk, or restore a damaged file.")
            if isinstance(target, Path)
            else ("the database in DATABASE_URL", "Check that address, and that its server is running.")
        )
        raise SeatlabError(f"Cannot open {place}: {str(error.orig).splitlines()[0]}. {advice}") from None
    return engine


def knows_folder(engine: Engine, folder_id: str, *, introduce: bool) -> bool:
    """A folder that took another database for its own would overwrite its dataset with an empty one."""
    if introduce:
        folders.create(engine, checkfirst=True)
    known = folders.exists(engine) and engine.execute(folders.select(folders.c.id == folder_id)).first()
    if introduce and not known:
        engine.execute(folders.insert(), id=folder_id)
    return introduce or bool(known)


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """A connection of its own that sees one moment of the database."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.execute("BEGIN")
        else:
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield connection


def migrate(engine: Engine, tables: list[sa.Table], backups: Path) -> str | None:
    """Create missing tables and columns. Returns where the backup is, if a table had to change."""
    inspector = sa.inspect(engine)
    existing = set(inspector.get_table_names())
    missing = []
    for table in tables:
        if table.name in existing:
            present = {column["name"] for column in inspector.get_columns(table.name)}
            missing += [column for column in table.columns if column.name not in present]
    backup = _back_up(engine, existing, backups) if missing else None
    quote = engine.dialect.identifier_preparer.quote
    with engine.begin() as connection:
        for table in sa.schema.sort_tables(tables):
            if table.name not in existing:
                table.create(connection)
        for column in missing:
            kind = column.type.compile(engine.dialect)
            connection.execute(f"ALTER TABLE {quote(column.table.name)} ADD {quote(column.name)} {kind}")
            _fill_default(connection, column)
    return backup


def _fill_default(connection: Connection, column: Any) -> None:
    # A running session must find the field's `initial` value, but a finished one never had the field.
    if column.default is not None and column.default.is_scalar:
        fill = column.table.update().values({column.name: column.default.arg})
        if column.table.metadata is not metadata and "session_id" in column.table.c:
            running = sa.select([seats.c.session_id]).where(~seats.c.finished)
            fill = fill.where(column.table.c.session_id.in_(running))
        connection.execute(fill)


def _back_up(engine: Engine, tables: set[str], folder: Path) -> str:
    name = f"backup_{datetime.now():%Y%m%d_%H%M%S_%f}"
    if engine.name == "sqlite":
        folder.mkdir(exist_ok=True)
        path = folder / f"{name}.sqlite3"
        with engine.connect() as source, closing(sqlite3.connect(path)) as copy:
            source.connection.backup(copy)
        return str(path)
    quote = engine.dialect.identifier_preparer.quote
    with engine.begin() as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        for table in tables:
            connection.execute(f"CREATE TABLE {name}.{quote(table)} AS TABLE {quote(table)}")
    return f"the schema {name}"
