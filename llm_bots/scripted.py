"""Seats that follow a rule: a strategy written in Python, or chance."""

import copy
import math
import random
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import Any

from llm_bots.agent import Answer, Turn
from llm_bots.errors import CannotAnswer
from llm_bots.screen import FORMATS, Question, Screen

Strategy = Callable[[dict[str, Any], random.Random], Mapping[str, object]]

OPEN_RANGE = 100  # how far a random number goes where the page sets no bound
RANDOM_TEXT = "No answer."
_EXAMPLES = dict(FORMATS.values())
_CENT = Decimal("0.01")


class Scripted:
    """A strategy gets the page's js_vars with "app", "page" and "fields", and returns values by field."""

    def __init__(self, strategy: Strategy, seed: str) -> None:
        self.strategy = strategy
        self.seed = seed

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        state = copy.deepcopy(dict(screen.js_vars))  # a strategy may change what it is given
        state |= {"app": screen.app, "page": screen.page, "fields": [q.field for q in screen.questions]}
        if screen.in_browser:
            options = {q.field: [option.value for option in q.options] for q in screen.questions if q.options}
            state = {"text": screen.text, "options": options, "move": screen.move} | state
        values = self.strategy(state, _rng(self.seed, screen, history))
        if not isinstance(values, Mapping):
            raise CannotAnswer(
                f"The strategy returned {type(values).__name__}, not a dict of values by field."
            )
        return Answer(screen.fill(values))


class RandomAgent:
    """A valid answer to any screen, drawn uniformly."""

    def __init__(self, seed: str) -> None:
        self.seed = seed

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        rng = _rng(self.seed, screen, history)
        return Answer(screen.fill({q.field: _random_value(q, rng, screen) for q in screen.questions}))


def _rng(seed: str, screen: Screen, history: Sequence[Turn]) -> random.Random:
    tries = sum(1 for _ in takewhile(lambda turn: turn.screen.index == screen.index, reversed(history)))
    return random.Random(f"{seed}/{screen.index}/{tries}")


def _random_value(question: Question, rng: random.Random, screen: Screen) -> object:
    if question.kind == "choice":
        return rng.choice(question.options).value
    if question.kind == "text":
        # After a refusal: the server may require a hand-written box that the page does not mark.
        # After a move: a box that only a script reads, such as a chat's, is never marked.
        wanted = question.required or (not screen.begins_page and rng.random() < 0.5)
        shaped = (text for hint, text in _EXAMPLES.items() if f"({hint})" in question.label)
        return next(shaped, RANDOM_TEXT)[: question.max_length] if wanted else None
    low, high = question.minimum, question.maximum
    if low is None:
        low = Decimal(0) if high is None or high > 0 else high - OPEN_RANGE
    if high is None:
        high = low + OPEN_RANGE
    step = question.step or (Decimal(1) if question.kind == "integer" else _CENT)
    origin = (question.minimum or 0) if question.step else 0
    first, last = math.ceil((low - origin) / step), math.floor((high - origin) / step)
    return origin + step * rng.randint(first, last) if first <= last else low
