"""Flip a Coin or Vote, beside the 2021 lab and the thesis's runs."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from data_export.analysis import compare, distance, findings, flipvote
from data_export.analysis.distance import parts as distance_parts
from data_export.analysis.flipvote import LAB, FlipVote
from data_export.analysis.flipvote.charts import STAGE_NAMES, treatment_name, webs
from data_export.analysis.parts import DOTS, INTERVALS, Parts
from data_export.analysis.thesis import parts as thesis_parts
from data_export.dataset.pooling import Data
from data_export.exhibits import charts, views, words
from data_export.exhibits.content import Section

APPS = [flipvote.APP]

_ARMS_IN_A_FIGURE, _MOST_FIGURES = 4, 4
_INTRO = (
    "The yardstick is the lab experiment of Hoffmann and Renes (2021): 150 people in 15 matching groups. The "
    "rules are AGV (stated valuations), SM (majority vote), NSQ (no project) and RAND (coin flip). A choice "
    "cell is one pair of rules in one treatment and stage; the lab has 72."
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
    parts.findings += distance_parts.headlines(parts.players(distances[distances["stage"] == distance.ALL]))
    parts.three_questions(data, against_lab, distances, "the 2021 lab's people")
    distance_parts.add(parts, distances, game)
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
    thesis_parts.add(parts, game, lab)
    parts.planning()
    parts.arms()
    yield Section("flipvote", "Flip a Coin or Vote", parts.blocks, parts.findings, _INTRO, _METHODS)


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
    parts.figure("webs", "The same shares on six axes", webs(named, lab_cells), note, folded=True)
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
