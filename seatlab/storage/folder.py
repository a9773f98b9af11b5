"""The output folder: where each file lies, and the rule that only one command plays in it at a time."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy.engine import Engine

from data_export.dataset.writer import CALLS, MANIFEST
from data_export.dataset.writing import whole_file
from data_export.errors import SeatlabError
from data_export.files import typed_path
from seatlab.storage import store

FORMAT = 2  # 1 opens as it is, but the release that wrote it cannot read today's journals
EVERY_CELL = "*"  # in state.json, where an accepted change names the cells that it touches


def lab_seed(secret_key: str) -> int:
    """A seed that stays the same for one folder, and differs between folders."""
    return int.from_bytes(hashlib.sha256(f"seed {secret_key}".encode()).digest()) % 1_000_000


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = typed_path(path).resolve()
        self.links = self.path / "links.csv"
        self.payments = self.path / "payments.csv"
        self.report = self.path / "report"
        self.backups = self.path / "backups"
        self.journals = self.path / "journal"
        self._database = self.path / "db.sqlite3"
        self._state = self.path / "state.json"
        self.secrets_file = self.path / "secrets.json"

    @property
    def in_use(self) -> bool:
        return self._state.exists()

    @property
    def has_database(self) -> bool:
        return self.in_use and "database" in self.state()

    @property
    def has_dataset(self) -> bool:
        """Other programs write a manifest.json too."""
        return (self.path / MANIFEST).exists() and (self.path / "codebook.csv").exists()

    @property
    def lacks(self) -> list[str]:
        """What the dataset should hold and does not, as of its last refresh."""
        with suppress(SeatlabError, AttributeError):  # no manifest, or a damaged one
            return list(self.read_private(MANIFEST).get("lacks", []))
        return []

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """The operating system frees the claim when the process dies, however it dies."""
        if not self.in_use:
            self.refuse_other_data()
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            self.journals.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            message = f"Another Seatlab command is running in {self.path}. Stop it, or choose another --out."
            raise SeatlabError(message) from None
        except OSError as error:
            raise SeatlabError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def refuse_other_data(self) -> None:
        """Any table counts, since each app's is named after it."""
        for pattern in (self._database.name, "*.csv", MANIFEST, CALLS, self.secrets_file.name):
            for taken in self.path.glob(pattern):
                raise SeatlabError(f"{taken} exists and could be overwritten. Choose an empty --out folder.")

    def state(self) -> dict[str, Any]:
        if not self.in_use:
            fault = "holds no run" if self.path.exists() else "does not exist"
            raise SeatlabError(f"{self.path} {fault}. Name the --out folder of `seatlab run` or `serve`.")
        try:
            state: dict[str, Any] = self.read_private(self._state.name)
            is_newer = state["format"] > FORMAT
        except (LookupError, TypeError):
            raise SeatlabError(f"{self._state} is another program's. Choose another folder.") from None
        if is_newer:
            raise SeatlabError(f"{self.path} was written by a newer Seatlab. Upgrade to open it.")
        return state

    def save(self, **changes: Any) -> None:
        state = self.state() if self.in_use else {"id": secrets.token_hex(8), "studies": {}}
        with whole_file(self._state) as file:
            json.dump(state | changes | {"format": FORMAT}, file, indent=1, ensure_ascii=False)

    def connect(self, *, durable: bool = True) -> Engine:
        """The database that this folder began with: its SQLite file, or the one in DATABASE_URL."""
        url = os.environ.get("DATABASE_URL", "")
        if url and not url.startswith(("postgres", "sqlite")):
            raise SeatlabError("DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
        if "joined" in self.state():
            raise SeatlabError(f"{self.path} has no database: its seats were played on another server.")
        kind = self.state().get("database")
        if kind == "sqlite" and not self._database.exists():
            raise SeatlabError(f"{self._database} is missing. Restore it, or start again in a new folder.")
        postgres = kind == "postgresql" if kind else url.startswith("postgres")
        if postgres and not url.startswith("postgres"):
            raise SeatlabError(f"The data of {self.path} are in PostgreSQL. Set DATABASE_URL as before.")
        engine = store.connect(url if postgres else self._database, durable=durable)
        if postgres and not store.knows_folder(engine, self.state()["id"], introduce=not kind):
            engine.dispose()
            raise SeatlabError(f"The data of {self.path} are not in the database that DATABASE_URL names.")
        if not kind:
            self.save(database=engine.name)
        return engine

    def secret(self, name: str, fresh: str | None = None) -> str:
        """Made when first needed, so that the file holds no password that would not work."""
        known = self.read_private(self.secrets_file.name) if self.secrets_file.exists() else {}
        if name not in known:
            known[name] = fresh or secrets.token_urlsafe(32)
            self.save_private(self.secrets_file.name, known)
        return str(known[name])

    def save_private(self, name: str, content: object) -> None:
        with whole_file(self.path / name, private=True) as file:
            json.dump(content, file, indent=1)

    def read_private(self, name: str) -> Any:
        path = self.path / name
        try:
            return json.loads(path.read_bytes()) if path.exists() else None
        except ValueError:
            raise SeatlabError(f"{path} is damaged. Restore it from a copy.") from None

    def all_journals(self) -> Iterator[Path]:
        return self.journals.glob("[!.]*.jsonl")  # on a USB stick, macOS puts ._NAME beside each file

    def journal(self, session: str) -> Path:
        # The digest keeps names apart that a file system would not.
        readable = re.sub(r"[^\w.=-]+", "_", session)[:80]
        return self.journals / f"{readable}.{hashlib.sha256(session.encode()).hexdigest()[:8]}.jsonl"
