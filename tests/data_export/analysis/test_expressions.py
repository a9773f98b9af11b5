"""Expressions mean what they mean in Python, and can do nothing else."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from data_export.analysis import expressions

TABLE = pd.DataFrame(
    {
        "a": pd.array([3, 0, None], "Int64"),
        "b": pd.array([1.5, -2, 1], "Float64"),
        "yes": pd.array([True, False, None], "boolean"),
        "role": pd.array(["rich", "poor", None], "string"),
    }
)
FORMS = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "({} < {})",
    "({} == {})",
    "min({}, {})",
    "abs({} - {})",
    "({} if {} else 1)",
]
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "yes", "2", "0.5", "-b", "(not a)", "(role == 'rich')"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_it_agrees_with_python(text):
    expected = [float(eval(text, row)) for row in TABLE[:2].to_dict("records")]
    assert list(expressions.evaluate(text, TABLE[:2])) == approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("b / a", [0.5, None, None]),
        ("a ** 0", [1, 1, None]),
        ("log(b) * 0", [0, None, 0]),
        ("9 ** 9 ** 9 ** 9", [None] * 3),
        ("yes or b > 0", [1, 0, 1]),
        ("role != 'rich'", [0, 1, None]),
        ("0 < a <= 3 and yes == true", [1, 0, None]),
        ("b if a > 0 else None", [1.5, None, None]),
    ],
)
def test_what_is_missing_or_undefined_stays_missing(text, expected):
    assert list(expressions.evaluate(text, TABLE).fillna(-9)) == [
        -9 if each is None else each for each in expected
    ]


@pytest.mark.parametrize(
    "text",
    [
        "a.real",
        "open('x')",
        "[a]",
        "role * 99",
        "role == 1",
        "(lambda: 1)()",
        "a; b",
        "f'{a}'",
        "(" * 400,
        "-" * 490 + "a",
        "1" * 400,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match=r"not allowed|cannot be read|text"):
        expressions.evaluate(text, TABLE)
