"""A language model in a seat."""

from collections.abc import Sequence

from llm_bots.agent import Answer, Turn
from llm_bots.chat import Chat, Request, WeighedChoice
from llm_bots.errors import CannotAnswer
from llm_bots.prompts.frame import Frame
from llm_bots.prompts.memory import earlier_tries, recall
from llm_bots.prompts.replies import InvalidReply, ParsedReply, answer_keys, read_reply, without_thinking
from llm_bots.prompts.reply_form import ReplyForm
from llm_bots.prompts.transcript import Transcript
from llm_bots.screen import Question, Screen
from llm_bots.settings import ModelSettings

LONGEST_ECHO = 6000  # characters of a reply that later prompts hold
ECHO_PER_QUESTION = 100

_OUTCOMES = {
    "invalid": "was invalid",
    "refusal": "was a refusal",
    "cut_off": "was cut off (a higher max_tokens leaves more room)",
    "filtered": "was filtered by the provider",
}


class ModelAgent:
    """Answers a page with one call, and with more only if a reply holds no valid answer.

    An answer's memo has the `exchange` (the replies, with the corrections between them) and any `notes`.
    """

    def __init__(self, settings: ModelSettings, chat: Chat) -> None:
        self._settings = settings
        self._chat = chat
        self._frame = Frame(settings.frame)
        self._form = ReplyForm(settings, self._frame, settings.reply or chat.preferred_reply)
        self._transcript = self._new_transcript()  # a cache: any history can rebuild it

    def request(self, screen: Screen, history: Sequence[Turn], exchange: Sequence[str] = ()) -> Request:
        """What is sent for this page, after the failed replies and corrections in `exchange`."""
        turns = [*history, Turn(screen)]
        recalled = recall(self._settings.memory, turns)
        while not self._transcript.extend_to(recalled):
            self._transcript = self._new_transcript()
        earlier = [turn.answer.memo.get("exchange", ()) for turn in earlier_tries(turns) if turn.answer]
        return Request(
            messages=self._transcript.messages(exchange),
            reply=self._form.mode,
            schema=self._form.schema(screen.questions),
            app=screen.app,
            page=screen.page,
            index=screen.index,
            attempt=1 + sum(len(texts[::2]) for texts in [*earlier, exchange]),
            choices=self._choices(screen) if self._settings.probabilities else (),
        )

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        questions = self._questions_as_shown(screen)
        if not questions:
            return Answer({}, "model")
        exchange: list[str] = []
        for _ in range(self._settings.attempts):
            request = self.request(screen, history, exchange)
            reply = await self._chat.complete(request)
            outcome: str = reply.outcome
            # Chat templates drop earlier thinking, which would look like a server cutting the prompt.
            said = self._abridged(without_thinking(reply.text), len(questions))
            if outcome == "ok":
                try:
                    reading = read_reply(reply.text, questions, needs_notes=self._settings.memory == "notes")
                except InvalidReply as invalid:
                    outcome = "refusal" if invalid.is_refusal else "invalid"
                    problem = self._form.explain(invalid, questions)
                    self._chat.reject(request, problem, refusal=invalid.is_refusal)
                else:
                    return _answer(reading, [*exchange, said], screen)
            else:
                problem = self._frame(outcome)
            # Providers reject an empty message, and filtered text would trip the filter on every later call.
            if not said.strip() or outcome == "filtered":
                said = self._form.cased(self._frame("no_reply"))
            correction = self._frame("ask_again", problem=problem, form=self._form.how_to_reply(questions))
            exchange += [said, self._form.cased(correction)]
        detail = f": {' '.join(problem.split())}" if outcome == "invalid" else "."
        raise CannotAnswer(
            f"The model gave no valid answer to {screen.app}/{screen.page} with attempts = "
            f"{self._settings.attempts}. Its last reply {_OUTCOMES[outcome]}{detail}"
        )

    def _choices(self, screen: Screen) -> list[WeighedChoice]:
        return [
            WeighedChoice(
                key, question.field, {o.label: o.value for o in self._form.as_shown(question).options}
            )
            for key, question in answer_keys(screen.questions).items()
            if question.kind == "choice"
        ]

    def _abridged(self, reply: str, questions: int) -> str:
        """A runaway reply would be paid for again in every later prompt. Answers stand at either end."""
        half = (LONGEST_ECHO + ECHO_PER_QUESTION * questions) // 2
        if len(reply) <= 2 * half:
            return reply
        return f"{reply[:half]} {self._form.cased(self._frame('reply_abridged'))} {reply[-half:]}"

    def _new_transcript(self) -> Transcript:
        return Transcript(self._settings, self._frame, self._form)

    def _questions_as_shown(self, screen: Screen) -> list[Question]:
        questions = [self._form.as_shown(question) for question in screen.questions]
        if any(len({option.label for option in q.options}) < len(q.options) for q in questions):
            raise CannotAnswer(
                f"Two options on {screen.app}/{screen.page} read the same with case = "
                f'"{self._settings.case}". Give them labels that differ in more than their letter case.'
            )
        return questions


def _answer(reading: ParsedReply, exchange: list[str], screen: Screen) -> Answer:
    memo = {"exchange": exchange} | ({} if reading.notes is None else {"notes": reading.notes})
    is_repaired = screen.refused or len(exchange) > 1
    return Answer(reading.values, "repaired" if is_repaired else "model", reading.reason, memo)
