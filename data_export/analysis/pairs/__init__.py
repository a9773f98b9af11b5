"""What the two-player games share: the partner, the round before, and who passed the quiz."""

from typing import TypeVar

import pandas as pd

from data_export.analysis import rounds, seats
from data_export.analysis.arms import assign_arms
from data_export.analysis.measured import numbered
from data_export.dataset.pooling import Data

Rows = TypeVar("Rows", pd.Series, pd.DataFrame)

MATCH = ["sitter", "match"]
# The games balance these over seats by default, so an arm spans them even where a study made them factors.
FRAMING = ["label_meaning", "option_order", "description_order"]
GAME_NAMES = {
    "pd": "Prisoner's dilemma",
    "stag_hunt": "Stag hunt",
    "chicken": "Chicken",
    "harmony": "Harmony game",
    "other": "2x2 game",
    "ultimatum": "Ultimatum game",
    "dictator": "Dictator game",
}


def read(data: Data, app: str, passed_quiz: bool = False) -> pd.DataFrame:
    """The app's rounds in each seat's order, with `against`: the partner's strategy, if it is a script.

    `passed_quiz` leaves out each pair with a member who failed the quiz, as Guo (2023) does.
    """
    rows = rounds.kept(data, app).dropna(subset=["game", "match"])
    rows = rows.sort_values(["sitter", "round"], kind="stable")
    rows["pair"] = numbered(rows, seats.GROUP)
    scripted = rows["seat_kind"] == "scripted"
    scripts = rows[scripted].drop_duplicates("pair").set_index("pair")["model"]
    rows["against"] = rows["pair"].map(scripts).astype("string")
    # A script that took over in mid-game changes nobody's arm.
    rows["against"] = rows["against"].mask(scripted | rows["group_kind"].isin(["human"]))
    if passed_quiz:
        failed = rows[seats.SEAT].merge(failed_quiz(data), how="left", indicator=True)["_merge"] == "both"
        rows = rows[~rows["pair"].isin(rows.loc[failed.to_numpy(), "pair"])]
    # A game's name tells arms apart only where there are several.
    rows["playing"] = rows["game"] if rows["game"].nunique() > 1 else None
    return rows


def failed_quiz(data: Data) -> pd.DataFrame:
    return seats.quizzes(data).query("quiz_passed == 0")[seats.SEAT]


def with_arms(data: Data, rows: pd.DataFrame, *across: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An arm also spans the columns in `across`."""
    spanned = [name for name in (*FRAMING, *across) if name in rows]
    apart = [name for name in ("playing", "against") if name not in across]
    return assign_arms(data, rows, across=spanned, apart=apart)


def previous(rows: pd.DataFrame, column: str) -> pd.Series:
    """The seat's value in the match's round before."""
    before = rows.groupby(MATCH)[[column, "match_round"]].shift()
    return before[column].where((before["match_round"] == rows["match_round"] - 1).fillna(False))


def in_known_last_round(data: Data, rows: pd.DataFrame) -> pd.Series:
    fixed = (seats.setting(data, rows, "continuation_probability") == 0).astype("boolean")
    return fixed & (rows["match_round"] == rows["match_length"])


def only(values: Rows, condition: pd.Series) -> Rows:
    """The values of the rows that are known to meet the condition."""
    return values[condition.astype("boolean").fillna(False)]
