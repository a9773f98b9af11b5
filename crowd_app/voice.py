"""What the pages say. A game's wording is the table of its name in texts/."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from seatlab.kit.groups.numbers import exactly, number, points, rounded
from seatlab.kit.markup import Markup, join
from seatlab.kit.quiz import QuizItem, amount_item
from seatlab.kit.wording import Texts

from .rules import Move
from .settings import CrowdSettings


class Voice:
    """One game's wording in one seat's language, with the game's parameters filled in."""

    def __init__(self, t: Texts, settings: CrowdSettings) -> None:
        self.t, self.game, self._name = t, settings.rules, settings.game
        terms = {**dict(self.game), **self.game.terms()}
        self._terms = {name: exactly(t, term) for name, term in terms.items() if not isinstance(term, str)}
        self.rules = join(
            self("rules"), self(f"variant.{self.game.variant()}") if self.game.variant() else ""
        )

    def __call__(self, key: str, **values: object) -> Markup:
        return self.t(f"{self._name}.{key}", **self._terms | values)

    def action(self, action: int) -> str:
        return self(f"option.{self.game.options[action]}") if self.game.options else str(action)

    def fact(self, key: str, fact: Any) -> tuple[str, str]:
        written = "; ".join(map(str, fact)) if isinstance(fact, Sequence) else number(self.t, fact)
        return self(f"fact.{key}"), written

    def quiz_items(self) -> list[QuizItem]:
        return [self._quiz_item(own, other) for own, other in self.game.examples()]

    def _quiz_item(self, own: Move, other: Move) -> QuizItem:
        right, others, *_ = self.game.play([own, *[other] * (self.game.players - 1)]).payoffs
        tempting = [
            others,
            own.valuation - own.action if own.valuation else 0,
            own.action,
            right + 5,
            right + 10,
        ]
        case = self(
            "quiz", own=self.action(own.action), others=self.action(other.action), valuation=own.valuation
        )
        question, write = join(case, " ", self.t("quiz")), partial(points, self.t)
        return amount_item(question, self("hint"), rounded(right), map(rounded, tempting), write)


voice = lru_cache(maxsize=256)(Voice)
