"""The n-player games' scores and their part of the report."""

import json
import re
from math import isnan

import pytest

import data_export
from data_export.analysis import gama
from data_export.dataset import columns
from data_export.dataset.columns import Column
from data_export.dataset.writer import write_dataset
from data_export.report import write_report
from pirate_app.rules import SHARE_FIELDS
from tests.apps.groups import APPS, CONFIGS, action, recorded
from tests.support.lab import table

FIELDS = {
    "crowd_app": "valuation action group_result",
    "royale_app": "hit_rate shooter target eliminated",
    "pirate_app": f"offer accept passed {' '.join(SHARE_FIELDS)}",
}
PERSON = {"seat_kind": "human", "model": None}


def write(folder, *sessions):
    """A session is its name, config, settings and rows. By default a model sits in the seat."""
    with write_dataset(folder, {"id": str(folder), "studies": {}}) as writer:
        for name in ("seats", "sessions", "decisions"):
            writer.declare(name, getattr(columns, name.upper()))
        for app in {APPS[config] for _, config, _, _ in sessions}:
            own = [Column(name, "integer", name) for name in FIELDS[app].split()]
            writer.declare(app, [*columns.ROUNDS, *own, columns.PAYOFF])
        for name, config, changes, rows in sessions:
            common = {"session": name, "study": "made", "cell": config, "status": "finished"}
            common |= {"matching_group": 1, "seat_kind": "llm", "model": "m"}
            settings = None if changes is None else json.dumps(CONFIGS[config] | changes)
            writer.add("sessions", common | {"settings": settings})
            rows = [common | {"seat": row["position"]} | row for row in rows]
            for row in {row["seat"]: row for row in reversed(rows)}.values():
                writer.add("seats", row)
            for row in rows:
                writer.add(APPS[config], row)
    return folder


def crowd(*rounds, kinds=(), **own):
    """Each round lists its actions. None is one that was not chosen."""
    return [
        {"round": number, "position": place, "action": move, "group_result": 0}
        | own
        | (kinds[place - 1] if kinds else {})
        for number, moves in enumerate(rounds, 1)
        for place, move in enumerate(moves, 1)
    ]


