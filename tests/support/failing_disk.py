"""Seatlab on a disk that fails every write once. As a script, it takes the arguments of `seatlab`.

While a file named `failing` lies in the working folder, a statement or commit fails the first time that it
follows the same writes in a transaction. So each retry gets one write further. `failing` lists the failures.
"""

import functools
import sqlite3
from pathlib import Path

SWITCH = Path("failing")
_failed = set()


class _Connection(sqlite3.Connection):
    writes, by_position = (), False

    def cursor(self):
        return super().cursor(_Cursor)

    def attempt(self, statement, rows):
        # Ids, indexes and answers tell two requests apart. Times and codes differ from one try to the next.
        numbers = [value for row in rows for value in row if isinstance(value, int) and value < 10**6]
        self.writes += (None,) if self.by_position else (statement, *numbers)
        if SWITCH.exists() and self.writes not in _failed:
            _failed.add(self.writes)
            with SWITCH.open("a") as file:
                print(" ".join(statement.split()[:3]), file=file)
            self.rollback()  # as SQLite does on a full disk
            raise sqlite3.OperationalError("database or disk is full")

    def commit(self):
        if self.writes:
            self.attempt("COMMIT", [])
        self.writes = ()
        super().commit()

    def rollback(self):
        self.writes = ()
        super().rollback()


class _Cursor(sqlite3.Cursor):
    def execute(self, statement, row=()):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            self.connection.attempt(statement, [row])
        return super().execute(statement, row)

    def executemany(self, statement, rows):
        self.connection.attempt(statement, rows)
        return super().executemany(statement, rows)


def install(*, by_position=False):
    """`by_position`: a pilot's transaction holds many seats' writes, in an order that varies."""
    _Connection.by_position = by_position
    sqlite3.connect = functools.partial(sqlite3.connect, factory=_Connection)


if __name__ == "__main__":
    from seatlab.bridge.startup import load_project
    from seatlab.cli import main

    install()
    load_project()
    from seatlab.bridge.fixes import timeouts
    from seatlab.lab import lab

    lab._RETRY_AFTER, lab._LOOK_EVERY = 0, 0.05
    timeouts._TICK, timeouts._RETRY_AFTER = 0.05, 0
    main()
