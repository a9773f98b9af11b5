"""Which seats are independent of each other."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from data_export.analysis.measured import numbered
from data_export.analysis.seats import SEAT, SESSION
from data_export.dataset.links import components
from data_export.dataset.pooling import Data, once


def clusters(rows: pd.DataFrame, *links: pd.Series) -> np.ndarray:
    """A number for each row. Matching groups that share a participant, or a value of a link, are one.

    Seats whose matching group is unknown can all have met within their session.
    """
    group = numbered(rows, [*SESSION, "matching_group"])
    person = numbered(rows, ["dataset", "participant"]).where(rows["participant"].notna())

    def shared() -> Iterator[tuple[Hashable, int]]:
        for number, link in enumerate([person, *links]):
            known = pd.DataFrame({"link": link, "group": group}).dropna().drop_duplicates()
            yield from (((number, value), own) for value, own in known.itertuples(index=False))

    return group.map(components(range(group.nunique()), shared())).to_numpy(int)


def copies(data: Data, rows: pd.DataFrame) -> pd.Series:
    """For the rows of a seat that only repeats another, a number that they share.

    A model with temperature 0 or a fixed seed, given the same pages, draws nothing anew. That makes copies
    of matching groups without a person and without a model that does draw.
    """
    own = rows[SEAT].merge(_conversations(data), how="left", on=SEAT).set_axis(rows.index)
    draws = own["draws"].groupby(numbered(rows, [*SESSION, "matching_group"])).transform("any")
    return own["conversation"].mask(draws)


@once
def _conversations(data: Data) -> pd.DataFrame:
    table = data.seats[[*SEAT, "seat_kind", "model", "model_seed"]].copy()
    greedy = data.seats[["temperature", "top_p"]].eq(0).fillna(False).any(axis="columns")
    fixed = (table["seat_kind"] == "llm") & (greedy | table["model_seed"].notna())
    # A reason in other words is no other decision, so the replies themselves do not count.
    heard: dict[Hashable, int] = defaultdict(int)
    for name, call in data.stored_calls() if fixed.any() else ():
        if call["outcome"] == "ok" and not call.get("superseded"):
            key = (name, call["session"], call["seat"])
            heard[key] = hash((heard[key], *(m["id"] for m in call["messages"] if m["role"] != "assistant")))
    answers = (
        data.decisions.merge(table.loc[fixed, SEAT]).groupby(SEAT)["value"].agg(lambda own: hash(tuple(own)))
    )
    keys = list(table[SEAT].itertuples(index=False, name=None))
    table["heard"] = pd.array([heard.get(key) for key in keys], "Int64")
    table["answers"] = pd.array([answers.get(key) for key in keys], "Int64")
    table["model_seed"] = table["model_seed"].mask(greedy)
    same = ["model", "model_seed", "heard", "answers"]
    repeated = (
        fixed
        & table["heard"].notna()
        & table[fixed].duplicated(same, keep=False).reindex(table.index, fill_value=False)
    )
    asked = (
        table[SEAT].merge(data.decisions[SEAT].drop_duplicates(), how="left", indicator=True)["_merge"]
        == "both"
    )
    return table[SEAT].assign(
        conversation=numbered(table, same).where(repeated),
        draws=(table["seat_kind"] == "human") | ((table["seat_kind"] == "llm") & asked & ~greedy & ~repeated),
    )


def of_app(data: Data, rows: pd.DataFrame) -> np.ndarray:
    """`clusters` of an app's rows. Seats that play it alone may have met in the session's first game."""
    alone = rows.groupby([*SESSION, "matching_group"], dropna=False)["seat"].transform("nunique") == 1
    first = rows[SEAT].merge(data.seats[[*SEAT, "matching_group"]], how="left").set_axis(rows.index)
    met = numbered(first, [*SESSION, "matching_group"]).where(alone & first["matching_group"].notna())
    return clusters(rows, copies(data, rows), met)
