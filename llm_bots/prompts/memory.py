"""Which of a seat's earlier pages its model gets to see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from llm_bots.agent import Turn


@dataclass(frozen=True)
class Kept:
    turn: Turn
    instructions: bool


@dataclass(frozen=True)
class Gap:
    """Where the forgotten pages end and the remembered ones begin."""

    notes: str


def recall(memory: str, turns: Sequence[Turn]) -> list[Kept | Gap]:
    """What `memory` retains of `turns`, of which the last is the page to be answered."""
    start, notes = _window(memory, turns)
    recalled: list[Kept | Gap] = []
    apps_under_way: set[str] = set()
    forgot = False
    for position, turn in enumerate(turns):
        screen = turn.screen
        if screen.questions:
            apps_under_way.add(screen.app)
        instructions = screen.instructions or screen.app not in apps_under_way
        if position == start and forgot:
            recalled.append(Gap(notes))
        if position >= start or (instructions and not screen.questions):
            recalled.append(Kept(turn, instructions))
        else:
            forgot = True
            if instructions and not _is_another_try(turns, position):
                recalled.append(Kept(Turn(replace(screen, questions=(), refused=False)), instructions))
    return recalled


def earlier_tries(turns: Sequence[Turn]) -> Sequence[Turn]:
    """The turns that the seat has already spent on the last turn's page."""
    return turns[_first_try(turns, len(turns) - 1) : -1]


def _window(memory: str, turns: Sequence[Turn]) -> tuple[int, str]:
    """The position from which on every turn is retained, and the notes that stand for the turns before it."""
    if memory == "full":
        return 0, ""
    current = _first_try(turns, len(turns) - 1)
    asked = [position for position in range(current) if turns[position].screen.questions]
    if memory == "none":
        return (asked[-1] + 1 if asked else 0), ""
    if memory == "notes":
        # Pages that somebody else answered are in no notes yet, so they stay until the model has seen them.
        for position in reversed(asked):
            if (answer := turns[position].answer) and "notes" in answer.memo:
                return position + 1, answer.memo["notes"]
        return 0, ""
    pages = [position for position in asked if not _is_another_try(turns, position)]
    count = int(memory.removeprefix("last:"))
    return (pages[-count] if len(pages) > count else 0), ""


def _first_try(turns: Sequence[Turn], position: int) -> int:
    while _is_another_try(turns, position):
        position -= 1
    return position


def _is_another_try(turns: Sequence[Turn], position: int) -> bool:
    return position > 0 and turns[position - 1].screen.index == turns[position].screen.index
