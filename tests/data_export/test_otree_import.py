"""Every export here comes from an unpatched oTree server on which the sessions were played."""

import json
import re
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest

from data_export import load
from seatlab import SeatlabError
from seatlab.bridge.startup import load_project
from seatlab.importing import import_files
from tests.data_export.samples import SAVED_AGAIN, read_rows, tables_of, write_rows
from tests.support.lab import Person, play_together, seatlab, write_study
from tests.support.stock_otree import FOREIGN, stock_otree

ROOT = FOREIGN.parents[2]


class Late(Person):
    """Lets the first page of this name run out, as the page's own timer would."""

    def __init__(self, link, page):
        super().__init__(link)
        self.late_on = page

    def form(self, values=None):
        if f"/{self.late_on}/" not in self.page.path:
            return super().form(values)
        self.late_on = None
        time.sleep(2)
        return {"timeout_happened": "true"}


def download(server, folder, *apps):
    pages = {"all_apps_wide": "wide", "PageTimes": "page_times"} | {app: f"app?app={app}" for app in apps}
    files = {name: folder / f"{name}-2026-01-31.csv" for name in pages}
    for name, page in pages.items():
        files[name].write_text(server.fetch(f"/api/export_{page}"), "utf-8", newline="")
    return files


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    """dilemma: one pair stops in round 3 and one never comes. trust: complete. timed: a timeout."""
    with stock_otree() as server:
        links = server.create_session("dilemma", 4).links
        pair = [
            Person(f"{link}?participant_label=Ada-{n}").play("Decision") for n, link in enumerate(links[:2])
        ]
        for _ in range(2):
            for person in pair:
                person.submit({"cooperate": "False"})
            for person in pair:
                person.play("Decision")
        pair[0].submit({"cooperate": "True"})
        play_together([Person(link) for link in server.create_session("trust", 4).links])
        Late(server.create_session("timed", 1, bid_seconds=2).links[0], "Bid").play()
        return download(server, tmp_path_factory.mktemp("foreign"), "dilemma", "trust", "timed")


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "settings.py", project)
    for package in [ROOT / "_static", ROOT / "seatlab", *ROOT.glob("*_app")]:
        shutil.copytree(package, project / package.name)
    # oTree makes every round that an app could have, which takes a minute for these sessions.
    limits = project / "seatlab" / "kit" / "pairs" / "settings.py"
    limits.write_text(re.sub(r"MAX_ROUNDS = \d+", "MAX_ROUNDS = 9", limits.read_text("utf-8")), "utf-8")
    with stock_otree(project) as server:
        for config, seats, page in [
            ("flipvote", 3, "ChooseRule"),
            ("pd", 2, "Choose"),
            ("ultimatum", 2, "Offer"),
        ]:
            first, *others = server.create_session(
                config, seats, rounds=2, max_rounds=2, quiz=False, timeout_seconds=2
            ).links
            play_together(
                [Late(first, page), *(Late(link, page if config == "ultimatum" else None) for link in others)]
            )
        return download(server, tmp_path_factory.mktemp("built_in"), "flipvote_app")


def import_in_project(out, *files):
    code = "import sys, seatlab.importing as i; i.import_files(*sys.argv[2:], out=sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, out, *files], cwd=FOREIGN, check=True)
    return load(out)


@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.parametrize("names", [["dilemma"], ["all_apps_wide"], ["all_apps_wide", "PageTimes"]])
def test_unplayed_rounds_and_absent_seats_are_left_out_and_counted(foreign, tmp_path, names, in_project):
    files = [foreign[name] for name in names]
    data = (
        import_in_project(tmp_path, *files) if in_project else load(import_files(*files, out=tmp_path).folder)
    )
    assert data["dilemma"][["round", "seat", "cooperate", "payoff"]].to_numpy().tolist() == [
        *([number, seat, False, 1] for number in (1, 2) for seat in (1, 2)),
        [3, 1, True, pd.NA],
        [3, 2, pd.NA, pd.NA],
    ]
    about = data.manifests[tmp_path.name]["imported"]
    assert about["left_out"] == {"unplayed rounds of dilemma": 34, "seats that never started": 2}
    assert any("timeouts are unknown" in note for note in about["notes"]) == ("PageTimes" not in names)
    assert data.seats["timeouts"].isna().all() == ("PageTimes" not in names)
    assert len(data.decisions.query("app == 'dilemma'")) == (5 if in_project else 0)


