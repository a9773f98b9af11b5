"""Arms: the seats whose decisions may be pooled, because one kind of player faced one treatment."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from data_export.analysis.seats import SEAT_SETTINGS, parsed, sitters
from data_export.dataset.pooling import Data

KINDS = ("human", "llm", "scripted")
MOST_VARIANTS = 8  # a setting with more values within a cell describes individuals, not treatments

_FACTOR = re.compile(r"(?:^| )([^\s=]+)=(\S+)")
_NAME = ""  # the key of a named cell among a cell's parts
_LOGISTICS = {"matching_group_size", "num_demo_participants", "real_world_currency_per_point", "is_demo"}
# Models and people can be compared although these differ, since they change nothing in the game itself.
_AROUND_THE_GAME = {
    *("timeout_seconds", "reading_timeout_seconds", "participation_fee", "doc"),
    *("quiz", "practice", "questionnaire"),
}
_LONGEST_VALUE = 24


@dataclass
class _Variant:
    """The seats that agree in everything that is recorded about them."""

    facts: dict[str, Any]
    parts: dict[str, str]  # what tells its arm from others, besides the dataset and the player
    setup: dict[str, Any]  # the session's settings
    own: dict[str, Any]  # the seat's
    pooled_over: Sequence[str] = ()

    def key(self) -> Hashable:
        return self.facts["dataset"], self.facts["seat_kind"], self.facts["who"], tuple(self.parts.items())


def assign_arms(
    data: Data,
    rows: pd.DataFrame,
    *,
    across: Sequence[str] = (),
    apart: Sequence[str] = (),
    ignored: Collection[str] = (),
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`rows` with `arm` and `who`, and a row for each arm. `rows` need `sitter`.

    An arm spans the values of the columns in `across`, which the analysis itself tells apart, and the
    settings in `ignored`. It never spans the values of a column in `apart`.
    """
    seats, extra = sitters(data), list(dict.fromkeys([*across, *apart]))
    facts = ["dataset", "study", "cell", "seat_kind", "model", "who", "took_over", "settings", "sampled"]
    seats = seats.assign(sampled=seats["participant"].notna())[[*facts, *SEAT_SETTINGS]]
    profile = seats.groupby(list(seats), sort=False, dropna=False).ngroup().to_numpy()
    keys = rows[extra].assign(profile=profile[rows["sitter"]])
    number = keys.groupby(list(keys), sort=False, dropna=False).ngroup()
    firsts = rows[~number.duplicated()]
    described = seats.iloc[firsts["sitter"]].assign(**{name: firsts[name].array for name in extra})
    skipped = {*_LOGISTICS, *across, *ignored}
    variants = [_variant(record, skipped) for record in _records(described)]
    _keep_telling_factors(variants, extra)
    for variant in variants:
        variant.parts |= {name: str(variant.facts[name]) for name in apart if variant.facts[name] is not None}
    for same in _grouped(variants, _Variant.key):
        _split_by_settings(same)
    arms = _grouped(variants, _Variant.key)
    arms.sort(key=lambda same: KINDS.index(same[0].facts["seat_kind"]))
    several = len(data.manifests) > 1
    table = pd.DataFrame([_describe(same, several) for same in arms], columns=_COLUMNS)
    labels = pd.array([_label(variant, several) for variant in variants], dtype="str")
    rows = rows.assign(arm=labels.take(number.to_numpy()), who=seats["who"].array.take(rows["sitter"]))
    sizes = rows.groupby("arm").agg(seats=("sitter", "nunique"), clusters=("cluster", "nunique"))
    return rows, table.astype({"arm": "str"}).join(sizes, on="arm")


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def _grouped(variants: Iterable[_Variant], key: Callable[[_Variant], Hashable]) -> list[list[_Variant]]:
    groups = defaultdict(list)
    for variant in variants:
        groups[key(variant)].append(variant)
    return list(groups.values())


def _variant(facts: dict[str, Any], skipped: Collection[str]) -> _Variant:
    cell = facts["cell"] or ""
    parts = {"study": facts["study"] or "", _NAME: _FACTOR.sub("", cell), **dict(_FACTOR.findall(cell))}
    own = {name: facts[name] for name in SEAT_SETTINGS}
    own |= parsed(own.pop("seat_settings"))
    setup, own = ({k: v for k, v in d.items() if k not in skipped} for d in (parsed(facts["settings"]), own))
    return _Variant(facts, parts, setup, own)


