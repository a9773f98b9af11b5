"""Clicks that decide nothing, so that slides and tabs are read without asking the agent about each."""

from collections import Counter

from llm_bots.pages.browser.moves import Moves, goes_back
from llm_bots.pages.browser.view import Target
from llm_bots.transport import Form

MOST_CLICKS = 300
_MOST_IN_A_ROW = 60  # on one button, whose text may never run out


class Leafing:
    """Every button that shows new text is clicked for as long as it does. The way on comes last."""

    def __init__(self) -> None:
        self.way_out: Form | None = None  # what a button posted before all had been read
        self._texts: set[str] = set()
        self._clicks: Counter[str] = Counter()
        self._tried: Counter[tuple[str, str]] = Counter()  # by text and button
        self._spent: set[str] = set()
        self._fruitful: set[str] = set()
        self._last: str | None = None

    def unread(self, moves: Moves) -> Target | None:
        """On a page that keeps nothing: a button that may lead to more text."""
        text = moves.view.html
        if self._last:
            (self._spent if text in self._texts else self._fruitful).add(self._last)
        self._texts.add(text)
        self._last = None
        untried = [
            target
            for target in moves.clicks
            if not target.submits and not goes_back(target)
            if target.title not in self._spent and self._clicks[target.title] < _MOST_IN_A_ROW
        ]
        return self._chosen(untried[0], moves) if untried and self._clicks.total() < MOST_CLICKS else None

    def way_on(self, moves: Moves) -> Target | None:
        """On such a page, once all is read. None if every button has been tried here in vain."""
        text = moves.view.html
        onward = [target for target in moves.clicks if not goes_back(target)]
        fresh = [
            it
            for it in onward
            if self._tried[text, it.title] < (3 if it.submits or it.title in self._fruitful else 1)
        ]
        if not fresh or self._clicks.total() >= MOST_CLICKS:
            return None
        return self._chosen(
            max(reversed(fresh), key=lambda it: (it.submits, it.title in self._fruitful)), moves
        )

    def forced(self, moves: Moves) -> Target | None:
        """On any other page: the only thing to do, unless it has done nothing before."""
        onward = [action for action in moves.actions if not (action.target and goes_back(action.target))]
        target = onward[0].target if len(onward) == 1 else None
        if (
            target is None
            or self._tried[moves.view.html, target.title]
            or self._clicks.total() >= MOST_CLICKS
        ):
            return None
        self._tried[moves.view.html, target.title] += 1
        self._clicks[target.title] += 1
        return target

    def _chosen(self, target: Target, moves: Moves) -> Target:
        self._last = target.title
        self._clicks[target.title] += 1
        self._tried[moves.view.html, target.title] += 1
        return target
