import csv
import subprocess
import sys
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from data_export import files
from data_export.errors import SeatlabError
from data_export.files import read_table, read_text, read_toml
from seatlab import cli
from seatlab.study.labels import read_labels
from seatlab.study.personas import fill_personas


@pytest.fixture
def saved(tmp_path):
    def save(content, name="people.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["€", "é", "Größe: 5 €\n„ja“ – naïve\n", "a;b\n1;Köln", "%%%% {{}} ####", ""]
)
def test_text_in_every_encoding_that_notepad_saves(saved, encoding, text):
    assert read_text(saved(text.replace("\n", "\r\n").encode(encoding))) == text


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(text, encoding="utf-8")
    assert read_text(path) == text


def test_files_that_cannot_be_read(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1_000_000)
    for path, words in [
        (tmp_path / "absent.csv", "absent.csv does not exist"),
        (tmp_path, "is a folder"),
        (saved("age", "people.csv.txt").with_suffix(""), 'Did you mean "people.csv.txt"'),
        (saved(r"{\rtf1\ansi age}", "textedit.csv"), "rich text"),
        (saved(b"PK\3\4\0\0", "renamed.csv"), "not a text file"),
        (saved("age\n21", "renamed.xlsx"), "cannot be read as an Excel workbook"),
        (saved("", "old.xls"), "Save it as .xlsx"),
        (saved("x" * 1_000_001, "large.csv"), "more than 1 MB"),
        (
            workbook(tmp_path / "packed.xlsx", data=[[f"{n}" + "x" * 30_000] for n in range(40)]),
            "more than 1 MB",
        ),
        (saved("," * 300_000, "wide.csv"), "200,000 columns"),
    ]:
        with pytest.raises(SeatlabError, match=words):
            read_table(path, ["age"])


def test_toml(saved):
    assert read_toml(saved('name = "Köln"\r\n'.encode("utf-16"))) == {"name": "Köln"}
    for line, words in [
        ("b = ", "line 2"),
        ("b = “x”", "curly"),
        ("b =\xa01", "word processor"),
        (r'b = "C:\Users"', "Write a path with /"),
    ]:
        with pytest.raises(SeatlabError, match=f"study.toml .*{words}"):
            read_toml(saved(f"a = 1\n{line}\n", "study.toml"))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('age,field of study\n21,"Law, public"\n', 2),
        ('age, field of study\n21, "Law, public"', 2),
        ("\ufeff AGE ;Field_of  study\r\n21.0; Law, public \r\n", 2),
        ("age\tfield of study\r21\tLaw, public\r", 2),
        ("sep=;\nage;field of study\n21;Law, public\n", 3),
        (
            'Our "best", 2024, 1, all\nAge\n\n;age;;field of study;\n;;;;\n;21;;Law, public;\n;;;;\n',
            6,
        ),
        ("age;field of study\n21;Law, public;\n", 2),
        ('"","age","field of study"\n"1",21,"Law, public"\n', 2),
    ],
)
def test_tables_as_people_save_them(saved, content, line):
    (row,) = read_table(saved(content), ["Age", "field of study"])
    assert (row.line, row.cells) == (line, {"age": "21", "field_of_study": "Law, public"})
    assert row["Field of Study"] == "Law, public"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("Title\nid;Agee\n1;21", 'line 2: there is no column "age". Did you mean "Agee"'),
        ("age,Age\n1,2", 'line 1: 2 columns are named "age"'),
        ('age,job\n21,"two\nlines"\n22', "line 4: this row has 1 cells"),
        ("age,job\n21,5,cook", "line 2: this row has 3 cells"),
        ("age,job\n21,cook\n21,5,", "line 3: this row has 3 cells"),
        ('age,job\n21,"cook\n22,smith', "line 2: .*quotation marks"),
        ("age,job\n21,cook\nage,job", "line 3: the header appears a second time"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(saved, content, words):
    with pytest.raises(SeatlabError, match=f"people.csv.*{words}"):
        read_table(saved(content), ["age"])


CELLS = st.text(' ,;\t|"\nabü', min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from(",;\t"))
def test_any_cells_come_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("age", "job"), *rows])
    assert [(row["age"], row["job"]) for row in read_table(path, ["age"])] == rows


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("data")
    for row in [["Subjects"], [], [None, "Age", "Risk", "Share", "Joined", "Paid", "Note"]]:
        sheet.append(row)
    sheet.append([None, 21.0, 0.1 + 0.2, 0.07, datetime(2024, 3, 15), True])
    sheet["D4"].number_format = "0%"
    book.save(tmp_path / "people.xlsx")
    (row,) = read_table(tmp_path / "people.xlsx", ["age"])
    assert (row.line, list(row.cells.values())) == (4, ["21", "0.3", "7%", "2024-03-15", "TRUE", ""])


