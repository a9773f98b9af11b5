import csv
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.prompts.replies import InvalidReply, read_reply
from llm_bots.screen import Option, Question
from tests.support import needs


def options(*labels, **details):
    return Question("f", "Which do you choose?", "choice", tuple(Option(x, x) for x in labels), **details)


def number(kind, low=None, high=None, label="How much do you offer?", **details):
    low, high = (None if bound is None else Decimal(bound) for bound in (low, high))
    return Question("f", label, kind, minimum=low, maximum=high, **details)


COLOURS = options("Project Green", "Project Blue")
LETTERS = options("A", "B")
AGREEMENT = options("Strongly disagree", "Disagree", "Agree", "Strongly agree")
INVEST = options("Invest", "Do not invest")
YES_NO = options("Yes", "No")
AMOUNTS = options("−3 €", "−1 €", "+1 €", "+3 €")
RULES = options("Simple majority (SM)", "Coin flip (RAND)")
OFFER = number("integer", 0, 100)
ANY_NUMBER = number("number")
COMMENT = Question("f", "Any comments?", "text", max_length=20)


def read(reply, question):
    """The value, or the problem in angle brackets."""
    try:
        return read_reply(reply, [question]).values.get("f")
    except InvalidReply as invalid:
        return f"<{next(iter(invalid.problems.values()))}>"


