"""What the seats of one session saw, answered and asked their models, in one append-only file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from llm_bots.agent import Turn
from llm_bots.chat import REPLY_OUTCOMES, Message, Reply, Request, Result
from llm_bots.journal.file import Entry, Reader, Writer, digest, to_json
from llm_bots.journal.reading import (
    PARTS,
    TURN,
    Contents,
    MessageIds,
    expand_calls,
    read_calls,
    read_turns,
    spent,
    turn_of,
)
from llm_bots.screen import Block, Question

__all__ = ["Contents", "Journal", "SeatLog", "expand_calls", "read_calls", "read_turns", "spent"]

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
        for entry in reader.entries():
            with reader.skipping_damage():
                if entry["kind"] == "text":
                    texts[entry["id"]] = entry["text"]
                elif entry["kind"] == "restart":
                    self._forget_play()
                else:
                    self._requests = max(self._requests, entry.get("call", 0))
                    self.seat(entry["seat"])._restore(entry, texts)
        self._writer = Writer(self.path, reader.whole_bytes, texts)

    def seat(self, number: int) -> "SeatLog":
        if number not in self._seats:
            self._seats[number] = SeatLog(self, number)
        return self._seats[number]

    def restart(self) -> None:
        """The session begins again. Its calls are superseded, unless the same prompt comes up again."""
        self._writer.append_or_refuse({"kind": "restart"})
        self._forget_play()

    def _forget_play(self) -> None:
        for log in self._seats.values():
            log._turns.clear()
            log._reply_by_place.clear()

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
        self._last_messages: list[Message] = []
        self._last_ids: MessageIds = []
        self._sent_ids: MessageIds = []

    def history(self) -> list[Turn]:
        return list(self._turns)

    def add_turn(self, turn: Turn) -> None:
        """A screen that is not refused begins its page again, and replaces earlier visits in the history."""
        data = TURN.dump_python(turn, mode="json", exclude={"screen": set(PARTS)})
        shared: dict[str, Any] = {}
        for name, adapter in PARTS.items():
            parts = getattr(turn.screen, name)
            ids = [self._journal._store(part, adapter) for part in parts]
            data["screen"][name] = ids
            shared[name] = tuple(map(self._journal._shared.setdefault, ids, parts))
        self._append("turn", **data)
        self._remember(replace(turn, screen=replace(turn.screen, **shared)))

    def prompt(self, request: Request, parameters: Mapping[str, Any]) -> Prompt:
        """Only the messages that differ from this seat's previous request are looked up or hashed."""
        messages = list(request.messages)
        same = _common_length(self._last_messages, messages)
        store = self._journal._writer.store
        ids = self._last_ids[:same] + [(message.role, store(message.text)) for message in messages[same:]]
        self._last_messages, self._last_ids = messages, ids
        return Prompt(request, ids, digest(to_json([request.index, request.attempt, ids, parameters])))

    def reply_to(self, prompt: Prompt) -> Reply | None:
        if prompt.key not in self._replies:
            return None
        call, reply = self._replies[prompt.key]
        request = prompt.request
        if self.reply_at(request) is None:  # it came before a restart
            self._append(
                "reuse",
                call=call,
                key=prompt.key,
                index=request.index,
                page=request.page,
                attempt=request.attempt,
            )
            self._reply_by_place[_place(vars(request))] = reply
        return reply

    def reply_at(self, request: Request) -> Reply | None:
        """The last reply for this page and attempt, whatever its prompt was."""
        return self._reply_by_place.get(_place(vars(request)))

    def add_request(self, prompt: Prompt, parameters: Mapping[str, Any], reserved_usd: float) -> int:
        """Written before the request leaves, so that a crash hides no paid call. Gives the call's number."""
        request, kept = prompt.request, _common_length(self._sent_ids, prompt.messages)
        call = self._journal._requests + 1
        entry = self._entry(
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
        if images := [image for message in request.messages[kept:] for image in message.images]:
            entry["images"] = {image.id: self._journal._writer.store(image.url) for image in images}
        self._journal._writer.append_or_refuse(entry)
        self._journal._requests, self._sent_ids = call, prompt.messages
        self._open_calls[call] = prompt.key, _place(vars(request))
        return call

    def add_result(self, call: int, result: Result) -> None:
        known = {name: value for name, value in vars(result).items() if value is not None or name == "reply"}
        self._append("result", call=call, **known)
        self._settle(call, result.outcome, result.reply)

    def reject(self, prompt: Prompt, problem: str, refusal: bool = False) -> None:
        call, _ = self._replies[prompt.key]
        if call not in self._rejected:
            self._append("rejection", call=call, problem=problem, outcome="refusal" if refusal else "invalid")
            self._rejected.add(call)

    def _append(self, kind: str, **fields: Any) -> None:
        self._journal._writer.append(self._entry(kind, **fields))

    def _entry(self, kind: str, **fields: Any) -> Entry:
        return {"kind": kind, "seat": self.number, **fields}

    def _remember(self, turn: Turn) -> None:
        if turn.screen.begins_page:
            # After a crash, the database may be several pages behind the journal.
            while self._turns and self._turns[-1].screen.index >= turn.screen.index:
                self._turns.pop()
        self._turns.append(turn)

    def _settle(self, call: int, outcome: Any, text: str | None) -> None:
        key, place = self._open_calls.pop(call)
        if outcome in REPLY_OUTCOMES:
            self._reply_by_place[place] = Reply(text or "", outcome)
            self._replies[key] = call, self._reply_by_place[place]

    def _restore(self, entry: Entry, texts: Mapping[str, str]) -> None:
        match entry["kind"]:
            case "turn":
                self._remember(turn_of(entry, texts, self._journal._shared))
            case "request":
                self._open_calls[entry["call"]] = entry["key"], _place(entry)
            case "reuse":
                _, self._reply_by_place[_place(entry)] = self._replies[entry["key"]]
            case "result":
                self._settle(entry["call"], entry["outcome"], entry["reply"])
            case "rejection":
                self._rejected.add(entry["call"])


def _place(request: Mapping[str, Any]) -> Place:
    return request["index"], request["page"], request["attempt"]


@lru_cache(maxsize=2048)
def _block_json(block: Block) -> str:
    return PARTS["blocks"].dump_json(block).decode()


def _common_length(old: Sequence[object], new: Sequence[object]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))
