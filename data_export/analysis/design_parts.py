"""The section that any app gets, with the tables and figures of its design."""

import re
from typing import Any

import pandas as pd

from data_export.analysis import compare, comparisons, design, general
from data_export.analysis.arms import CELL_NAME
from data_export.analysis.measured import Measured
from data_export.analysis.parts import DOTS, INTERVALS, Parts
from data_export.analysis.plan import COMPOSITION
from data_export.dataset.pooling import Data
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Cell, Prose, Section

_MOST_HEADLINES, _MOST_MEASURES, _MOST_TREATMENTS = 3, 6, 4
_ORDER = {"human": 0, "mixed": 1, "bot": 2}
_FIELDS = (
    "Each decision of this app, by role: a number gives its mean, and a choice each option's share. An "
    "[analysis] table in the study file puts your own outcomes here."
)
_METHODS = (
    "Regressions are least squares with errors clustered by independent group, and rank tests are on group "
    "means; neither is corrected, and no verdict rests on them."
)


def section(data: Data, app: str, name: str, game: Measured, title: str = "") -> Section:
    # An app on somebody else's server can have any name, and this one becomes a file's.
    name = name if re.fullmatch(r"\w{1,60}", name, re.ASCII) else str(general.apps(data).index(app) + 1)
    declared, summary = general.outcomes(data).get(app, {}), compare.summary(game)
    parts = Parts(f"app_{name}", game, data, declared=bool(declared))
    means(parts)
    against_people = comparisons.add(parts)
    if not (declared and any(each.verdict for each in parts.findings)):
        for measure in [each for each in game.measures if each.tested][:_MOST_HEADLINES]:
            parts.levels(summary, measure.name)
    _curves(parts)
    _regression(parts)
    comparisons.three_questions(parts, against_people)
    parts.table("measures", "All measures", summary)
    parts.table("observations", "Every value, with its independent group", design.observations(game))
    parts.planning()
    if declared:
        parts.blocks.append(
            Prose("Outcomes", bullets=[f"{parts.plan.label(key)}: {text}" for key, text in declared.items()])
        )
    methods = _METHODS if len(game.tallies) else ""
    return Section(
        parts.name,
        title or parts.plan.label(app),
        parts.blocks,
        parts.findings,
        "" if declared else _FIELDS,
        methods,
    )


def _described(parts: Parts, table: pd.DataFrame) -> pd.DataFrame:
    """With `treatment`, `player` and `series` in words, sorted as a paper's table is."""
    arms = [parts.arm[name] for name in table["arm"]]
    table = parts.labelled(table).assign(
        treatment=[
            words.capital(", ".join(parts.condition(*item) for item in arm.treatment.items())) for arm in arms
        ],
        player=[parts.player(arm.arm, ()) for arm in arms],
        colour=[arm.colour for arm in arms],
        groups=[
            comparisons.composition_name(parts, kind) if pd.notna(kind) else "" for kind in table[COMPOSITION]
        ],
    )
    table = table.astype(dict.fromkeys(["treatment", "player", "groups"], "str"))
    several = table.groupby("player")["groups"].transform("nunique") > 1
    table["series"] = table["player"].mask(several, table["player"] + " in " + table["groups"])
    order = table.assign(first=pd.factorize(table["treatment"])[0], second=table[COMPOSITION].map(_ORDER))
    return table.loc[order.sort_values(["first", "second"], kind="stable").index]


