"""Who sat in each seat."""

import json
from typing import Any

import numpy as np
import pandas as pd

from data_export.dataset import columns
from data_export.dataset.pooling import Data, once
from data_export.exhibits.words import PEOPLE

SESSION = ["dataset", "session"]
SEAT = [*SESSION, "seat"]
GROUP = [*SESSION, "round", "group"]
BY_A_BOT = ["model", "repaired", "scripted", "fallback", "blind", "page"]
NO_DECISION = [*columns.NOT_CHOSEN, "page"]  # the last is what a page's script filled in for a bot
# A persona is what makes a seat an individual, and a seed is a draw: neither makes another treatment.
SEAT_SETTINGS = [
    *(column.name for column in columns.MODEL_SETTINGS if column.name not in ("persona", "model_seed")),
    *("wording", "seat_settings"),
]
PEOPLES_COLOUR, YARDSTICKS_COLOUR = -1, -2
_DESCRIBED = [*SEAT_SETTINGS, "persona", "model_seed"]


def dropped_out(data: Data) -> pd.Series:
    """For each seat, whether a bot took over after play had begun."""
    return data.seats["replaced_by"].notna() & ~data.seats["replaced_why"].isin(["absent", "declined"])


@once
def sitters(data: Data) -> pd.DataFrame:
    """A row for each seat, and a second one, with `took_over`, for a bot that replaced a person.

    It is `late` if the person had begun to play. `came` is false for a person who never opened the seat.
    """
    own = ["cell", "participant", "seat_kind", "model", "matching_group", *_DESCRIBED]
    seats = data.seats[[*SEAT, *own]].assign(took_over=False, late=False, described=True)
    stayed_away = data.seats["replaced_why"].isin(["absent"]) | data.seats["status"].isin(["not_started"])
    came = data.seats["came"].fillna(~stayed_away) if "came" in data.seats else ~stayed_away
    seats["came"] = (seats["seat_kind"].ne("human") | came).fillna(False).astype(bool)
    texts = data.seats.reindex(columns=["replacement"])["replacement"]
    agent = data.seats["replaced_by"].dropna()
    known = pd.DataFrame(list(map(parsed, texts[agent.index])), agent.index, [*_DESCRIBED, "seat_kind"])
    known = known.astype(object).replace("", None)
    by_name = agent.str.startswith("scripted:").map({True: "scripted", False: "llm"})  # in older datasets
    bots = seats.loc[agent.index].assign(
        took_over=True,
        late=dropped_out(data)[agent.index],
        came=True,
        described=texts[agent.index].notna(),
        **known[_DESCRIBED],
        seat_kind=known["seat_kind"].fillna(by_name),
        model=_model_of(agent),
    )
    everybody = pd.concat([seats, bots.astype(seats.dtypes)], ignore_index=True)
    everybody = everybody.merge(data.sessions[[*SESSION, "study", "settings"]], how="left", on=SESSION)
    served = served_names(data)
    kinds = everybody[["dataset", "seat_kind", "model"]].drop_duplicates()
    kinds["who"] = [_who(kind, model, served.get((name, model), [])) for name, kind, model in kinds.values]
    players = [who for kind in ("llm", "scripted") for who in kinds.loc[kinds["seat_kind"] == kind, "who"]]
    places = {who: place for place, who in enumerate(dict.fromkeys(players))}
    kinds["colour"] = [places.get(who, PEOPLES_COLOUR) for who in kinds["who"]]  # the same in every figure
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


def round_tables(data: Data) -> list[str]:
    """The apps' tables of seats and rounds. The others of `data.apps` hold ExtraModels."""
    return [name for name in data.apps if all(column.name in data[name] for column in columns.ROUNDS)]


def quiz_answers(data: Data) -> pd.DataFrame:
    return data.decisions[data.decisions["field"].str.fullmatch(r"quiz_\d+", na=False)]


def quizzes(data: Data) -> pd.DataFrame:
    """The seats that took a built-in quiz. A participant field can have the same name, but it is text."""
    own = data.seats.select_dtypes(exclude="string").reindex(columns=["quiz_score", "quiz_passed"])
    bots = pd.DataFrame(list(map(parsed, data.seats.get("replacement", ()))), columns=own.columns)
    table = data.seats[SEAT].join(own.astype(float).fillna(bots.astype(float)))
    # A fallback's guesses earn no score and, like a timeout, no pass.
    guessed = quiz_answers(data).query("source == 'fallback'")[SEAT]
    table.loc[table.reset_index().merge(guessed)["index"].unique(), list(own)] = np.nan, 0
    return table.dropna(subset=list(own), how="all")


def parsed(text: Any) -> dict[str, Any]:
    """A column of settings in JSON, which may be empty."""
    return dict(json.loads(text)) if isinstance(text, str) else {}


def setting(data: Data, rows: pd.DataFrame, name: str) -> pd.Series:
    """For each row, its session's setting, or None if the dataset does not state it."""
    texts = rows[SESSION].merge(data.sessions[[*SESSION, "settings"]], how="left", on=SESSION)["settings"]
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    return pd.Series([parsed(text).get(name) for text in distinct], dtype=object)[codes].set_axis(rows.index)
