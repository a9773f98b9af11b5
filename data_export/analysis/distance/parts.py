"""The distance from the lab in the report."""

from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from data_export.analysis import distance, findings, flipvote, inference
from data_export.analysis.flipvote import FlipVote
from data_export.analysis.flipvote.charts import STAGE_NAMES
from data_export.analysis.parts import Parts
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Finding

_FLOOR = (
    "The floor is how far two samples of independent choices lie apart by chance. Choices within a group are "
    "not independent, so only the test says whether a distance is more than chance."
)


def _away(row: Any) -> str:
    return (
        f"{words.number(row.mean_abs)} points from the lab's over {row.cells} of the 72 cells, where "
        f"chance alone gives {words.number(row.floor_abs)} (95% range {words.number(row.floor_low)} to "
        f"{words.number(row.floor_high)})"
    )


def headlines(parts: Parts, distances: pd.DataFrame, against_lab: pd.DataFrame) -> list[Finding]:
    """One verdict for each arm, from its measures and its distance."""
    totals = parts.players(distances[distances["stage"] == distance.ALL])
    others = totals[~totals["note"].isin([distance.IS_THE_LAB, distance.TOOK_OVER])]
    if others.empty and (totals["note"] == distance.IS_THE_LAB).any():
        claim = "These are the 2021 lab's own choices, the yardstick for all other data."
        floor = words.number(totals["floor_abs"].iloc[0])
        return [Finding(claim, f"By chance alone, two such samples lie {floor} points apart.")]
    found = [_headline(parts, row, against_lab[against_lab["arm"] == row.arm]) for row in others.itertuples()]
    verdicts = [each.verdict for each in found if each.verdict]
    if len(found) <= findings.MOST_ARMS or not verdicts:
        return found[: findings.MOST_ARMS]
    solid = others[others["clusters"] >= inference.FEWEST_CLUSTERS]
    spans = (
        f"{' to '.join(dict.fromkeys(map(words.number, own['mean_abs'].agg(['min', 'max']))))} points for "
        f"{words.player(who)}"
        for who, own in solid.groupby("who", sort=False)
    )
    evidence = f"The mean distance from the lab's shares is {words.listed(spans)}. " if len(solid) else ""
    tests = against_lab[against_lab["arm"].isin(others["arm"])]
    evidence += f"{findings.margins(tests)} {findings.needs(tests) * (inference.UNDECIDED in verdicts)}"
    claim = f"Of {words.count(len(verdicts), 'comparison')} with the 2021 lab, {findings.counted(verdicts)}."
    return [Finding(claim, evidence.strip())]


def _headline(parts: Parts, total: Any, measures: pd.DataFrame) -> Finding:
    player = words.player(parts.player(total.arm))
    if not total.cells or measures.empty:
        return Finding(
            f"There is no comparison of {player} with the lab: they have no choice cell in common."
        )
    found = findings.contrast(measures, f"{player} and the 2021 lab")
    shares = f"The shares of rules picked lie {_away(total)}"
    if total.verdict != inference.DIFFERENT:
        return replace(found, evidence=f"{found.evidence} {shares}.")
    evidence = f"{shares}; {words.p_phrase(total.p_holm)}."
    if found.verdict == inference.DIFFERENT:
        evidence += f" {found.evidence}"
    return Finding(f"The rules picked by {player} differ from the lab's.", evidence, inference.DIFFERENT)


def add(parts: Parts, distances: pd.DataFrame, game: FlipVote) -> None:
    others = distances[~distances["arm"].isin(game.lab_arms)]
    cut = charts.cut_note(others, "arm", charts.MOST_ROWS)
    parts.figure("distance", "Distance from the lab's choices", _chart(_named(parts, others)), _FLOOR + cut)
    columns: dict[str, views.Cell] = {
        "Player": lambda row: parts.player(row.arm),
        "Distance": lambda row: views.stacked(words.number(row.mean_abs), words.count(row.cells, "cell")),
        "Floor": views.decimal("floor_abs"),
        "At most": views.decimal("at_most"),
        "Groups": lambda row: f"{words.whole(row.clusters)} and {words.whole(row.other_clusters)}",
        "Corrected p": views.test,
        "Verdict": views.verdict,
    }
    totals = others[(others["cells"] > 0) & (others["stage"] == distance.ALL)]
    view = views.view(totals.assign(binary=True, margin=totals["margin"] / 100), columns)
    note = (
        "In points. The test swaps whole matching groups with the lab, and “at most” is a cautious one-sided "
        "95% bound on the true distance. The file has each stage."
    )
    parts.table("distance_by_arm", "Distances and their tests", distances, view, note, folded=True)
    cells = flipvote.dataset_cells(game)
    floors = distance.distances(cells, "dataset")
    parts.table("cells", "Choice cells of each dataset as a whole", cells)
    parts.table(
        "distance", "Distance of each dataset as a whole", floors[["dataset", "stage", "mean_abs", "mean_sq"]]
    )
    parts.table("distance_floor", "Those distances with their cells and floors", floors)


def _named(parts: Parts, table: pd.DataFrame) -> pd.DataFrame:
    own = table.merge(parts.game.arms[["arm", "colour"]])
    return own.assign(arm=own["arm"].map(parts.player))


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
    styles = canvas.styles(table, "arm")
    line = 0.14 + 0.15 * max(name.count("\n") + 1 for name in names)
    figure, axes = canvas.panels(len(titles), 4, len(places) * line + 0.4, sharex=True, sharey=True)
    for ax, (stage, title) in zip(axes, titles.items(), strict=True):
        own = table[table["stage"] == stage]
        y, width = own["arm"].map(places), own["floor_high"] - own["floor_low"]
        band = ax.barh(y, width, 0.5, own["floor_low"], color=canvas.BAND)
        ax.vlines(own["floor_abs"], y - 0.25, y + 0.25, color=canvas.MUTED, linewidth=1)
        ax.scatter(
            own["mean_abs"], y, c=[styles[arm]["color"] for arm in own["arm"]], clip_on=False, zorder=3
        )
        ax.set_title(title)
        ax.xaxis.grid(True)
        ax.locator_params("x", nbins=4)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set(
        ylim=(len(names) - 0.5, -0.5), xlim=(0, 1.1 * table[["mean_abs", "floor_high"]].max().max() + 1)
    )
    figure.supxlabel("Mean absolute difference from the lab, in points", fontsize=9.5, color=canvas.MUTED)
    canvas.legend(figure, {"Sampling floor, 95% range": band})
    return figure
