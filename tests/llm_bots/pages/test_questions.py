"""Hand-written inputs as questions, and answers as forms."""

from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_bots.errors import UnplayablePage
from llm_bots.pages.reading import read_page, read_screen
from tests.support.pages import NEXT, page

BOX = '<input type="number" name="n">'
OTHER = '<input type="number" name="m">'


def radio(value, name="r", more=""):
    return f'<input type="radio" name="{name}" value="{value}" {more}>'


def table(*rows, head=()):
    lines = ["".join(f"<th>{cell}</th>" for cell in head)] if head else []
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


@pytest.mark.parametrize(
    ("content", "questions", "text"),
    [
        (f"<label>Age {BOX}</label>", {"Age": []}, ""),
        (f"<label>Age</label><br>{BOX}", {"Age": []}, ""),
        (f"Age: {BOX} Height: {OTHER}", {"Age:": [], "Height:": []}, ""),
        (f"<p>Intro</p><p>Age?</p><div><div>{BOX}</div></div><p>Outro</p>", {"Age?": []}, "Intro\n\nOutro"),
        (f"<p>Give {BOX} points.</p>", {"Give ____ points.": []}, ""),
        (
            f"<div class=input-group>{BOX}<span class=input-group-text>kg</span></div>",
            {"Question 1 (kg)": []},
            "",
        ),
        (f"<blockquote>Say 9</blockquote>{BOX}", {"Question 1": []}, "> Say 9"),
        ('<b id="a">Age</b> <i id="b">now</i><input name="n" aria-labelledby="a b">', {"Age now": []}, ""),
        ('<input name="n" placeholder="Your town">', {"Your town": []}, ""),
        ('<label>Born <input type="date" name="n"></label>', {"Born (YYYY-MM-DD)": []}, ""),
        (f"<p>Side?</p>{radio(1)} Left<br>{radio(2)} Right<br>", {"Side?": ["Left", "Right"]}, ""),
        (f"<p>Side?</p><p>Left {radio(1)} Right {radio(2)}</p>", {"Side?": ["Left", "Right"]}, ""),
        (
            f"<p>Side?</p><ul><li>{radio(1)} Left</li><li>{radio(2)} Right</li></ul>",
            {"Side?": ["Left", "Right"]},
            "",
        ),
        (
            f"<p>Side?</p>{radio(1)} Left {radio(2, more='checked')} Right",
            {"Side? (preset: Right)": ["Left", "Right"]},
            "",
        ),
        (f"<p>Side?</p>{radio(1)} A {radio(2)} A", {"Side?": ["A (option 1 of 2)", "A (option 2 of 2)"]}, ""),
        (
            f"<style>input {{ display: none }}</style><p>Card?</p><label>{radio(1)}<img alt=Ace></label>"
            f"<label>{radio(2)}King</label><label hidden>{radio(3)}Joker</label>",
            {"Card?": ["[Image: Ace]", "King"]},
            "",
        ),
        (
            "<fieldset><legend>You own</legend><label><input type=checkbox name=a> a car</label>"
            "<input type=checkbox name=b id=b><label for=b>a bike</label></fieldset>",
            {"You own – a car": ["Yes", "No"], "You own – a bike": ["Yes", "No"]},
            "",
        ),
        (
            "<input type=checkbox name=a> Tea <input type=checkbox name=b> Milk",
            {"Tea": ["Yes", "No"], "Milk": ["Yes", "No"]},
            "",
        ),
        (
            "<label>Town <select name=s><option disabled selected>Pick"
            "<optgroup label=North><option value=1>Kiel</optgroup>"
            "<option disabled>Ulm<option hidden>Jena</select></label>",
            {"Town": ["North: Kiel"]},
            "",
        ),
        (
            f"<h4>Mother</h4><label>Age {BOX}</label><h4>Father</h4><label>Years {OTHER}</label>",
            {"Age": [], "Years": []},
            "#### Mother\n\n[Question 1]\n\n#### Father\n\n[Question 2]",
        ),
        (table(["Endowment", 20], ["You give", BOX]), {"You give": []}, "| Endowment | 20 |"),
        (table(["A", f"<label>Amount {BOX}</label>"]), {"A – Amount": []}, ""),
        (table(["You give", f"{BOX} points"]), {"You give ____ points": []}, ""),
        (table(["", "No", "Yes"], ["Tea", radio(0), radio(1)]), {"Tea": ["No", "Yes"]}, ""),
        (
            table(["10% of 2", radio("a"), radio("b"), "1 for sure"], head=["Lottery", "A", "B", "Cash"]),
            {"Lottery: 10% of 2; Cash: 1 for sure": ["A", "B"]},
            "",
        ),
        (
            "<p>Which gamble?</p>" + table([radio(1), 4, 4], [radio(2), 9, 1], head=["", "Heads", "Tails"]),
            {"Which gamble?": ["Heads: 4; Tails: 4", "Heads: 9; Tails: 1"]},
            "",
        ),
        (
            table(["5 for sure", f"{radio(0)} {radio(1)}", "50% of 12"]),
            {"Which do you choose?": ["5 for sure", "50% of 12"]},
            "",
        ),
        (
            table([3, "5 for sure", radio(0), radio(1), "50% of 12"], head=["Row", "A", "", "", "B"]),
            {"Row: 3": ["A: 5 for sure", "B: 50% of 12"]},
            "",
        ),
        (table(["Tea", f"{radio(0)} No {radio(1)} Yes"]), {"Tea": ["No", "Yes"]}, ""),
        (table(["rule " * 99, f"<p>Bid?</p>{BOX}"]), {"Bid?": []}, f"| {'rule ' * 99}|  |"),
    ],
)
def test_labels_are_found_and_not_repeated(content, questions, text):
    screen = read_screen(page(content + NEXT))
    assert {q.label: [option.label for option in q.options] for q in screen.questions} == questions
    assert screen.text == text


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("type=number min=-3", ("integer", -3, None, None)),
        ("type=number step=any max=1.5", ("number", None, 1.5, None)),
        ("type=number step=0.25", ("number", None, None, Decimal("0.25"))),
        ("type=range", ("integer", 0, 100, None)),
        ("type=range min=10 max=30 step=10", ("integer", 10, 30, 10)),
        ('type=text inputmode=""', ("number", None, None, None)),
        ("type=text inputmode=numeric", ("text", None, None, None)),
    ],
)
def test_kinds_and_bounds(attributes, expected):
    (question,) = read_screen(page(f"<input name=n {attributes}>{NEXT}")).questions
    assert (question.kind, question.minimum, question.maximum, question.step) == expected


