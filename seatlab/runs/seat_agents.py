"""Build the agent and the fallback that a seat asks for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from llm_bots.agent import Agent, Answer, Turn
from llm_bots.errors import CannotAnswer, CannotContinue
from llm_bots.journal import SeatLog
from llm_bots.model_agent import ModelAgent
from llm_bots.providers.address import outside_host
from llm_bots.providers.pool import ModelPool
from llm_bots.screen import Screen
from llm_bots.scripted import RandomAgent, Scripted, Strategy
from seatlab.storage.plan import Seat
from seatlab.storage.stored import StoredSession
from seatlab.study import agents


def agent_for(pool: ModelPool, seat: Seat, apps: Sequence[str], seed: str, log: SeatLog) -> Agent:
    if seat.model:
        return ModelAgent(seat.model, pool.chat(seat.model, log))
    if seat.agent == agents.RECORDED:
        return Scripted(lambda state, _: seat.recorded.get(str(state["round"]), {}), seed)
    return _without_model(seat.agent, apps, seat.folder, seed)


def fallback_for(seat: Seat, apps: Sequence[str], seed: str) -> Agent:
    """Pages that the declared fallback does not know, such as a quiz, get a random answer."""
    return _OrRandom(_without_model(seat.fallback, apps, seat.folder, seed), RandomAgent(seed))


def _without_model(agent: str, apps: Sequence[str], folder: Path, seed: str) -> Agent:
    prefix, _, name = agent.partition(":")
    if prefix == "python":
        own = agents.own_agent(name, folder)
        return own() if isinstance(own, type) else own
    return _ByApp(name, agents.strategy(name, apps, folder), seed)


def if_disclosed(agent: Agent, seat: Seat, session: StoredSession, attended: bool) -> Agent:
    """After a restart, OPENAI_BASE_URL may name another provider than the consent page did."""
    host = outside_host(seat.model) if attended and seat.model and not seat.sends_to else None
    return agent if host in (None, *session.plan["info"]["providers"]) else _Undisclosed(str(host))


class _Undisclosed:
    def __init__(self, host: str) -> None:
        self._host = host

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        raise CannotContinue(
            f"People were not told that pages go to {self._host}. Restart with OPENAI_BASE_URL as before."
        )


class _ByApp:
    """A strategy never plays an app that it was not written for."""

    def __init__(self, name: str, strategies: Mapping[str, Strategy], seed: str) -> None:
        self._name, self._seed = name, seed
        self._agents = {app: Scripted(strategy, seed) for app, strategy in strategies.items()}

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        if agent := self._agents.get(screen.app) or self._agents.get(agents.EVERY_APP):
            return await agent.answer(screen, history)
        if self._name != "random":
            raise CannotAnswer(f'{screen.app} has no strategy "{self._name}".')
        return await RandomAgent(self._seed).answer(screen, history)


class _OrRandom:
    def __init__(self, first: Agent, second: Agent) -> None:
        self._first, self._second = first, second

    async def answer(self, screen: Screen, history: Sequence[Turn]) -> Answer:
        try:
            return await self._first.answer(screen, history)
        except Exception:
            return await self._second.answer(screen, history)
