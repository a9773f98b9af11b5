"""Reading an instrument as people save it, and scoring it."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from data_export.errors import SeatlabError
from seatlab.kit.settings import read
from survey_app import Settings, rules
from survey_app.instrument import built_in_phrases
from survey_app.reading import read_instrument

FILE = """\
kind,item,subscale,reversed,text_en,text_de
item,T1,Trust,no,"Most people, I find, are honest.",Die meisten sind ehrlich.
item,T2,Trust,yes,"I say ""no"" to strangers.",Fremden sage ich nein.
item,1,Café,no,I would bet €5.,Ich würde 5 € setzen.
item,2,Café,yes,I avoid gambles.,Glücksspiele meide ich.
item,F1,,no,I like tea.,Ich mag Tee.
option,1,,,Never,Nie
option,2,,,Sometimes,Manchmal
option,3,,,Always,Immer
instruction,1,,,How often?,Wie oft?
"""
ROWS = list(csv.reader(io.StringIO(FILE)))


def saved(folder, content, name="instrument.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def separated(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def workbook():
    book, typed = Workbook(), {"yes": True, "no": False, "1": 1, "2": 2.0, "3": 3, "": None}
    book.active.append(["Notes on the scale"])
    sheet = book.create_sheet("Items")
    for row in [["My scale"], [], *ROWS]:
        sheet.append([typed.get(cell, cell) for cell in row])
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_a_file_gives_its_key_and_its_texts(tmp_path):
    instrument = read_instrument(saved(tmp_path, FILE))
    key = [(item.name, item.subscale, item.reversed) for item in instrument.items]
    assert key == [
        *[("T1", "Trust", False), ("T2", "Trust", True)],
        *[("1", "Café", False), ("2", "Café", True), ("F1", "", False)],
    ]
    instruction, options, statements = instrument.phrasing("de", 1, 1)
    assert (instruction, options) == ("Wie oft?", ["Nie", "Manchmal", "Immer"])
    assert statements["1"] == "Ich würde 5 € setzen."


SAVED_AGAIN = {
    "german_excel.csv": separated(ROWS, ";")
    .replace(";yes;", ";WAHR;")
    .replace(";no;", ";;")
    .encode("cp1252"),
    "excel_utf8.csv": separated([["My scale", *[""] * 5], *ROWS, [""] * 6], ",").encode("utf-8-sig"),
    "unicode_text.txt": separated(ROWS, "\t").encode("utf-16"),
    "book.xlsx": workbook(),
    "typed.csv": FILE.replace("text_en", "Text EN").replace("T2,Trust,yes", " T2 , trust , R ") + "\n\n",
    "pasted.csv": FILE.replace("2,Café", unicodedata.normalize("NFD", "2,Café")),
    "sorted.csv": separated([*ROWS[:6], *reversed(ROWS[6:])], ","),
    "with_notes.csv": separated([[*row, "source"] for row in ROWS], ","),
}


@pytest.mark.parametrize("name", SAVED_AGAIN)
def test_the_file_saved_again_is_the_same_instrument(tmp_path, name):
    again, clean = saved(tmp_path, SAVED_AGAIN[name], name), saved(tmp_path, FILE)
    assert read_instrument(again) == read_instrument(clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("T2,", "t1,", 'line 3: the item "t1" is on line 2 too. Rename or remove one.'),
        ("F1,,", "F1,Trsut,", 'line 6: there is no subscale "Trsut". Did you mean "Trust"?'),
        ("F1,,", "F1,#N/A,", 'line 6: "#N/A" is no subscale.'),
        ("option,1", "subscale,Trust,,,,\noption,1", 'line 4: there is no subscale "Café".'),
        ("Trust,yes", "Trust,-1", 'line 3: "reversed" is "-1". Write yes or no.'),
        ("Ich mag Tee.", "", 'line 6: "F1" has no wording in the column "text_de".'),
        ("I like tea.", "I avoid gambles.", 'line 6: "text_en" is the same as on line 5.'),
        ("item,F1", "item,", "line 6: this item has no name."),
        ("option,3", "option,4", "line 9: number the options from 1 to 3"),
        ("option,3", "opton,3", 'line 9: there is no kind "opton". Did you mean "option"?'),
        ("reversed", "reverse", 'there is no column "reversed". Did you mean "reverse"?'),
        ("text_en,text_de", "English,German", 'Name it "text_en" for English'),
        ("text_de", "text", '"text" is a second column text_en.'),
        ("I like tea.", "Tea, yes.", "line 6: this row has 7 cells"),
        ("item,F1", "".join(f"item,x{n},,,a,b\n" for n in range(996)) + "item,F1", "has 1,001 items"),
    ],
    ids=lambda text: text[:20],
)
def test_a_slip_is_named_with_what_to_change(tmp_path, old, new, message):
    with pytest.raises(SeatlabError, match=re.escape(message)):
        read_instrument(saved(tmp_path, FILE.replace(old, new, 1)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"item_language": "fr"}, 'Add a column "text_fr"'),
        ({"item_wording": 2}, 'Add a column "text_en_2"'),
        ({"instruction_template": 2}, "it has no instruction 2"),
        ({"label_style": "digit"}, 'Did you mean "digits"?'),
        ({"items_per_page": 51}, "items_per_page"),
    ],
)
def test_a_format_that_the_file_cannot_give_is_refused(tmp_path, settings, message):
    with pytest.raises(SeatlabError, match=re.escape(message)):
        read(Settings, {"instrument": str(saved(tmp_path, FILE))} | settings)


def test_built_in_options_never_stand_in_for_a_missing_translation_of_ones_own(tmp_path):
    untranslated = re.sub(r",(Nie|Manchmal|Immer)\n", ",\n", FILE)
    with pytest.raises(ValueError, match='no options in the language "de"'):
        read_instrument(saved(tmp_path, untranslated)).phrasing("de", 1, 1)


def test_each_built_in_language_has_five_options_and_five_instructions():
    sizes = [len(set(texts)) for language in built_in_phrases().values() for texts in language.values()]
    assert sizes == [5] * 20


def test_the_manuals_example_can_be_given(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/questionnaires.md").read_text("utf-8")
    instrument = read_instrument(saved(tmp_path, re.search(r"```csv\n(.*?)```", manual, re.DOTALL)[1]))
    assert instrument.phrasing("de", 1, 1).options == ["Nie", "Manchmal", "Immer"]


@given(st.integers(1, 1000), st.integers(1, 50))
def test_pages_hold_every_item_once_and_are_as_few_and_as_even_as_can_be(count, most):
    pages = rules.pages(range(count), most)
    lengths = list(map(len, pages))
    assert [item for page in pages for item in page] == list(range(count))
    assert max(lengths) <= min(most, min(lengths) + 1) and (len(pages) - 1) * most < count


@given(st.integers(2, rules.MOST_POINTS))
def test_reversing_mirrors_the_scale(points):
    responses = list(range(1, points + 1))
    assert [rules.item_score(each, False, points) for each in responses] == responses
    assert [rules.item_score(each, True, points) for each in responses] == responses[::-1]


def test_a_subscale_is_the_mean_of_all_its_items_or_nothing():
    assert (rules.subscale_score([1, 2, 4, 4]), rules.subscale_score([1, None, 4])) == (2.75, None)
