"""A user's own oTree project, unchanged: through the embedded oTree, and on a stock server."""

import re
import shutil
import subprocess
from collections import defaultdict

import pytest

from tests.support import lab
from tests.support.either_server import HAZARDS
from tests.support.foreign_cases import ALL_FIELDS, CASES, UNPLAYABLE
from tests.support.lab import Person, calls, seatlab, serving, table, wait_until, write_study
from tests.support.standin import StandIn
from tests.support.stock_otree import FOREIGN, stock_otree
from tests.support.studies import decided, models

STRATEGIES = FOREIGN.parents[1] / "support" / "foreign_cases.py"


def run(tmp_path, study, project=FOREIGN, out="out", env=None):
    return seatlab("run", write_study(tmp_path, study), "--out", tmp_path / out, cwd=project, env=env)


@pytest.mark.parametrize(
    ("case", "language"),
    [*((case, "en") for case in CASES), (ALL_FIELDS, "de")],
    ids=lambda value: getattr(value, "config", value),
)
def test_the_embedded_transport_stores_what_was_answered(tmp_path, case, language):
    seats = [{"agent": f"scripted:{STRATEGIES}:{case.strategy.__name__}", "count": case.participants}]
    done = run(tmp_path, {"config": case.config, "seats": seats}, env={"FOREIGN_LANGUAGE": language})
    assert done.returncode == 0, done.stderr

    def rows(app):
        ordered = sorted(table(tmp_path / "out", app), key=lambda row: (int(row["round"]), row["position"]))
        return [
            {f"{owner}.{name}": value for name, value in row.items() for owner in ("player", "group")}
            for row in ordered
        ]

    case.check(rows)
    assert not (FOREIGN / "db.sqlite3").exists()


def test_a_model_plays_several_apps_and_a_folder_replaces_one_template(tmp_path):
    [page] = [path.name for path in (FOREIGN / "dilemma").glob("In*.html")]
    (tmp_path / "words" / "dilemma").mkdir(parents=True)
    (tmp_path / "words" / "dilemma" / page).write_text(
        "{{ block content }}Other words.{{ next_button }}{{ endblock }}", "utf-8"
    )
    with StandIn() as model:
        done = run(
            tmp_path, {"config": "dilemma", "seats": [models(model, 1, wording="words"), models(model, 1)]}
        )
    assert done.returncode == 0, done.stderr
    assert (
        sorted("Other words." in str(body["messages"]) for body in model.requests)
        == [False] * 10 + [True] * 10
    )
    assert {row["source"] for row in table(tmp_path / "out", "decisions")} == {"model"}
    assert "You chose Project" in str(model.requests)
    assert "Only a script would reveal" not in str(model.requests)


@pytest.mark.parametrize("config", UNPLAYABLE)
def test_without_a_browser_a_page_with_a_script_is_refused_by_name(tmp_path, config):
    study = {"config": config, "seats": [{"agent": "scripted:random"}]}
    done = run(tmp_path, study, env={"SEATLAB_BROWSER": "none-here"})
    assert done.returncode == 1
    assert re.search(UNPLAYABLE[config], done.stderr)
    assert "Traceback" not in done.stderr


def test_an_apps_own_draws_follow_the_seed_and_its_errors_name_their_line(tmp_path):
    strategies = ["def calm(*_): return {'ticked': 0}", "def wild(*_): return {'ticked': 0, 'explode': 1}"]
    (tmp_path / "mine.py").write_text("\n".join(strategies), "utf-8")
    draws = {}
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        study = {"config": "risky", "seed": seed, "seats": [{"agent": "scripted:mine.py:calm", "count": 3}]}
        assert run(tmp_path, study, HAZARDS, out).returncode == 0
        draws[out] = [
            row[name] for row in table(tmp_path / out, "risky") for name in ("early_draw", "late_draw")
        ]
    assert draws["a"] == draws["b"]
    assert len({*draws["a"], *draws["c"]}) == 12
    done = run(tmp_path, {"config": "risky", "seats": [{"agent": "scripted:mine.py:wild"}]}, HAZARDS)
    assert re.search(r"RuntimeError: halfway through \(.*__init__.py, line \d+\)", done.stderr)
    assert table(tmp_path / "out", "decisions") == []


def test_consent_goes_in_front_of_a_users_own_app(tmp_path):
    project = shutil.copytree(FOREIGN, tmp_path / "project")
    with (project / "settings.py").open("a", encoding="utf-8") as settings:
        settings.write('SESSION_CONFIGS.append(config("asked", 2, "consent_app", "dilemma"))\n')
    study = {"config": "asked", "seats": [{"agent": "human"}, {"agent": "scripted:random"}]}
    with serving(study, tmp_path, project=project) as server:
        person = Person(server.links[0])
        assert "1 person and 1 computer program" in person.look().html
        person.request("/static/seatlab/pages.css")
        assert person.status == 200
        person.play()
        server.wait_until_complete()
    assert [row["group_kind"] for row in table(server.out, "dilemma")] == ["mixed"] * 20


@pytest.mark.parametrize("way_in", ["participant", "session", "room"])
def test_join_fills_seats_on_a_stock_server(tmp_path, stock, way_in):
    session = stock.create_session("dilemma", 2, room="lab")
    links = {"participant": session.links, "session": [session.join_url], "room": [f"{stock.url}/room/lab"]}[
        way_in
    ]
    with StandIn(latency=0.05) as model:
        command = ["join", *links, "--agent", "openai:x", "--seats", "2", "--set", f"base_url={model.url}"]
        with subprocess.Popen([*lab.SEATLAB, *command], cwd=tmp_path) as first_try:
            wait_until(lambda: model.calls >= 5)
            first_try.kill()
        done = seatlab(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    stored, recorded = defaultdict(list), defaultdict(list)
    for row in stock.rows(session, "dilemma"):
        stored[row["participant.code"]].append(row["player.cooperate"])
    for row in decided(table(tmp_path / "joined", "decisions")):
        recorded[row["seat"]].append(row["value"])
    assert sorted(stored.values()) == sorted(recorded.values())
    assert sum(call["outcome"] == "ok" for call in calls(tmp_path / "joined")) == 20
    assert model.calls <= 22


@pytest.fixture(scope="module")
def stock():
    with stock_otree() as server:
        yield server
