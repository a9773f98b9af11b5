"""What collects a game's section, and the names that it gives to arms and measures."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from data_export.analysis import compare, findings, inference, plan
from data_export.analysis.arms import CELL_NAME, DESCRIPTION, SEAT_PART
from data_export.analysis.measured import Measured
from data_export.dataset.pooling import Data
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Block, Cell, Figure, Finding, Shown, Table

KIND_NAMES = {"human": "People", "llm": "Models", "scripted": "Scripts"}
INTERVALS = (
    "Below each value are its 95% interval, the number of decisions, and the number of independent groups. "
    f"With fewer than {inference.FEWEST_CLUSTERS} groups there is no interval."
)
DOTS = (
    f"Lines are 95% intervals. A mark without one rests on fewer than {inference.FEWEST_CLUSTERS} "
    "independent groups, or on groups that do not vary."
)


def is_wanted(data: Data, paper: str) -> bool:
    """A paper's own tables are for its presets, which bear its name, and for those who ask."""
    names = (str(study.get(key, "")) for study in plan.studies(data) for key in ("name", "extends"))
    return paper in plan.of(data).papers or any(f"{name}-".startswith(f"{paper}-") for name in names)


def for_paper(data: Data, paper: str, blocks: Sequence[Block]) -> list[Block]:
    """Unless the paper is wanted, only its tables' files are left."""
    if is_wanted(data, paper):
        return list(blocks)
    return [replace(block, view=None) for block in blocks if isinstance(block, Table)]


@dataclass
class Parts:
    """`name` begins the names of the section's files."""

    name: str
    game: Measured
    data: Data
    blocks: list[Block] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    declared: bool = False  # its measures are the study's own outcomes

    @cached_property
    def plan(self) -> plan.Plan:
        return plan.of(self.data)

    @cached_property
    def arm(self) -> dict[str, Any]:
        return {each.arm: each for each in self.game.arms.itertuples()}

    def table(
        self,
        name: str,
        title: str,
        data: pd.DataFrame,
        view: pd.DataFrame | Mapping[str, Cell] | None = None,
        note: str = "",
        *,
        folded: bool = False,
    ) -> None:
        self.blocks.append(Table(f"{self.name}_{name}", title, data, view, note, folded))

    def figure(
        self, name: str, title: str, drawing: canvas.Drawing, note: str, *, folded: bool = False
    ) -> None:
        self.blocks.append(Figure(f"{self.name}_{name}", title, drawing, note, folded))

    def keep_for(self, paper: str, since: int) -> None:
        """The blocks from this place on are the paper's own."""
        self.blocks[since:] = for_paper(self.data, paper, self.blocks[since:])

    def players(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of people and models. Scripts make findings only where nobody else played."""
        table = table.merge(self.game.arms[["arm", "who", "colour"]])
        real = table[table["arm"].isin(self.game.of_kind("human", "llm")["arm"])]
        return real if len(real) else table

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(measure=table["measure"].map(self.plan.label).astype("str"))

    def condition(self, factor: str, level: str) -> str:
        """In words, such as "with chat" or "multiplier 3"."""
        name = words.lowered(self.plan.label(factor))
        if factor == CELL_NAME:
            return self.plan.labels.get(level, level)
        plain = {"true": f"with {name}", "false": f"without {name}"}.get(level, f"{name} {level}")
        return self.plan.labels.get(f"{factor} = {level}", plain)

    def player(self, arm: str, shown: Collection[str] | None = None) -> str:
        """Who plays in an arm, with the parts in `shown`, or else with all."""
        own = self.arm[arm]
        details = [own.dataset] if self.game.arms["dataset"].nunique() > 1 else []
        details += [
            self.condition(name, level)
            for name, level in own.parts.items()
            if level and (shown is None or name in {*shown, SEAT_PART})
        ]
        return f"{own.who} ({', '.join(details)})" if details else str(own.who)

    def levels(self, summary: pd.DataFrame, measure: str) -> None:
        own = self.players(summary)
        own = self.labelled(own[own["measure"] == measure])
        self.findings += findings.levels(
            own.assign(arm=own["arm"].map(self.player)), self.plan.label(measure)
        )

    def measures(self, summary: pd.DataFrame, note: str = "", *, main_only: bool = False) -> None:
        order = {
            each.name: place for place, each in enumerate(self.game.measures) if each.tested or not main_only
        }
        ordered = summary[summary["measure"].isin(order)].sort_values(
            "measure", key=lambda c: c.map(order), kind="stable"
        )
        self.table(
            "measures",
            "The measures",
            summary,
            views.grid(ordered, "measure", "arm"),
            note + INTERVALS,
            folded=True,
        )

    def curves(self, title: str, curves: dict[str, tuple[str, pd.DataFrame, str, str]]) -> None:
        """By file name: each curve's title, frame, and column and name for the x axis."""
        drawn = {}
        for file, (name, frame, along, axis) in curves.items():
            own = self.players(frame)
            drawn[name] = (own.assign(arm=own["arm"].map(self.player)), along, axis)
            self.table(file, name, frame)
        cut = charts.cut_note(pd.concat(spec[0] for spec in drawn.values()), "arm", canvas.MOST_SERIES)
        self.figure("curves", title, charts.curves(drawn), "Shades are 95% intervals." + cut)

    def planning(self) -> None:
        table = compare.groups_needed(self.game)
        known = table.dropna(subset="groups")
        middle = self.labelled(known[known.groupby(["arm", "measure"]).cumcount() == 1])
        note = (
            "Independent groups like these that each of two arms needs, for an 80% chance that a true "
            "difference of this size is found. The file has other sizes, and a more cautious number."
        )
        view = views.grid(middle.assign(arm=middle["arm"].map(self.player)), "measure", "arm", _needed)
        self.table("groups_needed", "How many groups would a study need?", table, view, note, folded=True)
        self.table("arms", "The arms", self.game.arms[[*DESCRIPTION, "seats", "clusters"]])


def _needed(row: Any) -> Shown:
    size = (
        f"{words.whole(100 * row.difference)} points" if row.binary else words.amount(row.difference, False)
    )
    return views.stacked(words.whole(row.groups), f"for {size}")