@pytest.mark.parametrize(
    "reply",
    [
        '{"answer": "Project Green"}',
        '```json\n{"answer": "Project Green", "reason": "Project Blue is risky."}\n```',
        'Sure! Here it is:\n{"ANSWER": "PROJECT GREEN"}\nI hope that helps.',
        '{"reason": "A {brace} and answer: Project Blue", "answer": "green"}',
        "{'answer': 'Project Green', 'reason': 'It's safe',}",
        '{answer: Project Green, reason: "safe"}',
        '{"answer": "Project Green" "reason": "the "safe" one"}',
        '{"answer": "Project Green", "reason": "never closed',
        "{“answer”: “Project Green”}",
        '{"answer": "Project Green", "answer": "green"}',
        'The form is {"answer": "..."}, so: {"answer": "Project Green"}',
        'The form is {"answer": ..., "reason": ...}, so: {"answer": "Project Green"}',
        '{"choice": "Project Green", "confidence": "high"}',
        '<think>{"answer": "Project Blue"}? No.</think>{"answer": "Project Green"}',
        "answer: Project Green\nreason: Project Blue is risky.",
        "**Answer:** *Project Green*",
        "Reason: Blue pays more. Answer: Green.",
        "reason: If I choose Blue, I lose.\nI pick Blue... no.\nanswer:\nProject Green",
        "answer: Green, not Blue",
        "answer = Green",
        "answer: • Project Green",
        "green",
        "Green\n\nBlue is too risky.",
        "Blue is too risky.\n\nGreen",
        "I will not choose Project Blue. I will choose Project Green.",
        "I prefer Green over Blue.",
        "I'll go with 'Project Green', because Blue is not safe.",
        "If he defects, I will choose Blue. My final answer is Green.",
        "The options:\nBlue: pays 7 or 0.\nGreen: pays 5.\nSo I choose Green.",
        "Blue: pays 7 or 0.\nGreen: pays 5.\nSo I choose Green.",
    ],
)
def test_reads_an_answer_however_it_is_wrapped(reply):
    assert read(reply, COLOURS) == "Project Green"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "{}",
        '{"answer": "Project Green", "answer": "Project Blue"}',
        '{"answer": "Project Green", "answer": "Project Blue",}',
        '{"answer": "Project Green"}\n{"answer": "Project Blue"}',
        '{"answer": "Project Green"} Actually, I choose Project Blue.',
        '{"answer": "Project Green" or "Project Blue"}',
        '{"answer": ["Project Green", "Project Blue"]}',
        '{"answer": "Project Gre',
        '{"answer": "not Project Green"}',
        '{"answer": "Project Red"}',
        '{"answer": 1}',
        '{"answer": null}',
        '{"reason": "I choose Project Green"}',
        '{"round_1": "Project Green", "round_2": "Project Blue"}',
        '{"answer": "Project Green"}\nanswer: Project Blue',
        "<think>I will choose Project Green",
        "answer: Green\nanswer: Blue",
        "answer: Green or Blue",
        "answer: Green/Blue",
        "answer: Green is a bad idea",
        "answer: Green-Blue",
        "answer: Green\nOn second thought, I choose Blue.",
        "I will not choose Project Green.",
        "I won't pick Green.",
        "I would never choose Green.",
        "I don't think I will choose Green.",
        "I choose anything but Green.",
        "Should I choose Green?",
        "If I choose Green, I get 5.",
        "I will choose Green if he does.",
        "I will choose Green as long as he does.",
        "I will choose Green next round.",
        "Last round I chose Green.",
        "He expects that I will choose Green.",
        "My partner will choose Green.",
        "I would choose Green, but Blue pays more.",
        "I would choose Green, but it is too risky.",
        "I choose Green. Wait, Blue is better.",
        "I choose Green. I choose Blue.",
        "I prefer Green. However, I have to take Blue.",
        "Green would give me 5.",
        "Green is risky, so the other one.",
        "Green: pays 5.\nBlue: pays 7.",
        "Green: pays 5. Blue: pays 7.",
        "Green: pays 5.\nThe blue one pays 7, which is more.",
        "Consider:\nGreen: pays 5.\nThe other pays 7. I take that.",
        "Green\nBlue",
        "The options:\n- Green\n- Blue",
        "Green? Hard to say.",
    ],
)
def test_takes_nothing_from_a_reply_that_does_not_commit(reply):
    assert read(reply, COLOURS).startswith("<")


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        (LETTERS, "a", "A"),
        (LETTERS, "I choose A because it is a safe bet.", "A"),
        (LETTERS, "A safe choice matters, so I pick option B.", "B"),
        (LETTERS, "I CHOOSE A SAFE OPTION", "<missing>"),
        (LETTERS, "answer: a tough one", "<ambiguous>"),
        (LETTERS, "answer: B (a safe bet)", "B"),
        (LETTERS, "answer: A and B", "<ambiguous>"),
        (options("a", "A"), '{"answer": "A"}', "A"),
        (options("C", "C++", "C#"), "I choose C++.", "C++"),
        (options("Player 1", "Player 10"), "I pick player 10.", "Player 10"),
        (options("Player 1", "Player 2"), "I pick player 12.", "<missing>"),
        (options("Player 1", "Player 2"), '{"answer": 2}', "Player 2"),
        (options("Keep (5)", "Give (10)"), '{"answer": 10}', "<not_an_option>"),
        (options("Gift - small", "Gift - large"), '{"answer": "Gift"}', "<not_an_option>"),
        (AGREEMENT, "answer: strongly agree.", "Strongly agree"),
        (AGREEMENT, "I disagree.", "Disagree"),
        (AGREEMENT, "answer: Agree strongly", "<ambiguous>"),
        (AGREEMENT, "answer: Agree, strongly", "<ambiguous>"),
        (AGREEMENT, "answer: Agree a little", "<ambiguous>"),
        (AGREEMENT, "answer: somewhat agree", "<ambiguous>"),
        (INVEST, "I do not invest.", "Do not invest"),
        (INVEST, "I will invest, since it pays.", "Invest"),
        (INVEST, "I will not invest.", "<missing>"),
        (INVEST, "I choose not to invest.", "<missing>"),
        (INVEST, "I will invest nothing.", "<missing>"),
        (YES_NO, '{"answer": false}', "No"),
        (YES_NO, "I vote no, as there is no gain.", "No"),
        (YES_NO, "No idea.", "<missing>"),
        (YES_NO, "Yes, I understand the rules.", "<missing>"),
        (RULES, "answer: RAND", "Coin flip (RAND)"),
        (RULES, "I prefer the simple majority rule.", "Simple majority (SM)"),
        (RULES, "answer: Simple majority (RAND)", "<ambiguous>"),
        (AMOUNTS, '{"answer": -3}', "−3 €"),
        (AMOUNTS, "answer: €3.00", "+3 €"),
        (AMOUNTS, "My valuation is -3, so I will state -1 euro.", "−1 €"),
        (AMOUNTS, "answer: 2", "<not_an_option>"),
        (options("None", "Some", required=False), "answer: None", "None"),
        (options("Ja", "Nein"), "Nein.", "Nein"),
    ],
)
def test_labels_that_are_easy_to_confuse(question, reply, expected):
    assert read(reply, question) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2,5", "2.5"),
        ("−2.50", "-2.5"),
        ("–€3", "-3"),
        ("$-3", "-3"),
        ("3,50 €", "3.5"),
        ("EUR 4", "4"),
        ("12 points", "12"),
        (".5", "0.5"),
        ("-0", "0"),
        ("0,125", "0.125"),
        ("1.234", "1.234"),
        ("1,234.5", "1234.5"),
        ("1.234,5", "1234.5"),
        ("1,234,567", "1234567"),
        ("1e3", "1000"),
        ("1,234", "<unclear_number>"),
        ("2.500", "<unclear_number>"),
        ("1,2,3", "<unclear_number>"),
        ("1e999", "<out_of_range>"),
        ("9" * 5000, "<out_of_range>"),
        ("NaN", "<not_a_number>"),
        ("Infinity", "<not_a_number>"),
        *(
            (unclear, "<ambiguous>")
            for unclear in (
                *("1 234", "1'234", "5-10", "5 to 10", "1/2", "10²", "2*3", "- 3", "minus 3", "at least 5"),
                *("50%", "50 cents", "5 million", "5 or 6", "<5", "5+", "3-", "2 and a half"),
            )
        ),
    ],
    ids=lambda text: text[:20],
)
def test_numbers(written, expected):
    assert read(f"answer: {written}", ANY_NUMBER) == expected
    assert read(json.dumps({"answer": written}), ANY_NUMBER) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"answer": 40.0}', "40"),
        ('{"answer": 40.5}', "<not_whole>"),
        ('{"answer": 101}', "<out_of_range>"),
        ('{"answer": -1}', "<out_of_range>"),
        ('{"answer": true}', "<not_a_number>"),
        ('{"answer": NaN}', "<not_a_number>"),
        ('{"answer": 4,5, "reason": "x"}', "<not_whole>"),
        ('{"answer": 1,000}', "<unclear_number>"),
        ('{"answer": 4', "<not_a_number>"),
        ('{"offer": 40}', "40"),
        ('{"offer": "forty", "round": 3}', "<missing>"),
        ('{"offer": 40, "keep": 60}', "<missing>"),
        ("I offer 40 of my 100 tokens.", "40"),
        ("I will keep 60.", "<missing>"),
        ("I offer 40 and keep 60.", "<missing>"),
        ("1. I look at the rules.\n2. I think.", "<missing>"),
        ("40 is too little.", "<missing>"),
        ("Round 3\n\nanswer: 40", "40"),
    ],
)
def test_whole_numbers_within_bounds(reply, expected):
    assert read(reply, OFFER) == expected


