"""What the seats of one session saw, answered and asked their models, in one append-only file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from llm_bots.agent import Turn
from llm_bots.chat import REPLY_OUTCOMES, Reply, Request, Result
from llm_bots.journal.file import DamagedJournal, Entry, Reader, Writer, digest, to_json
from llm_bots.screen import Block, Question

__all__ = ["DamagedJournal", "Journal", "SeatLog", "expand_calls", "read_calls", "read_turns", "spent"]

_TURN = TypeAdapter(Turn)
_PARTS: dict[str, TypeAdapter[Any]] = {"blocks": TypeAdapter(Block), "questions": TypeAdapter(Question)}

MessageIds = list[tuple[str, str]]  # each message's role and the id of its text
Place = tuple[int, str, int]  # a request's page index, page and attempt


@dataclass(frozen=True)
class Prompt:
    """A request as the journal knows it."""

    request: Request
    messages: MessageIds
    key: str  # equal for two requests of a seat exactly when one's reply serves for the other


class Journal:
    """Opening an existing file restores every seat's history and replies."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self._seats: dict[int, SeatLog] = {}
        self._shared: dict[str, Any] = {}  # blocks and questions by id, one copy for all seats
        self._requests = 0
        reader, texts = Reader(self.path), {}
        with reader.naming_damage():
            for entry in reader.entries():
                if entry["kind"] == "text":
                    texts[entry["id"]] = entry["text"]
                else:
                    self.seat(entry["seat"])._restore(entry, texts)
        self._writer = Writer(self.path, reader.intact_bytes, texts)

    def seat(self, number: int) -> "SeatLog":
        if number not in self._seats:
            self._seats[number] = SeatLog(self, number)
        return self._seats[number]

    def adopt(self, content: bytes) -> None:
        """Append the turns that another process wrote to a journal of its own."""
        self._writer.append_file(content)

    def close(self) -> None:
        self._writer.close()

    def _store(self, part: Block | Question, adapter: TypeAdapter[Any]) -> str:
        # Equal questions can differ in writing, as 1 and 1.0 do.
        return self._writer.store(
            _block_json(part) if type(part) is Block else adapter.dump_json(part).decode()
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SeatLog:
    """One seat's part of a journal."""

    def __init__(self, journal: Journal, number: int) -> None:
        self.number, self.file_name = number, journal.path.name
        self._journal = journal
        self._turns: list[Turn] = []
        self._replies: dict[str, tuple[int, Reply]] = {}
        self._rejected: set[int] = set()
        self._open_calls: dict[int, tuple[str, Place]] = {}
        self._reply_by_place: dict[Place, Reply] = {}
        self._last_messages: list[tuple[str, str]] = []
        self._last_ids: MessageIds = []
        self._sent_ids: MessageIds = []

    def history(self) -> list[Turn]:
        return list(self._turns)

    def add_turn(self, turn: Turn) -> None:
        """A screen that is not refused begins its page again, and replaces earlier visits in the history."""
        data = _TURN.dump_python(turn, mode="json", exclude={"screen": set(_PARTS)})
        shared: dict[str, Any] = {}
        for name, adapter in _PARTS.items():
            parts = getattr(turn.screen, name)
            ids = [self._journal._store(part, adapter) for part in parts]
            data["screen"][name] = ids
            shared[name] = tuple(map(self._journal._shared.setdefault, ids, parts))
        self._append("turn", **data)
        self._remember(replace(turn, screen=replace(turn.screen, **shared)))

    def prompt(self, request: Request, parameters: Mapping[str, Any]) -> Prompt:
        """Only the messages that differ from this seat's previous request are looked up or hashed."""
        messages = [(message["role"], message["content"]) for message in request.messages]
        same = _common_length(self._last_messages, messages)
        store = self._journal._writer.store
        ids = self._last_ids[:same] + [(role, store(content)) for role, content in messages[same:]]
        self._last_messages, self._last_ids = messages, ids
        return Prompt(request, ids, digest(to_json([request.index, request.attempt, ids, parameters])))

    def reply_to(self, prompt: Prompt) -> Reply | None:
        known = self._replies.get(prompt.key)
        return known[1] if known else None

    def reply_at(self, request: Request) -> Reply | None:
        """The last reply for this page and attempt, whatever its prompt was."""
        return self._reply_by_place.get(_place(vars(request)))

    def add_request(self, prompt: Prompt, parameters: Mapping[str, Any], reserved_usd: float) -> int:
        """Written before the request leaves, so that a crash hides no paid call. Gives the call's number."""
        request, kept = prompt.request, _common_length(self._sent_ids, prompt.messages)
        call = self._journal._requests + 1
        self._append(
            "request",
            call=call,
            key=prompt.key,
            app=request.app,
            page=request.page,
            index=request.index,
            attempt=request.attempt,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            kept=kept,  # this many messages of the seat's previous request come first
            messages=prompt.messages[kept:],
            parameters=self._journal._writer.store(to_json(parameters)),
            reserved_usd=reserved_usd,
        )
        self._sent_ids = prompt.messages
        self._open(call, prompt.key, _place(vars(request)))
        return call

    def add_result(self, call: int, result: Result) -> None:
        self._append("result", call=call, **vars(result))
        self._settle(call, result.outcome, result.reply)

    def reject(self, prompt: Prompt, problem: str, refusal: bool = False) -> None:
        call, _ = self._replies[prompt.key]
        if call not in self._rejected:
            self._append("rejection", call=call, problem=problem, outcome="refusal" if refusal else "invalid")
            self._rejected.add(call)

    def _append(self, kind: str, **fields: Any) -> None:
        self._journal._writer.append({"kind": kind, "seat": self.number, **fields})

    def _remember(self, turn: Turn) -> None:
        if not turn.screen.refused:
            # After a crash, the database may be several pages behind the journal.
            while self._turns and self._turns[-1].screen.index >= turn.screen.index:
                self._turns.pop()
        self._turns.append(turn)

    def _open(self, call: int, key: str, place: Place) -> None:
        self._journal._requests = call
        self._open_calls[call] = key, place

    def _settle(self, call: int, outcome: Any, text: str | None) -> None:
        key, place = self._open_calls.pop(call)
        if outcome in REPLY_OUTCOMES:
            self._reply_by_place[place] = Reply(text or "", outcome)
            self._replies[key] = call, self._reply_by_place[place]

    def _restore(self, entry: Entry, texts: Mapping[str, str]) -> None:
        match entry["kind"]:
            case "turn":
                self._remember(_turn(entry, texts, self._journal._shared))
            case "request":
                self._sent_ids = _message_ids(entry, self._sent_ids)
                self._open(entry["call"], entry["key"], _place(entry))
            case "result":
                self._settle(entry["call"], entry["outcome"], entry["reply"])
            case "rejection":
                self._rejected.add(entry["call"])


def _place(request: Mapping[str, Any]) -> Place:
    return request["index"], request["page"], request["attempt"]


@lru_cache(maxsize=2048)
def _block_json(block: Block) -> str:
    return _PARTS["blocks"].dump_json(block).decode()


def _common_length(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _message_ids(request: Entry, previous: MessageIds) -> MessageIds:
    return previous[: request["kept"]] + [(role, text_id) for role, text_id in request["messages"]]


def _turn(entry: Entry, texts: Mapping[str, str], shared: dict[str, Any]) -> Turn:
    screen = entry["screen"]
    for name, adapter in _PARTS.items():
        for part_id in screen[name]:
            if part_id not in shared:
                shared[part_id] = adapter.validate_json(texts[part_id])
        screen[name] = [shared[part_id] for part_id in screen[name]]
    return _TURN.validate_python({"screen": screen, "answer": entry["answer"]})


def read_turns(path: str | Path) -> Iterator[tuple[int, Turn]]:
    """Each seat number and turn in the order written. As in a history, only a page's last visit counts."""
    reader = Reader(Path(path))
    texts: dict[str, str] = {}
    shared: dict[str, Any] = {}
    with reader.naming_damage():
        last_visit = {
            (entry["seat"], entry["screen"]["index"]): reader.line
            for entry in reader.entries()
            if entry["kind"] == "turn" and not entry["screen"]["refused"]
        }
        for entry in reader.entries():
            if entry["kind"] == "text":
                texts[entry["id"]] = entry["text"]
            elif entry["kind"] == "turn":
                page = entry["seat"], entry["screen"]["index"]
                if reader.line >= last_visit.get(page, 0):
                    yield entry["seat"], _turn(entry, texts, shared)


def read_calls(path: str | Path) -> Iterator[dict[str, Any]]:
    """The rows of calls.jsonl, one for each request. A message has `content` only at its id's first use."""
    reader = Reader(Path(path))
    texts: dict[str, str] = {}
    given: set[str] = set()
    with reader.naming_damage():
        rejections = {entry["call"]: entry for entry in reader.entries() if entry["kind"] == "rejection"}
        for request, result in _calls(reader, texts):
            if rejection := rejections.get(request["call"]):
                outcome = rejection["outcome"] if result.outcome == "ok" else result.outcome
                result = replace(result, outcome=outcome, problem=rejection["problem"])
            messages = [{"role": role, "id": text_id} for role, text_id in request["messages"]]
            for message in messages:
                if message["id"] not in given:
                    given.add(message["id"])
                    message["content"] = texts[message["id"]]
            yield {
                **{name: request[name] for name in ("seat", "app", "page", "index", "attempt", "time")},
                "messages": messages,
                "parameters": json.loads(texts[request["parameters"]]),
                **vars(result),
            }


def _calls(reader: Reader, texts: dict[str, str]) -> Iterator[tuple[Entry, Result]]:
    """Requests with their results, as they finished. Those in flight, or cut short by a crash, come last."""
    previous: dict[int, MessageIds] = {}
    waiting: dict[int, Entry] = {}
    for entry in reader.entries():
        match entry.pop("kind"):
            case "text":
                texts[entry["id"]] = entry["text"]
            case "request":
                seat = entry["seat"]
                previous[seat] = entry["messages"] = _message_ids(entry, previous.get(seat, []))
                waiting[entry["call"]] = entry
            case "result":
                del entry["seat"]
                yield waiting.pop(entry.pop("call")), Result(**entry)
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


def spent(journal_paths: Iterable[str | Path]) -> float:
    """US dollars that count against a budget: costs, and the reservation of each call with unknown usage."""
    total = 0.0
    for path in journal_paths:
        reader = Reader(Path(path))
        with reader.naming_damage():
            total += sum(result.counted_usd for _, result in _calls(reader, {}))
    return total
