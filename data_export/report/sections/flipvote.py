"""Flip a Coin or Vote, beside the 2021 lab and the thesis's runs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from data_export.analysis import compare, distance, flipvote, inference, thesis
from data_export.analysis.flipvote import LAB, FlipVote
from data_export.dataset.pooling import Data
from data_export.report import charts, findings, flipvote_charts, views, words
from data_export.report.content import Finding, Section
from data_export.report.flipvote_charts import STAGE_NAMES, treatment_name
from data_export.report.shared import DOTS, INTERVALS, Parts

APPS = [flipvote.APP]

_ARMS_IN_A_FIGURE, _MOST_FIGURES = 4, 4
_STAGES = {distance.ALL: "All"} | STAGE_NAMES
_INTRO = (
    "The yardstick is the lab experiment of Hoffmann and Renes (2021): 150 people in 15 matching groups. The "
    "rules are AGV (stated valuations), SM (majority vote), NSQ (no project) and RAND (coin flip). A choice "
    "cell is one pair of rules in one treatment and stage; the lab has 72."
)
_FLOOR = (
    "The floor is how far two independent samples with the lab's shares lie apart by chance, in the same "
    "cells and with the same numbers of choices. It takes choices as independent, so a distance above it is "
    "no proof of a difference; the test that respects matching groups decides."
)
_MEASURES = (
    "A choice is efficient if its rule has the higher expected surplus for the group, and rational if, "
    "knowing the valuation, it has the highest expected own payoff. The lab's values are for the "
    "treatments, pairs and stages in these data. "
)
_METHODS = (
    "Choices of rule in Flip a Coin or Vote were compared with those of Hoffmann and Renes (2021) by the "
    "mean absolute difference of shares over the cells that both have, and by a permutation test "
    f"({distance.PERMUTATIONS:,} draws) that exchanges whole matching groups within treatments, on the "
    "mean squared standardised difference."
)


def sections(data: Data) -> Iterator[Section]:
    game, lab = flipvote.measure(data), flipvote.lab()
    parts, summary = Parts("flipvote", game), compare.summary(game)
    distances, against_lab = distance.from_lab(game), flipvote.against_lab(game)
    if (players := parts.players(against_lab))["p"].isna().all():
        parts.findings += findings.levels(parts.players(summary), "Efficient choice")
    parts.findings += _distance_findings(parts.players(distances[distances["stage"] == distance.ALL]))
    parts.three_questions(data, against_lab, distances)
    _distances(parts, distances, game)
    _shares(parts, game, lab)
    if not game.lab_arms:
        alike = lab.tallies.merge(game.tallies[["measure", "stratum"]].drop_duplicates())
        summary = pd.concat([compare.summary(replace(lab, tallies=alike)), summary], ignore_index=True)
    parts.measures(summary, LAB, _MEASURES, folded=True)
    if players["p"].notna().any():
        parts.findings += findings.contrasts(
            players, "these players and the lab", lambda arm, _: findings.both(arm, "the lab")
        )
    note = "Scripts are corrected apart from the others."
    parts.contrast("against_lab", "Each arm against the lab", against_lab, ("Value", LAB), note)
    parts.mixed_groups()
    parts.against_people(
        compare.against_people(replace(game, arms=game.arms[~game.arms["arm"].isin(game.lab_arms)]))
    )
    parts.between_arms(compare.between_arms(game))
    _surplus(parts, game, lab)
    _thesis(parts, game, lab)
    parts.planning()
    parts.arms()
    yield Section("flipvote", "Flip a Coin or Vote", parts.blocks, parts.findings, _INTRO, _METHODS)


def _away(row: Any) -> str:
    return (
        f"{words.number(row.mean_abs)} points from the lab's over {row.cells} of the 72 cells, where "
        f"chance alone gives {words.number(row.floor_abs)} (95% range {words.number(row.floor_low)} to "
        f"{words.number(row.floor_high)})"
    )


def _distance_findings(totals: pd.DataFrame) -> list[Finding]:
    others = totals[totals["note"] != distance.IS_THE_LAB]
    if others.empty and len(totals):
        claim = "These are the 2021 lab's own choices, the yardstick for all other data."
        floor = words.number(totals["floor_abs"].iloc[0])
        return [Finding(claim, f"By chance alone, two such samples lie {floor} points apart.")]
    known = others[others["cells"] > 0]
    if 0 < len(known) <= findings.MOST_ARMS and known["clusters"].max() < inference.FEWEST_CLUSTERS:
        claim = "Too few matching groups to say whether the rules picked here differ from the lab's."
        each = " ".join(
            f"The shares of {words.player(row.arm)} lie {_away(row)}." for row in known.itertuples()
        )
        return [
            Finding(
                claim,
                f"{each} No arm has more than {words.count(known['clusters'].max(), 'matching group')}; "
                f"{findings.NEEDS}.",
            )
        ]
    if len(known) <= findings.MOST_ARMS:
        return [_distance_finding(row) for row in others.head(2 * findings.MOST_ARMS).itertuples()]
    near, *_, far = known.sort_values("mean_abs").itertuples()
    tested, differing = known["p"].count(), (known["p_holm"] < inference.ALPHA).sum()
    claim = (
        f"In {differing} of {words.count(tested, 'tested arm')}, the choice of rule differs from the lab's."
    )
    if not tested:
        claim = f"None of the {len(known)} arms has enough matching groups for a test against the lab."
    return [
        Finding(
            claim,
            f"The closest is {near.arm}: its shares lie {_away(near)}. The farthest is {far.arm}: "
            f"{_away(far)}.",
        )
    ]


def _distance_finding(row: Any) -> Finding:
    if not row.cells:
        return Finding(f"{row.arm}: no comparison with the lab, which played other valuations.")
    picks = f"rules picked by {words.player(row.arm)}"
    basis = f"{words.count(row.clusters, 'matching group')} against the lab's {row.other_clusters}"
    if pd.isna(row.p):
        claim = f"Too few matching groups to say whether the {picks} differ from the lab's."
        needs = (
            f"{findings.NEEDS}, and more if they are spread over treatments"
            if min(row.clusters, row.other_clusters) >= inference.FEWEST_CLUSTERS
            else findings.NEEDS
        )
        return Finding(claim, f"The shares lie {_away(row)}. That is {basis}; {needs}.")
    evidence = f"The shares lie {_away(row)}; {words.p_phrase(row.p_holm)} with {basis}."
    if row.p_holm < inference.ALPHA:
        return Finding(f"The {picks} differ from the lab's.", evidence)
    return Finding(
        f"The {picks} cannot be told apart from the lab's.", f"{evidence} That is no proof of likeness."
    )


def _distances(parts: Parts, distances: pd.DataFrame, game: FlipVote) -> None:
    others = distances[~distances["arm"].isin(game.lab_arms)]
    cut = charts.cut_note(others, "arm", charts.MOST_ROWS)
    parts.figure(
        "distance", "Distance from the lab's choices", flipvote_charts.distances(others), _FLOOR + cut
    )
    columns: dict[str, views.Cell] = {
        "Arm": "arm",
        "Stage": lambda row: _STAGES[row.stage],
        "Cells": lambda row: views.stacked(str(row.cells), f"n {words.whole(row.n)}"),
        "Distance": lambda row: words.number(row.mean_abs),
        "Floor": lambda row: views.stacked(
            words.number(row.floor_abs), f"{words.number(row.floor_low)} to {words.number(row.floor_high)}"
        ),
        "Squared": lambda row: views.stacked(words.whole(row.mean_sq), f"floor {words.whole(row.floor_sq)}"),
        "Groups": lambda row: views.stacked(
            words.whole(row.clusters), f"lab {words.whole(row.other_clusters)}"
        ),
        "Corrected p": views.test,
    }
    shown = game.ordered(
        distances[distances["cells"] > 0].sort_values("stage", key=lambda c: c.map(list(_STAGES).index))
    )
    note = (
        "The test swaps whole matching groups between the arm and the lab. The floor treats choices as "
        "independent, so it is a lower bound. Totals and stages are corrected as two families, and "
        "scripts apart."
    )
    parts.table(
        "distance_by_arm",
        "Distances and their tests",
        distances,
        views.view(shown, columns),
        note,
        folded=True,
    )
    cells = flipvote.dataset_cells(game)
    floors = distance.distances(cells, "dataset")
    parts.table("cells", "Choice cells of each dataset as a whole", cells)
    parts.table(
        "distance", "Distance of each dataset as a whole", floors[["dataset", "stage", "mean_abs", "mean_sq"]]
    )
    parts.table("distance_floor", "Those distances with their cells and floors", floors)


def _shares(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    cells, lab_cells = flipvote.cells(game), flipvote.cells(lab)
    own = cells[~cells["arm"].isin(game.lab_arms)]
    yardstick = lab_cells.merge(cells[flipvote.CELL].drop_duplicates())
    arms = list(own["arm"].unique())
    for number, start in enumerate(range(0, max(len(arms), 1), _ARMS_IN_A_FIGURE)[:_MOST_FIGURES], 1):
        both = _in_order(
            pd.concat([yardstick, own[own["arm"].isin(arms[start : start + _ARMS_IN_A_FIGURE])]])
        )
        columns = both["stage"].nunique()
        svg = charts.dots(
            both,
            "pair",
            "panel",
            "arm",
            columns=columns,
            people=LAB,
            axis="Share that picked the first-named rule",
            order=sorted(both["pair"].unique()),
        )
        title = "Which rule was picked" + (
            f", arms {start + 1} to {min(start + _ARMS_IN_A_FIGURE, len(arms))} of {len(arms)}"
            if len(arms) > _ARMS_IN_A_FIGURE
            else ""
        )
        parts.figure(f"shares_{number}", title, svg, DOTS, folded=number > 1)
    named = own.merge(game.arms[["arm", "dataset", "who"]])
    if game.arms["dataset"].nunique() > 1:
        named["who"] = named["who"] + " (" + named["dataset"] + ")"
    note = (
        "The plot of Hutschemaekers (2024). Each axis runs from 0 at the centre to 100% for the first-named "
        "rule. Where a player has several arms, the line is their mean and the shade their range."
    )
    parts.figure(
        "webs", "The same shares on six axes", flipvote_charts.webs(named, lab_cells), note, folded=True
    )
    shown = _in_order(pd.concat([yardstick, own]))
    view = views.grid(shown.assign(cell=shown["panel"] + ": " + shown["pair"]), "cell", "arm")
    parts.table("cells_by_arm", "The choice cells", cells, view, INTERVALS, folded=True)


def _in_order(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.assign(place=cells["stage"].map(flipvote.STAGES.index)).sort_values(
        ["treatment", "place", "pair"], kind="stable"
    )
    names = [
        f"{treatment_name(name)}, {STAGE_NAMES[stage].lower()}"
        for name, stage in cells[["treatment", "stage"]].values
    ]
    return cells.assign(panel=pd.array(names, dtype="str"))


def _surplus(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    table = flipvote.surplus(game)
    yardstick = flipvote.surplus(lab).merge(table[["treatment", "rule"]].drop_duplicates())
    shown = pd.concat([yardstick, table[~table["arm"].isin(game.lab_arms)]]).sort_values(
        ["treatment", "rule"], kind="stable"
    )
    shown["case"] = [
        f"{treatment_name(row.treatment)}, {row.rule}"
        + (f" (in theory {words.number(row.expected, 2)})" if pd.notna(row.expected) else "")
        for row in shown.itertuples()
    ]
    note = (
        "The mean payoff of a group of three; n counts such groups. Those with a timeout or fallback are "
        "left out. A group of several arms bears all their names."
    )
    parts.table("surplus", "Realised surplus", table, views.grid(shown, "case", "arm"), note, folded=True)


def _thesis(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    enough = game.of_kind("llm").query("clusters >= @inference.FEWEST_CLUSTERS")
    cells, (baselines, controls) = flipvote.cells(game).merge(enough[["arm"]]), thesis.design(enough)
    tests, overview = thesis.t_tests(cells, baselines).query("cells > 0"), thesis.overview(game)
    caution = (
        "For comparison with Hutschemaekers (2024) only. These tests take the cells as independent and "
        "are not corrected, and the one against the lab rejects even for two samples of the same people."
    )

    def tested(row: Any) -> str:
        baseline = f"baseline p {words.p_value(row.p_baseline)}" if pd.notna(row.p_baseline) else ""
        return views.stacked(words.number(row.mean), f"lab p {words.p_value(row.p_lab)}", baseline)

    def by_stage(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(stage=table["stage"].map(_STAGES))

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
        "Efficient": "efficient",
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
        views.view(table, {"Arm": "arm"} | names),
        note,
        folded=True,
    )
