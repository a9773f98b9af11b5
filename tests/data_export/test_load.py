import json
import shutil
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_export import load, rules_of
from data_export.dataset.writer import pack
from seatlab import SeatlabError
from tests.data_export.samples import as_german_csv, dataset, field, read_rows, write_rows

FIELDS = [field("note", "text"), field("count", "integer"), field("share", "number"), field("ok", "boolean")]
ROWS = [
    {"note": "=1+1", "count": -3, "share": Decimal("-0.125"), "ok": True},
    {"note": "NA", "count": 2**53 + 1, "share": 1.125, "ok": False},
    {"note": "Grüße,\nzwei"},
]


@pytest.fixture
def folder(tmp_path):
    return dataset(tmp_path / "first", FIELDS, ROWS)


def test_frames_have_the_types_of_the_codebook(folder):
    game = load(folder)["game"]
    assert game["note"].tolist() == ["=1+1", "NA", "Grüße,\nzwei"]
    assert game["count"].tolist() == [-3, 2**53 + 1, pd.NA]
    assert game["share"].tolist() == [-0.125, 1.125, pd.NA]
    assert game["ok"].tolist() == [True, False, pd.NA]
    assert list(map(str, game.dtypes[["dataset", "count", "share", "ok"]])) == [
        "string",
        "Int64",
        "Float64",
        "boolean",
    ]
    assert set(game["dataset"]) == {"first"}


@given(st.lists(st.text("'=+-@\t\r\n\0\", 1é", min_size=1) | st.text(min_size=1), min_size=1))
def test_any_text_comes_back_as_it_was(tmp_path_factory, texts):
    folder = dataset(tmp_path_factory.mktemp("d"), FIELDS, [{"note": text} for text in texts])
    assert load(folder)["game"]["note"].tolist() == texts


def test_a_zip_gives_the_same_frames_but_does_not_pool_with_its_folder(folder, tmp_path):
    pack(folder, tmp_path / "sent" / "first.zip")
    pd.testing.assert_frame_equal(load(tmp_path / "sent" / "first.zip")["game"], load(folder)["game"])
    with pytest.raises(SeatlabError, match="both hold the session s"):
        load(folder, tmp_path / "sent" / "first.zip")


def test_runs_with_equal_session_names_and_other_factors_pool(tmp_path):
    a = dataset(tmp_path / "a" / "run", FIELDS, ROWS, factors=[("pie", "integer", 10)])
    b = dataset(
        tmp_path / "b" / "run", FIELDS[:1], ROWS, factors=[("pie", "number", 0.5), ("x", "text", "y")]
    )
    data = load(a, b)
    assert data.sessions[["dataset", "session", "pie", "x"]].to_numpy().tolist() == [
        ["a/run", "s", 10.0, pd.NA],
        ["b/run", "s", 0.5, "y"],
    ]
    assert data["game"]["ok"].dtype == "boolean"
    assert list(data.manifests) == ["a/run", "b/run"]


def test_a_field_named_dataset_keeps_its_values(tmp_path):
    game = load(dataset(tmp_path, [field("dataset", "text")], [{"player_dataset": "x"}]))["game"]
    assert game[["dataset", "player_dataset"]].to_numpy().tolist() == [[tmp_path.name, "x"]]


def test_what_does_not_fit_is_refused_with_the_reason(folder, tmp_path):
    reworded = dataset(tmp_path / "words", [field("count", "integer", "Something else")], [{}])
    for other, reason in [
        (folder / ".." / "first", "named twice"),
        (shutil.copytree(folder, tmp_path / "copy"), "both hold the session"),
        (dataset(tmp_path / "earlier", FIELDS, ROWS[:1], run=str(folder)), "both hold the session"),
        (dataset(tmp_path / "types", [field("count", "text")], [{}]), '"count" is integer in one and text'),
        (reworded, '"count" means "A field" in one and "Something else"'),
        (tmp_path / "nothing", "is not a dataset"),
        (folder / "seats.csv", "is not a dataset"),
    ]:
        with pytest.raises(SeatlabError, match=reason):
            load(folder, other)
    assert len(load(folder, reworded, same_meaning=["count"])["game"]) == 4


@pytest.mark.parametrize(
    ("text", "reason"), [('{"format": 99}', "Upgrade"), ("[", "damaged"), ("{}", "damaged")]
)
def test_a_newer_or_damaged_manifest_is_named(folder, text, reason):
    (folder / "manifest.json").write_text(text, "utf-8")
    with pytest.raises(SeatlabError, match=reason):
        load(folder)


def test_a_table_saved_again_loads_only_if_nothing_was_lost(folder):
    before, rows = load(folder)["game"], read_rows(folder / "game.csv")
    as_german_csv(folder / "game.csv", folder / "game")
    pd.testing.assert_frame_equal(load(folder)["game"], before)
    for changed in (rows[1:], [rows[0] | {"count": "4"}, *rows[1:]], [rows[0] | {"count": "x"}, *rows[1:]]):
        write_rows(folder / "game.csv", changed)
        with pytest.raises(SeatlabError, match=r"game\.csv has changed since it was exported"):
            load(folder)


def test_calls_are_read_on_demand_with_their_messages_filled_in(tmp_path):
    call = {"session": "s", "seat": 1, "parameters": {"n": 1}, "cost_usd": 0.5, "reply": "\ud83d"}
    first = call | {"messages": [{"role": "user", "id": "a", "content": "Hello"}]}
    folder = dataset(
        tmp_path, FIELDS, ROWS, calls=[first, call | {"messages": [{"role": "user", "id": "a"}]}]
    )
    data = load(folder)
    assert data.calls["messages"].tolist() == [[{"role": "user", "content": "Hello"}]] * 2
    assert data.light_calls["cost_usd"].sum() == 1
    assert set(data.calls) - set(data.light_calls) == {
        "messages",
        "images",
        "logprobs",
        "probabilities",
        "rest_of_response",
    }
    assert set(data.calls) == set(data.codebook.query("table == 'calls'")["column"])
    (folder / "calls.jsonl").write_text(json.dumps(first) + "\n", "utf-8")
    cut = load(folder)
    with pytest.raises(SeatlabError, match=r"calls\.jsonl has changed"):
        len(cut.light_calls)


def test_a_refresh_leaves_what_was_loaded_as_it_was(tmp_path):
    call = {"session": "s", "seat": 1, "parameters": {}, "messages": []}
    before = load(dataset(tmp_path, FIELDS, ROWS, calls=[call]))
    after = load(dataset(tmp_path, FIELDS, ROWS, calls=[call] * 2))
    assert (len(before.calls), len(after.calls)) == (1, 2)


def test_writing_and_rules_need_neither_pandas_nor_otree():
    code = (
        "import sys, data_export.dataset.layout; assert data_export.rules_of('flipvote_app').GROUP_SIZE == 3;"
        "assert not {'pandas', 'otree', 'flipvote_app'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    with pytest.raises(SeatlabError, match='Did you mean "flipvote_app"'):
        rules_of("flipvote")
