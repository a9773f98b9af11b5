import json
from decimal import Decimal
from pathlib import Path

import pytest

from data_export import load
from data_export.files import Row, Table
from data_export.numbers import Values
from seatlab import SeatlabError
from seatlab.importing import import_files
from tests.data_export.samples import SAVED_AGAIN, lab_rows, read_rows, tables_of, write_rows
from tests.support.lab import seatlab, table, write_study
from tests.support.needs import reference_data


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    file = write_rows(folder / "lab.csv", lab_rows())
    return file, import_files(file, out=folder / "imported").folder


def test_the_published_file_gives_the_published_figures(tmp_path):
    data = load(import_files(reference_data("flipvote/lab_2021.csv"), out=tmp_path).folder)
    game = data["flipvote_app"]
    agv, coin = game[game["group_rule"] == "AGV"], game[game["group_rule"] == "RAND"]
    assert (len(game), len(agv), len(data.seats), len(data.sessions)) == (2700, 948, 150, 9)
    assert round(100 * (agv["report"] == agv["valuation"]).mean(), 1) == 67.8
    assert (coin["coin"] == coin["provision"]).all()
    assert {0.42, -0.79, 0.33} < set(agv["transfer"])
    left_skewed = data.seats.query("cell == 'left_skewed'").groupby(["session", "matching_group"]).size()
    assert left_skewed.tolist() == [9, 9, 6, 9, 12]
    assert data.decisions.query("page != 'Questionnaire'")["seconds"].ge(0).sum() == 2700 + 948 + 900


def test_an_import_has_the_tables_of_a_run_and_pools_with_it(made_up, tmp_path):
    study = {
        "config": "flipvote",
        "settings": {"rounds": 2},
        "seats": [{"agent": "scripted:lab", "count": 3}],
    }
    assert seatlab("run", write_study(tmp_path, study), "--out", "run", cwd=tmp_path).returncode == 0
    of_a_run = table(tmp_path / "run", "codebook")
    only_in_runs = ("messages.csv", "page_notes.csv")
    assert table(made_up[1], "codebook") == [row for row in of_a_run if row["table"] not in only_in_runs]
    game = load(made_up[1], tmp_path / "run")["flipvote_app"]
    assert game.groupby("source").size().to_dict() == {"imported": 432, "scripted": 6}
    before = tables_of(tmp_path / "run")
    with pytest.raises(SeatlabError, match="holds a run"):
        import_files(made_up[0], out=tmp_path / "run")
    assert tables_of(tmp_path / "run") == before


def test_the_draws_and_the_people_are_the_recorded_ones(made_up):
    data = load(made_up[1])
    game = data["flipvote_app"].set_index(["participant", "round"])
    rows = read_rows(made_up[0])
    for start in range(0, len(rows), 3):
        group = rows[start : start + 3]
        drawn = max(group, key=lambda row: float(row["rand"]))
        for position, row in enumerate(group, 1):
            own = game.loc[row["identifier"], int(row["Period"])]
            assert (own.position, own.drawn_member) == (position, row is drawn)
            assert (own.coin, own.payoff) == (drawn["Draw_random_provision"] == "1", float(row["payoff"]))
            assert (own.paid_round, own.stage == "ex_ante") == (
                row["Period"] == "2",
                int(row["Period"]) <= 12,
            )
    seat = data.seats.iloc[6]
    assert (seat.seat, seat.matching_group, seat.age, seat.left_right, seat.party) == (7, 2, 25, 6, "Grüne")
    assert seat.payment == 9 + game.loc["107", 2].payoff
    assert json.loads(data.sessions["settings"][0])["matching_group_size"] == "6, 6"
    assert set(data.decisions.query("field == 'choice'")["seconds"]) == {9}


@pytest.mark.parametrize("save", SAVED_AGAIN)
def test_the_file_saved_again_gives_the_same_dataset(made_up, tmp_path, save):
    again = import_files(save(made_up[0], tmp_path / "again"), out=tmp_path / "out").folder
    assert tables_of(again) == tables_of(made_up[1])
    with pytest.raises(SeatlabError, match="both hold the session"):
        load(again, made_up[1])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"Valuation": 2}, "the valuation 2 does not occur"),
        ({"Valuation": ""}, "Valuation is empty"),
        ({"payoff": "n/a"}, 'payoff "n/a" is not a number'),
        ({"payoff": 55}, "payoff is 55, but the rules give"),
        ({"transfer": "0.01"}, "transfer is 0.01, but the rules give"),
        ({"GroupDecisionVote": "dice"}, "is none of"),
        ({"Period": 19}, "is not between 1 and 18"),
        ({"Period": 2}, "are on line|has no row for period 1|differs"),
        ({"Age": 99}, "Age differs from line"),
        ({"matching_group": 9}, "has 1 members"),
        ({"session_match": "1_9"}, "session_match differs"),
    ],
)
def test_an_impossible_row_is_reported_with_its_line(tmp_path, change, problem):
    rows = lab_rows(sessions=1, rounds=3)
    rows[4] |= change
    with pytest.raises(SeatlabError, match=f"line 6: .*({problem})"):
        import_files(write_rows(tmp_path / "lab.csv", rows), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_only_the_same_sessions_may_be_imported_into_a_folder_again(made_up, tmp_path):
    assert import_files(made_up[0], out=made_up[1]).seats == 24
    with pytest.raises(SeatlabError, match="holds another import"):
        import_files(write_rows(tmp_path / "one.csv", lab_rows(sessions=1)), out=made_up[1])
    with pytest.raises(SeatlabError, match="neither the 2021 lab file nor"):
        import_files(write_rows(tmp_path / "other.csv", [{"a": 1}]), out=tmp_path / "out")


@pytest.mark.parametrize(
    ("separator", "cells", "value"),
    [
        (",", ["1.125"], "1.125"),
        (";", ["1,125", "0,5"], "1.125"),
        (";", ["1.125", "0,5"], "1125"),
        (",", ["1,125", "0.5"], "1125"),
        (";", ["−1.234,5"], "-1234.5"),
        (",", ["-.5E-2"], "-0.005"),
        (";", ["1.125"], None),
        (",", ["1,125"], None),
        (";", ["1,125", "0,5", "0.5"], None),
    ],
)
def test_a_decimal_mark_is_taken_from_the_file_or_not_at_all(separator, cells, value):
    values = Values(Table(Path(), {"x": "x"}, [Row(1, {"x": cell}) for cell in cells], separator), ["x"])
    if value:
        assert values.read(cells[0], "number") == Decimal(value)
    else:
        with pytest.raises(ValueError, match=r"could be 1\.125 or 1125"):
            values.read(cells[0], "number")