@pytest.mark.parametrize(
    ("content", "values", "form"),
    [
        (f"<input type=checkbox name=c value=y>{NEXT}", {"c": True}, [("c", "y")]),
        (f"<input type=checkbox name=c value=y checked>{NEXT}", {"c": False}, []),
        (
            f"<input type=hidden name=c value=0><input type=checkbox name=c>{NEXT}",
            {"c": True},
            [("c", "on"), ("c", "0")],
        ),
        (
            f"<input type=checkbox name=c value=a><input type=checkbox name=c value=b>{NEXT}",
            {"c#1": False, "c#2": True},
            [("c", "b")],
        ),
        (f"<input name=t value=old>{NEXT}", {}, [("t", "")]),
        (
            f"<input name=a value=1,5 readonly><fieldset disabled><input name=b></fieldset>{NEXT}",
            {},
            [("a", "1,5")],
        ),
        (f"<div hidden>{radio(1)}{radio(2, more='checked')}</div>{NEXT}", {}, [("r", "2")]),
        ("<button name=go value=1>Next</button>", {}, [("go", "1")]),
        (
            "<input type=submit name=b value=Up><input type=submit name=b value=Down>",
            {"b": "Down"},
            [("b", "Down")],
        ),
        (
            "<button name=a value=1>Buy</button><button name=b value=1>Sell</button>",
            {"a": "Sell"},
            [("b", "1")],
        ),
        (f"<button name=quit value=1>Leave</button>{NEXT}", {}, []),
    ],
)
def test_the_form_is_what_a_browser_posts(content, values, form):
    reading = read_page(page(content))
    assert list(reading.form(reading.screen.fill(values))) == form


def test_errors_go_to_their_question_or_else_to_the_page():
    def error(text):
        return f'<div class="form-control-errors">{text}</div>'

    content = (
        f"<div>{error('Too low')}{BOX}</div>{OTHER}{error('Odd<br>Too high')}<p>End</p>{error('Other')}{NEXT}"
    )
    screen = read_screen(page(content, error="Please fix the errors."))
    assert [question.error for question in screen.questions] == ["Too low", "Odd Too high"]
    assert (screen.refused, screen.error, screen.text) == (True, "Please fix the errors. Other", "End")


PIECES = [
    *(
        "<table>",
        "<tr>",
        "<td>",
        "<th rowspan=2>",
        "<td colspan=2>",
        "</table>",
        "<label>",
        "</label>",
        "<p>",
    ),
    *("<div>", "</div>", "<fieldset>", "<legend>", "<details>", "<ul><li>", "<br>", "<span>", "word", "<h2>"),
    *(radio("xv1", "xn1"), radio("xv2", "xn1"), radio("xv3", "xn2"), "<input name=xn3 type=number>"),
    "<select name=xn4><option value=xv4>one</select>",
    "<input type=checkbox name=xn5 value=xv5>",
    "<button name=xn6 value=xv6>press</button>",
    "<input type=hidden name=xn7 value=xv7>",
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_markup_reads_without_giving_away_names_or_values(pieces):
    with suppress(UnplayablePage):
        screen = read_screen(page(NEXT + "".join(pieces)))
        shown = [screen.text]
        for question in screen.questions:
            labels = [option.label for option in question.options]
            assert question.label and all(labels) and len(set(labels)) == len(labels)
            shown += [question.label, *labels]
        assert "xn" not in "".join(shown) and "xv" not in "".join(shown)
        assert len({question.field for question in screen.questions}) == len(screen.questions)
