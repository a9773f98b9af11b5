"""An unpatched `otree prodserver` on a copy of a project."""

import csv
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

FOREIGN = Path(__file__).parents[1] / "projects" / "foreign"


@dataclass(frozen=True)
class StockSession:
    code: str
    join_url: str
    links: list[str]


class StockOtree:
    def __init__(self, folder, command, environment):
        self.command = command
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"http://{self.address}"
        self.folder = folder
        self.log = folder / "server.log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OTREE_")}
        # prodserver starts its timeout worker as plain `otree`.
        self.path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = inherited | {"PATH": self.path} | environment
        self.process = None

    def start(self):
        command = [shutil.which("otree", path=self.path), self.command, self.address]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        give_up = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < give_up:
            with suppress(OSError):
                self.fetch("/api/otree_version")
                return
            time.sleep(0.1)
        raise RuntimeError(f"oTree did not start:\n{self.log.read_text(encoding='utf-8')}")

    def stop(self):
        """Ends the server with its timeout worker, which would outlive it."""
        if self.process is None:
            return
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self.process.pid)], check=False)
        else:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None

    def fetch(self, path, payload=None):
        body = None if payload is None else json.dumps(payload).encode()
        with build_opener(ProxyHandler({})).open(Request(self.url + path, body), timeout=60) as response:
            return response.read().decode("utf-8")

    def create_session(self, config, participants, *, room=None, **settings):
        request = {
            "session_config_name": config,
            "num_participants": participants,
            "modified_session_config_fields": settings,
            "room_name": room,
        }
        made = json.loads(self.fetch("/api/sessions", request))
        seats = json.loads(self.fetch(f"/api/get_session/{made['code']}", {}))["participants"]
        seats.sort(key=lambda seat: seat["id_in_session"])
        links = [f"{self.url}/InitializeParticipant/{seat['code']}" for seat in seats]
        return StockSession(made["code"], made["session_wide_url"], links)

    def rows(self, session, app):
        """oTree's own export, by round and seat. Ask only while nobody plays: exports skip oTree's lock."""
        rows = csv.DictReader(
            io.StringIO(self.fetch(f"/api/export_app?app={app}&session_code={session.code}"))
        )
        order = ("subsession.round_number", "participant.id_in_session")
        return sorted(rows, key=lambda row: [int(row[column]) for column in order])


@contextmanager
def stock_otree(project=FOREIGN, command="prodserver", **environment):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary, "project")
        shutil.copytree(project, folder, ignore=shutil.ignore_patterns("__pycache__", "db.sqlite3"))
        server = StockOtree(folder, command, environment)
        try:
            server.start()
            yield server
        finally:
            server.stop()
