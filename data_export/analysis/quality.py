"""What was left out, whether models understood, and what they cost."""

import pandas as pd

from data_export.analysis import rounds, seats
from data_export.analysis.seats import SEAT
from data_export.dataset.columns import NOT_CHOSEN
from data_export.dataset.pooling import Data

PLAYER = ["dataset", "seat_kind", "who"]
SOURCES = ["repaired", "blind", "timeout", "fallback"]
_UNUSABLE = ["invalid", "refusal", "cut_off", "filtered"]


def sources(data: Data) -> pd.DataFrame:
    """For each kind of player: seats, answers, and how many of those were no first decision of its own.

    `after_fallback` counts the rounds by which a fallback had moved in the matching group. A person who
    never came has no seat here.
    """
    everybody = seats.sitters(data)
    answers = seats.with_sitter(data.decisions, data, data.decisions["source"].isin(seats.BY_A_BOT))
    counts = {"answers": answers["sitter"].value_counts()}
    counts |= {name: answers.loc[answers["source"] == name, "sitter"].value_counts() for name in SOURCES}
    later = [
        rows.loc[rows["after_fallback"].fillna(False), [*SEAT, "round", "seat_kind"]].drop_duplicates()
        for rows in (data[name] for name in seats.round_tables(data))
    ]
    flagged = pd.concat([data.seats[[*SEAT, "seat_kind"]].iloc[:0], *later])
    counts["after_fallback"] = seats.with_sitter(flagged, data, flagged["seat_kind"] != "human")[
        "sitter"
    ].value_counts()
    states = {"unfinished": data.seats["status"] != "finished", "replaced": data.seats["replaced_by"].notna()}
    table = everybody[PLAYER].assign(seats=1, **states, **counts)[
        everybody["came"] | everybody.index.isin(answers["sitter"])
    ]
    table = table.astype(dict.fromkeys([*states, *counts], float))
    return table.groupby(PLAYER, sort=False).sum().astype(int).reset_index()


def exclusions(data: Data) -> pd.DataFrame:
    """For each app and reason, how many of the `rounds` (one seat in one round) the analyses leave out."""
    found = []
    for app in rounds.apps(data):
        rows = rounds.read(data, app).drop_duplicates(rounds.ROUND)
        found += [
            (app, reason, count, len(rows)) for reason, count in rows["excluded"].value_counts().items()
        ]
    return pd.DataFrame(found, columns=["app", "reason", "rounds", "of"])


def understanding(data: Data, rows: pd.DataFrame) -> pd.DataFrame:
    """For each arm of a game's `rows`: its quiz, and how many of a model's replies held no valid answer."""
    own = rows[[*SEAT, "arm", "sitter"]].drop_duplicates("sitter")
    asked = seats.quiz_answers(data)
    asked = seats.with_sitter(asked, data, asked["source"].isin(seats.BY_A_BOT))
    questions = (
        asked[~asked["source"].isin(NOT_CHOSEN)].groupby("sitter")["field"].nunique().rename("questions")
    )
    takers = own.merge(questions.reset_index())
    scored = seats.quizzes(data).dropna(subset="quiz_score").merge(takers)
    # A replaced seat's score is the person's, unless only the bot took the quiz.
    sums = scored[~scored.duplicated(SEAT, keep=False) | (scored["sitter"] < len(data.seats))].groupby("arm")
    table = own.groupby("arm", sort=False).size().to_frame("seats")
    table["quiz_takers"] = takers.groupby("arm").size().reindex(table.index, fill_value=0)
    table["quiz_seats"] = sums.size().reindex(table.index, fill_value=0)
    table["quiz_right"] = sums["quiz_score"].sum() / sums["questions"].sum()
    table["quiz_passed"] = sums["quiz_passed"].mean()
    used = data.light_calls[~data.light_calls["superseded"].fillna(False)]
    calls = seats.with_sitter(used, data, pd.Series(True, used.index))
    calls = calls[["sitter", "outcome"]].merge(own)
    for name, outcomes in {"replies": ["ok", *_UNUSABLE], "invalid": _UNUSABLE}.items():
        found = calls.loc[calls["outcome"].isin(outcomes), "arm"]
        table[name] = found.value_counts().reindex(table.index, fill_value=0)
    return table.reset_index()


def outcomes(data: Data) -> pd.DataFrame:
    """Requests by model and outcome."""
    return (
        seats.calls_by_model(data)
        .groupby(["dataset", "model", "outcome"])
        .size()
        .reset_index(name="requests")
    )


def cost(data: Data) -> pd.DataFrame:
    """By model. `cost_usd` leaves out the `unpriced` replies, whose price or usage is unknown."""
    calls = seats.calls_by_model(data)
    calls["unpriced"] = calls["cost_usd"].isna() & calls["outcome"].isin(["ok", *_UNUSABLE])
    grouped = calls.groupby(["dataset", "model"], sort=False)
    sums = grouped[["input_tokens", "cached_tokens", "output_tokens", "cost_usd"]].sum(min_count=1)
    served = seats.served_names(data)
    table = grouped.agg(
        requests=("outcome", "size"),
        unpriced=("unpriced", "sum"),
        median_seconds=("latency_seconds", "median"),
        first=("time", "min"),
        last=("time", "max"),
    )
    table.insert(0, "served_as", [", ".join(served.get(key, ())) for key in table.index])
    return table.join(sums).reset_index()
