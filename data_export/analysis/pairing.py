"""Which arms are compared. Each function gives `arm`, `against`, and the `contrast` between them.

A bot that took over in mid-game is compared with nobody: people drop out of some groups more than of others.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import pandas as pd

from data_export.analysis.arms import CELL_NAME, SEAT_PART, level_text
from data_export.analysis.measured import Measured
from data_export.analysis.plan import CELL, COMPOSITION, MODEL, SEAT_KIND


def _arms(game: Measured, *kinds: str) -> list[Any]:
    return [arm for arm in game.of_kind(*kinds).itertuples() if not arm.late]


def _frame(pairs: Iterable[tuple[str, str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(pairs), columns=["arm", "against", "contrast"], dtype="str")


def _agree(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(level_text(one[name]) == level_text(other[name]) for name in one.keys() & other.keys())


def _closest(arm: Any, others: Iterable[Any]) -> list[Any]:
    """Of those in the same game and treatment: the arms of its own cell, or else of its own dataset."""
    fitting = [each for each in others if _agree(arm.setup, each.setup)]
    here = [each for each in fitting if each.dataset == arm.dataset]
    alike = [each for each in here if _agree(arm.treatment, each.treatment)]
    return [each for each in alike if each.cells & arm.cells] or alike or here or fitting


def every(game: Measured) -> pd.DataFrame:
    return pd.concat([with_baselines(game), across_compositions(game), with_people(game)], ignore_index=True)


def with_people(game: Measured) -> pd.DataFrame:
    people = _arms(game, "human")
    return _frame(
        (arm.arm, each.arm, SEAT_KIND) for arm in _arms(game, "llm") for each in _closest(arm, people)
    )


def across_compositions(game: Measured) -> pd.DataFrame:
    """An arm in mixed groups, and the closest arms of the same player in groups without the other kind."""
    kinds = game.tallies.dropna(subset="group_kind")
    mixed, unmixed = (
        set(kinds.loc[(kinds["group_kind"] == "mixed") == side, "arm"]) for side in (True, False)
    )
    arms = _arms(game, "human", "llm")

    def against(arm: Any) -> list[Any]:
        same = (each for each in arms if each.arm in unmixed and each.who == arm.who)
        alike = (each for each in same if arm.seat_kind == "human" or _agree(arm.own, each.own))
        return [arm] if arm.arm in unmixed else _closest(arm, alike)

    return _frame(
        (arm.arm, each.arm, COMPOSITION) for arm in arms if arm.arm in mixed for each in against(arm)
    )


def with_baselines(game: Measured) -> pd.DataFrame:
    """Arms of a dataset that differ in one factor or in the model, each against the first."""
    return _frame(_baselines(_arms(game, "human", "llm")))


def _baselines(arms: list[Any]) -> Iterator[tuple[str, str, str]]:
    firsts: dict[Hashable, str] = {}
    for arm in arms:
        parts = arm.parts | {None: arm.who}
        for name in (name for name in parts if name != SEAT_PART):
            rest = frozenset((key, level) for key, level in parts.items() if key != name)
            first = firsts.setdefault((arm.dataset, arm.seat_kind, name, rest), arm.arm)
            if first != arm.arm:
                yield arm.arm, first, {None: MODEL, CELL_NAME: CELL}.get(name, name)