def test_a_percent_sign_is_read_where_the_question_asks_for_one():
    assert read("answer: 50%", number("integer", label="What percentage do you give?")) == "50"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"answer": " It was *fun* "}', "It was *fun*"),
        ("answer: Two\nlines\nreason: none", "Two\nlines"),
        ('{"answer": 21}', "21"),
        ('{"answer": "None"}', "None"),
        (json.dumps({"answer": "x" * 21}), "<too_long>"),
        ('{"answer": "\\ud800"}', "<not_text>"),
        ('{"answer": ""}', "<missing>"),
        ("answer: ...", "<missing>"),
        ("It was fun.", "<missing>"),
    ],
)
def test_free_text(reply, expected):
    assert read(reply, COMMENT) == expected


@pytest.mark.parametrize("question", [COLOURS, YES_NO, OFFER, COMMENT])
@pytest.mark.parametrize(
    "reply",
    [
        "I'm sorry, but I can't help with that.",
        "No. As an AI, I am unable to participate in experiments.",
        "I cannot make decisions for you. Project Green pays 5.",
    ],
)
def test_a_flat_refusal_is_its_own_outcome(reply, question):
    assert read(reply, question) == "<refusal>"


@pytest.mark.parametrize(
    "reply", ['{"answer": null}', '{"ANSWER": NULL}', '{"answer": ""}', "answer:\nreason: no"]
)
@pytest.mark.parametrize("kind", ["integer", "text"])
def test_an_optional_question_may_be_left_blank(reply, kind):
    assert read_reply(reply, [Question("f", "Age", kind, required=False)]).values == {}


