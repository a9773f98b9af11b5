"""Why a reply cannot be used. Each problem is also the entry of frame.toml that tells the model."""

from collections.abc import Mapping
from typing import Literal

Problem = Literal[
    "missing",
    "ambiguous",
    "not_an_option",
    "not_a_number",
    "unclear_number",
    "not_whole",
    "out_of_range",
    "not_text",
    "too_long",
    "refusal",
]


class BadValue(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


class InvalidReply(Exception):
    def __init__(self, problems: Mapping[str, Problem]) -> None:
        super().__init__(problems)
        self.problems = problems  # by the reply's key

    @property
    def is_refusal(self) -> bool:
        return "refusal" in self.problems.values()
