"""The console as its page uses it: over HTTP, and in Chromium."""

import json
import re
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

GUARD = {"X-Seatlab-Console": "1"}

expect.set_options(timeout=60_000)


class Console:
    def __init__(self, server):
        self.client = server.admin()

    def read(self, name):
        return self._json(self.client.request(f"/console/{name}"))

    def command(self, name, **body):
        return self._json(self.client.request(f"/console/{name}", json.dumps(body).encode(), GUARD))

    def state(self):
        """With the seats of every session."""
        ids = [("id", session["id"]) for session in self.read("state")["sessions"]]
        return self.read(f"state?{urlencode(ids)}")

    def start(self, study, **body):
        """Returns the first session that this opens."""
        answer = self.command("open-study", study=study, **body)
        assert "error" not in answer, answer
        return self.session(answer["opened"][0])

    def session(self, name):
        return next(session for session in self.state()["sessions"] if session["name"] == name)

    def seats(self, session):
        return {seat["number"]: seat for seat in self.session(session["name"])["seats"]}

    def _json(self, page):
        answer = json.loads(page.html)
        assert (self.client.status == 200) != (isinstance(answer, dict) and "error" in answer)
        return answer


def context_for(browser, server, **options):
    """A browser of its own, which can reach the server and nothing else."""
    context = browser.new_context(**options)
    context.route(re.compile(f"^(?!{re.escape(server.url)}/)"), lambda route: route.abort())
    return context


@contextmanager
def console_page(browser, server, **options):
    """Logged in by the real form. No script may fail, and nothing may come from another address."""
    with context_for(browser, server, **options) as context:
        page, surprises = context.new_page(), []
        page.goto(f"{server.url}/console")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", server.secrets["admin_password"])
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: surprises.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda sent: server.url in sent.url or surprises.append(sent.url))
        page.press("[name=password]", "Enter")
        expect(page.locator("#pulse")).to_have_text("Live")
        yield page
        assert not surprises


def card_of(page, session):
    return page.locator(".session", has=page.get_by_role("heading", name=session))


def row_of(card, number):
    return card.locator("tbody tr").nth(number - 1)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value.path()
