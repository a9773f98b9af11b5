"""The mistakes that users make with folders, paths and terminals lose nothing, and say what to do."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import seatlab
from data_export.errors import SeatlabError
from data_export.game_rules import MARKS, is_namesake
from seatlab.bridge.startup import load_project
from seatlab.errors import explain
from tests.support import lab
from tests.support.closed_port import CLOSED

STUDY = {"config": "pd", "settings": {"rounds": 1}, "seats": [{"agent": "scripted:random", "count": 2}]}

OWN_APP = """from otree.api import *
class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = __name__, None, 2
class Subsession(BaseSubsession): pass
class Group(BaseGroup): pass
class Player(BasePlayer):
    age = models.IntegerField(min=7, max=7, label="Âge 年")
class Ask(Page):
    form_model, form_fields = "player", ["age"]
page_sequence = [Ask]
"""


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return seatlab.run(STUDY, tmp_path_factory.mktemp("Études de café") / "run", quiet=True).folder


def project(folder, *apps, code=OWN_APP):
    (folder / "settings.py").write_text(
        f"SESSION_CONFIGS = [dict(name='mine', app_sequence={list(apps)}, num_demo_participants=1)]\n"
        "SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)\n"
        "LANGUAGE_CODE = 'en'\n"
    )
    for app in apps:
        (folder / app).mkdir()
        (folder / app / "__init__.py").write_text(code, "utf-8")
        (folder / app / "Ask.html").write_text(
            "{{ block content }}{{ formfields }}{{ next_button }}{{ endblock }}"
        )
    lab.write_study(folder, {"config": "mine", "seats": [{"agent": "model"}]})


@pytest.mark.parametrize(
    "name", ["payments.csv", "pd_app.csv", "manifest.json", "state.json", "secrets.json"]
)
def test_other_files_in_the_out_folder_are_kept(played, tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    for command in (
        lambda: seatlab.run(STUDY, tmp_path),
        lambda: seatlab.serve(out=tmp_path, port=0),
        lambda: seatlab.reproduce(played, tmp_path),
        lambda: seatlab.import_files("any.csv", out=tmp_path),
        lambda: seatlab.export(tmp_path),
    ):
        with pytest.raises(SeatlabError, match=r"Choose|Name the --out"):
            command()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: '{"mine": 1}'}


def test_no_command_spoils_a_run_or_a_page(played, tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    for command, words in [
        (lambda: seatlab.export(played, zip_to=played / "db.sqlite3"), "ends in .zip"),
        (lambda: seatlab.demo("scripted:lab", played), 'holds the study "pd"'),
        (lambda: seatlab.reproduce(played, played / "journal" / "again"), "in its journals"),
        (lambda: seatlab.report(played, out=tmp_path), "index.html is no report"),
    ]:
        with pytest.raises(SeatlabError, match=words):
            command()
    assert (tmp_path / "index.html").read_text() == "my home page"
    assert [row["config"] for row in lab.table(seatlab.export(played), "sessions")] == ["pd"]


def test_a_run_resumes_after_macos_has_copied_it(played, tmp_path):
    copy = shutil.copytree(played, tmp_path / "copy")
    (copy / "journal" / "._pd.jsonl").write_bytes(b"\0\5\26\7 Mac OS X")
    assert seatlab.run(STUDY, copy, quiet=True).sessions == 1


def test_paths_as_windows_users_type_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "nice.py").write_text("def play(state, rng): return {'cooperate': True}")
    seats = [{"agent": r"scripted:own\nice.py:play", "count": 2}]
    lab.write_study(tmp_path, STUDY | {"seats": seats, "settings": {"quiz": False}}, "study.toml.txt")
    assert seatlab.run(r"~\study.toml", r"~\runs\one", quiet=True).folder == tmp_path / "runs" / "one"
    assert {row["cooperate"] for row in lab.table(tmp_path / "runs" / "one", "pd_app")} == {"1"}
    with pytest.raises(SeatlabError, match="backslash has become a control character"):
        seatlab.run(STUDY, "runs\new")


def test_a_setting_given_as_an_argument_is_not_ignored():
    with pytest.raises(SeatlabError, match=r'changes=\{"rounds"'):
        seatlab.check(STUDY, rounds=3)


def test_a_corrected_link_may_use_the_same_folder(tmp_path):
    for link in ("join/abc", "join/abd"):
        with pytest.raises(SeatlabError, match="must begin with http"):
            seatlab.join(link, "scripted:random", tmp_path)
    with pytest.raises(SeatlabError, match="--budget-usd must be above 0"):
        seatlab.join(f"http://{CLOSED}/join/a", "scripted:random", tmp_path, budget_usd=float("nan"))


def test_a_wrong_cluster_address_is_refused_before_ray_starts(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SeatlabError, match="No Ray cluster answers"):
        seatlab.run(STUDY, tmp_path, ray=CLOSED)


def test_what_the_system_refuses_is_explained_but_a_bug_is_not_hidden(played, tmp_path):
    with pytest.raises(FileExistsError) as refused:
        seatlab.export(played, zip_to=played / "seats.csv" / "a.zip")
    assert "seats.csv: File exists. Check the path" in explain(refused.value)
    database = shutil.copytree(played, tmp_path / "copy") / "db.sqlite3"
    database.write_bytes(database.read_bytes()[:4096].ljust(database.stat().st_size, b"x"))
    with pytest.raises(Exception, match="malformed") as refused:
        seatlab.export(database.parent)
    assert "db.sqlite3" in explain(refused.value)
    assert explain(KeyError("x")) is None


def test_a_syntax_error_is_one_line_with_its_place(tmp_path):
    project(tmp_path, "quiz", code=OWN_APP + "def f(:\n")
    [line] = lab.seatlab("check", "study.toml", cwd=tmp_path).stderr.splitlines()
    assert f"({Path(tmp_path, 'quiz', '__init__.py')}, line 11)" in line


def test_built_in_games_are_not_taken_for_namesakes():
    load_project()
    from seatlab.bridge import catalog

    assert MARKS.keys() == set(catalog.all_apps()) - {"consent_app", "payment_app"}
    assert not any(is_namesake(app, [field["name"] for field in catalog.app_fields(app)]) for app in MARKS)


def test_own_apps_with_built_in_names_stay_the_users_own(played, tmp_path):
    apps = ["consent_app", "pd_app", "survey_app", "payment_app"]
    project(tmp_path, *apps)
    check = ["check", "study.toml", "--model", "openai:x"]
    done = lab.seatlab(*check, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert r"\xc2ge \u5e74" in done.stdout, done.stderr
    assert "Seatlab's survey_app" in lab.seatlab(*check, "--set", "instrument=x", cwd=tmp_path).stderr
    lab.seatlab("run", "study.toml", "--model", "scripted:random", "--out", "out", cwd=tmp_path)
    out = seatlab.export(tmp_path / "out")
    assert [row["age"] for row in lab.table(out, "survey_app_rounds")] == ["7", "7"]
    report = seatlab.report(out, out=tmp_path / "report").parent
    tables = json.loads((report / ".report-files.json").read_text())
    assert all(any(name.startswith(f"tables/app_{app}") for name in tables) for app in apps)
    with pytest.raises(SeatlabError, match="both the built-in pd_app and another"):
        seatlab.report(out, played, out=report)


def test_an_imported_namesake_is_not_read_as_the_built_in_game(tmp_path):
    (tmp_path / "pd_app.csv").write_text(
        "participant.id_in_session,participant.code,participant._index_in_pages,participant._max_page_index,"
        "participant.visited,participant.payoff,player.id_in_group,player.cooperate,player.payoff,"
        "group.id_in_subsession,subsession.round_number,session.code\n"
        "1,abcd1234,2,1,1,3,1,1,3,1,1,sess1234\n"
    )
    out = seatlab.import_files(tmp_path / "pd_app.csv", out=tmp_path / "out").folder
    [row] = lab.table(out, "pd_app_rounds")
    assert row["cooperate"] == "1"
    assert "match_round" not in row
