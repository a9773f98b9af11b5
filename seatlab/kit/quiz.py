"""Comprehension questions. Every attempt is an accepted page, so each is recorded and nobody is stuck."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from otree.api import models

from .contract import QUIZ_ANSWERS, QUIZ_RESULTS
from .fields import shared
from .flow import GamePage, GamePlayer
from .markup import Markup, join, notice
from .pages import TEMPLATES
from .questions import Choice
from .seating import seat_kind

ATTEMPTS = 3
SEAT_FIELDS = list(QUIZ_RESULTS)
INTERNAL_FIELDS = ["quiz_open", *QUIZ_ANSWERS]


class QuizItem(NamedTuple):
    """Its texts are Markup, as `t` gives it."""

    question: str
    options: Sequence[str]
    right: int  # an index into options
    hint: str  # shown after a wrong answer and beside the solution


class QuizFields:
    """A mixin for Player, which also needs quiz_1, quiz_2, ... = answer_field()."""

    quiz_attempts = shared(
        models.IntegerField, f"Attempts submitted at the comprehension quiz, at most {ATTEMPTS}."
    )
    quiz_score = shared(
        models.IntegerField, "Comprehension questions answered correctly at the first attempt."
    )
    quiz_passed = shared(
        models.BooleanField, "1 if every comprehension question was answered correctly in the end."
    )
    quiz_open = shared(models.StringField, "Numbers of the questions that were wrong at the latest attempt.")


def amount_item(
    question: str, hint: str, right: Decimal, wrong: Iterable[Decimal], write: Callable[[Decimal], str]
) -> QuizItem:
    """Offers the right amount and the first three others that differ, in ascending order."""
    amounts = sorted(list(dict.fromkeys([right, *wrong]))[:4])
    return QuizItem(question, list(map(write, amounts)), amounts.index(right), hint)


def answer_field() -> Any:
    return models.IntegerField(doc="Answer to a comprehension question: the option's place, from 1.")


def _takes_quiz(player: GamePlayer) -> bool:
    return player.round_number == 1 and player.settings.quiz and seat_kind(player) != "scripted"


class Quiz(GamePage):
    """One attempt, so a page_sequence has it three times."""

    template_name = f"{TEMPLATES}/Quiz.html"
    long = True

    @staticmethod
    def is_displayed(player: GamePlayer) -> bool:
        return _takes_quiz(player) and player.field_maybe_none("quiz_passed") is None

    @staticmethod
    def questions(player: GamePlayer) -> list[Choice]:
        items = dict(enumerate(player.quiz_items(), 1))
        if _attempts(player):
            items = {number: items[number] for number in map(int, player.quiz_open.split())}
        return [
            Choice(
                field=f"quiz_{number}",
                label=join(f"{shown}. ", item.question),
                options=list(enumerate(item.options, 1)),
                note=_feedback(player, number, item),
                compact=all(len(Markup(label).striptags()) < 12 for label in item.options),
            )
            for shown, (number, item) in enumerate(items.items(), 1)
        ]

    @staticmethod
    def vars_for_template(player: GamePlayer) -> dict[str, Any]:
        return {"attempt": _attempts(player) + 1, "attempts": ATTEMPTS}

    @classmethod
    def before_next_page(cls, player: GamePlayer, timeout_happened: bool) -> None:
        items = player.quiz_items()
        if timeout_happened:
            super().before_next_page(player, timeout_happened)
            player.quiz_attempts, player.quiz_passed = _attempts(player), False
            return
        wrong = [number for number, item in enumerate(items, 1) if _answer(player, number) != item.right]
        player.quiz_open = " ".join(map(str, wrong))
        player.quiz_attempts = _attempts(player) + 1
        if player.quiz_attempts == 1:
            player.quiz_score = len(items) - len(wrong)
        if not wrong or player.quiz_attempts == ATTEMPTS:
            player.quiz_passed = not wrong


class QuizSolutions(GamePage):
    template_name = f"{TEMPLATES}/QuizSolutions.html"
    long = True
    is_displayed = staticmethod(_takes_quiz)

    @staticmethod
    def vars_for_template(player: GamePlayer) -> dict[str, Any]:
        t, items = player.t, player.quiz_items()
        return {
            "solutions": [(each, t("kit.quiz.solution", answer=each.options[each.right])) for each in items]
        }


PAGES = [*[Quiz] * ATTEMPTS, QuizSolutions]


def _attempts(player: GamePlayer) -> int:
    return player.field_maybe_none("quiz_attempts") or 0


def _answer(player: GamePlayer, number: int) -> int:
    return getattr(player, f"quiz_{number}") - 1


def _feedback(player: GamePlayer, number: int, item: QuizItem) -> str:
    if not _attempts(player):
        return ""
    answer = item.options[_answer(player, number)]
    return notice(player.t("kit.quiz.wrong", answer=answer, hint=item.hint))
