"""Say where today's pages and prompts differ from those of a recorded run."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from llm_bots.journal import expand_calls, read_calls, read_turns
from llm_bots.screen import Screen
from seatlab.runs.reproduce.recorded import RewordedPrompt


def page_differences(recorded: Path, again: Path) -> Iterator[tuple[str, str]]:
    """Each page that a seat saw otherwise in the second journal, by name, with the lines that differ."""
    then = {_place(seat, turn.screen): turn.screen for seat, turn in read_turns(recorded)}
    for seat, turn in read_turns(again):
        now = turn.screen
        before = then.get(_place(seat, now))
        name = f"{now.app}/{now.page}"
        if difference := _difference(name, _page_lines(before) if before else [], _page_lines(now)):
            yield name, difference


def prompt_difference(journals: Path, prompt: RewordedPrompt) -> str:
    request = prompt.request
    sent = []
    for call in expand_calls(read_calls(journals / prompt.journal)):
        if (call["seat"], call["index"], call["attempt"]) == (prompt.seat, request.index, request.attempt):
            sent = call["messages"]
    now = [{"role": message.role, "content": message.text} for message in request.messages]
    name = f"the prompt for {request.app}/{request.page}"
    return _difference(name, _prompt_lines(sent), _prompt_lines(now))


def _place(seat: int, screen: Screen) -> tuple[int, int, bool]:
    return seat, screen.index, screen.refused


def _page_lines(screen: Screen) -> list[str]:
    lines = [line for block in screen.blocks for line in block.text.splitlines()]
    for question in screen.questions:
        lines += [question.label, *(f"( ) {option.label}" for option in question.options)]
    return lines


def _prompt_lines(messages: Sequence[Mapping[str, object]]) -> list[str]:
    return [line for each in messages for line in f"[{each['role']}]\n{each['content']}".splitlines()]


def _difference(name: str, before: list[str], now: list[str]) -> str:
    if before == now:
        return ""
    return "\n".join(difflib.unified_diff(before, now, f"{name}, then", f"{name}, today", n=1, lineterm=""))
