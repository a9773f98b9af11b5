"""The parts that every game's section has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from data_export.analysis import compare, findings, inference, questions
from data_export.analysis.arms import DESCRIPTION
from data_export.analysis.measured import Measured
from data_export.dataset.pooling import Data
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Block, Figure, Finding, Line, Shown, Table

KIND_NAMES = {"human": "People", "llm": "Models", "scripted": "Scripts"}
INTERVALS = (
    "Below each value are its 95% interval, the number of decisions, and the number of independent groups. "
    f"With fewer than {inference.FEWEST_CLUSTERS} groups there is no interval."
)
DOTS = (
    f"Lines are 95% intervals. A mark without one rests on fewer than {inference.FEWEST_CLUSTERS} "
    "independent groups, or on groups that do not vary."
)
CORRECTED = (
    "The second side is weighted to the first one's mix of rounds and situations. Holm's correction is over "
    "all rows; the 95% intervals are not corrected."
)
_EFFECTS = ("Small difference", "Medium difference", "Large difference")


@dataclass
class Parts:
    """Collects a section. `name` begins the names of its files."""

    name: str
    game: Measured
    blocks: list[Block] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def table(
        self,
        name: str,
        title: str,
        data: pd.DataFrame,
        view: pd.DataFrame | Mapping[str, views.Cell] | None = None,
        note: str = "",
        *,
        folded: bool = False,
    ) -> None:
        self.blocks.append(Table(f"{self.name}_{name}", title, data, view, note, folded))

    def figure(self, name: str, title: str, svg: str | None, note: str, *, folded: bool = False) -> None:
        self.blocks.append(Figure(f"{self.name}_{name}", title, svg, note, folded))

    def players(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of people and models. Scripts make findings only where nobody else played."""
        real = table[table["arm"].isin(self.game.of_kind("human", "llm")["arm"])]
        return real if len(real) else table

    def measures(
        self, summary: pd.DataFrame, people: str = "", note: str = "", *, folded: bool = False
    ) -> None:
        """`people` names an arm in `summary` that is not the game's own."""
        kinds = dict(self.game.arms[["arm", "seat_kind"]].values) | {people: "human"}
        tested = [each.name for each in self.game.measures if each.tested]
        shown = summary[summary["measure"].isin(tested)].assign(
            kind=lambda t: t["arm"].map(kinds).map(KIND_NAMES)
        )
        by_measure = shown.sort_values("measure", key=lambda names: names.map(tested.index), kind="stable")
        svg = charts.dots(by_measure, "arm", "measure", "kind", people=KIND_NAMES["human"])
        cut = charts.cut_note(shown, "arm", charts.MOST_ROWS) + charts.cut_note(
            shown, "measure", charts.MOST_PANELS
        )
        self.figure("measures", "The main measures", svg, note + DOTS + cut)
        order = {each.name: place for place, each in enumerate(self.game.measures)}
        view = views.grid(
            summary.sort_values("measure", key=lambda c: c.map(order), kind="stable"), "measure", "arm"
        )
        self.table("measures", "All measures", summary, view, note + INTERVALS, folded=folded)

    def contrast(
        self, name: str, title: str, table: pd.DataFrame, sides: tuple[str, str], note: str = ""
    ) -> None:
        """It is folded if it is long, or if nothing in it could be tested."""
        labels = {"Arm": "arm", "Against": "against", "Measure": "measure"}
        if (table["arm"] == table["against"]).all() or sides[1] in set(table["against"]):
            del labels["Against"]
        view = views.view(table, labels | views.sides(*sides))
        folded = len(table) > 6 or table["p"].isna().all()
        self.table(name, title, table, view, f"{note} {CORRECTED}".strip(), folded=folded)

    def against_people(self, table: pd.DataFrame) -> None:
        self.findings += findings.contrasts(table, "models and people")
        self.contrast("against_people", "Models against the people in these data", table, ("Model", "People"))

    def mixed_groups(self) -> None:
        table = compare.mixed_groups(self.game)
        topic, title = (
            "people in mixed groups and people in human groups",
            "People in mixed and in human groups",
        )
        several = len(self.game.of_kind("human")) > 1

        def between(arm: str, against: str) -> str:
            if not several:
                return topic
            return f"{words.player(arm)} in mixed groups and {words.player(against)} in human groups"

        self.findings += findings.contrasts(table, topic, between)
        tested = table.dropna(subset="p")
        gaps = tested.assign(
            estimate=tested["difference"], pair=tested["arm"] + " against " + tested["against"]
        )
        gaps["unit"] = [
            "Mixed minus human groups, in points" if binary else f"Mixed minus human groups: {name}"
            for binary, name in gaps[["binary", "measure"]].values
        ]
        svg = charts.dots(gaps, "measure", "unit", "pair", columns=2, around_zero=True)
        self.figure("mixed_groups", title, svg, "Lines are 95% intervals, not corrected for multiple tests.")
        self.contrast("mixed_groups", f"{title}, in numbers", table, ("Mixed groups", "Human groups"))

    def between_arms(self, table: pd.DataFrame) -> None:
        self.findings += findings.contrasts(table, "cells or models")
        note = (
            "Each arm stands against the first one that differs from it in a single factor, or in the model."
        )
        self.contrast(
            "between_arms",
            "Differences between cells and between models",
            table,
            ("Value", "Its baseline"),
            note,
        )

    def three_questions(
        self,
        data: Data,
        against_people: pd.DataFrame,
        distances: pd.DataFrame | None = None,
        people: str = "people",
    ) -> None:
        table = questions.three_questions(data, self.game, against_people, distances)
        accuracy = [each.name for each in self.game.measures if each.accuracy]
        self.findings += findings.accuracy(against_people[against_people["arm"].isin(table["arm"])], accuracy)
        totals = (
            {}
            if distances is None
            else {row.arm: row for row in distances.query("stage == 'all'").itertuples()}
        )
        columns: dict[str, views.Cell] = {
            "Model": "arm",
            "Does it understand?": _understanding,
            "Is it rational?": lambda row: _rationality(row, table.loc[row.Index].reindex(accuracy).dropna()),
            "Is it like people?": lambda row: _likeness(row, totals.get(row.arm)),
        }
        view = views.view(table, columns)
        note = f"A flag marks a difference from {people} that is significant after correction."
        self.table(
            "three_questions", "Three questions for each model", table, view, note, folded=len(table) > 6
        )

    def curves(self, title: str, curves: dict[str, tuple[str, pd.DataFrame, str, str]]) -> None:
        """By file name: each curve's title, frame, and column and name for the x axis."""
        drawn = {name: (self.players(frame), along, axis) for name, frame, along, axis in curves.values()}
        cut = charts.cut_note(pd.concat(spec[0] for spec in drawn.values()), "arm", canvas.MOST_SERIES)
        self.figure("curves", title, charts.curves(drawn), "Shades are 95% intervals." + cut)
        for file, (name, frame, _, _) in curves.items():
            self.table(file, name, frame)

    def planning(self) -> None:
        table = compare.groups_needed(self.game)
        known = table.dropna(subset="groups")
        known = known.assign(
            case=known["arm"] + ": " + known["measure"].map(words.lowered).astype("str"),
            effect=known.groupby(["arm", "measure"]).cumcount().map(_EFFECTS.__getitem__),
        )
        note = (
            "Independent groups like these that each of two arms needs, for 80% power at the 5% level. The "
            "cautious number allows for how poorly a small pilot knows the spread."
        )
        view = views.grid(known, "case", "effect", _needed)
        self.table("groups_needed", "How many groups would a study need?", table, view, note, folded=True)

    def arms(self) -> None:
        table = self.game.arms[[*DESCRIPTION, "seats", "clusters"]]
        columns = {
            "Arm": "arm",
            "Seats": "seats",
            "Independent groups": "clusters",
            "Also pooled over": "pooled_over",
        }
        if (table["pooled_over"] == "").all():
            del columns["Also pooled over"]
        note = (
            "An arm is one kind of player in one treatment. It pools personas, and the human and mixed "
            "groups of a cell."
        )
        self.table("arms", "The arms", table, columns, note, folded=True)


