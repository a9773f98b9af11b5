"""What can be done on an open page now, as a Screen: its fields, and further questions for hands and feet."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from llm_bots.errors import UnplayablePage
from llm_bots.pages.browser.open_page import OpenPage
from llm_bots.pages.browser.view import Target
from llm_bots.pages.reading import read_view
from llm_bots.pages.reading.cascade import SCREEN
from llm_bots.screen import Option, Question

# The fields of the questions that a browser adds. Strategies answer them by these names.
ACTION, KEY, DRAG, ONTO, RIGHT, DOWN, CHAT = "action", "key", "drag", "onto", "right", "down", "chat"

_KEYS = (
    "Space",
    "Enter",
    "ArrowLeft",
    "ArrowRight",
    "ArrowUp",
    "ArrowDown",
    *"abcdefghijklmnopqrstuvwxyz0123456789",
)
_GOES_BACK = re.compile(
    r"\W*(back|go back|prev|previous|zurück|précédent|retour|anterior|atrás|indietro"
    r"|terug|назад|戻る|前へ|上一页)"
    r"( page| slide| step)?\W*|\s*[<‹«←❮◀]+\s*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Action:
    """How a move ends, once its fields are filled."""

    kind: Literal["click", "click anywhere", "look", "wait"]
    option: Option
    target: Target | None = None
    seconds: float | None = None


LOOK = Action("look", Option("Click nothing yet, and look at the page again", "look"))
WAIT = Action("wait", Option("Wait until something changes, or the time is up", "wait"))
_ANYWHERE = Action("click anywhere", Option("Click on the page", "click"))
_SHORT_WAITS = [Action("wait", Option(f"Wait {n} s", f"wait {n}"), seconds=n) for n in (1, 5)]


def goes_back(target: Target) -> bool:
    return bool(_GOES_BACK.fullmatch(target.label))


class Moves:
    def __init__(self, page: OpenPage) -> None:
        self._page, self.view = page, page.view
        self.reading = read_view(page.served, page.view.html)
        self.reading.require_playable()
        if page.view.drawn_on:
            raise UnplayablePage(f"{page.name} has a canvas to draw or drag on, which no bot can play.")
        self.fields = self.reading.fields
        self.clicks = [target for target in page.view.targets if target.clicks and not target.disabled]
        self.submits = [target for target in self.clicks if target.submits]
        self.drags = [target for target in page.view.targets if target.drags and not target.disabled]
        # Then no click can reach the data.
        self.keeps_nothing = not (page.view.records or page.adds_fields or page.is_shared)
        is_leavable = bool(self.clicks) or page.deadline is not None
        # Most pages that listen for keys only block Enter or F5.
        self.takes_keys = page.view.keys and not self.fields and not (self.keeps_nothing and is_leavable)
        self.has_inputs = bool(self.fields or self.drags or self.takes_keys)
        self.actions = self._actions()

    def questions(self) -> tuple[Question, ...]:
        asked = [field.question for field in self.fields]
        if self._page.is_shared:  # a move concerns only some of the fields
            asked = [replace(question, required=False) for question in asked]
        asked += self._hand_questions()
        if len(self.actions) > 1 or not asked:
            options = tuple(action.option for action in self.actions)
            label = "Then what do you do?" if asked else "What do you do?"
            asked.append(
                Question(self._action_field(), label, "choice", options, default=self._usual_action())
            )
        return tuple(asked)

    def action(self, values: Mapping[str, str]) -> Action:
        chosen = values.get(self._action_field())
        return next((action for action in self.actions if action.option.value == chosen), self.actions[0])

    def dragged(self, values: Mapping[str, str]) -> tuple[Target | None, Target | None]:
        """What is dragged, and onto what."""
        by_title = {target.title: target for target in self.view.targets}
        return by_title.get(values.get(DRAG, "")), by_title.get(values.get(ONTO, ""))

    def same_as(self, earlier: Target) -> Target | None:
        """The target as it stands now, unless it has gone or its words have changed."""
        alike = [it for it in self.view.targets if (it.label, it.value) == (earlier.label, earlier.value)]
        if len(alike) > 1 or earlier.mark:
            alike = [it for it in alike if it.context == earlier.context]
        return next((it for it in alike if it.mark == earlier.mark), alike[0] if len(alike) == 1 else None)

    def _actions(self) -> list[Action]:
        page = self._page
        # A disabled button may come to life once the fields are filled.
        may_enable = self.fields and (self.view.reacts or not page.is_shared)
        targets = [it for it in self.view.targets if it.clicks] if may_enable else self.clicks
        values = [it.value if it.name and it.value.strip() else it.label for it in targets]
        uses = Counter([*values, "", "look", "wait"])
        actions = [
            Action("click", Option(f"Click {it.title}", value if uses[value] == 1 else it.title), it)
            for it, value in zip(targets, values, strict=True)
        ]
        if not actions and self.view.anywhere and not self.fields and not self.keeps_nothing:
            actions.append(_ANYWHERE)
        if page.is_shared:
            return [*actions, WAIT]
        has_next = any(it.submits for it in targets) and (self.fields or self.keeps_nothing)
        # oTree's timer is a way on where nothing else is, or a single button. A script's may end anything.
        is_timed = page.deadline is not None and (self.fields or len(actions) < 2)
        may_wait = not has_next and (is_timed or page.alarm is not None)
        if self.has_inputs and (
            self.view.reacts or self.drags or self.takes_keys or not (actions or is_timed)
        ):
            actions.append(LOOK)
        if may_wait and (is_timed or actions != [LOOK] or self.takes_keys):
            actions += [WAIT, *(_SHORT_WAITS if page.ticks and actions else ())]
        return actions

    def _action_field(self) -> str:
        """Named buttons answer their own field, as on a page without scripts."""
        names = {target.name for target in self.view.targets if target.name}
        name = names.pop() if len(names) == 1 else ACTION
        return f"_{name}" if any(field.question.field == name for field in self.fields) else name

    def _usual_action(self) -> str | None:
        """The Next button, if there is one beyond doubt."""
        clicks = [(action.target, action.option) for action in self.actions if action.target]
        ways_on = [pair for pair in clicks if pair[0].submits] or ([] if WAIT in self.actions else clicks)
        is_press_or_wait = WAIT in self.actions and not self.fields and not self._page.is_shared
        if len(ways_on) != 1 or ways_on[0][0].name or is_press_or_wait:
            return None
        return ways_on[0][1].value

    def _hand_questions(self) -> list[Question]:
        asked = []
        if self.takes_keys:
            keys = tuple(Option(key, key) for key in _KEYS)
            asked.append(Question(KEY, "Which key do you press, if any?", "choice", keys, required=False))
        places = [it for it in self.view.targets if it.drags or it.takes_drops]
        if self.drags:
            asked.append(
                Question(
                    DRAG, "What do you drag, if anything?", "choice", _titles(self.drags), required=False
                )
            )
        if self.drags and len(places) > 1:
            asked.append(Question(ONTO, "Onto what, if anything?", "choice", _titles(places), required=False))
        if self.drags or any(target.is_surface for target in self.clicks):
            start = "from there" if self.drags else "of the middle, if you click in a picture"
            for name, side, size in ((RIGHT, "to the right", "width"), (DOWN, "down", "height")):
                most = Decimal(SCREEN[size])
                label = f"How many pixels {side} {start}? A negative number goes the other way."
                asked.append(Question(name, label, "integer", (), -most, most, required=False))
        return asked


def _titles(targets: list[Target]) -> tuple[Option, ...]:
    return tuple(Option(target.title, target.title) for target in targets)
