"""The base classes of every built-in page."""

from collections.abc import Mapping, Sequence
from typing import Any

from otree import api

from seatlab.bridge.rounds import install_in_plain_otree

from .context import rounds_needed, settings_of, texts_of
from .markup import Markup, join
from .questions import FormQuestion
from .wording import Texts

TEMPLATES = "seatlab/kit/templates"

install_in_plain_otree(rounds_needed)


class WordedPage(api.Page):
    """A page in the seat's language, with the session's time limit. Its template extends Page.html.

    There, `t('key')` is a text of the app, with its placeholders filled from the template's variables.
    """

    form_model = "player"
    instructions = False  # a model seat keeps such a page in its memory
    long = False  # takes reading_timeout_seconds
    final = False  # has no button and no time limit
    explains_timeout = False  # the game itself says so when this page's time has run out
    only_with = ""  # a setting without which a session does not have this page

    @staticmethod
    def questions(player: api.BasePlayer) -> Sequence[FormQuestion]:
        """Which of its form_fields the page asks for now, and how."""
        return ()

    def frame(self) -> dict[str, Any]:
        """The template's variables apart from vars_for_template. `progress` is from 0 to 100."""
        return {"progress": None}

    @classmethod
    def get_form_fields(cls, player: api.BasePlayer) -> list[str]:
        return [question.field for question in cls.questions(player)]

    @classmethod
    def form_holder(cls, player: api.BasePlayer) -> Any:
        return player.group if cls.form_model == "group" else player

    @classmethod
    def error_message(cls, player: api.BasePlayer, values: Mapping[str, Any]) -> dict[str, Markup]:
        return {
            question.field: question.refusal or question.complaint(texts_of(player))
            for question in cls.questions(player)
            if not _is_valid(question, values[question.field])
        }

    @classmethod
    def get_timeout_seconds(cls, player: api.BasePlayer) -> int | None:
        if cls.final:
            return None
        settings = settings_of(player)
        return (cls.long and settings.reading_timeout_seconds) or settings.timeout_seconds or None

    @classmethod
    def before_next_page(cls, player: api.BasePlayer, timeout_happened: bool) -> None:
        """After a timeout oTree has stored 0, False or "" as if it were the answer."""
        if timeout_happened:
            for field in cls.get_form_fields(player):
                setattr(cls.form_holder(player), field, None)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        """Unlike vars_for_template, this sees the form, so a refused page keeps its answers."""
        t, form = texts_of(self.player), context["form"]
        questions = join(*(_draw(each, form[each.field], t) for each in self.questions(self.player)))
        if form.errors and not form.non_field_error:
            form.non_field_error = t("kit.form.refused")
        variables = self.frame() | super().get_context_data(**context)
        own = {"t": _FilledTexts(t, variables), "questions": questions, "timer_text": t("kit.time_left")}
        return variables | own


class _FilledTexts:
    """oTree's templates pass nothing but literals to a function."""

    def __init__(self, t: Texts, variables: Mapping[str, Any]) -> None:
        self._t, self._variables, self.language = t, variables, t.language

    def __call__(self, key: str) -> Markup:
        return self._t(key, **self._variables)


def _is_valid(question: FormQuestion, value: object) -> bool:
    return not question.required if value in (None, "") else question.accepts(value)


def _draw(question: FormQuestion, field: Any, t: Texts) -> Markup:
    # Our own messages are Markup; oTree's are in the project's one language.
    ours = [error for error in field.errors if isinstance(error, Markup)]
    error = ours[0] if ours else question.refusal or question.complaint(t) if field.errors else ""
    return question.html(field.raw_data[0] if field.raw_data else None, error)


class WordedWaitPage(api.WaitPage):
    template_name = f"{TEMPLATES}/WaitPage.html"
    body_text = ""  # None would make oTree count the group's players for a sentence of its own

    @staticmethod
    def vars_for_template(player: api.BasePlayer) -> dict[str, Any]:
        return {"t": texts_of(player)}
