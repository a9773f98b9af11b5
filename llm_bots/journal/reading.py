"""Read a journal without opening it for play: its turns, its calls, and what they cost."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from llm_bots.agent import Turn
from llm_bots.chat import REPLY_OUTCOMES, Result
from llm_bots.journal.file import Entry, Reader
from llm_bots.screen import Block, Question

TURN = TypeAdapter(Turn)
PARTS: dict[str, TypeAdapter[Any]] = {"blocks": TypeAdapter(Block), "questions": TypeAdapter(Question)}

MessageIds = list[tuple[str, str]]  # each message's role and the id of its text
SeatPage = tuple[int, int]  # a seat's number and a page's index


def turn_of(entry: Entry, texts: Mapping[str, str], shared: dict[str, Any]) -> Turn:
    screen = entry["screen"]
    for name, adapter in PARTS.items():
        for part_id in screen[name]:
            if part_id not in shared:
                shared[part_id] = adapter.validate_json(texts[part_id])
        screen[name] = [shared[part_id] for part_id in screen[name]]
    return TURN.validate_python({"screen": screen, "answer": entry["answer"]})


class Contents:
    """What one pass over a journal finds. `calls` and `turns` read the file as it was then."""

    def __init__(self, path: str | Path) -> None:
        self._reader = Reader(Path(path))
        self._rejections: dict[int, Entry] = {}
        self._last_visit: dict[SeatPage, int] = {}  # its line
        self._restart_line = 0
        self._requested: dict[int, SeatPage] = {}
        self._superseded: set[int] = set()
        self._replied: set[int] = set()
        for entry in self._reader.entries():
            with self._reader.skipping_damage():
                self._note(entry)

    def _note(self, entry: Entry) -> None:
        match entry["kind"]:
            case "turn" if not entry["screen"]["refused"] and not entry["screen"].get("move"):
                self._last_visit[entry["seat"], entry["screen"]["index"]] = self._reader.line
            case "request":
                self._requested[entry["call"]] = entry["seat"], entry["index"]
            case "result" if entry["outcome"] in REPLY_OUTCOMES:
                self._replied.add(entry["call"])
            case "rejection":
                self._rejections[entry["call"]] = entry
            case "restart":
                self._restart_line, self._superseded = self._reader.line, set(self._requested)
                self._last_visit.clear()
            case "reuse":
                self._superseded.discard(entry["call"])

    @property
    def damaged_lines(self) -> list[int]:
        return sorted(self._reader.damaged_lines)

    @property
    def pages_seen(self) -> set[SeatPage]:
        return set(self._last_visit)

    @property
    def pages_with_replies(self) -> set[SeatPage]:
        in_use = self._replied - self._superseded
        return {page for call, page in self._requested.items() if call in in_use}

    def turns(self) -> Iterator[tuple[int, Turn]]:
        texts: dict[str, str] = {}
        shared: dict[str, Any] = {}
        for entry in self._reader.entries():
            with self._reader.skipping_damage():
                if entry["kind"] == "text":
                    texts[entry["id"]] = entry["text"]
                elif entry["kind"] == "turn":
                    page = entry["seat"], entry["screen"]["index"]
                    if self._reader.line >= self._last_visit.get(page, self._restart_line):
                        yield entry["seat"], turn_of(entry, texts, shared)

    def calls(self) -> Iterator[dict[str, Any]]:
        texts: dict[str, str] = {}
        given: set[str] = set()
        for request, result in _calls(self._reader, texts):
            if request is None:
                continue
            if rejection := self._rejections.get(request["call"]):
                outcome = rejection["outcome"] if result.outcome == "ok" else result.outcome
                result = replace(result, outcome=outcome, problem=rejection["problem"])
            is_whole = all(text_id in texts for _, text_id in request["messages"])
            messages = [{"role": role, "id": text_id} for role, text_id in request["messages"] if is_whole]
            for message in messages:
                if message["id"] not in given:
                    given.add(message["id"])
                    message["content"] = texts[message["id"]]
            new_images = {name: text for name, text in request.get("images", {}).items() if text not in given}
            given.update(new_images.values())
            yield {
                **{name: request[name] for name in ("seat", "app", "page", "index", "attempt", "time")},
                "messages": messages,
                "images": {name: texts.get(text) for name, text in new_images.items()} or None,
                "parameters": json.loads(texts.get(request["parameters"], "{}")),
                **vars(result),
                "superseded": request["call"] in self._superseded,
            }


def read_turns(path: str | Path) -> Iterator[tuple[int, Turn]]:
    """Each seat number and turn in the order written. As in a history, only a page's last visit counts."""
    return Contents(path).turns()


def read_calls(path: str | Path) -> Iterator[dict[str, Any]]:
    """The rows of calls.jsonl, one for each request. A message has `content` only at its id's first use.

    A request whose prompt lies partly in damaged lines has no messages.
    """
    return Contents(path).calls()


def _calls(reader: Reader, texts: dict[str, str]) -> Iterator[tuple[Entry | None, Result]]:
    """Requests with their results, as they finished. Those in flight, or cut short by a crash, come last."""
    previous: dict[int, MessageIds] = {}
    waiting: dict[int, Entry] = {}
    last_call = 0
    for entry in reader.entries():
        with reader.skipping_damage():
            match entry.pop("kind"):
                case "text":
                    texts[entry["id"]] = entry["text"]
                case "request":
                    if entry["call"] != last_call + 1:  # the next request may build on the one that is lost
                        previous.clear()
                    seat, kept, last_call = entry["seat"], entry["kept"], entry["call"]
                    first = previous.get(seat, [])[:kept]
                    own = [(role, text_id) for role, text_id in entry["messages"]]
                    previous[seat] = entry["messages"] = first + own if len(first) == kept else []
                    waiting[entry["call"]] = entry
                case "result":
                    call, _ = entry.pop("call"), entry.pop("seat")
                    result = Result(**entry)
                    yield waiting.pop(call, None), result
    for request in waiting.values():
        yield request, Result("unfinished", counted_usd=request["reserved_usd"])


def expand_calls(rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The rows of calls.jsonl, read from its first line on, with every message's role and content."""
    texts: dict[str, str] = {}
    for row in rows:
        messages = [
            {"role": message["role"], "content": texts.setdefault(message["id"], message.get("content"))}
            for message in row["messages"]
        ]
        yield row | {"messages": messages}


def known_cost(journal_path: Path) -> float:
    return sum(result.cost_usd or 0 for _, result in _calls(Reader(journal_path), {}))


def spent(journal_paths: Iterable[str | Path]) -> float:
    """US dollars that count against a budget: costs, and the reservation of each call with unknown usage."""
    return sum(result.counted_usd for path in journal_paths for _, result in _calls(Reader(Path(path)), {}))
