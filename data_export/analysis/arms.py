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
CELL_NAME = ""  # the key of a named cell among a cell's parts
SEAT_PART = "seat"  # the part that marks a bot in a person's seat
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
    compositions: set[str]
    levels: dict[str, str]  # all its parts, also those that tell nothing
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
    pooled: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`rows` with `arm` and `who`, and a row for each arm. `rows` need `sitter`.

    An arm spans the values of the columns in `across`, which the analysis itself tells apart, and the
    settings in `ignored`. It never spans the values of a column in `apart`. With `pooled`, it spans
    datasets and studies.
    """
    seats, extra = sitters(data), list(dict.fromkeys([*across, *apart]))
    facts = [
        "dataset",
        "study",
        "cell",
        "seat_kind",
        "model",
        "who",
        "colour",
        "took_over",
        "late",
        "settings",
        "sampled",
    ]
    if pooled:
        seats, ignored = seats.assign(dataset="", study=""), {*ignored, *_AROUND_THE_GAME}
    seats = seats.assign(sampled=seats["participant"].notna())[[*facts, *SEAT_SETTINGS]]
    profile = seats.groupby(list(seats), sort=False, dropna=False).ngroup().to_numpy()
    keys = rows[extra].assign(profile=profile[rows["sitter"]])
    number = keys.groupby(list(keys), sort=False, dropna=False).ngroup()
    firsts = rows[~number.duplicated()]
    described = seats.iloc[firsts["sitter"]].assign(**{name: firsts[name].array for name in extra})
    skipped = {*_LOGISTICS, *across, *ignored}
    kinds = rows.reindex(columns=["group_kind"])["group_kind"].groupby(number).unique()
    variants = [
        _variant(record, skipped, set(filter(pd.notna, own)))
        for record, own in zip(_records(described), kinds, strict=True)
    ]
    _keep_telling_factors(variants, extra)
    _drop_compositions(variants)
    for variant in variants:
        variant.parts |= {
            name: level_text(variant.facts[name]) for name in apart if variant.facts[name] is not None
        }
    for same in _grouped(variants, _Variant.key):
        _split_by_settings(same)
    arms = _grouped(variants, _Variant.key)
    arms.sort(key=lambda same: KINDS.index(same[0].facts["seat_kind"]))
    several = len(data.manifests) > 1 and not pooled
    factors = list(dict.fromkeys(name for same in arms for name in same[0].parts if name != SEAT_PART))
    table = pd.DataFrame([_describe(same, several, factors) for same in arms], columns=_COLUMNS)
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


def _variant(facts: dict[str, Any], skipped: Collection[str], compositions: set[str]) -> _Variant:
    cell = facts["cell"] or ""
    parts = {"study": facts["study"] or "", CELL_NAME: _FACTOR.sub("", cell), **dict(_FACTOR.findall(cell))}
    own = {name: facts[name] for name in SEAT_SETTINGS}
    own |= parsed(own.pop("seat_settings"))
    setup, own = ({k: v for k, v in d.items() if k not in skipped} for d in (parsed(facts["settings"]), own))
    return _Variant(facts, parts, setup, own, compositions, dict(parts))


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
            variant.parts[SEAT_PART] = "taken over" if variant.facts["late"] else "left by a person"


def _drop_compositions(variants: list[_Variant]) -> None:
    """Cells that differ only in who shares a group are one treatment, as such groups in one cell are."""
    for same in _grouped(variants, lambda each: (each.facts["dataset"], each.facts["seat_kind"])):
        for name in sorted({name for variant in same for name in variant.parts} - {SEAT_PART}):
            if _sets_composition(same, name):
                for variant in same:
                    variant.parts.pop(name, None)
                    variant.levels.pop(name, None)


def _sets_composition(variants: list[_Variant], name: str) -> bool:
    def the_rest(each: _Variant) -> Hashable:
        parts = {key: level for key, level in each.parts.items() if key != name}
        return json.dumps([each.facts["who"], parts, each.setup, each.own], sort_keys=True, default=str)

    merges = False
    for alike in _grouped(variants, the_rest):
        by_level = _grouped(alike, lambda each: each.parts.get(name))
        kinds = [{kind for each in own for kind in each.compositions} for own in by_level]
        if len(kinds) > 1 and (not all(kinds) or sum(map(len, kinds)) > len(set().union(*kinds))):
            return False
        merges |= len(kinds) > 1
    return merges


def _one_to_one(first: list[Any], second: list[Any]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def _split_by_settings(same: list[_Variant]) -> None:
    """Seats of one cell can still differ: two [[seats]] tables, or sessions opened by hand."""
    settings = [variant.setup | variant.own for variant in same]
    pooled = []
    for name in dict.fromkeys(name for own in settings for name in own):
        texts = [level_text(own.get(name)) for own in settings]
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


def level_text(value: Any) -> str:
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
_COLUMNS = [*DESCRIPTION, "colour", "late", "cells", "parts", "treatment", "setup", "own"]


def _describe(same: list[_Variant], several_datasets: bool, factors: Sequence[str]) -> dict[str, Any]:
    """`treatment` also has the level of a factor that only tells other players' arms apart."""
    first = same[0]
    known = [{k: level_text(v) for k, v in each.setup.items()} | each.levels | each.parts for each in same]
    levels = {name: {own.get(name, "") for own in known} for name in factors}
    return first.facts | {
        "arm": _label(first, several_datasets),
        "condition": _condition(first.parts),
        "pooled_over": ", ".join(first.pooled_over),
        "cells": {(variant.facts["study"], variant.facts["cell"]) for variant in same},
        "parts": first.parts,
        "treatment": {name: min(own) for name, own in levels.items() if len(own) == 1 and min(own)},
        "own": first.own,
        "setup": {name: value for name, value in first.setup.items() if name not in _AROUND_THE_GAME},
    }
