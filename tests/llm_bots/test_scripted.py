import asyncio
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.agent import Turn
from llm_bots.errors import CannotAnswer
from llm_bots.screen import Option, Question, Screen
from llm_bots.scripted import RandomAgent, Scripted


def choice(*pairs):
    return Question("x", "Pick", "choice", tuple(Option(*pair) for pair in pairs))


YES_NO = choice(("Green", "True"), ("Blue", "False"))
CROSSED = choice(("3", "1.00"), ("1", "3.00"))
WHOLE = Question("x", "How many?", "integer", minimum=Decimal(0), maximum=Decimal(10))
ANY = Question("x", "How much?", "number")
TEXT = Question("x", "Why?", "text", max_length=5)


def answer(agent, question, history=(), index=1):
    screen = Screen("app", "Page", index, questions=(question,), js_vars={"round": 2})
    return asyncio.run(agent.answer(screen, history)).values


def scripted(value):
    return Scripted(lambda state, rng: {"x": value, "on_another_page": 1}, "seed")


@pytest.mark.parametrize(
    ("question", "value", "posted"),
    [
        (YES_NO, False, "False"),
        (YES_NO, "Green", "True"),
        (choice(("In", "1"), ("Out", "0")), False, "0"),
        (CROSSED, 3, "3.00"),
        (CROSSED, "3", "1.00"),
        (choice(("5", "low")), 5, "low"),
        (WHOLE, 0, "0"),
        (WHOLE, 3.0, "3"),
        (ANY, 1e-7, "0.0000001"),
        (TEXT, "hi", "hi"),
    ],
)
def test_python_values_become_form_values(question, value, posted):
    assert answer(scripted(value), question) == {"x": posted}


@pytest.mark.parametrize(
    ("question", "value", "why"),
    [
        (YES_NO, "no", "Green; Blue"),
        (YES_NO, None, "required"),
        (WHOLE, 11, "at most 10"),
        (WHOLE, -1, "at least 0"),
        (WHOLE, 2.5, "whole"),
        (WHOLE, True, "a number"),
        (Question("x", "", "integer"), 2**31, "digits"),
        (Question("x", "", "integer", minimum=Decimal(1), step=Decimal(5)), 5, "steps of 5 from 1"),
        (ANY, float("nan"), "a number"),
        (ANY, "1e999999999", "a number"),
        (ANY, "1,500", "a number"),
        (TEXT, "too long", "5 characters"),
        (TEXT, " ", "required"),
        (TEXT, "a\0", "cannot be typed"),
    ],
)
def test_invalid_values_are_no_answer(question, value, why):
    with pytest.raises(CannotAnswer, match=f"x = .*{why}"):
        answer(scripted(value), question)


def test_a_strategy_gets_the_state_and_must_return_a_dict():
    states = []
    with pytest.raises(CannotAnswer, match="NoneType"):
        answer(Scripted(lambda state, rng: states.append(state), "seed"), WHOLE)
    assert states == [{"round": 2, "app": "app", "page": "Page", "fields": ["x"]}]


def test_draws_depend_on_seed_page_and_try_alone():
    def draw(seed="a", history=(), index=2):
        return answer(Scripted(lambda state, rng: {"x": rng.random()}, seed), ANY, history, index)["x"]

    earlier, refused = Turn(Screen("app", "Page", 1)), Turn(Screen("app", "Page", 2))
    assert draw() == draw(history=[earlier])
    assert len({draw(), draw("b"), draw(index=3), draw(history=[refused])}) == 4


bounds = st.none() | st.decimals(-1000, 1000, places=3)


@given(
    st.sampled_from(["integer", "number"]), bounds, st.none() | st.integers(1, 50), st.booleans(), st.text()
)
def test_random_numbers_keep_to_the_bounds(kind, low, width, stepped, seed):
    high = None if width is None else (low or 0) + Decimal(width)
    step = Decimal("0.3") if stepped and kind == "number" else None
    number = Decimal(answer(RandomAgent(seed), Question("x", "", kind, (), low, high, step=step))["x"])
    assert (low is None or low <= number) and (high is None or number <= high)


def test_random_answers_reach_every_option_and_leave_optional_text_blank():
    assert {answer(RandomAgent(str(seed)), YES_NO)["x"] for seed in range(20)} == {"True", "False"}
    assert answer(RandomAgent("a"), Question("x", "", "text", required=False)) == {}
    assert len(answer(RandomAgent("a"), TEXT)["x"]) == 5
