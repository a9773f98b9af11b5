"""Stock oTree and `seatlab serve` behind one interface, so that one probe can be put to both."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.support.lab import Client, Server
from tests.support.stock_otree import StockOtree, stock_otree

HAZARDS = Path(__file__).parents[1] / "projects" / "hazards"


class SeatlabOtree(StockOtree):
    def __init__(self, folder, environment):
        self.folder = folder
        self.server = Server(None, folder, env=environment)
        self.url = self.server.url

    def start(self):
        self.server.start()

    def stop(self):
        self.server.kill()

    def fetch(self, path, payload=None):
        client = Client(self.url)
        body = None if payload is None else json.dumps(payload).encode()
        page = client.request(path, body, {"otree-rest-key": self.server.secrets["rest_key"]})
        if client.status != 200:
            raise OSError(f"{client.status}: {page.html}")
        return page.html

    def admin(self):
        return self.server.admin()


@contextmanager
def either_server(kind, folder, project=HAZARDS, **environment):
    """`stop()` is a hard kill on both."""
    if kind == "stock":
        with stock_otree(project, **environment) as server:
            server.admin = lambda: Client(server.url)
            yield server
        return
    copy = shutil.copytree(project, Path(folder, "project"), ignore=shutil.ignore_patterns("__pycache__"))
    server = SeatlabOtree(copy, environment)
    server.start()
    try:
        yield server
    finally:
        server.server.stop()