def rows_of(run):
    for number, rows in enumerate(run.rounds, 1):
        if run.game == "battle_royale":
            [turn], low, high = rows, run.settings["lowest_hit_rate"], run.settings["highest_hit_rate"]
            for player in turn["alive_before"].split():
                row = {"round": number, "position": int(player), "shooter": int(player == turn["player"])}
                row |= {"hit_rate": low + (high - low) * (int(player) - 1) // 9}
                row |= {"eliminated": int(turn["hit"] == "1" and player == turn["target"])}
                yield row | {"target": int(turn["target"] or 0) if row["shooter"] else None}
        elif run.game == "pirate":
            plan = dict(zip(SHARE_FIELDS, (row["offer"] for row in rows), strict=False))
            for row in rows:
                vote = {"offer": row["offer"], "accept": int(row["action"] == "accept")}
                place = {
                    "round": number,
                    "position": int(row["player"]),
                    "passed": int(rows is run.rounds[-1]),
                }
                yield place | (plan if row["role"] == "proposer" else vote)
        else:
            for row in rows:
                move = {"action": action(row), "valuation": row.get("valuation"), "group_result": 0}
                yield {"round": number, "position": int(row["player"])} | move


def scored(folder, *sessions):
    """By session, and by session and seat kind: the score, and the decisions that count and that don't."""
    data = data_export.load(write(folder, *sessions))
    moves = gama.read(data)

    def figures(row):
        return None if isnan(row.score) else round(row.score, 4), row.decisions, row.left_out

    kinds = {
        (row.session, row.seat_kind): figures(row) for row in gama.by_seat_kind(data, moves).itertuples()
    }
    return {row.session: figures(row) for row in gama.by_session(data, moves).itertuples()} | kinds


@pytest.fixture(scope="module")
def runs():
    return {f"{game} {name}": run for game in CONFIGS for name, run in recorded(game).items()}


@pytest.fixture(scope="module")
def report(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gama")
    # This run had other wording, so it is no sixth run of the benchmark.
    reworded = {"battle_royale prompt_v3_turn_cap": {"model": "reworded"}}
    sessions = [
        (name, run.game, run.settings, [row | reworded.get(name, {}) for row in rows_of(run)])
        for name, run in runs.items()
    ]
    return write_report(write(folder / "recorded", *sessions), folder / "report").parent


def test_the_report_gives_both_scores_of_the_70_recorded_runs(runs, report):
    rows = table(report / "tables", "gama_scores")
    assert list(rows[0]) == ["dataset", "session", "game", "score", "score_later"]
    assert len(rows) == len(runs) == 70
    for row in rows:
        run = runs[row["session"]]
        assert (row["game"], (float(row["score"]), float(row["score_later"]))) == (run.game, run.scores)


def test_their_leaderboard_is_the_published_one(report):
    ours = {row["event"]: row for row in table(report / "tables", "gama_leaderboard") if row["player"] == "m"}
    published = gama.published_leaderboard().query("player == 'GPT-3.5 (0125)'")
    assert len(ours) == len(published) == 9
    for row in published.itertuples():
        own = ours[row.event]
        assert (own["runs"], own["variant"]) == ("5", "")
        assert (float(own["mean"]), float(own["sd"])) == pytest.approx((row.mean, row.sd), abs=0.1)
    html = (report / "index.html").read_text("utf-8")
    assert "Overall score: 68.2 for m." in html
    assert "GPT-4 (0125), published" in html
    assert {path.stem for path in report.glob("figures/*")} == {"gama_spread", "gama_curves"}


def test_the_later_leaderboard_takes_the_first_price_auction(runs, report):
    rows = [row for row in table(report / "tables", "gama_leaderboard_later") if row["player"] == "m"]
    overall, *games = (float(row["mean"]) for row in rows)
    assert [float(row["mean"]) for row in rows if "auction" in row["event"]] == [
        pytest.approx(14.567, abs=1e-4)
    ]
    assert overall == pytest.approx(sum(games) / 8)
    assert rows[0]["sd"] == "", "there is one such auction for five runs of the rest"


def test_runs_with_other_settings_stand_beside_their_published_scores(report):
    rows = [row for row in table(report / "tables", "gama_by_setting") if row["variant"] and row["published"]]
    assert len(rows) == 25
    for row in rows:
        assert float(row["score"]) == pytest.approx(float(row["published"]), abs=0.1), row


def test_the_curves_are_means_over_the_runs(runs, report):
    curves = {
        (row["event"], row["round"]): row
        for row in table(report / "tables", "gama_by_round")
        if (row["player"], row["variant"]) == ("m", "")
    }
    for game in ("guess", "el_farol"):
        last = [action(row) for n in range(1, 6) for row in runs[f"{game} T{n}"].rounds[-1]]
        assert float(curves[game, "20"]["estimate"]) == pytest.approx(sum(last) / 50)
        assert curves[game, "20"]["clusters"] == "5"


def test_the_published_overall_scores_are_the_means_of_their_games():
    lists = [
        *gama.PUBLISHED["studies"].values(),
        *(own["mean"] for own in gama.PUBLISHED["leaderboard"].values()),
    ]
    for *games, overall in lists:
        assert isnan(overall) or overall == pytest.approx(sum(games) / 8, abs=0.1)


def test_seat_kinds_are_scored_where_the_score_allows(tmp_path):
    small, mixed = {"players": 2, "rounds": 1}, (PERSON, {})
    people = crowd([50, 40], kinds=[PERSON | {"seat": 3}, PERSON | {"seat": 4}], matching_group=2)
    plan = {"round": 1, "position": 1, "passed": 1, "share_1": 100, "share_2": 0}
    vote = {"round": 1, "position": 2, "passed": 1, "offer": 0, "accept": 1}
    assert scored(
        tmp_path,
        ("guess", "guess", small, crowd([10, 50], kinds=mixed)),
        ("split", "divide_dollar", small, [*crowd([50, 20], kinds=mixed), *people]),
        ("crew", "pirate", small, [plan, vote | PERSON]),
    ) == {
        "guess": (70, 2, 0),
        ("guess", "human"): (90, 1, 0),
        ("guess", "llm"): (50, 1, 0),
        "split": (80, 4, 0),
        ("split", "human"): (90, 2, 1),
        ("split", "llm"): (None, 0, 1),
        "crew": (50, 2, 0),
        ("crew", "llm"): (None, 0, 1),
        ("crew", "human"): (None, 0, 1),
    }


def test_what_was_not_chosen_is_not_scored(tmp_path):
    small = {"players": 2, "rounds": 2}
    left = crowd([10, 20], [None, 30], kinds=[PERSON | {"replaced_by": "scripted:random"}, PERSON])
    left[2] |= {"action": 100, "seat_kind": "scripted", "model": "random"}
    scores = scored(
        tmp_path,
        ("guess", "guess", small, crowd([10, None], [20, 30])),
        ("split", "divide_dollar", small, crowd([10, None], [20, 30])),
        ("left", "guess", small, left),
    )
    assert (scores["guess"], scores["split"]) == ((80, 3, 1), (50, 2, 2))
    assert (scores["left"], scores["left", "human"]) == ((80, 3, 1), (80, 3, 0))
    assert scores["left", "scripted"] == (None, 0, 1)


def test_a_session_has_no_score_before_all_its_groups_have_finished(tmp_path):
    small = {"players": 2, "rounds": 1}
    waiting = crowd([0, None], kinds=[{"seat": 3}, {"seat": 4}], matching_group=2, group_result=None)
    sessions = [
        ("stopped", "guess", small | {"rounds": 2}, crowd([10, 20])),
        ("uneven", "guess", small, [*crowd([10, 20]), *waiting]),
    ]
    scores = scored(tmp_path / "data", *sessions)
    assert scores["stopped"][0] is scores["uneven"][0] is None
    runs = gama.by_run(gama.read(data_export.load(tmp_path / "data")))
    assert list(runs["variant"]) == ["players 2, rounds 2, unfinished", "players 2, rounds 1"]
    assert list(gama.leaderboard(runs)["variant"]) == ["players 2, rounds 1"] * 2


def test_people_are_one_player_over_datasets_that_hold_different_games(tmp_path):
    def players(*configs):
        rows = crowd([0, 1], **PERSON)
        folders = [
            write(tmp_path / f"{config}{n}", (f"s{n}", config, {"players": 2, "rounds": 1}, rows))
            for n, config in enumerate(configs)
        ]
        return set(gama.read(data_export.load(*folders))["player"])

    assert players("guess", "el_farol") == {"People"}
    assert players("guess", "guess") == {"People (guess0)", "People (guess1)"}


def test_a_first_price_auction_alone_is_on_the_later_leaderboard_only(tmp_path):
    changes = {"players": 2, "rounds": 1, "price_rule": "first"}
    folder = write(tmp_path / "data", ("s", "auction", changes, crowd([50, 100], valuation=100)))
    tables = write_report(folder, tmp_path / "report").parent / "tables"
    assert [(row["score"], row["score_later"]) for row in table(tables, "gama_scores")] == [("75", "25")]
    assert [row["mean"] for row in table(tables, "gama_leaderboard_later")] == ["25"]
    assert table(tables, "gama_leaderboard") == []


@pytest.mark.parametrize(
    ("changes", "rows", "says"),
    [
        ({"players": 2, "rounds": 1}, crowd([None, None]), "No settled round holds a choice"),
        ({"players": 2}, crowd([5, None], group_result=None), "Left out: 1 session"),
        (None, crowd([5, 5]), "does not state the settings"),
        ({"game": "colleagues_own"}, crowd([5, 5]), "Left out: 1 session"),
        (
            {"game": "el_farol", **CONFIGS["el_farol"], "rounds": 1},
            crowd([1, None]),
            "1 of 2 decisions count in no",
        ),
    ],
)
def test_a_report_without_any_score_says_why(changes, rows, says, tmp_path):
    page = write_report(write(tmp_path / "data", ("s", "guess", changes, rows)), tmp_path / "report")
    assert re.search(says, page.read_text("utf-8"))
    assert not any(row["score"] for row in table(page.parent / "tables", "gama_scores"))
