"""Questionnaires: who answered under which conditions, their scores, and each subscale's reliability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from data_export.analysis import inference, seats, units
from data_export.analysis.measured import numbered
from data_export.dataset import columns
from data_export.dataset.pooling import Data
from data_export.game_rules import rules_of

APP = "survey_app"
if TYPE_CHECKING:
    from survey_app import rules
else:
    rules = rules_of(APP)

FORMAT = [
    *("instruction_template", "item_wording", "item_language", "label_style", "scale_order"),
    *("item_order", "items_per_page"),
]
# Factors whose names mean something to the analyses.
STEERING, UNSTEERED, OCCASION = "steering", "none", "occasion"
SEAT_FACTORS = [*seats.SEAT_SETTINGS, "persona"]

_WHO = [*seats.SEAT, "seat_kind", "who", "participant", "study", "cell"]


@dataclass(frozen=True)
class Answers:
    """A respondent is whoever sat in a seat: after a takeover, the person and the bot are two."""

    rows: pd.DataFrame  # respondent, item, subscale, reversed, response, scale_points and item_count
    respondents: pd.DataFrame  # by respondent: arm, cluster, dataset, STEERING, FORMAT and `design`
    design: Sequence[str] = ()  # the studies' other factors

    @cached_property
    def item_scores(self) -> pd.DataFrame:
        """With `score`. Of somebody who has not reached the last page, no subscale is known to be whole."""
        rows = self.rows
        whole = rows.groupby("respondent")["item"].transform("size") == rows["item_count"]
        known = rows.loc[whole & rows["response"].notna(), ["response", "reversed", "scale_points"]]
        scores = pd.Series(
            [rules.item_score(*row) for row in known.to_numpy(int).tolist()], known.index, float
        )
        return rows[["respondent", "item", "subscale"]].assign(score=scores).dropna(subset="subscale")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each respondent and subscale, with `score` and all that is known of the respondent."""
        items = self.item_scores
        values = items["score"].astype(object).where(items["score"].notna(), None).to_numpy()
        places = items.groupby(["respondent", "subscale"]).indices
        scores = pd.DataFrame(
            [(*key, rules.subscale_score(values[own].tolist())) for key, own in places.items()],
            columns=["respondent", "subscale", "score"],
        )
        types = {"respondent": int, "subscale": "str", "score": float}
        return scores.astype(types).join(self.respondents, on="respondent")

    @property
    def unsteered(self) -> pd.DataFrame:
        return self.scores[self.scores[STEERING].fillna(UNSTEERED) == UNSTEERED]


def answers(data: Data) -> Answers:
    rows = data[APP]
    rows = seats.with_sitter(rows, data, rows["seat_kind"] != "human").rename(
        columns={"sitter": "respondent"}
    )
    seen = rows.drop_duplicates("respondent").set_index("respondent")[["instrument", "scale_points", *FORMAT]]
    everybody = seats.sitters(data)
    who = everybody.loc[seen.index, [*_WHO, "matching_group", "described", "colour", *SEAT_FACTORS]].join(
        seen
    )
    standard = {column.name for column in [columns.DATASET, *columns.SESSIONS]}
    design = [name for name in data.sessions if name not in {*standard, *who, "model", "agent", STEERING}]
    sessions = data.sessions.set_index(seats.SESSION).reindex(columns=["seed", STEERING, *design])
    who = who.join(sessions, on=seats.SESSION).astype({STEERING: "string"})
    who["cluster"] = _clusters(who, units.copies(data, who))
    who["arm"] = who["who"] + (", " + who["instrument"] if who["instrument"].nunique() > 1 else "")
    kept = ["respondent", "item", "subscale", "reversed", "response", "scale_points", "item_count"]
    return Answers(rows[kept], who, design)


def _clusters(who: pd.DataFrame, copies: pd.Series) -> np.ndarray:
    """Seats that met in a game are one unit, and so is a bot that gets the same pages in several cells."""
    itself = pd.Series(who.index, who.index)
    pages = numbered(who, ["seed", "seat", *FORMAT]).where(who["seat_kind"] != "human", -1 - itself)
    person = (who["dataset"] + " " + who["participant"]).fillna(pages.astype("string"))
    # Studies with one seed give the same pages too, so these links cross datasets.
    return units.clusters(
        who.assign(dataset="", session=numbered(who, seats.SESSION), participant=person), copies
    )


def tallies(scores: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Answers.scores` that have a score, in the form that `inference` takes."""
    highest = scores.get("scale_points", np.nan)
    scale = {"lowest": 1, "highest": highest, "margin": (highest - 1) / 10}
    return scores[["arm", "subscale", "cluster"]].assign(
        n=1, total=scores["score"], binary=False, stratum=0, **scale
    )


def by_seat(given: Answers) -> pd.DataFrame:
    """A row for each respondent, and a column `score_NAME` for each subscale. It joins any game's table."""
    wide = given.scores.pivot(index="respondent", columns="subscale", values="score").add_prefix("score_")
    about = [*_WHO, "instrument", *FORMAT, STEERING, *given.design]
    return given.respondents[about].join(wide).sort_values(seats.SEAT, ignore_index=True)


def summary(given: Answers) -> pd.DataFrame:
    """Each subscale's mean, 95% interval, sample SD and alpha among an arm's unsteered respondents."""
    items = given.item_scores.set_index("respondent")
    rows = []
    for (arm, subscale), own in given.unsteered.groupby(["arm", "subscale"]):
        scored = own.dropna(subset="score")
        theirs = items[items.index.isin(scored["respondent"]) & (items["subscale"] == subscale)]
        matrix, score = theirs.pivot(columns="item", values="score"), scored["score"]
        counts = matrix.shape[1], len(scored), len(own) - len(scored)
        rows.append((arm, subscale, *counts, score.mean(), score.std(), cronbach_alpha(matrix)))
    table = pd.DataFrame(rows, columns=["arm", "subscale", "items", "n", "left_out", "mean", "sd", "alpha"])
    intervals = inference.estimates(tallies(given.unsteered.dropna(subset="score")), ["arm", "subscale"])
    return table.merge(intervals[["arm", "subscale", "clusters", "low", "high"]], how="left")


def cronbach_alpha(item_scores: pd.DataFrame) -> float:
    """From a row for each respondent. It takes two items, three respondents, and totals that vary."""
    respondents, items = item_scores.shape
    total = item_scores.sum(axis="columns").var()
    if items < 2 or respondents < 3 or not total > 0:
        return np.nan
    return float(items / (items - 1) * (1 - item_scores.var().sum() / total))


def profile_map(scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Respondents' places `x` and `y` on the first two principal components, and those axes' loadings.

    `scores` are of one instrument. Both frames are empty if they do not span two dimensions.
    """
    wide = scores.pivot(index="respondent", columns="subscale", values="score").dropna()
    centred = (wide - wide.mean()).to_numpy(float)
    if min(centred.shape) < 2 or np.linalg.matrix_rank(centred, tol=1e-9) < 2:
        return pd.DataFrame(columns=["x", "y"]), pd.DataFrame()
    _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    # An axis's sign is arbitrary, so its largest loading is made positive.
    axes = np.array([axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes[:2]])
    loadings = pd.DataFrame(axes, ["x", "y"], [f"loading_{name}" for name in wide])
    loadings.insert(0, "variance_share", lengths[:2] ** 2 / (lengths**2).sum())
    return pd.DataFrame(centred @ axes.T, wide.index, ["x", "y"]), loadings
