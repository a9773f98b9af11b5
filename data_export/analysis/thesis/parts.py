"""The thesis's tables in the report."""

from typing import Any

import pandas as pd

from data_export.analysis import distance, flipvote, inference, thesis
from data_export.analysis.flipvote import FlipVote
from data_export.analysis.flipvote.charts import STAGE_TITLES
from data_export.analysis.parts import Parts
from data_export.exhibits import views, words
from data_export.exhibits.content import Shown


def add(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    enough = game.of_kind("llm").query(f"clusters >= {inference.FEWEST_CLUSTERS}")
    cells, (baselines, controls) = flipvote.cells(game).merge(enough[["arm"]]), thesis.design(enough)
    tests, overview = thesis.t_tests(cells, baselines).query("cells > 0"), thesis.overview(game)
    caution = (
        "For comparison with Hutschemaekers (2024) only. These tests take the cells as independent and "
        "are not corrected, and the one against the lab rejects even for two samples of the same people."
    )

    def tested(row: Any) -> Shown:
        baseline = f"baseline p {words.p_value(row.p_baseline)}" if pd.notna(row.p_baseline) else ""
        return views.stacked(words.number(row.mean), f"lab p {words.p_value(row.p_lab)}", baseline)

    def by_stage(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(stage=table["stage"].map(STAGE_TITLES))

    absolute = by_stage(tests[tests["metric"] == "abs"])
    parts.table(
        "thesis_tests",
        "The thesis's t-tests on distances",
        tests,
        views.grid(absolute, "arm", "stage", tested),
        f"{caution} The floors are in the table of distances.",
        folded=True,
    )
    anova = thesis.anova(cells, controls)
    view = views.grid(
        by_stage(anova[anova["metric"] == "abs"]), "control", "stage", lambda row: words.p_value(row.p)
    )
    parts.table("thesis_anova", "The thesis's ANOVA within each control", anova, view, caution, folded=True)
    columns: dict[str, views.Cell] = {"Dataset": "dataset", "Model": "who", "Stage": "stage", "Arms": "arms"}
    for title, name in {
        "Smallest": "min_abs",
        "Mean": "mean_abs",
        "Largest": "max_abs",
        "Floor": "floor_abs",
    }.items():
        columns[title] = views.decimal(name)
    parts.table(
        "thesis_overview",
        "Distances over all of a model's arms",
        overview,
        views.view(by_stage(overview[overview["arms"] > 1]), columns),
        folded=True,
    )
    _beside_published(parts, game, lab)


def _beside_published(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    published = thesis.published()
    published.insert(0, "arm", "Thesis: " + published.pop("model") + ", " + published.pop("run"))
    own = []
    for each in (lab, game):
        totals = distance.distances(flipvote.cells(each)).query("stage == 'all'")
        own.append(
            thesis.scores(each).merge(
                totals[["arm", "cells", "mean_abs", "floor_abs"]].rename(columns={"mean_abs": "abs_all"})
            )
        )
    # The thesis's runs replay the lab's rows, so their cells have the lab's sizes and its floor.
    as_in_the_lab = own[0].iloc[0][["cells", "floor_abs"]]
    table = pd.concat([*own, published.assign(**as_in_the_lab)], ignore_index=True)
    names: dict[str, views.Cell] = {
        "Distance": lambda row: views.stacked(words.whole(row.abs_all), words.count(row.cells, "cell")),
        "Floor": "floor_abs",
        "Efficient, with ties as misses": "efficient",
        "Rational (−)": "rational_ad_interim_neg",
        "Rational (+)": "rational_ad_interim_pos",
        "Truth": "truth",
        "True sign": "true_sign",
        "No vote (−)": "sincere_negative",
        "Yes vote (+)": "sincere_positive",
    }
    note = (
        "In points and per cent, with (−) and (+) for the valuation's sign. The thesis's rows are as "
        "printed in Hutschemaekers (2024). As there, a pick between two equally good rules counts as not "
        "efficient."
    )
    parts.table(
        "thesis_scores",
        "Beside the thesis's published runs",
        table,
        {"Arm": "arm"} | names,
        note,
        folded=True,
    )