def _lines(*lines: str) -> tuple[Line, ...]:
    return tuple(Line(line, "line") for line in lines if line)


def _understanding(row: Any) -> Shown:
    quiz = [
        f"Quiz, right at first: {words.percent(row.quiz_right)}",
        f"Quiz passed: {words.percent(row.quiz_passed)}",
    ]
    replies = f"Invalid replies: {words.whole(row.invalid)} of {words.whole(row.replies)}"
    return _lines(*(quiz if row.quiz_seats else ["No quiz"]), replies if row.replies else "")


def _rationality(row: Any, shares: pd.Series) -> Shown:
    flags = dict.fromkeys(row.less_accurate.split("; "), "below people")
    flags |= dict.fromkeys(row.more_accurate.split("; "), "above people")
    lines = [
        Line(f"{name}: {words.percent(shares[name])}", "line", flag=flags.get(name, ""))
        for name in shares.index
    ]
    return tuple(lines) or _lines("No measure of that here")


_VERDICTS = {
    questions.DIFFERS: "No",
    questions.NOT_FOUND: "No difference found",
    questions.UNTESTED: "Too few groups to say",
    questions.NO_PEOPLE: "No people to compare with",
}


def _likeness(row: Any, total: Any) -> Shown:
    lines = []
    if total and total.cells:
        lines.append(f"Distance {words.number(total.mean_abs)}, floor {words.number(total.floor_abs)}")
    if row.differs_in:
        lines.append(f"Differs in {words.count(len(row.differs_in.split('; ')), 'measure')}")
    return (Line(_VERDICTS[row.like_people], "line", strong=True), *_lines(*lines))


def _needed(row: Any) -> Shown:
    size = (
        f"{words.whole(100 * row.difference)} points" if row.binary else words.amount(row.difference, False)
    )
    return views.stacked(
        words.whole(row.groups), f"for {size}", f"cautious {words.whole(row.groups_cautious)}"
    )
