import re
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pyarrow.parquet
import pyreadstat
import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_export import formats, load
from data_export.dataset.writer import pack
from data_export.formats import FORMATS, excel, write_formats
from seatlab import SeatlabError
from tests.data_export.samples import dataset, field

LONG = "é😀 _x0041_\x01" * 4000
TEXTS = ["=1+1", "Grüße\nzwei", "#N/A", "-5", " a\x0b_x0041_ ", LONG]
NAMES = ["if", "größe", "x" * 40, "x" * 41]
FIELDS = [
    field("note", "text", "What was\nwritten " + "at length " * 10),
    field("share", "number", "The share"),
    field("ok", "boolean"),
    field("big", "integer"),
    *(field(name, "integer") for name in NAMES),
]
ROWS = [{"note": text, "share": -0.125, "ok": True, "big": 2**53 + 1, "source": "timeout"} for text in TEXTS]
ROWS.append(dict(zip(NAMES, range(4), strict=True)))


@pytest.fixture
def folder(tmp_path):
    return dataset(tmp_path / "run", FIELDS, ROWS, calls=[{"seat": 1, "parameters": {}, "reply": "=A1"}])


def test_parquet_holds_the_same_frame_with_descriptions(folder):
    write_formats(folder, ["parquet"])
    expected = load(folder)["game"].drop(columns="dataset")
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "game.parquet"), expected)
    assert pyarrow.parquet.read_schema(folder / "game.parquet").field("share").metadata == {
        b"description": b"The share"
    }


def test_excel_keeps_text_as_text_and_splits_what_is_too_long(folder, monkeypatch):
    monkeypatch.setattr(excel, "MAX_ROWS", 5)
    write_formats(folder, ["xlsx"])
    book = load_workbook(folder / "dataset.xlsx")

    def rows(table):
        sheets = [list(sheet.values) for sheet in book if re.fullmatch(rf"{table}(_\d+)?", sheet.title)]
        return [dict(zip(header, row, strict=True)) for header, *body in sheets for row in body]

    game = rows("game")
    assert [unescape(row["note"]) for row in game[:5]] == TEXTS[:5]
    assert "".join(unescape(row["text"]) for row in rows("long_text")) == LONG
    assert {(row["sheet"], row["row"], row["column"]) for row in rows("long_text")} == {("game_2", 2, "note")}
    assert [game[0][name] for name in ("share", "ok", "big")] == [-0.125, 1, str(2**53 + 1)]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert {row["column"] for row in rows("codebook") if row["table"] == "game"} == set(game[0])
    assert rows("calls")[0]["reply"] == "=A1"


def test_stata_has_legal_names_labels_and_long_text(folder):
    write_formats(folder, ["stata"])
    game, meta = pyreadstat.read_dta(folder / "game.dta")
    assert game["note"].tolist() == [*TEXTS, ""]
    assert game.loc[0, ["share", "ok", "big"]].tolist() == [-0.125, 1, str(2**53 + 1)]
    assert game.loc[6, ["if_", "gr__e", "x" * 32, "x" * 30 + "_2"]].tolist() == [0, 1, 2, 3]
    assert meta.column_names_to_labels["gr__e"] == "größe: A field"
    assert meta.column_names_to_labels["note"].startswith("What was written at length")
    assert meta.variable_value_labels["ok"] == {0: "no", 1: "yes"}
    assert meta.variable_value_labels["source"][game["source"][0]] == "timeout"
    assert len(pd.read_stata(folder / "decisions.dta")) == 0


def test_a_failure_leaves_no_file(folder, monkeypatch):
    def fail(frame, columns, path):
        path.write_bytes(b"half")
        raise RuntimeError

    before = set(folder.iterdir())
    monkeypatch.setattr(formats, "write_stata", fail)
    with pytest.raises(RuntimeError):
        write_formats(folder, FORMATS)
    with pytest.raises(SeatlabError, match='Did you mean "stata"'):
        write_formats(folder, ["parquet", "stat"])
    assert set(folder.iterdir()) == before


def test_a_refresh_sets_other_formats_aside_only_if_the_data_changed(tmp_path):
    folder = dataset(tmp_path / "run", FIELDS, ROWS[:1])
    written = write_formats(folder, ["xlsx"]) + write_formats(folder, ["parquet"])
    dataset(folder, FIELDS, ROWS[:1])
    pack(folder, tmp_path / "all.zip")
    assert {path.name for path in written} <= set(ZipFile(tmp_path / "all.zip").namelist())
    dataset(folder, FIELDS, ROWS[:2])
    assert not any(path.exists() for path in written)
    assert {path.name for path in (folder / "outdated").iterdir()} == {path.name for path in written}


def test_a_workbook_that_excel_holds_open_gets_a_warning_beside_it(tmp_path, monkeypatch):
    folder, replace = dataset(tmp_path, FIELDS, ROWS[:1]), Path.replace
    write_formats(folder, ["xlsx"])

    def held_open(path, target):
        if path.name == "dataset.xlsx":
            raise PermissionError
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", held_open)
    dataset(folder, FIELDS, ROWS[:2])
    assert (folder / "dataset.xlsx IS OUTDATED.txt").exists()
    write_formats(folder, ["xlsx"])
    assert not list(folder.glob("*.txt"))