def test_page_times_tell_timeouts_and_who_answered_for_a_group(foreign, tmp_path):
    data = import_in_project(tmp_path, foreign["trust"], foreign["PageTimes"], foreign["timed"])
    assert data["timed"][["bid", "source"]].to_numpy().tolist() == [[pd.NA, "timeout"]]
    (bid,) = data.decisions.query("app == 'timed'").itertuples()
    assert (bid.value, bid.source, bid.seconds >= 1) == ("0", "timeout", True)
    answers = data.decisions.merge(data["trust"], on=["session", "seat", "round"])
    assert answers.groupby(["role", "field"]).size().to_dict() == {
        ("Returner", "returned"): 4,
        ("Sender", "sent"): 4,
    }
    assert data["trust"].groupby("matching_group")["seat"].unique().map(list).tolist() == [[1, 2], [3, 4]]


def test_no_code_label_or_key_reaches_the_dataset(foreign, tmp_path):
    rows = read_rows(foreign["all_apps_wide"])
    private = {
        row[name] for row in rows for name in ("participant.code", "participant.label", "session.code")
    }
    for row in rows:
        copied = row["participant.code"] if row["trust.1.player.role"] else ""
        row |= {"trust.1.player.partner": copied, "session.config.openai_key": "sk-123"}
    out = import_files(
        write_rows(tmp_path / "wide.csv", rows), foreign["PageTimes"], out=tmp_path / "out"
    ).folder
    text = "".join(path.read_text("utf-8") for path in out.iterdir())
    assert "Ada-1" in private
    assert [word for word in {*private, "sk-123"} - {""} if word in text] == []


@pytest.mark.parametrize("save", SAVED_AGAIN)
@pytest.mark.parametrize("name", ["all_apps_wide", "flipvote_app"])
def test_an_export_saved_again_gives_the_same_dataset(built_in, tmp_path, name, save):
    files = [built_in[name], built_in["PageTimes"]]
    again = [save(file, tmp_path / f"file{number}") for number, file in enumerate(files)]
    first, second = import_files(*files, out=tmp_path / "a"), import_files(*again, out=tmp_path / "b")
    assert tables_of(second.folder) == tables_of(first.folder)


@pytest.mark.parametrize("names", [["all_apps_wide"], ["all_apps_wide", "PageTimes"]])
def test_a_built_in_games_default_never_passes_as_a_choice(built_in, tmp_path, names):
    data = load(import_files(*(built_in[name] for name in names), out=tmp_path).folder)
    game, pairs = data["flipvote_app"], data["pd_app"]
    assert len(game) == 6
    assert game.loc[game["choice"].isna(), ["seat", "round", "source"]].to_numpy().tolist() == [
        [1, 1, "timeout"]
    ]
    assert data.decisions.query("field == 'choice'")["source"].tolist() == ["timeout"] + 5 * ["imported"]
    assert pairs.loc[pairs["cooperate"].isna(), ["seat", "round"]].to_numpy().tolist() == [[1, 1]]
    assert pairs.loc[pairs["partner_cooperate"].isna(), ["seat", "round"]].to_numpy().tolist() == [[2, 1]]
    assert data["split_app"]["offer"].isna().tolist() == [True, True, False, False]
    seats = data.seats[data.seats["session"] == game["session"][0]].set_index("seat")
    assert seats["risk_self"].notna().all()
    assert (seats["payment"] - 9).tolist() == pytest.approx(
        game[game["paid_round"]].sort_values("seat")["payoff"].tolist()
    )
    assert {json.loads(settings)["rounds"] for settings in data.sessions["settings"]} == {2}


def test_page_times_that_end_early_hide_no_answer_and_no_marked_timeout(built_in, tmp_path):
    early = [row for row in read_rows(built_in["PageTimes"]) if row["page_name"].startswith("In")]
    result = import_files(
        built_in["flipvote_app"], write_rows(tmp_path / "t.csv", early), out=tmp_path / "out"
    )
    picks = load(result.folder).decisions.query("field == 'choice'")
    assert picks["source"].tolist() == ["timeout"] + 5 * ["imported"]


