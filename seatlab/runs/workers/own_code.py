"""Users' own agents and strategies, which a worker may not be able to reach."""

import tempfile
from pathlib import Path

from seatlab.storage.plan import SessionPlan
from seatlab.study import agents


def is_registered(agent: str) -> bool:
    """Such an agent exists in this process only."""
    return agent.partition(":")[2] in agents._registered


def uses_registered(plan: SessionPlan) -> bool:
    return any(is_registered(seat.agent) or is_registered(seat.fallback) for seat in plan.seats)


def sources(plan: SessionPlan) -> dict[str, bytes]:
    """By agent, the Python file that it comes from."""
    files = {
        agent: agents.code_file(agent, seat.folder)
        for seat in plan.seats
        for agent in (seat.agent, seat.fallback)
    }
    return {agent: file.read_bytes() for agent, file in files.items() if file}


def install(agent: str, source: bytes, scratch: Path) -> None:
    """Make the agent's name, which holds a path on another machine, stand for a copy of its file."""
    if is_registered(agent):
        return
    name = agent.partition(":")[2]
    folder = Path(tempfile.mkdtemp(dir=scratch))
    file = f"{folder.name}.py"
    (folder / file).write_bytes(source)
    copy = f"{file}:{name.rpartition(':')[2]}"
    agents.register(name, agents.own(copy, folder))
