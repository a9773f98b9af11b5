"""Choice probabilities from made-up tokens, whose right values can be worked out by hand."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.chat import WeighedChoice
from llm_bots.providers.probabilities import probabilities_in

KEY = ['{"', "answer", '":']


def token(drawn, chances=None):
    listed = [{"token": text, "logprob": math.log(p)} for text, p in (chances or {drawn: 1}).items()]
    return next(each for each in listed if each["token"] == drawn) | {"top_logprobs": listed}


def shares(tokens, *labels, enforced=True):
    tokens = [token(each) if isinstance(each, str) else each for each in tokens]
    choice = WeighedChoice("answer", "vote", {label: label for label in labels})
    rows = probabilities_in(tokens, [choice], enforced=enforced)
    return [[row[name] for name in ("probability", "unresolved", "no_option")] for row in rows]


def near(rows):
    return [pytest.approx(row, abs=1e-5) for row in rows]


def test_options_that_begin_alike_are_split_where_they_part():
    first = token("Project", {"Project": 0.4, "Pro": 0.1, "None": 0.3, "I": 0.2})
    second = token(" Green", {" Green": 0.3, " Blue": 0.1, " Red": 0.6})
    tokens, labels = [*KEY, ' "', first, second, '"}'], ("Project Green", "Project Blue", "None")
    # A schema rescales at each token: 5/8 go to "Project", and 3/4 of those to Green.
    assert shares(tokens, *labels) == near([[p, 0, 0.5] for p in (15 / 32, 5 / 32, 3 / 8)])
    assert shares(tokens, *labels, enforced=False) == near([[p, 0, 0.5] for p in (0.3, 0.1, 0.6)])


def test_mass_that_cannot_be_split_is_not_guessed():
    tokens = [*KEY, ' "', token("Agree", {"Agree": 0.6, "Strongly": 0.4})]
    rows = shares(tokens, "Strongly agree", "Agree", "Strongly disagree")
    assert rows == near([[0, 0.4, 0], [0.6, 0, 0], [0, 0.4, 0]])


def test_an_unlisted_option_gets_a_bound():
    tokens = [*KEY, ' "', token("Yes", {"Yes": 0.5, "Hm": 0.1, "Oh": 0.05})]
    assert shares(tokens, "Yes", "No") == near([[1, 0, 0.5], [0, 0.2, 0.5]])


def test_a_label_that_begins_another_and_a_key_inside_the_reason():
    reason = ['{"reason": "My \\"answer\\": 10", "answer":']
    tokens = [*reason, ' "', token("1", {"1": 0.8, "2": 0.2}), token('"}', {'"}': 0.75, "0": 0.25})]
    assert [row[0] for row in shares(tokens, "1", "2", "10")] == pytest.approx([0.6, 0.2, 0.2])


def test_lines_of_text_and_characters_that_span_tokens():
    minus, euro = "−".encode(), "€".encode()
    parts = [
        {"token": "?", "bytes": list(text), "logprob": math.log(p)}
        for text, p in [(minus[2:], 0.9), (euro[2:], 0.1)]
    ]
    half = {"token": "?", "bytes": list(b" " + minus[:2]), "logprob": math.log(0.5)}
    first = half | {"top_logprobs": [half, {"token": " +", "logprob": math.log(0.45)}]}
    rows = shares(["answer", ":", first, parts[0] | {"top_logprobs": parts}], "−1", "+1", enforced=False)
    assert [row[0] for row in rows] == pytest.approx([0.5 / 0.95, 0.45 / 0.95], abs=1e-5)


PIECES = st.sampled_from(["Yes", "Y", "es", "No", "Not", " now", '"', ' "', " ", "\n", "", "x"])
STEPS = st.dictionaries(PIECES, st.floats(1e-9, 0.2), min_size=1, max_size=5)


@given(st.lists(STEPS, max_size=5), st.booleans())
def test_any_tokens_give_shares_that_add_up(steps, enforced):
    tokens = [*KEY, *(token(next(iter(step)), step) for step in steps)]
    rows = shares(tokens, "Yes", "No", "Not now", enforced=enforced)
    assert all(0 <= share <= 1 for row in rows for share in row)
    if rows:
        assert sum(row[0] for row in rows) <= 1 + 1e-5 <= sum(row[0] + row[1] for row in rows) + 2e-5