def means(parts: Parts, yardstick: pd.DataFrame | None = None, *, folded: bool = False) -> None:
    """`yardstick` has more rows for the figure, with a `series` and a `colour`."""
    table = design.means(parts.game)
    shown = _described(parts, table)
    drawn = shown if yardstick is None else pd.concat([yardstick.assign(treatment=""), shown])
    drawn = drawn.assign(row=drawn["treatment"].mask(drawn["treatment"] == "", drawn["series"]))
    rows = "row" if drawn["treatment"].any() else "series"
    cut = charts.cut_note(drawn, "treatment", charts.MOST_ROWS) + charts.cut_note(
        drawn, "measure", charts.MOST_PANELS
    )
    cut += charts.cut_note(drawn.rename(columns={"series": "line"}), "line", canvas.MOST_SERIES)
    parts.figure("measures", "Means", charts.dots(drawn, rows, "measure", "series"), DOTS + cut)
    cells = {(row.arm, row.groups, row.measure): views.estimate(row) for row in shown.itertuples()}

    def cell(measure: str) -> Cell:
        return lambda row: cells.get((row.arm, row.groups, measure), words.MISSING)

    columns: dict[str, Cell] = {
        "Treatment": "treatment",
        "Composition": lambda row: words.capital(row.groups),
        "Player": "player",
    }
    for measure in parts.labelled(table)["measure"].unique():
        columns[f"{measure} " if measure in columns else measure] = cell(measure)
    view = views.view(shown.drop_duplicates(["arm", "groups"]), columns)
    levels = pd.DataFrame([parts.arm[name].treatment for name in table["arm"]]).rename(
        columns={CELL_NAME: "cell"}
    )
    described = table.merge(parts.game.arms[["arm", "seat_kind", "who"]], how="left").join(
        levels.add_prefix("treatment_")
    )
    note = f"{INTERVALS} Compositions are as assigned."
    parts.table(
        "means", "Means by treatment, composition and player", described, None if folded else view, note
    )


def _panels(
    parts: Parts, table: pd.DataFrame, along: str
) -> tuple[dict[str, tuple[pd.DataFrame, str, str]], int, str]:
    """A row of panels for each measure and a column for each treatment, their number, and what is cut."""
    shown = _described(parts, parts.players(table))
    cut = charts.cut_note(shown, "measure", _MOST_MEASURES) + charts.cut_note(
        shown, "treatment", _MOST_TREATMENTS
    )
    shown = charts.first(charts.first(shown, "measure", _MOST_MEASURES), "treatment", _MOST_TREATMENTS)
    treatments = shown["treatment"].unique()
    panels = {}
    for measure in shown["measure"].unique():
        for treatment in treatments:
            own = shown[(shown["measure"] == measure) & (shown["treatment"] == treatment)]
            axis = "Round" if along == "round" else measure
            panels[f"{measure}\n{treatment}".strip()] = (own.assign(arm=own["series"]), along, axis)
    return panels, len(treatments) if len(treatments) > 1 else 0, cut


def _curves(parts: Parts) -> None:
    table = design.by_round(parts.game)
    panels, columns, cut = _panels(parts, table, "round")
    parts.figure(
        "by_round", "By round", charts.curves(panels, columns=columns), f"Shades are 95% intervals.{cut}"
    )
    parts.table("by_round", "Means by round", table)
    table = design.distributions(parts.game)
    steps = table.assign(estimate=table["at_most"], low=table["at_most"], high=table["at_most"], binary=True)
    panels, columns, cut = _panels(parts, steps, "value")
    note = f"The share of decisions at or below each value.{cut}"
    parts.figure(
        "distributions",
        "Distributions",
        charts.curves(panels, columns=columns, steps=True),
        note,
        folded=True,
    )
    parts.table("distributions", "Cumulative distributions", table)


def _regression(parts: Parts) -> None:
    table = design.regression(parts.game)

    def term(row: Any) -> str:
        if row.factor in (
            names := {"constant": "Constant", "round": "Round, from the first", "player": row.who}
        ):
            return str(names[row.factor])
        what = "mixed group" if row.factor == COMPOSITION else parts.condition(row.factor, row.level)
        return words.capital(what) + f" × {row.who}" * bool((table["factor"] == "player").any())

    def cell(row: Any) -> views.Shown:
        if row.factor == "count":
            return words.whole(row.coefficient)
        error = (
            ""
            if pd.isna(row.se)
            else f"({words.number(row.se, 3)}), {words.p_phrase(row.p).removeprefix('corrected ')}"
        )
        return views.stacked(words.number(row.coefficient, 3), error)

    shown = parts.labelled(table).assign(term=[term(row) for row in table.itertuples()])
    fits = shown.drop_duplicates("measure").assign(factor="count")
    sizes = [
        fits.assign(term=title, coefficient=fits[name])
        for title, name in {"Decisions": "n", "Independent groups": "clusters"}.items()
    ]
    view = (
        views.grid(pd.concat([shown, *sizes]), "term", "measure", cell) if table["se"].notna().any() else None
    )
    note = (
        "Least squares, with errors clustered by independent group and uncorrected p-values. With few groups "
        "these errors are too small, so the verdicts do not rest on them."
    )
    parts.table("regression", "Regression", table, view, note, folded=not parts.declared)
