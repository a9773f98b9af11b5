"""Who sat in each seat, and which seats are independent of each other."""

import json
from typing import Any

import numpy as np
import pandas as pd

from data_export.dataset import columns
from data_export.dataset.links import components
from data_export.dataset.pooling import Data
from data_export.exhibits.words import PEOPLE

SESSION = ["dataset", "session"]
SEAT = [*SESSION, "seat"]
GROUP = [*SESSION, "round", "group"]
BY_A_BOT = ["model", "repaired", "scripted", "fallback"]
# A persona is what makes a seat an individual, and a seed is a draw: neither makes another treatment.
SEAT_SETTINGS = [
    *(column.name for column in columns.MODEL_SETTINGS if column.name not in ("persona", "model_seed")),
    *("wording", "seat_settings"),
]


def sitters(data: Data) -> pd.DataFrame:
    """A row for each seat, and a second one, with `took_over`, for a bot that replaced a person."""
    own = ["cell", "participant", "seat_kind", "model", "matching_group", *SEAT_SETTINGS]
    seats = data.seats[[*SEAT, *own]].assign(took_over=False)
    agent = data.seats["replaced_by"].dropna()
    bots = seats.loc[agent.index].assign(
        took_over=True,
        seat_kind=np.where(agent.str.startswith("scripted:"), "scripted", "llm"),
        model=_model_of(agent),
    )
    everybody = pd.concat([seats, bots.astype(seats.dtypes)], ignore_index=True)
    everybody = everybody.merge(data.sessions[[*SESSION, "study", "settings"]], how="left", on=SESSION)
    served = served_names(data)
    kinds = everybody[["dataset", "seat_kind", "model"]].drop_duplicates()
    kinds["who"] = [_who(kind, model, served.get((name, model), [])) for name, kind, model in kinds.values]
    return everybody.merge(kinds, how="left")


def _model_of(agents: pd.Series) -> pd.Series:
    return agents.str.replace(r"^[^:]*:", "", regex=True)


def _who(kind: str, model: Any, served: list[str]) -> str:
    if kind == "human":
        return PEOPLE
    name = "unnamed" if pd.isna(model) else str(model)
    if kind == "scripted":
        return f"script {name}"
    surprises = [each for each in served if not each.startswith(name)]
    return f"{name} served as {' or '.join(served)}" if surprises else name


def calls_by_model(data: Data) -> pd.DataFrame:
    """The requests, each with the `model` that the study named."""
    seats = data.seats[SEAT].assign(model=data.seats["model"].fillna(_model_of(data.seats["replaced_by"])))
    return data.light_calls.merge(seats, how="left", on=SEAT)


def served_names(data: Data) -> dict[tuple[str, str], list[str]]:
    """By dataset and model as the study named it."""
    names = calls_by_model(data)[["dataset", "model", "served_model"]].dropna().drop_duplicates()
    return {key: sorted(own) for key, own in names.groupby(["dataset", "model"])["served_model"]}


def with_sitter(rows: pd.DataFrame, data: Data, by_a_bot: pd.Series) -> pd.DataFrame:
    """`rows` with `sitter`: the row of `sitters(data)` that made them."""
    replaced = data.seats["replaced_by"].notna().to_numpy()
    first = np.arange(len(replaced))
    second = np.where(replaced, len(replaced) + replaced.cumsum() - 1, first)
    places = rows[SEAT].merge(data.seats[SEAT].assign(first=first, second=second), how="left", on=SEAT)
    return rows.assign(sitter=np.where(by_a_bot, places["second"], places["first"]))


def clusters(rows: pd.DataFrame) -> np.ndarray:
    """A number for each row. Matching groups that share a participant are one cluster.

    Seats whose matching group is unknown can all have met within their session.
    """
    group = rows.groupby([*SESSION, "matching_group"], sort=False, dropna=False).ngroup().to_numpy()
    named = rows["participant"].notna().to_numpy()
    people = rows.loc[named, ["dataset", "participant"]].itertuples(index=False, name=None)
    numbers = components(range(len(set(group))), zip(people, group[named].tolist(), strict=True))
    return np.array([numbers[each] for each in group.tolist()], int)


def round_tables(data: Data) -> list[str]:
    """The apps' tables of seats and rounds. The others of `data.apps` hold ExtraModels."""
    return [name for name in data.apps if all(column.name in data[name] for column in columns.ROUNDS)]


def quiz_answers(data: Data) -> pd.DataFrame:
    return data.decisions[data.decisions["field"].str.fullmatch(r"quiz_\d+", na=False)]


def quizzes(data: Data) -> pd.DataFrame:
    """The seats that took a built-in quiz. A participant field can have the same name, but it is text."""
    own = data.seats.select_dtypes(exclude="string").reindex(columns=["quiz_score", "quiz_passed"])
    table = data.seats[SEAT].join(own.astype(float))
    # A fallback's guesses earn no score and, like a timeout, no pass.
    guessed = quiz_answers(data).query("source == 'fallback'")[SEAT]
    table.loc[table.reset_index().merge(guessed)["index"].unique(), list(own)] = np.nan, 0
    return table.dropna(subset=list(own), how="all")


def rounds(data: Data, app: str) -> pd.DataFrame:
    """The app's table with `sitter` and `cluster`. Timeouts and fallbacks are empty there already."""
    rows = data[app]
    rows = with_sitter(rows, data, rows["seat_kind"] != "human").assign(cluster=clusters(rows))
    # In the round of a takeover, what the person had decided must not pass for the bot's.
    replaced = data.seats.loc[data.seats["replaced_by"].notna(), SEAT]
    own = data.decisions.merge(replaced, on=SEAT).query("app == @app and source == 'human'")
    bots = rows.loc[rows["seat_kind"] != "human", [*SEAT, "round"]] if len(own) else rows.iloc[:0]
    for field, found in own.merge(bots[[*SEAT, "round"]].reset_index()).groupby("field"):
        if field in rows:
            rows.loc[found["index"], field] = pd.NA
    return rows


def parsed(text: Any) -> dict[str, Any]:
    """A column of settings in JSON, which may be empty."""
    return dict(json.loads(text)) if isinstance(text, str) else {}


def setting(data: Data, rows: pd.DataFrame, name: str) -> pd.Series:
    """For each row, its session's setting, or None if the dataset does not state it."""
    texts = rows[SESSION].merge(data.sessions[[*SESSION, "settings"]], how="left", on=SESSION)["settings"]
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    return pd.Series([parsed(text).get(name) for text in distinct], dtype=object)[codes].set_axis(rows.index)