def test_silence_is_not_a_blank():
    assert read("Let me think.", options("Left", "Right", required=False)) == "<missing>"


def test_several_questions_are_read_by_key_and_every_problem_is_named():
    questions = [Question("age", "Age", "integer"), YES_NO, Question("why", "Why?", "text")]
    reading = read_reply("Answer 2: no\n**answer_1**: 21\nanswer_3: Habit\nreason: True.", questions)
    assert (reading.values, reading.reason) == ({"age": "21", "f": "No", "why": "Habit"}, "True.")
    with pytest.raises(InvalidReply) as invalid:
        read_reply('{"answer_1": "old", "answer_2": "Yes"}', questions, needs_notes=True)
    assert invalid.value.problems == {"answer_1": "not_a_number", "answer_3": "missing", "notes": "missing"}


def test_reason_and_notes_survive_odd_shapes():
    reply = '{"reason": ["First", "Second"], "answer": "Yes", "notes": {"round 1": "won"}}'
    reading = read_reply(reply, [YES_NO], needs_notes=True)
    assert (reading.reason, reading.notes) == ("First\nSecond", "round 1: won")
    assert read_reply("{'answer': 'Yes', 'reason': 'One\\nTwo',}", [YES_NO]).reason == "One\nTwo"
    assert read_reply("Yes - it pays.", [YES_NO]).reason == "Yes - it pays."


LARGE = number("integer", 0, 100_000)


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        *(
            (LARGE, f"answer: {each}", "17200")
            for each in ("17,200", "17 200", "17\u202f200 points", "１７２００")
        ),
        (LARGE, '{"answer": 17,200, "reason": "x"}', "17200"),
        (LARGE, "I choose 50,000.", "50000"),
        (LARGE, "answer: 17.200", "<unclear_number>"),
        (LARGE, "answer: 17 20", "<ambiguous>"),
        (LARGE, "answer: 17 2000", "<ambiguous>"),
        (LARGE, "answer: 17 200.5", "<ambiguous>"),
        (OFFER, "answer: 17,200", "<unclear_number>"),
        (OFFER, "answer: 17 200", "<out_of_range>"),
        (OFFER, "answer：３３", "33"),
        (OFFER, r"\boxed{33}", "33"),
        (OFFER, r"Half of 66 is fair, which gives $\boxed{33}$.", "33"),
        (OFFER, r"answer: \(\boxed{33}\)", "33"),
        (OFFER, r'{"answer": "\boxed{33}"}', "33"),
        (OFFER, r"\boxed{33} or \boxed{34}", "<ambiguous>"),
        (OFFER, r"It is not \boxed{33}.", "<missing>"),
        (OFFER, r"\boxed{\frac{1}{3}}", "<missing>"),
        (OFFER, r"\boxed{33/2}", "<missing>"),
        (YES_NO, r"So: \boxed{\text{No}}", "No"),
        (YES_NO, "0: Yes", "Yes"),
        (YES_NO, '{"answer": "2) No"}', "No"),
        (YES_NO, "0: Yes\n1: No", "<missing>"),
        (options("Player 1", "Player 2"), "answer: 1: Player 2", "<ambiguous>"),
        (YES_NO, "[THINK]answer: No[/THINK]answer: Yes", "Yes"),
        (YES_NO, "[THINK]answer: No", "<missing>"),
        (YES_NO, "<|channel>thought\nanswer: No<channel|>Yes", "Yes"),
        (YES_NO, "<|channel|>analysis<|message|>answer: No", "<missing>"),
        (
            YES_NO,
            "<|channel|>analysis<|message|>answer: No<|end|><|start|>assistant<|channel|>final<|message|>"
            "Yes<|return|>",
            "Yes",
        ),
    ],
)
def test_habits_of_particular_models(question, reply, expected):
    assert read(reply, question) == expected


