"""What each seat saw and answered, as data for the page's search. Each paragraph is stored once."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import pandas as pd

from data_export.analysis import rounds, seats
from data_export.analysis.seats import SEAT, SESSION
from data_export.dataset.pooling import Data
from data_export.dataset.stored import Stored
from data_export.exhibits import words
from data_export.exhibits.content import Fragment, Section
from data_export.report import page

MOST_SEATS = 2_000
MOST_ANSWERS = 60_000
MOST_CHARACTERS = 8_000_000

_WHY = {"absent": "did not come", "declined": "declined", "dropout": "dropped out"}

Key = tuple[Any, ...]


class _Texts:
    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.characters = 0

    def place(self, text: Any) -> int:
        text = "" if pd.isna(text) else str(text)
        if text not in self.places:
            self.places[text] = len(self.places)
            self.characters += len(text) + 3
        self.characters += 6
        return self.places[text]

    def paragraphs(self, text: str) -> list[int]:
        return [self.place(part) for part in text.split("\n\n")]


def section(data: Data, folders: Mapping[str, Path]) -> Section:
    """`folders` are the datasets' paths, by name."""
    chosen = _chosen_seats(data)
    answers, messages = _answers(data, chosen), _messages(data, chosen)
    requests = _requests(folders, set(chosen[SEAT].itertuples(index=False, name=None)))
    texts, shown = _Texts(), {}
    for seat in chosen.itertuples():
        if texts.characters > MOST_CHARACTERS:
            break
        key = (seat.dataset, seat.session, seat.seat)
        session = f"{seat.dataset}: {seat.session}" if len(folders) > 1 else seat.session
        shown[seat.Index] = {
            "title": [texts.place(text) for text in (f"Seat {seat.seat}", seat.title, session)],
            "answers": [[texts.place(part) for part in answer] for answer in answers[key]],
            "messages": [[texts.place(part) for part in message] for message in messages(key)],
            "requests": [
                [texts.place(title), [[texts.place(role), texts.paragraphs(text)] for role, text in sent]]
                for title, sent in requests[key]
            ],
        }
    payload = json.dumps(
        {"texts": list(texts.places), "seats": [shown[i] for i in sorted(shown)]}, separators=(",", ":")
    )
    intro = (
        "People have no prompts, only answers. A request shows the messages that the "
        "seat's previous one did not have."
    )
    if len(shown) < len(data.seats):
        intro += (
            f" To keep the page light, it holds {len(shown):,} of the "
            f"{words.count(len(data.seats), 'seat')}, taken evenly from the cells. All are in the "
            "dataset's decisions.csv and calls.jsonl."
        )
    # Inside a script element, only "<" can end the data early.
    html = page.fill("transcripts.html", payload=payload.replace("<", "\\u003c"))
    return Section("seats", "What each seat saw and answered", [Fragment(html)] if shown else [], intro=intro)


def _chosen_seats(data: Data) -> pd.DataFrame:
    """In the order in which they get room: every cell's first seat of each kind, then the second ones."""
    sitters = seats.sitters(data)
    everybody = sitters[~sitters["took_over"]].merge(
        sitters.loc[sitters["took_over"], [*SEAT, "who", "late"]], how="left", on=SEAT, suffixes=("", "_next")
    )
    everybody["why"] = data.seats["replaced_why"]
    everybody["title"] = [_title(row) for row in everybody.itertuples()]
    everybody = everybody.join(data.decisions.groupby(SEAT).size().rename("answers"), on=SEAT)
    turn = everybody.groupby(["dataset", "cell", "title"], dropna=False).cumcount()
    ordered = everybody.loc[turn.sort_values(kind="stable").index[:MOST_SEATS]]
    before = ordered["answers"].fillna(0).cumsum().shift(fill_value=0)
    return ordered.loc[before < MOST_ANSWERS, [*SEAT, "title", "who_next", "why"]]


def _title(seat: Any) -> str:
    if pd.notna(seat.who_next):
        why = _WHY.get(seat.why, "left")
        return (
            f"a person, then {seat.who_next}"
            if seat.late_next
            else f"{seat.who_next}, for a person who {why}"
        )
    if seat.seat_kind == "human":
        return "a person" if seat.came else "nobody came"
    return str(seat.who)


