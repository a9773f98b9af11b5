"""The same seed and replies give the same pages, prompts and stored data as unpatched oTree over HTTP."""

import asyncio
import base64
import json
import pickle
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
import sqlalchemy as sa

import seatlab
from llm_bots.http import HttpTransport, open_client
from llm_bots.journal import Journal, expand_calls, read_calls, read_turns
from llm_bots.model_agent import ModelAgent
from llm_bots.providers.pool import ModelPool
from llm_bots.scripted import RandomAgent
from llm_bots.seat import play
from seatlab.kit.contract import KEY
from seatlab.project import SESSION_CONFIGS
from seatlab.storage import files, snapshot, store
from seatlab.storage.folder import Folder
from seatlab.storage.plan import Seat
from tests.apps.conformance.case import case_of
from tests.seatlab.runs.workers.spread import PROJECT
from tests.support.standin import StandIn, draw, schema_of
from tests.support.stock_otree import FOREIGN, stock_otree
from tests.support.studies import models

ROOT = Path(__file__).parents[3]
# Where arrival decides who meets whom, there is only one group to form.
OWN_APPS = {
    "dilemma": 4,
    "all_fields": 1,
    "handmade": 1,
    "trust": 4,
    "arrival": 2,
    "several": 2,
    "timed": 1,
    "regroup": 6,
}

SEED_EVERY_CONFIG = """
SESSION_CONFIGS = [each | {"app_sequence": ["seeding", *each["app_sequence"]]} for each in SESSION_CONFIGS]
"""


@pytest.fixture(scope="module")
def model():
    with StandIn(reply=adding_up, record=False) as server:  # its reply is a function of the request
        yield server


def adding_up(body):
    """One page of all_fields, and a pirate's plan, refuse nearly every drawn answer."""
    answer, page = draw(schema_of(body), Random(0)), body["messages"][-1]["content"]
    if "The rest to ten" in page:
        return answer | dict(zip(answer, (4, 6), strict=False))
    shares = [key for key, value in answer.items() if type(value) is int]
    if shares and "pirate" in json.dumps(body["messages"]).lower():
        return answer | dict(zip(shares, case_of("pirate").fit([answer[key] for key in shares]), strict=True))
    return None


@pytest.fixture(scope="module")
def stock_games(tmp_path_factory):
    project = tmp_path_factory.mktemp("games")
    apps = {app for config in SESSION_CONFIGS for app in config["app_sequence"]}
    for folder in (*apps, "_static", "seatlab/kit/templates"):
        shutil.copytree(ROOT / folder, project / folder)
    (project / "seeding").mkdir()
    shutil.copy(Path(__file__).with_name("seeding.py"), project / "seeding" / "__init__.py")
    (project / "settings.py").write_text(f"from seatlab.project import *{SEED_EVERY_CONFIG}", "utf-8")
    with stock_otree(project, OTREE_PRODUCTION="1") as server:
        yield server


@pytest.fixture(scope="module")
def own_apps(tmp_path_factory, model):
    """The folder of their runs on Seatlab, and a stock server."""
    runs = tmp_path_factory.mktemp("own")
    project = shutil.copytree(FOREIGN, runs / "project")
    shutil.copytree(PROJECT / "regroup", project / "regroup")
    with (project / "settings.py").open("a", encoding="utf-8") as file:
        file.write('SESSION_CONFIGS += [config("regroup", 6) | {"fail_on_worker": False}]\n')
        file.write('PARTICIPANT_FIELDS = ["seen"]\n')
    studies = {
        str(runs / name): {"config": name, "seats": [models(model, n)]} for name, n in OWN_APPS.items()
    }
    script = f"import seatlab\nfor out, study in {studies!r}.items(): seatlab.run(study, out, quiet=True)"
    subprocess.run([sys.executable, "-c", script], cwd=project, check=True)
    with stock_otree(project, OTREE_PRODUCTION="1") as server:
        yield runs, server


@pytest.mark.parametrize("config", [config["name"] for config in SESSION_CONFIGS])
def test_a_built_in_game(config, stock_games, model, tmp_path):
    case = case_of(config)
    study = {"config": config, "settings": dict(case.settings), "seats": [models(model, case.seats)]}
    compare(Folder(seatlab.run(study, tmp_path, quiet=True).folder), stock_games)


@pytest.mark.parametrize("config", OWN_APPS)
def test_an_own_app(config, own_apps):
    runs, server = own_apps
    compare(Folder(runs / config), server)


def compare(folder, server):
    ours, theirs = folder.connect(), sa.create_engine(f"sqlite:///{server.folder / 'db.sqlite3'}")
    session = ours.execute(store.sessions.select()).first()
    seats = sorted(snapshot.seats_of(ours, session.id), key=lambda seat: seat.id)
    infos = [variables[KEY] for _, _, variables in participants(ours, session.id)]
    told = {"session_info": session.plan["info"], "seat_infos": infos, "file_contents": files.stored(ours)}
    made = server.create_session(session.config, len(seats), **session.plan["settings"], **told)
    asyncio.run(play_over_http(made.links, seats, journal := folder.path / "stock.jsonl"))

    assert seen(journal) == seen(folder.journal(session.name))
    assert prompts(journal) == prompts(folder.journal(session.name)) != {}
    their_id = theirs.execute("SELECT id FROM otree_session WHERE code = ?", made.code).scalar()
    fields = dict(ours.execute(store.apps.select()).fetchall())
    assert stored(theirs, their_id, session.layout, fields) == stored(
        ours, session.id, session.layout, fields
    )
    ours.dispose()


async def play_over_http(links, seats, path):
    async with ModelPool() as pool, open_client() as client, asyncio.timeout(120):

        def playing(link, seat):
            spec, log = Seat.model_validate(seat.spec), journal.seat(seat.number)
            agent = ModelAgent(spec.model, pool.chat(spec.model, log))
            fallback = RandomAgent("never asked")
            return play(HttpTransport(client, link), agent, log, fallback=fallback, attended=False)

        with Journal(path) as journal:
            await asyncio.gather(*map(playing, links, seats))


def seen(journal):
    """Stock oTree names an app as its address does."""
    pages = defaultdict(list)
    for seat, turn in read_turns(journal):
        pages[seat].append((replace(turn.screen, app=""), turn.answer and turn.answer.values))
    return pages


def prompts(journal):
    asked = defaultdict(list)
    for call in expand_calls(read_calls(journal)):
        asked[call["seat"]].append(json.dumps([call["messages"], call["parameters"]]))
    return asked


def participants(database, session_id):
    query = "SELECT id, payoff, _vars FROM otree_participant WHERE session_id = ? ORDER BY id"
    rows = database.execute(query, session_id)
    return [(row.id, row.payoff, pickle.loads(base64.b64decode(row._vars))) for row in rows]


def stored(database, session_id, layout, fields):
    people = participants(database, session_id)
    place = {participant_id: number for number, (participant_id, *_) in enumerate(people)}
    rows = {
        (entry["app"], row.round, place[row.seat_id]): replace(row, seat_id=0)
        for entry in layout
        for row in snapshot.AppReader(entry["app"], fields[entry["app"]]).players(database, session_id)
    }
    for row in rows.values():
        row.values.pop(("player", "milliseconds"), None)  # a page's script reads it from the clock
    left_out = {KEY: None, "arrived": None}  # Seatlab's own, and a time of day
    return rows, [(payoff, {**variables, **left_out}) for _, payoff, variables in people]
