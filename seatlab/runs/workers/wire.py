"""Carry messages between two processes. Threads do the waiting, which works in any event loop.

multiprocessing.connection does not fit. On Windows it cannot use a subprocess's pipes, its listener waits
for ever for a worker that fails to start, and it cannot close one direction, which is how a worker is ended.
"""

import asyncio
import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, Any, Protocol

_LENGTH_BYTES = 8
_EXIT_SECONDS = 10


class Link(Protocol):
    def send(self, message: bytes) -> None:
        """Does nothing once the other end is gone."""

    def receive(self) -> bytes | None:
        """None once the other end is gone."""

    def close(self) -> None: ...


class Pipes:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):
            self._outgoing.write(len(message).to_bytes(_LENGTH_BYTES) + message)
            self._outgoing.flush()

    def receive(self) -> bytes | None:
        length = int.from_bytes(self._incoming.read(_LENGTH_BYTES))
        message = self._incoming.read(length)
        if length and len(message) == length:
            return message
        self._incoming.close()
        return None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._outgoing.close()


class WorkerProcess(Pipes):
    """A new Python that runs none of the caller's script. It ends when its input does."""

    def __init__(self) -> None:
        # Removed here too, because on Windows a worker cannot delete the files that it has open.
        self._scratch = tempfile.TemporaryDirectory(prefix="seatlab-worker-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "seatlab.runs.workers", self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the coordinator's business
        )
        assert self._process.stdin and self._process.stdout
        super().__init__(self._process.stdout, self._process.stdin)

    def close(self) -> None:
        super().close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        self._scratch.cleanup()


class Line:
    """A link as an event loop uses it. `on_end` is called in a thread, even while the loop is busy."""

    def __init__(self, link: Link, on_end: Callable[[], None] = lambda: None) -> None:
        self._link, self._on_end, self._loop = link, on_end, asyncio.get_running_loop()
        self._inbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, message: object) -> None:
        self._outbox.put(pickle.dumps(message))

    async def receive(self) -> Any:
        """None once the other end is gone."""
        message = await self._inbox.get()
        return message and pickle.loads(message)

    async def close(self) -> None:
        self._outbox.put(None)
        await asyncio.to_thread(self._writer.join, 2 * _EXIT_SECONDS)

    def _write(self) -> None:
        for message in iter(self._outbox.get, None):
            self._link.send(message)
        self._link.close()

    def _read(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            for message in iter(self._link.receive, None):
                self._loop.call_soon_threadsafe(self._inbox.put_nowait, message)
            self._on_end()
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, None)
