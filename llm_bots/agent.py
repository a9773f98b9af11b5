"""What fills a seat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from llm_bots.screen import Screen

# "page": the page's own script set the value or sent the message, and the agent was not asked.
# "blind": a model answered without seeing a picture.
Source = Literal["model", "repaired", "blind", "scripted", "fallback", "page"]


@dataclass(frozen=True)
class Answer:
    # By Question.field: an Option.value, a number with a decimal point, or text. Blanks are left out.
    values: Mapping[str, str]
    source: Source = "scripted"
    reason: str = ""
    memo: Mapping[str, Any] = field(default_factory=dict)  # JSON that the agent gets back in its history


@dataclass(frozen=True)
class Turn:
    """A page that the seat saw and, if it had questions, what the seat sent."""

    screen: Screen
    answer: Answer | None = None

    def chosen(self) -> str:
        """The answer in the page's own words."""
        values = self.answer.values if self.answer else {}
        return "; ".join(
            next((option.label for option in question.options if option.value == value), value)
            for question in self.screen.questions
            if (value := values.get(question.field))
        )


class Agent(Protocol):
    """Keeps no state of its own: the history is its memory, and the journal restores that after a crash."""

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer: ...