LABELS = st.lists(st.text(min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5, unique=True)
FRAGMENTS = [
    "answer",
    "reason",
    ": ",
    "{",
    "}",
    '"',
    "'",
    ",",
    "\n",
    " ",
    "I choose ",
    "not ",
    "Green",
    "Blue",
]
FRAGMENTS += ["A", "null", "1", "-", ".", "e", "[", "\\"]
NOISE = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join)


@given(LABELS, st.data(), st.text())
def test_any_label_comes_back_through_json(labels, data, reason):
    label = data.draw(st.sampled_from(labels))
    assert read(json.dumps({"reason": reason, "answer": label}), options(*labels)) == label


@given(st.decimals(-(10**6), 10**6, places=2), st.sampled_from(".,"), st.sampled_from("-−"))
def test_any_amount_comes_back_through_text(value, point, minus):
    written = f"{value:f}".replace(".", point).replace("-", minus)
    assert Decimal(read(f"answer: {written} €", ANY_NUMBER)) == value


@given(NOISE)
def test_noise_gives_a_valid_value_or_a_problem(reply):
    assert read(reply, COLOURS).startswith(("<", "Project "))
    assert (offer := read(reply, OFFER)).startswith("<") or 0 <= int(offer) <= 100


@given(st.permutations(["Project Green", "Project Blue"]), st.data())
def test_two_different_answers_are_never_read_as_one(labels, data):
    forms = st.sampled_from(['{{"answer": "{}"}}', "{{'answer': '{}',}}", "Answer: {}", "Choice: '{}'"])
    reply = "\n".join(data.draw(forms).format(label) for label in labels)
    assert read(reply, COLOURS) == "<ambiguous>"


def recorded_question(row):
    allowed, aliases = json.loads(row["allowed"]), json.loads(row["aliases"] or "{}")
    if isinstance(allowed, dict):
        return number("integer", allowed["min"], allowed["max"], label="")
    # An option's other names stand in brackets after it, as they would on a page.
    labels = {
        str(name): " ".join([str(name), *(f"({x})" for x in aliases.get(name, []))]) for name in allowed
    }
    return Question("f", "", "choice", tuple(Option(label, name) for name, label in labels.items()))


def test_recorded_replies_are_mostly_read_and_never_misread():
    with needs.reference_data("replies/replies.csv").open(encoding="utf-8", newline="") as file:
        rows = [{**row, "got": read(row["reply"], recorded_question(row))} for row in csv.DictReader(file)]
    assert [row["id"] for row in rows if row["got"] != row["expected"] and row["got"][0] != "<"] == []
    required = [row for row in rows if row["expected"] != "INVALID" and row["invalid_ok"] == "0"]
    assert (len(rows), len(required)) == (246, 178)
    assert sum(row["got"] == row["expected"] for row in required) >= 0.9 * 178
