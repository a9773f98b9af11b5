"""Does a model understand, is it rational, is it like people?"""

import pandas as pd

from data_export.analysis import compare, inference, quality
from data_export.analysis.measured import Measured
from data_export.dataset.pooling import Data

NO_PEOPLE, NOT_COMPARED = "no people", "not compared"


def three_questions(
    data: Data, game: Measured, against_people: pd.DataFrame, distances: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each arm of a model. `against_people` has contrasts, as `compare`'s have.

    `differs_in`, `more_accurate` and `less_accurate` name the measures in which it is different from
    people. `like_people` is the verdict over all measures. `distances` adds one more test for a difference.
    """
    table = game.of_kind("llm")[["arm"]].merge(quality.understanding(data, game.rows))
    accuracy = [each.name for each in game.measures if each.accuracy]
    levels = compare.summary(game).pivot(index="arm", columns="measure", values="estimate")
    table = table.join(levels[[name for name in accuracy if name in levels]], on="arm")
    found = against_people[against_people["verdict"] == inference.DIFFERENT]
    accurate = found[found["measure"].isin(accuracy)]
    lists = {
        "differs_in": found,
        "more_accurate": accurate[accurate["difference"] > 0],
        "less_accurate": accurate[accurate["difference"] < 0],
    }
    for name, own in lists.items():
        names = {arm: "; ".join(each.unique()) for arm, each in own.groupby("arm")["measure"]}
        table[name] = [names.get(arm, "") for arm in table["arm"]]
    tests = against_people[["arm", "verdict"]]
    if distances is not None:
        totals = distances[(distances["stage"] == "all") & (distances["verdict"] == inference.DIFFERENT)]
        tests = pd.concat([tests, totals[["arm", "verdict"]]])
    verdicts = tests.groupby("arm")["verdict"].agg(inference.overall)
    otherwise = NOT_COMPARED if len(game.of_kind("human")) or distances is not None else NO_PEOPLE
    table["like_people"] = [verdicts.get(arm, otherwise) for arm in table["arm"]]
    return table