def test_two_sheets_that_both_fit_are_not_chosen_between(tmp_path):
    with pytest.raises(SeatlabError, match=r"several sheets \(old, new\)"):
        read_table(workbook(tmp_path / "two.xlsx", old=[["age"], [1]], new=[["age"], [2]]), ["age"])


def test_reading_files_imports_no_large_library():
    code = "import sys, seatlab.study.personas; print({'pandas', 'openpyxl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_accents_as_macos_stores_them(saved):
    assert read_labels(saved("Bu\u0308ro1\n")) == ["Büro1"]
    assert fill_personas("{größe}", saved("Gro\u0308ße\n180"))[0].text == "180"


def test_personas(saved):
    path = saved("Age;Q1: job;player.risk;unused\n21;{age};2,5;\n\n34;cook;7;\n")
    personas = fill_personas("{ AGE }, {q1: Job}, {player.risk} {{x}}", path)
    assert [(p.text, p.number, p.line) for p in personas] == [
        ("21, {age}, 2,5 {x}", 1, 2),
        ("34, cook, 7 {x}", 2, 4),
    ]
    assert personas[1].cells["age"] == "34"


@pytest.mark.parametrize(
    ("template", "content", "words"),
    [
        ("{age}", "id,age\n1,21\n2,", 'line 3: the cell in column "age" is empty'),
        ("{age}", "id,age\n1,NA", "line 2: .* marks a missing value"),
        ("{age}", "id,age\n1,21\nTotal,21", 'line 3: the row "Total"'),
        ("{age}", "id,age\n", "no row below its header"),
        ("{age.__class__}", "age\n21", 'no column "age.__class__"'),
        ("{age[0]}", "age\n21", r'no column "age\[0\]"'),
        ("{age", "age\n21", "brace"),
        ("{}", "age\n21", "brace"),
        ("You are old.", "age\n21", "uses no column"),
    ],
)
def test_bad_personas(saved, template, content, words):
    with pytest.raises(SeatlabError, match=words):
        fill_personas(template, saved(content))


@pytest.mark.parametrize(
    "content",
    ["PC1\nPC2\nTotal\n", "PC1\nPC2\nTotal 2", "room;label\nA;PC1\nSumme;1", "room,label\nA,PC1\n,Total"],
)
def test_a_summary_row_is_no_label(saved, content):
    with pytest.raises(SeatlabError, match=r"line 3: the row .* names no computer"):
        read_labels(saved(content))


# Each of these would take hours, or all memory, if the work grew with the square of the size.
@pytest.mark.parametrize("filler", ["\n", "\t", " ", " \n", ", "])
def test_a_million_blanks_in_a_label_file(saved, filler):
    assert read_labels(saved(filler * 1_000_000 + "\nPC1\nPC2\n")) == ["PC1", "PC2"]


def test_a_label_of_a_million_accents(saved):
    with pytest.raises(SeatlabError, match="is no label"):
        read_labels(saved("a" + "\u0301\u0316" * 500_000))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x = 1\n" + "a." * 5000 + "a = 1", "line 2: a key may have 32 parts"),
        ("[" + "'a' . " * 5000 + "a]", "a key may have"),
        ("x = {" + '"\\"".' * 5000 + "a = 1}", "a key may have"),
        ("x = " + "{a.b.c.d.e.f.g.h = " * 200 + "1" + "}" * 200, "too deeply"),
        ("x = " + "9" * 5000, "thousands of digits"),
        ("#" * 2_000_001, "2,000,000 characters"),
    ],
    ids=lambda value: value[:12],
)
def test_toml_past_a_limit_is_refused_in_a_file_and_on_the_command_line(saved, content, words):
    with pytest.raises(SeatlabError, match=words):
        read_toml(saved(content))
    with pytest.raises(SeatlabError, match=words.removeprefix("line 2: ")):
        cli._changes([f"rounds=1\n{content}"])


def test_dots_in_a_toml_text_are_no_key(saved):
    text = "First one. Then, v1.2.3 of it... " * 10_000
    assert read_toml(saved(f'a.b = "{text}"')) == {"a": {"b": text}}
