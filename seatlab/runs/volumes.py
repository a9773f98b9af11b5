"""Calls and tokens: as a rehearsal predicts them, and as a folder's finished sessions really used them."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from data_export.errors import SeatlabError
from llm_bots.journal import read_calls
from llm_bots.providers.backend import Tokens
from llm_bots.providers.caching import shortest_cached
from llm_bots.providers.prices import Tariff
from llm_bots.settings import ModelSettings
from seatlab.runs.rehearsal import Usage, prose_tokens
from seatlab.storage import snapshot, store
from seatlab.storage.folder import Folder
from seatlab.study.load import Study


class Volume(NamedTuple):
    calls: float = 0
    input: float = 0
    output: float = 0
    cached: float = 0
    cache_write: float = 0

    def plus(self, other: "Volume") -> "Volume":
        return Volume(*map(sum, zip(self, other, strict=True)))

    def cost(self, tariff: Tariff) -> float:
        """Priced as average calls, since some rates rise with a prompt's length."""
        if not self.calls:
            return 0
        read, written, cached, cache_write = (round(tokens / self.calls) for tokens in self[1:])
        return self.calls * tariff.cost(Tokens(read, written, cached, cache_write))


class Correction(NamedTuple):
    """Of the same sessions."""

    predicted: Volume
    measured: Volume

    def apply(self, volume: Volume) -> Volume:
        calls, read, written = (
            volume[at] * self.measured[at] / self.predicted[at] if self.predicted[at] else 0
            for at in range(3)
        )
        share = read / self.measured.input
        return Volume(calls, read, written, self.measured.cached * share, self.measured.cache_write * share)


@dataclass(frozen=True)
class ModelSeats:
    """One table's seats in one session."""

    model: ModelSettings
    count: int
    usages: list[Usage]  # of rehearsed seats like them

    @property
    def longest_prompt(self) -> int:
        return max(usage.longest for usage in self.usages)

    def volume(self, sessions: int, correction: Correction | None = None) -> Volume:
        prompts = [prompt for usage in self.usages for prompt in usage.prompts]
        shortest = shortest_cached(self.model) or math.inf
        cached = sum(repeated for _, repeated in prompts if repeated >= shortest)
        cacheable = sum(tokens for tokens, _ in prompts if tokens >= shortest)
        written = sum(usage.answer_tokens for usage in self.usages) + len(prompts) * prose_tokens(self.model)
        written = min(written, len(prompts) * (self.model.max_tokens or written))
        sums = len(prompts), sum(tokens for tokens, _ in prompts), written, cached, cacheable - cached
        volume = Volume(*(each * sessions * self.count / len(self.usages) for each in sums))
        return correction.apply(volume) if correction else volume


@dataclass
class Measured:
    sessions: Counter[str] = field(default_factory=Counter)  # by the key of their cell
    by_model: dict[str, Volume] = field(default_factory=lambda: defaultdict(Volume))

    def against(self, seats_by_cell: Mapping[str, list[ModelSeats]]) -> dict[str, Correction]:
        """By model."""
        predicted: dict[str, Volume] = defaultdict(Volume)
        for cell, sessions in self.sessions.items():
            for seats in seats_by_cell[cell]:
                predicted[seats.model.model] = predicted[seats.model.model].plus(seats.volume(sessions))
        return {name: Correction(predicted[name], used) for name, used in self.by_model.items()}


def measure(study: Study, folder: Folder) -> Measured:
    if not folder.has_database:
        raise SeatlabError(f"{folder.path} holds no run. Play a slice first: `seatlab run` with --scale 0.1.")
    finished, measured = _finished_sessions(folder), Measured()
    for cell, number in study.sessions():
        name = cell.session_name(number)
        if name in finished and folder.journal(name).exists():
            measured.sessions[cell.key] += 1
            for call in read_calls(folder.journal(name)):
                if call["input_tokens"] and not call["superseded"]:
                    used = Volume(1, *(call[f"{kind}_tokens"] or 0 for kind in Volume._fields[1:]))
                    model = call["parameters"].get("model")
                    measured.by_model[model] = measured.by_model[model].plus(used)
    return measured


def _finished_sessions(folder: Folder) -> set[str]:
    engine, folder_id = folder.connect(), folder.state()["id"]
    try:
        with store.snapshot(engine) as connection:
            return {each.name for each in snapshot.sessions_in(connection, folder_id, snapshot.FINISHED)}
    finally:
        engine.dispose()
