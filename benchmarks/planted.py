"""Simulated studies whose truth is known, for `benchmarks.verdicts`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from data_export.analysis import compare, general
from data_export.dataset import columns
from data_export.dataset.columns import Column
from data_export.dataset.layout import matching_groups
from data_export.dataset.pooling import Data

Random = np.random.Generator


@dataclass(frozen=True)
class Shape:
    """How groups of `n` decisions from 0 to 1 vary. `draw` gives their totals for a mean."""

    n: int
    draw: Callable[[Random, float, int], np.ndarray]
    binary: bool = True


def _beta(random: Random, mean: float | np.ndarray, weight: float, size: int) -> np.ndarray:
    return random.beta(weight * mean, weight * (1 - mean), size)


SHAPES = {
    "varied": Shape(20, lambda random, mean, size: random.binomial(20, _beta(random, mean, 10, size))),
    "all or nothing": Shape(10, lambda random, mean, size: 10 * (random.random(size) < mean)),
    "mostly all or nothing": Shape(
        20, lambda random, mean, size: random.binomial(20, _beta(random, mean, 0.7, size))
    ),
    "steady": Shape(
        10, lambda random, mean, size: round(10 * mean) + random.choice([-1, 0, 1], size, p=[0.1, 0.8, 0.1])
    ),
    "constant": Shape(10, lambda random, mean, size: np.full(size, 10 * mean)),
    "amounts": Shape(1, lambda random, mean, size: _beta(random, mean, 10, size), binary=False),
    "amounts at the ends": Shape(
        1, lambda random, mean, size: 1.0 * (random.random(size) < mean), binary=False
    ),
}


class _InMemory:
    """Stands where `Stored` does, for rows that were never files. A row has all its seat's columns."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.manifest: dict[str, Any] = {}
        self.columns = {
            "seats": columns.SEATS,
            "sessions": columns.SESSIONS,
            "decisions": columns.DECISIONS,
            "game": [*columns.ROUNDS, Column("give", "number", "")],
        }
        self._rows = rows

    def frame(self, table: str, types: Mapping[str, str]) -> pd.DataFrame:
        keys = {"seats": ["session", "seat"], "sessions": ["session"]}.get(table)
        rows = self._rows.sort_values("round", kind="stable").drop_duplicates(keys) if keys else self._rows
        return rows.reindex(columns=list(types))

    def calls(self) -> Iterator[dict[str, Any]]:
        for row in self._rows.dropna(subset="prompt").itertuples():
            messages = [{"role": "user", "id": row.prompt}]
            yield {
                "session": row.session,
                "seat": row.seat,
                "outcome": "ok",
                "messages": messages,
                "parameters": {},
            }


def _grid(studies: int, **sizes: int) -> pd.DataFrame:
    names = {"study": studies, **sizes}
    return pd.MultiIndex.from_product(map(range, names.values()), names=names).to_frame(index=False)


def _measured(rows: pd.DataFrame, comparison: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    """`rows` have `study`, `side`, `seat`, `round`, `person` and `give`. Each side is a session."""
    person, cell = rows["person"].astype(bool), "s" + rows["study"].astype("str")
    defaults = {
        "session": cell + " " + rows["side"].astype("str"),
        "cell": cell,
        "seat_kind": np.where(person, "human", "llm"),
        "model": person.map({False: "m"}),
        "source": np.where(person, "human", "model"),
        "group_kind": np.where(person, "human", "bot"),
        "value": rows["give"].astype("str"),
        "settings": '{"study": ' + rows["study"].astype("str") + "}",
        "prompt": None,
    }
    whole = pd.DataFrame(defaults).assign(**rows).assign(app="game", field="give", study="")
    stored: Any = _InMemory(whole)
    game = general.measure(Data({"planted": stored}, ()), "game")
    table = comparison(replace(game, margins={each.name: 0.1 for each in game.measures}))
    return table.drop_duplicates("arm")


def roles(random: Random, studies: int, gap: float) -> pd.DataFrame:
    """The rich give more. Most models are rich and most people poor, and neither is kinder."""
    rows = _grid(studies, side=2, seat=40, round=1)
    rich = random.random(len(rows)) < np.where(rows["side"], 0.75, 0.25)
    give = _beta(random, np.where(rich, 0.7, 0.2) + gap * rows["side"].to_numpy(), 20, len(rows))
    own = {"role": np.where(rich, "rich", "poor"), "matching_group": rows["seat"], "group": rows["seat"]}
    return _measured(rows.assign(person=1 - rows["side"], give=give, **own), compare.against_people)


def strangers(random: Random, studies: int, gap: float) -> pd.DataFrame:
    """Pairs are drawn anew in each round, within 6 circles of 4 that each have their own mood."""
    rows = _grid(studies, side=2, circle=6, round=3, place=4)
    seat = 4 * rows["circle"] + random.permuted(rows["place"].to_numpy().reshape(-1, 4), axis=1).ravel()
    rows = rows.assign(seat=seat, group=2 * rows["circle"] + rows["place"] // 2)
    everybody = 24 * (2 * rows["study"] + rows["side"]) + seat
    meetings = zip(np.arange(len(rows)) // 2, everybody.tolist(), strict=True)
    circles = everybody.map(matching_groups(dict.fromkeys(everybody.tolist()), meetings))
    mood = np.repeat(random.normal(0, 0.04, len(rows) // 12), 12)
    give = 0.5 + gap * rows["side"] + mood + random.normal(0, 0.05, len(rows))
    return _measured(
        rows.assign(person=1 - rows["side"], give=give, matching_group=circles), compare.against_people
    )


def hand_overs(random: Random, studies: int, gap: float) -> pd.DataFrame:
    """40 pairs of people and 40 mixed ones. In stingy pairs, the second person often quits after a round."""
    rows = _grid(studies, side=2, group=40, round=3, place=2)
    pairs = len(rows) // 6
    taste = random.choice([0.35, 0.65], pairs)
    quits = np.repeat(random.random(pairs) < np.where(taste < 0.5, 0.6, 0.05), 6) & (rows["side"] == 0)
    second, late = rows["place"] == 1, quits & (rows["round"] > 0)
    person = ~(second & (late | (rows["side"] == 1)))
    return _measured(
        rows.assign(
            seat=2 * rows["group"] + rows["place"],
            matching_group=rows["group"],
            person=person,
            give=np.repeat(taste, 6) + gap * rows["side"] + random.normal(0, 0.05, len(rows)),
            group_kind=np.where(late | (rows["side"] == 1), "mixed", "human"),
            replaced_by=(second & quits).map({True: "openai:m"}),
            replaced_why=(second & quits).map({True: "dropout"}),
        ),
        compare.mixed_groups,
    )


def copies(random: Random, studies: int, gap: float) -> pd.DataFrame:
    """30 people, and 60 seats at temperature 0 that repeat 6 personas, drawn like the people."""
    rows = _grid(studies, side=2, seat=60, round=1).query("side == 1 or seat < 30").reset_index(drop=True)
    individual = 100 * rows["study"] + np.where(rows["side"], 60 + rows["seat"] % 6, rows["seat"])
    give = random.normal(0.5, 0.08, 100 * studies)[individual] + gap * rows["side"]
    own = {"matching_group": rows["seat"], "group": rows["seat"], "person": 1 - rows["side"], "give": give}
    bots = {
        "temperature": np.where(rows["side"], 0, np.nan),
        "prompt": individual.astype("str").where(rows["side"] == 1),
    }
    return _measured(rows.assign(**own, **bots), compare.against_people)


DESIGNS = {"roles": roles, "strangers": strangers, "hand-overs": hand_overs, "copies": copies}
