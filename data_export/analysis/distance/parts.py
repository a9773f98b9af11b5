"""The distance from the lab in the report."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from data_export.analysis import distance, findings, flipvote, inference
from data_export.analysis.flipvote import FlipVote
from data_export.analysis.flipvote.charts import STAGE_NAMES, STAGE_TITLES
from data_export.analysis.parts import Parts
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Finding

_FLOOR = (
    "The floor is how far two independent samples with the lab's shares lie apart by chance, in the same "
    "cells and with the same numbers of choices. It takes choices as independent, so a distance above it is "
    "no proof of a difference; the test that respects matching groups decides."
)


def _away(row: Any) -> str:
    return (
        f"{words.number(row.mean_abs)} points from the lab's over {row.cells} of the 72 cells, where "
        f"chance alone gives {words.number(row.floor_abs)} (95% range {words.number(row.floor_low)} to "
        f"{words.number(row.floor_high)})"
    )


def headlines(totals: pd.DataFrame) -> list[Finding]:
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


def add(parts: Parts, distances: pd.DataFrame, game: FlipVote) -> None:
    others = distances[~distances["arm"].isin(game.lab_arms)]
    cut = charts.cut_note(others, "arm", charts.MOST_ROWS)
    parts.figure("distance", "Distance from the lab's choices", _chart(others), _FLOOR + cut)
    columns: dict[str, views.Cell] = {
        "Arm": "arm",
        "Stage": lambda row: STAGE_TITLES[row.stage],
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
        distances[distances["cells"] > 0].sort_values("stage", key=lambda c: c.map(list(STAGE_TITLES).index))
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


@canvas.drawing
def _chart(table: pd.DataFrame) -> Figure | None:
    """Each arm's distance from the lab on the range that chance gives."""
    table = charts.first(table[table["cells"] > 0], "arm", charts.MOST_ROWS)
    if table.empty:
        return None
    places = {arm: place for place, arm in enumerate(table["arm"].unique())}
    names = [canvas.label(arm) for arm in places]
    titles = {
        s: title for s, title in ({"all": "All cells"} | STAGE_NAMES).items() if s in set(table["stage"])
    }
    line = 0.14 + 0.15 * max(name.count("\n") + 1 for name in names)
    figure, axes = canvas.panels(len(titles), 4, len(places) * line + 0.4, sharex=True, sharey=True)
    for ax, (stage, title) in zip(axes, titles.items(), strict=True):
        own = table[table["stage"] == stage]
        y, width = own["arm"].map(places), own["floor_high"] - own["floor_low"]
        band = ax.barh(y, width, 0.5, own["floor_low"], color=canvas.BAND)
        ax.vlines(own["floor_abs"], y - 0.25, y + 0.25, color=canvas.MUTED, linewidth=1)
        [dot] = ax.plot(own["mean_abs"], y, **canvas.style(0) | {"linestyle": "none"}, clip_on=False)
        ax.set_title(title)
        ax.xaxis.grid(True)
        ax.locator_params("x", nbins=4)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set(
        ylim=(len(names) - 0.5, -0.5), xlim=(0, 1.1 * table[["mean_abs", "floor_high"]].max().max() + 1)
    )
    figure.supxlabel("Mean absolute difference from the lab, in points", fontsize=9.5, color=canvas.MUTED)
    canvas.legend(figure, {"Observed": dot, "Sampling floor, 95% range": band})
    return figure