def _answers(data: Data, chosen: pd.DataFrame) -> dict[Key, list[tuple[Any, ...]]]:
    """With each question and option in its words, and a row where a bot takes over."""
    statements = _statements(data)
    answers: dict[Key, list[tuple[Any, ...]]] = defaultdict(list)
    handed_over = set()
    for row in data.decisions.merge(chosen).itertuples():
        key = (row.dataset, row.session, row.seat)
        if pd.notna(row.who_next) and row.source in seats.BY_A_BOT and key not in handed_over:
            handed_over.add(key)
            event = f"{row.who_next} takes the seat: the person {_WHY.get(row.why, 'left')}"
            answers[key].append((row.app, row.round, "Hand-over", event, "", ""))
        known = data.manifests[row.dataset].get("questions", {}).get(row.app, {}).get(row.field, {})
        wording = statements.get((*key, row.app, row.round, row.field.rpartition("_")[2])) or known.get(
            "label"
        )
        option = known.get("options", {}).get(row.value, row.value)
        question = f"{wording} ({row.field})" if wording else row.field
        answer = row.value if pd.isna(option) or option == row.value else f"{option} ({row.value})"
        answers[key].append((row.app, row.round, question, answer, row.source, row.reason))
    return answers


def _statements(data: Data) -> dict[Key, str]:
    """Where a table has a row for each numbered field, its column `statement` holds that field's wording."""
    found = {}
    for app in (app for app in seats.round_tables(data) if "statement" in data[app]):
        rows = (
            data[app].assign(number=data[app].groupby(rounds.ROUND).cumcount() + 1).dropna(subset="statement")
        )
        for row in rows.itertuples():
            found[row.dataset, row.session, row.seat, app, row.round, str(row.number)] = row.statement
    return found


def _messages(data: Data, chosen: pd.DataFrame) -> Callable[[Key], list[tuple[Any, ...]]]:
    """For a seat: its own live messages, and the chats of the groups that it was in or that it wrote in."""
    if "messages" not in data or "channel" not in data["messages"]:
        return lambda key: []
    sent = (
        data["messages"]
        .merge(chosen[SESSION].drop_duplicates())
        .sort_values("session_seconds", kind="stable")
    )
    group_of = {}
    for app in set(sent["app"].dropna()) & set(rounds.apps(data)):
        for row in data[rounds.table_of(data, app) or app].itertuples():
            group_of[row.dataset, row.session, row.seat, app, row.round] = (row.group, row.matching_group)
    by_session = {key: list(own.itertuples()) for key, own in sent.groupby(SESSION)}

    def of_seat(key: Key) -> list[tuple[Any, ...]]:
        def is_near(row: Any) -> bool:
            own, senders = (group_of.get((*key[:2], seat, row.app, row.round)) for seat in (key[2], row.seat))
            return row.seat == key[2] or (row.kind == "chat" and own is not None and own == senders)

        rows = by_session.get(key[:2], [])
        channels = {row.channel for row in rows if row.seat == key[2] and row.kind == "chat"}
        return [
            (row.app, row.round, f"Seat {row.seat}", row.value, row.kind, row.source)
            for row in rows
            if is_near(row) or (row.kind == "chat" and row.channel in channels)
        ]

    return of_seat


def _requests(folders: Mapping[str, Path], wanted: set[Key]) -> dict[Key, list[Any]]:
    requests: dict[Key, list[Any]] = defaultdict(list)
    sessions = {key[:2] for key in wanted}
    for name, folder in folders.items():
        calls = (call for call in Stored(folder).whole_calls() if (name, call["session"]) in sessions)
        for call, messages in _with_new_messages(call for call in calls if not call.get("superseded")):
            if (key := (name, call["session"], call["seat"])) in wanted:
                state = "" if call["outcome"] == "ok" else f" · {call['outcome']}"
                attempt = f" · attempt {call['attempt']}" if call["attempt"] > 1 else ""
                when = f" · round {call['round']}" if call.get("round") else ""
                ending = [(role, call[role]) for role in ("reply", "problem") if call.get(role)]
                requests[key].append(
                    (f"{call['app']}{when} · {call['page']}{attempt}{state}", messages + ending)
                )
    return requests


def _with_new_messages(
    calls: Iterable[dict[str, Any]],
) -> Iterator[tuple[dict[str, Any], list[tuple[str, str]]]]:
    before: dict[Key, list[tuple[str, str]]] = defaultdict(list)
    for call in calls:
        messages = [(each["role"], each["content"]) for each in call["messages"]]
        seat = call["session"], call["seat"]
        same = len(list(takewhile(bool, map(eq, messages, before[seat]))))
        before[seat] = messages
        yield call, messages[same:]
