"""What the pages say. A game's wording is the table of its name in texts/."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from seatlab.kit.groups.numbers import exactly, number, points, rounded
from seatlab.kit.markup import Markup, join
from seatlab.kit.quiz import QuizItem, amount_item
from seatlab.kit.wording import Texts

from .rules._game import Exact, Move, Punishment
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
        examples = self.game.examples()
        items = [self._quiz_item(own, other) for own, other in examples]
        stage = self.game.second_stage()
        return [*items[:2], self._punishment_item(stage, *examples[0])] if stage else items

    def _play(self, own: Move, other: Move) -> tuple[Markup, Sequence[Exact]]:
        """An example in words, and its payoffs."""
        actions = {"own": self.action(own.action), "others": self.action(other.action)}
        outcome = self.game.play([own, *[other] * (self.game.players - 1)])
        return self("quiz", **actions, valuation=own.valuation), outcome.payoffs

    def _quiz_item(self, own: Move, other: Move) -> QuizItem:
        case, (right, others, *_) = self._play(own, other)
        if self.game.second_stage():
            case = join(case, " ", self("punish.quiz_none"))
        margin = own.valuation - own.action if own.valuation else 0
        return self._ask(case, self("hint"), right, [others, margin, own.action])

    def _punishment_item(self, stage: Punishment, own: Move, other: Move) -> QuizItem:
        case, (before, *_) = self._play(own, other)
        assigned, received = 1, min(2, stage.limit)
        case = join(case, " ", self("punish.quiz", assigned=assigned, received=received))
        tempting = [before, stage.payoff(before, 0, received), stage.payoff(before, received, assigned)]
        return self._ask(case, self("punish.hint"), stage.payoff(before, assigned, received), tempting)

    def _ask(self, case: Markup, hint: Markup, right: Exact, tempting: Sequence[Exact]) -> QuizItem:
        question, wrong = join(case, " ", self.t("quiz")), map(rounded, [*tempting, right + 5, right + 10])
        return amount_item(question, hint, rounded(right), wrong, partial(points, self.t))


voice = lru_cache(maxsize=256)(Voice)
