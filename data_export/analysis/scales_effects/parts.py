"""What moves a questionnaire's scores, in the report."""

from collections.abc import Iterator

import pandas as pd

from data_export.analysis import findings, inference, scales_effects
from data_export.analysis.scales import STEERING, UNSTEERED, Answers
from data_export.exhibits import charts, views, words
from data_export.exhibits.canvas import Drawing
from data_export.exhibits.content import Block, Figure, Finding, Table

_INTERVALS = "Lines are 95% intervals."
_CORRECTED = "Holm's correction is over all rows; the 95% intervals are not corrected."


def comparisons(given: Answers) -> tuple[list[Block], list[Finding]]:
    effects, shifts = scales_effects.factor_effects(given), scales_effects.shifts(given)
    retest = scales_effects.retest(given)
    found = [*_moved(effects, "factor level"), *_moved(shifts, "steering")]
    if len(given.unsteered) < len(given.scores) and shifts.empty:
        advice = f'Add the cells with steering "{UNSTEERED}", or a dataset without steering.'
        found.append(Finding("Steering has no unsteered scores to be compared with.", advice))
    if len(agreeing := retest.dropna(subset="icc")):
        basis = f"Each rests on at least {words.count(agreeing['n'].min(), 'pair')} of answers."
        claim = f"On retest, the subscales' agreement (ICC) is {words.extent(agreeing['icc'])}."
        found.append(Finding(claim, basis))
    return [*_effects(effects, given), *_retest(retest), *_shifts(shifts, given)], found


def against_people(table: pd.DataFrame) -> Iterator[Table]:
    if len(table):
        view = views.view(table, {"Arm": "arm", "Subscale": "subscale"} | views.sides("Model", "People"))
        note = f"Without steering, and only in formats that both got. {_CORRECTED}"
        yield Table("scales_against_people", "Models against people", table, view, note)


def _moved(table: pd.DataFrame, cause: str) -> list[Finding]:
    if table.empty:
        return []
    compared = f"{words.count(len(table), 'comparison')} by {cause} and subscale"
    evidence = f"{findings.margins(table)} {findings.needs(table)}".strip()
    found = table[table["verdict"] == inference.DIFFERENT]
    if len(found):
        row = found.loc[found["p"].idxmin()]
        where = row[STEERING] if STEERING in row else f"{row['factor']} {row['level']}"
        size = f"{words.number(row['difference'], 2, signed=True)} on {row['subscale']}"
        p = words.p_phrase(row["p_holm"])
        evidence = f"The clearest is {size} with {where}, for {row['arm']} ({p}). {evidence}"
    return [Finding(f"Of {compared}, {findings.counted(list(table['verdict']))}.", evidence.strip())]


def _dots(given: Answers, table: pd.DataFrame, rows: pd.Series, axis: str) -> tuple[Drawing, str]:
    colours = dict(given.respondents[["arm", "colour"]].values)
    frame = table.assign(estimate=table["difference"], row=rows, colour=table["arm"].map(colours))
    svg = charts.dots(frame, "row", "subscale", "arm", columns=5, around_zero=True, axis=axis)
    return svg, _INTERVALS + charts.cut_note(frame, "row", charts.MOST_ROWS)


def _effects(table: pd.DataFrame, given: Answers) -> Iterator[Block]:
    if table.empty:
        return
    largest = table["difference"].abs().groupby([table["factor"], table["level"]]).transform("max")
    ranked = table.loc[largest.sort_values(ascending=False, kind="stable").index]
    drawn = _dots(given, ranked, ranked["factor"] + " " + ranked["level"], "Difference from the other levels")
    yield Figure("scales_effects", "Each factor's effect, largest first", *drawn)
    columns = {"Arm": "arm", "Factor": "factor", "Level": "level", "Subscale": "subscale"}
    note = (
        "Each level against its factor's other levels pooled, without steering. The paper tests the same "
        "differences at an uncorrected 0.1%. Where factors are not crossed, their effects mix. "
        f"{_CORRECTED}"
    )
    view = views.view(table, columns | views.sides("At this level", "At the others"))
    yield Table("scales_effects", "Factor levels", table, view, note, folded=True)


def _retest(table: pd.DataFrame) -> Iterator[Table]:
    if table.empty:
        return
    columns: dict[str, views.Cell] = {
        "Arm": lambda row: views.stacked(row.arm, f"{row.first} and {row.later}"),
        "Subscale": "subscale",
        "Pairs": "n",
        "First mean": views.decimal("first_mean", 2),
        "Later mean": views.decimal("later_mean", 2),
        "Mean absolute change": views.decimal("mean_absolute_change", 2),
        "r": views.decimal("r", 2),
        "ICC": views.decimal("icc", 2),
    }
    note = (
        "A pair is one bot seat that got the same pages twice. Unlike r, the ICC falls if all scores drift."
    )
    yield Table("scales_retest", "Retest agreement", table, columns, note)


def _shifts(table: pd.DataFrame, given: Answers) -> Iterator[Block]:
    if table.empty:
        return
    pooled = table["dataset"].nunique() > 1
    for number, (dataset, own) in enumerate(table.groupby("dataset"), 1):
        drawn = _dots(given, own, own[STEERING], "Shift from the unsteered score")
        yield Figure(f"scales_shifts_{number}", f"Steering in {dataset}" if pooled else "Steering", *drawn)
    note = (
        f'Against the cells of the same dataset with steering "{UNSTEERED}". Without them the baseline is '
        "every unsteered respondent of the arm, as in the paper, and a shift then includes differences in "
        f"format. {_CORRECTED}"
    )
    yield _shift_table("scales_shifts", "Steering shifts", table, [], note)
    steered = given.scores.drop(given.unsteered.index)
    for number, factor in enumerate((name for name in given.design if steered[name].nunique() > 1), 1):
        split = scales_effects.shifts(given, [factor])
        yield _shift_table(f"scales_shifts_by_{number}", f"Steering shifts by {factor}", split, [factor], "")


def _shift_table(name: str, title: str, table: pd.DataFrame, by: list[str], note: str) -> Table:
    aimed = table[table["targeted"]]
    shown = aimed if len(aimed) else table
    named = ["dataset"] * (shown["dataset"].nunique() > 1) + [STEERING, *by]
    shown = shown.assign(condition=[", ".join(map(str, row)) for row in shown[named].values])
    columns = {"Arm": "arm", "Steering": "condition", "Subscale": "subscale"}
    note += " Shown are the subscales that were aimed at; the file has all." * bool(len(aimed))
    view = views.view(shown, columns | views.sides("Steered", "Unsteered"))
    return Table(name, title, table, view, note.strip(), folded=bool(by) or aimed.empty)
