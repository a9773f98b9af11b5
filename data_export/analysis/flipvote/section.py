"""Flip a Coin or Vote, beside the 2021 lab and the thesis's runs."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from data_export.analysis import compare, comparisons, design_parts, distance, flipvote, seats
from data_export.analysis.distance import parts as distance_parts
from data_export.analysis.flipvote import LAB, FlipVote
from data_export.analysis.flipvote.charts import STAGE_NAMES, treatment_name, webs
from data_export.analysis.parts import DOTS, Parts
from data_export.analysis.thesis import parts as thesis_parts
from data_export.dataset.pooling import Data
from data_export.exhibits import charts, views
from data_export.exhibits.content import Section

APPS, PAPERS = [flipvote.APP], ["thesis"]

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
    "mean squared standardised difference. The measures and these tests against the lab formed two families, "
    "each corrected at 2.5%; scripts, and the tests of single stages, were corrected apart."
)


def sections(data: Data) -> Iterator[Section]:
    game, lab = flipvote.measure(data), flipvote.lab()
    parts, summary = Parts("flipvote", game, data), compare.summary(game)
    distances, against_lab = distance.from_lab(game), flipvote.against_lab(game)
    # The lab's own choices are compared with the others above, and once is enough.
    others = replace(game, arms=game.arms[~game.arms["arm"].isin(game.lab_arms)])
    parts.findings += distance_parts.headlines(parts, distances, against_lab)
    comparisons.three_questions(parts, against_lab, distances, "the 2021 lab's people")
    distance_parts.add(parts, distances, game)
    alike = replace(lab, tallies=lab.tallies.merge(game.tallies[["measure", "stratum"]].drop_duplicates()))
    labs = compare.summary(alike).iloc[: 0 if game.lab_arms else None]
    tested = labs[labs["measure"].isin([each.name for each in game.measures if each.tested])]
    design_parts.means(parts, tested.assign(series=LAB, colour=seats.YARDSTICKS_COLOUR), folded=True)
    parts.measures(pd.concat([labs, summary], ignore_index=True), _MEASURES, main_only=True)
    columns: dict[str, views.Cell] = {"Player": lambda row: parts.player(row.arm), **comparisons.COLUMNS}
    note = "Each player minus the lab's people in the same treatments, pairs and stages."
    parts.table("against_lab", "Against the lab", against_lab, columns, note, folded=True)
    comparisons.add(parts, others)
    _shares(parts, game, lab)
    parts.table("surplus", "Realised surplus", flipvote.surplus(game))
    first = len(parts.blocks)
    _webs(parts, game, lab)
    thesis_parts.add(parts, game, lab)
    parts.keep_for(PAPERS[0], first)
    parts.planning()
    yield Section("flipvote", "Flip a Coin or Vote", parts.blocks, parts.findings, _INTRO, _METHODS)


def _shares(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    cells, lab_cells = flipvote.cells(game), flipvote.cells(lab)
    own = cells[~cells["arm"].isin(game.lab_arms)].merge(game.arms[["arm", "colour"]])
    yardstick = lab_cells.merge(cells[flipvote.CELL].drop_duplicates()).assign(colour=seats.YARDSTICKS_COLOUR)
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
            axis="Share that picked the first-named rule",
            order=sorted(both["pair"].unique()),
        )
        title = "Which rule was picked" + (
            f", arms {start + 1} to {min(start + _ARMS_IN_A_FIGURE, len(arms))} of {len(arms)}"
            if len(arms) > _ARMS_IN_A_FIGURE
            else ""
        )
        parts.figure(f"shares_{number}", title, svg, DOTS, folded=True)
    parts.table("cells_by_arm", "The choice cells", cells)


def _webs(parts: Parts, game: FlipVote, lab: FlipVote) -> None:
    own, lab_cells = flipvote.cells(game), flipvote.cells(lab)
    own = own[~own["arm"].isin(game.lab_arms)]
    named = own.merge(game.arms[["arm", "dataset", "who", "colour"]])
    if game.arms["dataset"].nunique() > 1:
        named["who"] = named["who"] + " (" + named["dataset"] + ")"
    note = (
        "The plot of Hutschemaekers (2024). Each axis runs from 0 at the centre to 100% for the first-named "
        "rule. Where a player has several arms, the line is their mean and the shade their range."
    )
    parts.figure("webs", "The same shares on six axes", webs(named, lab_cells), note, folded=True)


def _in_order(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.assign(place=cells["stage"].map(flipvote.STAGES.index)).sort_values(
        ["treatment", "place", "pair"], kind="stable"
    )
    names = [
        f"{treatment_name(name)}, {STAGE_NAMES[stage].lower()}"
        for name, stage in cells[["treatment", "stage"]].values
    ]
    return cells.assign(panel=pd.array(names, dtype="str"))