def _keep_telling_factors(variants: list[_Variant], columns: Sequence[str]) -> None:
    """Drop the parts of cells' names that are constant, or only repeat the player or one of `columns`."""
    for same in _grouped(variants, lambda each: (each.facts["dataset"], each.facts["seat_kind"])):
        for name in {name for variant in same for name in variant.parts}:
            levels = [variant.parts.get(name) for variant in same]
            others = ([variant.facts[column] for variant in same] for column in ["model", *columns])
            if len(set(levels)) == 1 or any(_one_to_one(levels, other) for other in others):
                for variant in same:
                    variant.parts.pop(name, None)
    for variant in variants:
        if variant.facts["took_over"]:
            variant.parts["seat"] = "taken over"


def _one_to_one(first: list[Any], second: list[Any]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def _split_by_settings(same: list[_Variant]) -> None:
    """Seats of one cell can still differ: two [[seats]] tables, or sessions opened by hand."""
    settings = [variant.setup | variant.own for variant in same]
    pooled = []
    for name in dict.fromkeys(name for own in settings for name in own):
        texts = [_text(own.get(name)) for own in settings]
        levels = list(dict.fromkeys(texts))
        if len(levels) == 1:
            continue
        if len(levels) > MOST_VARIANTS or any(each.facts["sampled"] and name in each.own for each in same):
            pooled.append(name)
            continue
        short = max(map(len, levels)) <= _LONGEST_VALUE
        for variant, text in zip(same, texts, strict=True):
            variant.parts[name] = text if short else f"#{levels.index(text) + 1}"
    for variant in same:
        variant.pooled_over = pooled


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "default" if value is None else value if isinstance(value, str) else json.dumps(value)


def _condition(parts: dict[str, str]) -> str:
    return ", ".join(f"{name} {level}".strip() for name, level in parts.items() if level)


def _label(variant: _Variant, several_datasets: bool) -> str:
    details = ", ".join(
        filter(None, [variant.facts["dataset"] * several_datasets, _condition(variant.parts)])
    )
    return f"{variant.facts['who']} ({details})" if details else str(variant.facts["who"])


DESCRIPTION = ["arm", "dataset", "seat_kind", "who", "condition", "pooled_over"]
_COLUMNS = [*DESCRIPTION, "cells", "parts", "setup"]


def _describe(same: list[_Variant], several_datasets: bool) -> dict[str, Any]:
    first = same[0]
    return first.facts | {
        "arm": _label(first, several_datasets),
        "condition": _condition(first.parts),
        "pooled_over": ", ".join(first.pooled_over),
        "cells": {(variant.facts["study"], variant.facts["cell"]) for variant in same},
        "parts": first.parts,
        "setup": {name: value for name, value in first.setup.items() if name not in _AROUND_THE_GAME},
    }


def pair_with_people(arms: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """`arm` and `against`: for each of `arms`, the closest of the `people` arms that played the same game.

    Closest are those of its own cell, then those of its own dataset.
    """
    pairs = []
    for arm in arms.itertuples():
        fitting = [each for each in people.itertuples() if _same_game(arm.setup, each.setup)]
        here = [each for each in fitting if each.dataset == arm.dataset]
        beside = [each for each in here if each.cells & arm.cells]
        pairs += [(arm.arm, each.arm) for each in beside or here or fitting]
    return pd.DataFrame(pairs, columns=["arm", "against"], dtype="str")


def _same_game(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(_text(one[name]) == _text(other[name]) for name in one.keys() & other.keys())


def pair_with_baselines(arms: pd.DataFrame) -> pd.DataFrame:
    """`arm` and `against`: arms of a dataset that differ in one factor or in the model, against the first."""
    baselines: dict[Hashable, str] = {}
    pairs = []
    for arm in arms[arms["seat_kind"] != "scripted"].itertuples():
        parts = arm.parts | {"who ": arm.who}  # no factor's name has a space
        for name in parts:
            rest = frozenset((key, level) for key, level in parts.items() if key != name)
            first = baselines.setdefault((arm.dataset, arm.seat_kind, name, rest), arm.arm)
            pairs += [(arm.arm, first)] if first != arm.arm else []
    return pd.DataFrame(pairs, columns=["arm", "against"], dtype="str")
