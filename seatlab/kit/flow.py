"""The page flow of every game: instructions, then rounds of moves, waits and a result.

Where games differ, a page asks the game's Player. pairs/game.py and groups/game.py have one to inherit from.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from otree.api import BasePlayer

from .context import app_of, seat_rng, settings_of, texts_of
from .disclosure import co_players
from .markup import Markup, join
from .pages import TEMPLATES, WordedPage, WordedWaitPage
from .wording import Texts

OWN_DRAW, OTHERS_DRAW = "*", "†"


class GamePlayer(BasePlayer):
    __abstract__ = True

    @cached_property
    def settings(self) -> Any:
        """The app's Settings, with this seat's own values."""
        return settings_of(self)

    @cached_property
    def t(self) -> Texts:
        return texts_of(self)

    def vars_for_templates(self) -> dict[str, Any]:
        """Variables for all the game's templates."""
        return {}

    def quiz_items(self) -> Sequence[Any]:
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """What a strategy learns on a page with a question. People can read it in the page's source."""
        return {}

    def history(self, rounds: Sequence[Any]) -> Markup:
        """These settled rounds of the seat, of which there is at least one."""
        raise NotImplementedError

    def marks(self) -> str:
        """For a settled round's row in the history: whether the computer drew a move in it."""
        others = self.settings.timeout_seconds and any(each.timed_out for each in self.get_others_in_group())
        return (OWN_DRAW if self.timed_out else "") + (OTHERS_DRAW if others else "")

    def explained_history(self, rounds: Sequence[Any]) -> Markup:
        marks = "".join(each.marks() for each in rounds)
        keys = {OWN_DRAW: "kit.drawn.own", OTHERS_DRAW: "kit.drawn.others"}
        notes = [
            Markup('<p class="hint">{} {}</p>').format(mark, self.t(keys[mark]))
            for mark in keys
            if mark in marks
        ]
        return join(self.history(rounds), *notes)

    def earlier_rounds(self) -> list[Any]:
        return self.in_previous_rounds() if self.round_number > 1 else []

    def frame(self) -> dict[str, Any]:
        """The variables that all games of a family have, such as `overview` and `payment`."""
        return {}

    def heading(self, step: str, done: int) -> dict[str, Any]:
        """`title` and `progress` of a page that comes after `done` settled rounds."""
        raise NotImplementedError

    def news(self) -> Markup:
        """What stands first on a page with a question."""
        return Markup()

    def is_playing(self) -> bool:
        return True

    def stops_early(self) -> bool:
        """Whether a seat whose round is settled skips the session's further rounds."""
        return False


class GamePage(WordedPage):
    @staticmethod
    def is_displayed(player: GamePlayer) -> bool:
        return player.is_playing()

    def frame(self) -> dict[str, Any]:
        player = self.player
        parts = {"rules": f"{app_of(player)}/rules.html", "reference": f"{TEMPLATES}/reference.html"}
        return vars(player.settings) | super().frame() | parts | player.frame() | player.vars_for_templates()


class InstructionsPage(GamePage):
    instructions = long = True

    @staticmethod
    def is_displayed(player: GamePlayer) -> bool:
        return player.round_number == 1


class QuestionPage(GamePage):
    """A page of a round that asks something. Its template extends Question.html."""

    step = "decision"  # its title's key in the wording

    @staticmethod
    def js_vars(player: GamePlayer) -> dict[str, Any]:
        return player.state()

    def frame(self) -> dict[str, Any]:
        player = self.player
        rounds = player.earlier_rounds() if player.settings.history else []
        own = {
            "co_players": co_players(player),
            "history": player.explained_history(rounds) if rounds else "",
        }
        return super().frame() | player.heading(self.step, done=player.round_number - 1) | own


class MovePage(QuestionPage):
    """The game needs these answers. When the page's time runs out, they are drawn from the seed."""

    timeout_flag = "timed_out"  # the Player field that marks such answers
    explains_timeout = True

    @classmethod
    def before_next_page(cls, player: GamePlayer, timeout_happened: bool) -> None:
        if timeout_happened:
            setattr(player, cls.timeout_flag, True)
            for question in cls.questions(player):
                generator = seat_rng(player, f"default {question.field}")
                setattr(cls.form_holder(player), question.field, question.draw(generator))


class RoundWaitPage(WordedWaitPage):
    is_displayed = staticmethod(GamePage.is_displayed)


class ResultsPage(GamePage):
    step = "kit.pairs.results"

    def frame(self) -> dict[str, Any]:
        return super().frame() | self.player.heading(self.step, done=self.player.round_number)

    @staticmethod
    def app_after_this_page(player: GamePlayer, upcoming_apps: list[str]) -> str | None:
        return upcoming_apps[0] if upcoming_apps and player.stops_early() else None
