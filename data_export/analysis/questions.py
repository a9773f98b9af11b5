"""Does a model understand, is it rational, is it like people?"""

import pandas as pd

from data_export.analysis import compare, inference, quality
from data_export.analysis.measured import Measured
from data_export.dataset.pooling import Data

DIFFERS, NOT_FOUND, UNTESTED, NO_PEOPLE = "differs", "no difference found", "too few groups", "no people"


def three_questions(
    data: Data, game: Measured, against_people: pd.DataFrame, distances: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each arm of a model. `against_people` has contrasts, as `compare`'s have.

    `differs_in`, `more_accurate` and `less_accurate` name the measures whose difference from people is
    significant after correction. `distances` adds the verdict of a test over all choices.
    """
    table = game.of_kind("llm")[["arm"]].merge(quality.understanding(data, game.rows))
    accuracy = [each.name for each in game.measures if each.accuracy]
    levels = compare.summary(game).pivot(index="arm", columns="measure", values="estimate")
    table = table.join(levels[[name for name in accuracy if name in levels]], on="arm")
    found = against_people[against_people["p_holm"] < inference.ALPHA]
    accurate = found[found["measure"].isin(accuracy)]
    lists = {
        "differs_in": found,
        "more_accurate": accurate[accurate["difference"] > 0],
        "less_accurate": accurate[accurate["difference"] < 0],
    }
    for name, own in lists.items():
        names = {arm: "; ".join(each.unique()) for arm, each in own.groupby("arm")["measure"]}
        table[name] = [names.get(arm, "") for arm in table["arm"]]
    tests = against_people[["arm", "p_holm"]]
    if distances is not None:
        totals = distances[(distances["stage"] == "all") & (distances["cells"] > 0)]
        tests = pd.concat([tests, totals[["arm", "p_holm"]]])
    smallest = tests.groupby("arm")["p_holm"].min()
    table["like_people"] = [_verdict(smallest.get(arm)) for arm in table["arm"]]
    return table


def _verdict(p: float | None) -> str:
    if p is None:
        return NO_PEOPLE
    return UNTESTED if pd.isna(p) else DIFFERS if p < inference.ALPHA else NOT_FOUND
