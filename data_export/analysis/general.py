"""The decisions of any oTree app, from decisions.csv alone."""

from collections.abc import Iterator

import pandas as pd

from data_export.analysis import compare, seats
from data_export.analysis.arms import assign_arms
from data_export.analysis.measured import Measure, Measured, tally_measures
from data_export.dataset.columns import NOT_CHOSEN
from data_export.dataset.pooling import Data
from data_export.game_rules import built_in_apps

# Past these, an answer in words is free text and not a choice among options.
MOST_OPTIONS = 12
LONGEST_OPTION = 40


def apps(data: Data) -> list[str]:
    return list(data.decisions["app"].dropna().unique())


def measure(data: Data, app: str) -> Measured:
    """A number gives its mean, and a choice in words the share of each option. Free text is left out."""
    rows = data.decisions[(data.decisions["app"] == app) & ~data.decisions["source"].isin(NOT_CHOSEN)]
    table = next((data[name] for name in (f"{app}_rounds", app) if name in seats.round_tables(data)), None)
    if app in built_in_apps() and len(data.sessions):  # their quiz and practice answers mean nothing alone
        rows = rows[rows["field"].isin([*data.seats, *(() if table is None else table)])]
    rows = _placed(data, rows.dropna(subset="value"), table)
    rows, arms = assign_arms(data, rows)
    rows["stratum"] = rows["round"].fillna(0)
    values = {
        each: own
        for field, answers in rows.groupby("field", sort=False)
        for each, own in _read(field, answers["value"])
    }
    return Measured(rows, arms, list(values), tally_measures(rows, values))


def _placed(data: Data, rows: pd.DataFrame, table: pd.DataFrame | None) -> pd.DataFrame:
    """With `sitter`, `cluster` and `group_kind`."""
    everybody = data.seats[[*seats.SEAT, "participant", "matching_group"]]
    if table is None:
        rows = rows.assign(group_kind=pd.Series(dtype="string"))
    else:
        groups = table[[*seats.SEAT, "matching_group"]].drop_duplicates(seats.SEAT)
        everybody = everybody.drop(columns="matching_group").merge(groups, how="left")
        rows = rows.merge(table[[*seats.SEAT, "round", "group_kind"]].drop_duplicates(), how="left")
    rows = rows.merge(everybody[seats.SEAT].assign(cluster=seats.clusters(everybody)))
    return seats.with_sitter(rows, data, rows["source"].isin(seats.BY_A_BOT))


def _read(field: str, answers: pd.Series) -> Iterator[tuple[Measure, pd.Series]]:
    options = pd.Series(answers.unique())
    numbers = pd.to_numeric(options, errors="coerce").astype(float)
    if (numbers.abs() < float("inf")).all():
        binary = bool(numbers.isin([0, 1]).all())
        values = answers.map(dict(zip(options, numbers, strict=True)))
        yield Measure(f"{field} = 1" if binary else field, binary, tested=True), values
    elif len(options) <= MOST_OPTIONS and options.str.len().max() <= LONGEST_OPTION:
        for place, option in enumerate(sorted(options)):
            # Of two options, the second's share says nothing new.
            yield Measure(f"{field} = {option}", tested=len(options) > 2 or place == 0), answers == option


def decisions(data: Data) -> pd.DataFrame:
    """Each decision of each app, by seat kind, model and cell."""
    tables = []
    for app in apps(data):
        game = measure(data, app)
        table = game.arms[["arm", "dataset", "seat_kind", "who", "condition"]].merge(compare.summary(game))
        tables.append(table.assign(app=app)[["app", *table]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
