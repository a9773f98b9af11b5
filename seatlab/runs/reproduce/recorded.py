"""Model seats that repeat what their journal holds, however the pages and prompts are worded today."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from llm_bots.agent import Agent, Answer, Turn
from llm_bots.chat import Chat, Reply, ReplyMode, Request
from llm_bots.errors import CannotContinue
from llm_bots.journal import SeatLog
from llm_bots.providers.pool import ModelPool
from llm_bots.screen import Screen
from llm_bots.settings import ModelSettings
from seatlab.runs import seat_agents
from seatlab.storage.plan import Seat


@dataclass(frozen=True)
class RewordedPrompt:
    journal: str  # the file's name
    seat: int
    request: Request


class RecordedModels(ModelPool):
    """Finds each reply by its seat, page and attempt."""

    def __init__(self) -> None:
        super().__init__(offline=True)
        self.reworded = 0  # prompts that are not what was sent
        self.first_reworded: RewordedPrompt | None = None

    def chat(self, settings: ModelSettings, log: SeatLog) -> Chat:
        return _RecordedChat(self, super().chat(settings, log), log)

    def agent_for(self, seat: Seat, apps: Sequence[str], seed: str, log: SeatLog) -> Agent:
        agent = seat_agents.agent_for(self, seat, apps, seed, log)
        return _AsAskedThen(agent, log.history()) if seat.model else agent


class _RecordedChat:
    def __init__(self, models: RecordedModels, by_prompt: Chat, log: SeatLog) -> None:
        self._models, self._by_prompt, self._log = models, by_prompt, log

    @property
    def preferred_reply(self) -> ReplyMode:
        return self._by_prompt.preferred_reply

    async def complete(self, request: Request) -> Reply:
        reply = self._log.reply_at(request)
        if reply is None:
            raise CannotContinue(
                f"The run did not reproduce: its journal holds no reply of seat {self._log.number} for "
                f"attempt {request.attempt} at {request.app}/{request.page}."
            )
        try:
            await self._by_prompt.complete(request)
        except CannotContinue:
            self._models.reworded += 1
            if not self._models.first_reworded:
                self._models.first_reworded = RewordedPrompt(self._log.file_name, self._log.number, request)
        return reply

    def reject(self, request: Request, problem: str, refusal: bool = False) -> None:
        """The journal says what was made of the reply when it came."""


class _AsAskedThen:
    """A reply names options by their labels, so it is read against the questions that it answered."""

    def __init__(self, agent: Agent, recorded: Sequence[Turn]) -> None:
        self._agent = agent
        self._asked = {turn.screen.index: turn.screen.questions for turn in reversed(recorded)}

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        then = {question.field: question for question in self._asked.get(screen.index, ())}
        questions = tuple(replace(then.get(now.field, now), error=now.error) for now in screen.questions)
        return await self._agent.answer(replace(screen, questions=questions), history)
