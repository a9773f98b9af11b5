"""Play each app of the project in the working folder, in a seeded order of requests, and print all it left.

The argument is "stock", or Seatlab's seconds between commits. A process can hold only one of the two.
"""

import asyncio
import importlib
import json
import re
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.seatlab.bridge.generated_apps import SEATS

FORM = [("typed", "3")]


class Stock:
    def __init__(self):
        import otree.main

        otree.main.setup()
        from otree.asgi import app
        from otree.database import engine
        from starlette.testclient import TestClient

        self.client, self.database = TestClient(app), engine

    async def create(self, app):
        from otree.database import session_scope
        from otree.session import create_session

        with session_scope():
            return [who.code for who in create_session(app, num_participants=SEATS).get_participants()]

    async def request(self, code, path, form):
        method, path = "POST" if form else "GET", path or f"/InitializeParticipant/{code}"
        response = await asyncio.to_thread(self.send, method, path, form)
        return response.url.removeprefix("http://testserver"), response.text

    def send(self, method, path, form):
        asyncio.set_event_loop(self.__dict__.setdefault("loop", None) or asyncio.new_event_loop())
        self.loop = asyncio.get_event_loop()
        return self.client.request(method, path, data=form, allow_redirects=True)

    async def live(self, code):
        from otree.database import session_scope
        from otree.live import live_payload_function

        with session_scope():
            await live_payload_function(code, "Ask", 1)

    def finish(self):
        pass


class Seatlab:
    def __init__(self, commit_every, folder):
        from seatlab.bridge.startup import load_project

        load_project()
        from seatlab.bridge.embed.host import Host
        from seatlab.storage import store

        engine = store.connect(folder / "db.sqlite3", durable=False)
        self.host = Host(engine, "folder", folder, commit_every=commit_every).__enter__()
        self.database, self.session_id = engine, 0

    async def create(self, app):
        from seatlab.bridge.embed import sessions
        from seatlab.study.load import load_study

        plan = (
            load_study({"config": app, "seats": [{"agent": "human", "count": SEATS}]})
            .cells[0]
            .plan(self.session_id)
        )
        async with self.host.turn():
            session = sessions.create(self.host, plan)
            self.session_id = session.id
            return [who.code for who in session.get_participants()]

    def participant(self, code):
        from otree.database import db
        from otree.models import Participant

        self.host.focus(self.session_id)
        return db.get_or_404(Participant, code=code)

    async def request(self, code, path, form):
        from seatlab.bridge.embed.asgi import browse

        async with self.host.turn():
            path, response = await browse(self.participant(code), form)
        return path, response.body.decode()

    async def live(self, code):
        from seatlab.bridge.embed.sockets import send_live

        async with self.host.turn():
            await send_live(self.host, self.participant(code), "Ask", 1)

    def finish(self):
        self.host.commit()


async def play(server, app):
    draw, codes = Random(app), await server.create(app)
    paths, pages = dict.fromkeys(codes, ""), []
    while playing := [code for code in codes if "OutOfRange" not in paths[code]]:
        code = draw.choice(playing)
        if "/Ask/" in paths[code] and draw.random() < 0.5:
            await server.live(code)
        form = FORM if re.search("/(Ask|Show)/", paths[code]) else None
        paths[code], html = await server.request(code, paths[code], form)
        pages.append([paths[code].replace(code, str(codes.index(code))), re.findall(r"\[\[.*?\]\]", html)])
    server.finish()
    return {"pages": pages, "seen": importlib.import_module(app).SEEN, "cells": cells(server.database, app)}


def cells(database, app):
    from otree.database import AnyModel

    tables = AnyModel.metadata.tables
    found = {
        name: [{key: repr(value) for key, value in row.items()} for row in rows]
        for name, table in tables.items()
        if name.startswith(f"{app}_") and (rows := database.execute(table.select().order_by(table.c.id)))
    }
    who, session = tables["otree_participant"], tables["otree_session"]
    last = database.execute(session.select().order_by(session.c.id.desc())).first()
    people = database.execute(who.select(who.c.session_id == last.id).order_by(who.c.id))
    found["participants"] = [repr([row.payoff, row._vars["kept"]]) for row in people]
    found["session"] = repr([last._vars["kept"], last.config["prizes"], last.config["table"]])
    return found


async def main(kind, *apps):
    with tempfile.TemporaryDirectory() as folder:
        server = Stock() if kind == "stock" else Seatlab(float(kind), Path(folder))
        print(json.dumps({app: await play(server, app) for app in apps}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