def test_imports_pool_with_runs_but_not_with_their_own_sessions(built_in, foreign, tmp_path):
    for name, config, project in [("run", "flipvote", tmp_path), ("own", "dilemma", FOREIGN)]:
        study = write_study(tmp_path, {"config": config, "seats": [{"agent": "scripted:random", "count": 6}]})
        assert seatlab("run", study, "--out", tmp_path / name, cwd=project).returncode == 0
    for name, file in [
        ("app", built_in["flipvote_app"]),
        ("wide", built_in["all_apps_wide"]),
        ("guessed", foreign["dilemma"]),
    ]:
        import_files(file, out=tmp_path / name)
    for name in ("app", "wide"):
        game = load(tmp_path / name, tmp_path / "run")["flipvote_app"]
        assert list(game) == list(load(tmp_path / "run")["flipvote_app"])
        assert game["seat_kind"].value_counts().to_dict() == {"scripted": 108, "human": 6}
    assert load(tmp_path / "guessed", tmp_path / "own")["dilemma"]["cooperate"].dtype == "boolean"
    with pytest.raises(SeatlabError, match="both hold the session otree-"):
        load(tmp_path / "app", tmp_path / "wide")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"player.payoff": "much"}, 'player.payoff "much" is not a number'),
        ({"subsession.round_number": "0"}, "is below 1"),
        ({"group.sent": "77"}, "group.sent in round 2 of trust differs"),
        ({"participant.id_in_session": ""}, "participant.id_in_session is empty"),
        ({"subsession.round_number": "1"}, "are on line 5 too"),
    ],
)
def test_an_impossible_row_is_reported_with_its_line(foreign, tmp_path, change, problem):
    rows = read_rows(foreign["trust"])
    rows[7] |= change
    with pytest.raises(SeatlabError, match=f"line 9: .*{problem}"):
        import_files(write_rows(tmp_path / "trust.csv", rows), out=tmp_path / "out")


def test_files_that_do_not_belong_together_are_refused(foreign, built_in, tmp_path):
    renamed = write_rows(tmp_path / "final.csv", read_rows(foreign["trust"]))
    bots = [row | {"consent_app.1.subsession.llm_seats": 1} for row in read_rows(built_in["all_apps_wide"])]
    for files, reason in [
        ([foreign["PageTimes"]], "Name either"),
        ([foreign["trust"], built_in["PageTimes"]], "cover no session"),
        ([foreign["trust"], foreign["all_apps_wide"]], "both hold trust"),
        ([renamed, foreign["PageTimes"]], 'no app "final"'),
        ([write_rows(tmp_path / "bots.csv", bots)], "Use `seatlab export`"),
    ]:
        with pytest.raises(SeatlabError, match=reason):
            import_files(*files, out=tmp_path / "out")
    assert load(
        import_files(renamed, foreign["PageTimes"], out=tmp_path / "out", app="trust").folder
    ).apps == ["trust"]


def test_each_built_in_page_names_the_fields_that_it_can_ask_for():
    load_project()
    from data_export.importers.lab import PAGES
    from seatlab.bridge.questioning import describe_app

    practice = {"PracticeReport": ["practice_report"], "PracticeVote": ["practice_vote"]}
    expected = {
        "consent_app": {"Consent": ["consent"]},
        "flipvote_app": practice | PAGES,
        "crowd_app": {"Decide": ["action"], "Punish": [f"punish_{n + 1}" for n in range(10)]},
        "royale_app": {"Shoot": ["target"]},
        "pirate_app": {"Propose": [f"share_{n + 1}" for n in range(20)], "Vote": ["accept"]},
        "pd_app": {"Message": ["message"], "Choose": ["cooperate"]},
        "split_app": {"Message": ["message"], "Offer": ["offer"], "Respond": ["accept"]},
    }
    for app, pages in expected.items():
        found = {page.name: [name for _, name in page.fields or ()] for page in describe_app(app).pages}
        assert found == pages
