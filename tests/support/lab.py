"""A real `seatlab serve` in its own process, and a person who plays over HTTP."""

import csv
import http.cookiejar
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import tomlkit

from llm_bots.pages import mechanics
from llm_bots.pages.reading import read_page
from llm_bots.scripted import RandomAgent
from llm_bots.transport import ServedPage
from seatlab.storage.export import export

SEATLAB = [sys.executable, "-m", "seatlab"]
_ENVIRONMENT = threading.Lock()  # threads that patch it at once would leave a patch behind


def seatlab(*arguments, cwd, env=None):
    return subprocess.run(
        [*SEATLAB, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=500,
    )


def write_study(folder, study, name="study.toml"):
    path = Path(folder, name)
    path.write_text(tomlkit.dumps({"seed": 1} | study), encoding="utf-8")
    return path


def table(folder, name):
    with Path(folder, f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def calls(folder):
    return [json.loads(line) for line in Path(folder, "calls.jsonl").read_text("utf-8").splitlines()]


def wait_until(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it did not happen in time"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, study, folder, *, project=None, env=None, arguments=()):
        self.out, self.port, self.cwd = Path(folder, "out"), free_port(), project or folder
        self.url = f"http://127.0.0.1:{self.port}"
        self.env, self.log = env or {}, Path(folder, "serve.log")
        self.arguments = [*([write_study(folder, study)] if study else []), *arguments]
        self.process = None

    def start(self):
        command = [
            *SEATLAB,
            "serve",
            *map(str, self.arguments),
            "--out",
            str(self.out),
            "--port",
            str(self.port),
        ]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.cwd, env=os.environ | self.env, stdout=log, stderr=log
            )
        wait_until(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """As Ctrl-C does. The dataset is fresh afterwards."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            try:
                self.process.wait(60)
            finally:
                self.kill()

    @property
    def output(self):
        return self.log.read_text("utf-8")

    @property
    def links(self):
        return [row["url"] for row in table(self.out, "links")]

    @property
    def secrets(self):
        """The password is where the server says it is."""
        files = self.out / "secrets.json", Path(re.search(r"password in (.*)", self.output)[1])
        return {name: key for file in files for name, key in json.loads(file.read_text("utf-8")).items()}

    def admin(self):
        client = Client(self.url)
        token = re.search(r'name="csrftoken" value="(\d+)"', client.request("/login").html)[1]
        form = {"username": "admin", "password": self.secrets["admin_password"], "csrftoken": token}
        assert client.request("/login", form).path != "/login"
        client.token = token
        return client

    def table(self, name):
        """From a dataset that is exported now."""
        with _ENVIRONMENT, mock.patch.dict(os.environ, self.env):
            return table(export(self.out), name)

    def wait_until_complete(self):
        wait_until(lambda: time.sleep(0.2) or all(row["complete"] == "1" for row in self.table("sessions")))


@contextmanager
def serving(study, folder, **options):
    """`study` is a dict, or None. `project` is a folder with an oTree settings.py."""
    server = Server(study, folder, **options)
    try:
        server.start()
        yield server
    finally:
        server.stop()


class Client:
    """Keeps cookies and follows redirects, as a browser does. `status` is that of the last response."""

    def __init__(self, url):
        self.url, self.status = url, None
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._opener = urllib.request.build_opener(cookies, urllib.request.ProxyHandler({}))

    def request(self, path="", form=None, headers=None):
        body = form if form is None or isinstance(form, bytes) else urllib.parse.urlencode(form).encode()
        request = urllib.request.Request(urllib.parse.urljoin(self.url, path), body, headers or {})
        try:
            response = self._opener.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            self.status = response.status
            headers = {name.lower(): value for name, value in response.headers.items()}
            html = response.read().decode(errors="replace")
            return ServedPage(urllib.parse.urlsplit(response.url).path, html, headers)


class Person(Client):
    """`decide(screen)` gives values by field; for the others, the person consents or draws lots."""

    def __init__(self, link, decide=lambda screen: {}):
        super().__init__(link)
        self.decide, self.seed = decide, str(random.Random(link).random())
        self.page, self.seen = None, []

    def look(self):
        self.page = self.request()
        return self.page

    @property
    def screen(self):
        return read_page(self.page).screen

    def form(self, values=None):
        reading = read_page(self.page)
        screen = reading.screen
        drawing = RandomAgent(self.seed + str(len(self.seen))).answer(screen, [])
        try:
            drawing.send(None)  # it never really waits, and a browser test's thread has a running loop
        except StopIteration as done:
            drawn = done.value.values
        return reading.form(
            screen.fill({**drawn, "consent": 1, **(self.decide(screen) or {}), **(values or {})})
        )

    def submit(self, values=None):
        self.page = self.request(self.page.path, self.form(values))
        return self.page

    def step(self):
        """Leave one page, or look again on a wait page. False once there is nothing more to do."""
        if self.page is None or mechanics.is_wait_page(self.page):
            time.sleep(0.03 if self.page else 0)
            self.look()
            return True
        if self.status != 200 or mechanics.is_finished(self.page):
            return False
        self.seen.append(self.page)
        if not read_page(self.page).can_submit:
            return False
        self.submit()
        return True

    def play(self, until=None):
        """To the end, or to the first page of this name."""
        give_up = time.monotonic() + 300
        while not (until and self.page and f"/{until}/" in self.page.path) and self.step():
            assert time.monotonic() < give_up, f"stuck on {self.page.path}"
        return self


def play_together(people):
    playing = list(people)
    give_up = time.monotonic() + 300
    while playing := [person for person in playing if person.step()]:
        assert time.monotonic() < give_up, [person.page.path for person in playing]
