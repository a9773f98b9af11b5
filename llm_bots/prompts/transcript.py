"""Turns pages and answers into chat messages."""

from collections.abc import Sequence
from dataclasses import replace

from llm_bots.agent import Answer
from llm_bots.chat import Image, Message, Part, Role
from llm_bots.prompts.frame import Frame, paragraphs
from llm_bots.prompts.memory import Gap, Kept
from llm_bots.prompts.repeats import Repeats, parts_of
from llm_bots.prompts.replies import answer_keys
from llm_bots.prompts.reply_form import ReplyForm
from llm_bots.screen import Question, Screen
from llm_bots.settings import ModelSettings


class Transcript:
    """Only ever appends, so it renders each page once and never changes a message that was answered."""

    def __init__(self, settings: ModelSettings, frame: Frame, form: ReplyForm) -> None:
        self._frame = frame
        self._form = form
        self._repeats = Repeats(frame)
        self._messages: list[Message] = []
        self._steps: list[Screen | Answer | Gap | None] = []
        self._last_screen: Screen | None = None
        self._pages = 0
        self._has_explained_choices = False
        self._last_form = ""
        self._open(settings)

    def extend_to(self, recalled: Sequence[Kept | Gap]) -> bool:
        """Adds what is new. False, with nothing changed, if `recalled` does not continue this transcript."""
        steps: list[Screen | Answer | Gap | None] = []
        for item in recalled:
            steps += [item, None] if isinstance(item, Gap) else [item.turn.screen, item.turn.answer]
        steps.pop()  # the last page awaits its answer
        done = len(self._steps)
        if steps[:done] != self._steps:
            return False
        for position in range(done, len(steps)):
            self._add_step(recalled[position // 2], is_answer=bool(position % 2))
        self._steps = steps
        return True

    def messages(self, exchange: Sequence[str] = ()) -> list[Message]:
        """The messages so far, followed by the current page's replies and corrections."""
        return [*self._messages, *self._exchange(exchange)]

    def _open(self, settings: ModelSettings) -> None:
        self._say(self._frame("system"), role="system")
        if settings.system:
            self._say(self._frame("role", role=settings.system), role="system")
        if settings.persona:
            self._say(self._frame("persona", persona=settings.persona), role="system")
        # Many chat templates take a system message only at the very start.
        for message in sorted(settings.opening, key=lambda message: message.role != "system"):
            self._say(message.content, role=message.role)

    def _say(self, *parts: Part, role: Role = "user") -> None:
        """Joins the last message if that has the same role, so that roles alternate."""
        said = [
            p if isinstance(p, Image) else self._form.cased(p)
            for p in parts
            if isinstance(p, Image) or p.strip()
        ]
        if said:
            earlier = self._messages.pop().parts if self._messages and self._messages[-1].role == role else ()
            self._messages.append(Message.of(role, *earlier, *said))

    def _exchange(self, texts: Sequence[str]) -> list[Message]:
        return [Message("user" if at % 2 else "assistant", (text,)) for at, text in enumerate(texts)]

    def _add_step(self, item: Kept | Gap, *, is_answer: bool) -> None:
        if isinstance(item, Kept):
            if not is_answer:
                self._add_screen(item.turn.screen, instructions=item.instructions)
            elif item.turn.screen.questions:
                self._add_answer(item.turn.screen, item.turn.answer)
        elif not is_answer:
            self._say(self._frame("pages_left_out"))
            self._say(self._frame("notes", notes=item.notes) if item.notes else "")

    def _add_screen(self, screen: Screen, *, instructions: bool) -> None:
        before, self._last_screen = self._last_screen, screen
        if screen.refused and before and before.index == screen.index and before.questions:
            self._say(*self._follow_up(before, screen))
            return
        if not screen.blocks and not screen.questions:
            return
        self._pages += 1
        self._say(
            self._frame("same_page" if screen.move else "page", number=self._pages),
            *self._repeats.shorten(screen, self._pages, instructions=instructions),
            self._errors(screen) if screen.refused else "",
            self._ask(screen.questions) if screen.questions else "",
        )

    def _ask(self, questions: Sequence[Question]) -> str:
        """How to choose is said once, and how to reply whenever that changes."""
        parts, labels = [], self._repeats.labels(questions, self._pages)
        for (key, question), label in zip(answer_keys(questions).items(), labels, strict=True):
            parts.append(self._form.question(key, label, question, is_explained=self._has_explained_choices))
            self._has_explained_choices |= question.kind == "choice"
        form = self._form.how_to_reply(questions)
        if form != self._last_form or self._form.is_a_treatment:
            parts.append(form)
        self._last_form = form
        return paragraphs(*parts)

    def _follow_up(self, before: Screen, screen: Screen) -> list[Part]:
        """The server's messages, and whatever else changed on the page, such as a hint."""
        known = {part for block in before.blocks for part in parts_of(block)} | {screen.error}
        news = [part for block in screen.blocks for part in parts_of(block) if part not in known]
        unchanged = _without_errors(screen.questions) == _without_errors(before.questions)
        request = self._frame("answer_again") if unchanged else self._ask(screen.questions)
        parts = [self._errors(screen), *news, request]
        return parts if any(parts) else [self._ask(screen.questions)]

    def _errors(self, screen: Screen) -> str:
        by_question = [
            self._frame("refused_question", key=key, error=question.error)
            for key, question in answer_keys(screen.questions).items()
            if question.error
        ]
        return "\n".join(filter(None, [self._frame("refused"), screen.error, *by_question]))

    def _add_answer(self, screen: Screen, answer: Answer | None) -> None:
        if answer is None:
            self._say(self._frame("unanswered"))
        elif "exchange" in answer.memo:
            self._messages += self._exchange(answer.memo["exchange"])
        else:
            entries = [
                self._entry(question, answer.values.get(question.field)) for question in screen.questions
            ]
            self._say(self._frame("answered_for_you", answers="\n".join(entries)))

    def _entry(self, question: Question, value: str | None) -> str:
        if question.kind == "choice":
            value = next((option.label for option in question.options if option.value == value), None)
        return self._frame("entry", label=question.label, value=value or self._frame("left_blank"))


def _without_errors(questions: Sequence[Question]) -> list[Question]:
    return [replace(question, error="") for question in questions]
