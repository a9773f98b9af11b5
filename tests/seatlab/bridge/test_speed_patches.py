"""Once a session is under way, its pages cost none of the work that `bridge/speed` is there to spare."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.seatlab.bridge import generated_apps

ROOT = Path(__file__).parents[3]
LOOK_UPS = """
        player.in_round(1), player.in_all_rounds(), player.get_others_in_subsession()
        player.group.get_player_by_id(1), player.group.get_player_by_role("buyer"), player.group.get_players()
"""
# It profiles the second session's rounds, from the moment when its rows are in memory.
MEASURE = """
import asyncio, cProfile, json, pstats, tempfile
from pathlib import Path
from types import SimpleNamespace
from tests.seatlab.bridge.play_generated import FORM, Seatlab

async def rounds(server, codes):
    from otree.channels.consumers import BaseWaitPage
    paths = dict.fromkeys(codes, "")
    while playing := [code for code in codes if "OutOfRange" not in paths[code]]:
        for code in playing:
            is_form = "/Ask/" in paths[code] or "/Show/" in paths[code]
            paths[code], _ = await server.request(code, paths[code], FORM if is_form else None)
        async with server.host.turn():
            socket = SimpleNamespace(participant_id=server.session_id * len(codes))
            BaseWaitPage.mark_waitpage_connected_or_not(socket, is_connected=True, session_pk=2)
        async with server.host.turn():
            BaseWaitPage.mark_waitpage_tab_hidden_or_not(socket, tab_hidden=False, session_pk=2)

async def main(folder):
    server, creating, playing = Seatlab(600, folder), cProfile.Profile(), cProfile.Profile()
    await rounds(server, await server.create("plain"))
    with creating:
        codes = await server.create("plain")
    await server.request(codes[0], "", None)
    with playing:
        await rounds(server, codes)
    called = [[f"{Path(file).name}:{name}" for file, _, name in pstats.Stats(each).stats]
              for each in (creating, playing)]
    print(json.dumps(called))

with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(Path(folder)))
"""


@pytest.fixture(scope="module")
def called(tmp_path_factory):
    """The functions that ran while a session was created, and while it was played."""
    project = tmp_path_factory.mktemp("speed")
    generated_apps.write_project(project, [0], points=False)
    app = (project / "app0").rename(project / "plain")
    settings = generated_apps.SETTINGS.format(apps=["plain"], points=False)
    (project / "settings.py").write_text(settings, "utf-8")
    hooks = dict.fromkeys(("live", "answered", "met", "regrouped"), "        pass") | {"shown": LOOK_UPS}
    source = generated_apps.APP.format(
        app="plain", rounds=3, loose="", creating="    subsession.session.get_participants()", **hooks
    )
    (app / "__init__.py").write_text(source.replace("typed = models.Currency", "typed = models.Integer"))
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "-c", MEASURE], cwd=project, env=environment)
    return json.loads(output.splitlines()[-1])


@pytest.mark.parametrize(
    "work",
    [
        "loading.py:instances",  # any query for rows
        "query.py:update",
        "compiler.py:compile",
        "forms.py:model_form",
        "gettext.py:find",
        "routing.py:url_path_for",
        "pypage.py:get_pypage_path",
        "database.py:__getattribute__",
    ],
)
def test_pages_do_without(called, work):
    assert "abstract.py:post" in called[1]
    assert work not in called[1]


def test_no_wait_page_is_drawn_for_a_bot(called):
    assert "abstract.py:_get_wait_page" in called[1]
    assert "utils.py:group_wait_page_path" not in called[1]


def test_creating_a_session_compiles_no_query_for_its_players(called):
    assert "__init__.py:creating_session" in called[0]
    assert not {"subsession.py:get_players", "session.py:get_participants"} & set(called[0])
