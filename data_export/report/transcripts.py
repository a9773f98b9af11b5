"""What each seat saw and answered, as data for the page's search. Each paragraph is stored once."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import pandas as pd

from data_export.analysis import seats
from data_export.analysis.seats import SEAT, SESSION
from data_export.dataset.pooling import Data
from data_export.dataset.stored import Stored
from data_export.exhibits import words
from data_export.exhibits.content import Fragment, Section
from data_export.report import page

MOST_SEATS = 2_000
MOST_ANSWERS = 60_000
MOST_CHARACTERS = 8_000_000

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
    answers = defaultdict(list)
    for row in data.decisions.merge(chosen[SEAT]).itertuples():
        answers[row.dataset, row.session, row.seat].append(
            (row.app, row.round, row.field, row.value, row.source, row.reason)
        )
    requests = _requests(folders, set(chosen[SEAT].itertuples(index=False, name=None)))
    texts, shown = _Texts(), {}
    for seat in chosen.itertuples():
        if texts.characters > MOST_CHARACTERS:
            break
        key = (seat.dataset, seat.session, seat.seat)
        session = f"{seat.dataset}: {seat.session}" if len(folders) > 1 else seat.session
        who = "a person" if seat.who == words.PEOPLE else seat.who
        shown[seat.Index] = {
            "title": [texts.place(text) for text in (f"Seat {seat.seat}", who, session)],
            "answers": [[texts.place(part) for part in answer] for answer in answers[key]],
            "requests": [
                [texts.place(title), [[texts.place(role), texts.paragraphs(text)] for role, text in messages]]
                for title, messages in requests[key]
            ],
        }
    payload = json.dumps(
        {"texts": list(texts.places), "seats": [shown[i] for i in sorted(shown)]}, separators=(",", ":")
    )
    intro = (
        "People have no prompts, so only their answers are here. A request shows the messages that the "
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
    everybody = seats.sitters(data).query("not took_over")
    everybody = everybody.join(data.decisions.groupby(SEAT).size().rename("answers"), on=SEAT)
    turn = everybody.groupby(["dataset", "cell", "who"], dropna=False).cumcount()
    ordered = everybody.loc[turn.sort_values(kind="stable").index[:MOST_SEATS]]
    before = ordered["answers"].fillna(0).cumsum().shift(fill_value=0)
    return ordered.loc[before < MOST_ANSWERS, [*SESSION, "seat", "who"]]


def _requests(folders: Mapping[str, Path], wanted: set[Key]) -> dict[Key, list[Any]]:
    requests: dict[Key, list[Any]] = defaultdict(list)
    sessions = {key[:2] for key in wanted}
    for name, folder in folders.items():
        calls = (call for call in Stored(folder).whole_calls() if (name, call["session"]) in sessions)
        for call, messages in _with_new_messages(calls):
            if (key := (name, call["session"], call["seat"])) in wanted:
                state = "" if call["outcome"] == "ok" else f" · {call['outcome']}"
                attempt = f" · attempt {call['attempt']}" if call["attempt"] > 1 else ""
                ending = [(role, call[role]) for role in ("reply", "problem") if call.get(role)]
                requests[key].append((f"{call['app']} · {call['page']}{attempt}{state}", messages + ending))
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
