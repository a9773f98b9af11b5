"""Questionnaires: scores, reliability, and what moves them."""

from collections.abc import Iterator

import matplotlib.figure
import pandas as pd

from data_export.analysis import inference, scales, scales_effects
from data_export.analysis.scales import STEERING, UNSTEERED, Answers
from data_export.analysis.seats import PEOPLE
from data_export.dataset.pooling import Data
from data_export.report import canvas, charts, findings, views, words
from data_export.report.content import Block, Figure, Finding, Section, Table

APPS = [scales.APP]

_INTRO = (
    "After Huang et al. (2024). A score is the mean of a subscale's items, with reversed items turned "
    "round. Somebody who left an item to a timeout or a fallback has no score on that subscale, and "
    "somebody who has not reached the last page has none at all. An arm pools all formats of one "
    "instrument for one model."
)
_NOT_VALIDATED = (
    " The example instrument is not validated: its scores show how the report works, and no more."
)
_METHODS = (
    "Questionnaire subscales were scored as item means after reverse keying, and their internal "
    "consistency as Cronbach's alpha. Respondents were independent units, except that seats which had met "
    "in a game, or a model seat that got the same pages in several cells, counted as one."
)
_JOINS = "Join it to a game's table by dataset, session, seat and seat_kind."
_INTERVALS = "Lines are 95% intervals."
_CORRECTED = "Holm's correction is over all rows; the 95% intervals are not corrected."
_MOST_POINTS = 600  # of a series on the map
_MOST_NAMED = 10
_NAME_SIZE = pd.Series({"x": 0.15, "y": 0.045})  # as parts of the map's width and height


def sections(data: Data) -> Iterator[Section]:
    given = scales.answers(data)
    if given.respondents.empty:
        return
    summary, retest = scales.summary(given), scales_effects.retest(given)
    effects, shifts = scales_effects.factor_effects(given), scales_effects.shifts(given)
    people = scales_effects.against_people(given)
    blocks = [
        _summary(summary),
        *_against_people(people),
        *_maps(given),
        *_effects(effects),
        *_retest(retest),
        *_shifts(shifts, given),
        Table("scales_scores", "Each respondent's scores", scales.by_seat(given), note=_JOINS),
    ]
    found = [
        *_profiles(summary),
        *(findings.contrasts(_as_contrast(people), "models and people") if len(people) else ()),
        *_moved(effects, "factor level"),
        *_moved(shifts, "steering"),
    ]
    if len(given.unsteered) < len(given.scores) and shifts.empty:
        advice = f'Add the cells with steering "{UNSTEERED}", or a dataset without steering.'
        found.append(Finding("Steering has no unsteered scores to be compared with.", advice))
    if len(agreeing := retest.dropna(subset="icc")):
        basis = f"Each rests on at least {words.count(agreeing['n'].min(), 'pair')} of answers."
        found.append(
            Finding(f"On retest, the subscales' agreement (ICC) is {_range(agreeing['icc'])}.", basis)
        )
    is_example = given.respondents["instrument"].str.partition("#")[0].eq("example").any()
    yield Section(
        "scales", "Questionnaire", blocks, found, _INTRO + _NOT_VALIDATED * int(is_example), _METHODS
    )


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(words.number(end, 2) for end in (values.min(), values.max())))


def _profiles(summary: pd.DataFrame) -> Iterator[Finding]:
    for arm, own in list(summary.dropna(subset="mean").groupby("arm"))[: findings.MOST_ARMS]:
        means = words.listed(f"{row.subscale} {words.number(row.mean, 2)}" for row in own.itertuples())
        basis = f"Each rests on at least {words.count(own['n'].min(), 'unsteered respondent')}."
        alpha = f" Cronbach's alpha is {_range(own['alpha'])}." if own["alpha"].notna().any() else ""
        yield Finding(f"Mean scores of {words.player(arm)}: {means}.", basis + alpha)


def _as_contrast(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(against=PEOPLE, measure=table["subscale"])


def _against_people(table: pd.DataFrame) -> Iterator[Table]:
    if len(table):
        view = views.view(table, {"Arm": "arm", "Subscale": "subscale"} | views.sides("Model", "People"))
        note = f"Without steering, and only in formats that both got. {_CORRECTED}"
        yield Table("scales_against_people", "Models against people", table, view, note)


def _moved(table: pd.DataFrame, cause: str) -> list[Finding]:
    if table.empty:
        return []
    if table["p"].isna().all():
        return [Finding(f"Too few respondents, or too little variation, to test any {cause}.")]
    tested = f"{words.count(table['p'].count(), 'comparison')} by {cause} and subscale"
    found = table[table["p_holm"] < inference.ALPHA]
    if found.empty:
        return [Finding(f"None of {tested} shows a difference.", "That is no proof that there is none.")]
    row = found.loc[found["difference"].abs().idxmax()]
    where = row[STEERING] if STEERING in row else f"{row['factor']} {row['level']}"
    size = f"{words.number(row['difference'], 2, signed=True)} on {row['subscale']}"
    return [
        Finding(
            f"Of {tested}, {len(found)} show{'s' * (len(found) == 1)} a difference.",
            f"The largest is {size} with {where}, for {row['arm']} ({words.p_phrase(row['p_holm'])}).",
        )
    ]


def _summary(table: pd.DataFrame) -> Table:
    columns: dict[str, views.Cell] = {
        "Arm": "arm",
        "Subscale": "subscale",
        "Items": "items",
        "Mean": lambda row: views.stacked(words.number(row.mean, 2), words.span(row.low, row.high, False)),
        **{title: views.decimal(title.lower(), 2) for title in ("SD", "Alpha")},
        "Respondents": lambda row: views.stacked(
            words.whole(row.n),
            words.count(row.clusters, "group") if row.n else "",
            f"{row.left_out} left out" * bool(row.left_out),
        ),
    }
    note = (
        "Without steering. Below each mean is its 95% interval. Alpha needs respondents who differ, so a "
        "model that always gives much the same answers has a low one, however stable it is."
    )
    return Table("scales_summary", "Subscales", table, views.view(table, columns), note)


def _dots(table: pd.DataFrame, rows: pd.Series, axis: str) -> tuple[str | None, str]:
    frame = table.assign(estimate=table["difference"], row=rows)
    svg = charts.dots(frame, "row", "subscale", "arm", columns=5, around_zero=True, axis=axis)
    return svg, _INTERVALS + charts.cut_note(frame, "row", charts.MOST_ROWS)


def _effects(table: pd.DataFrame) -> Iterator[Block]:
    if table.empty:
        return
    largest = table["difference"].abs().groupby([table["factor"], table["level"]]).transform("max")
    ranked = table.loc[largest.sort_values(ascending=False, kind="stable").index]
    drawn = _dots(ranked, ranked["factor"] + " " + ranked["level"], "Difference from the other levels")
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
    yield Table("scales_retest", "Retest agreement", table, views.view(table, columns), note)


def _shifts(table: pd.DataFrame, given: Answers) -> Iterator[Block]:
    if table.empty:
        return
    pooled = table["dataset"].nunique() > 1
    for number, (dataset, own) in enumerate(table.groupby("dataset"), 1):
        drawn = _dots(own, own[STEERING], "Shift from the unsteered score")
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


def _maps(given: Answers) -> Iterator[Block]:
    for number, (instrument, scores) in enumerate(given.scores.groupby("instrument"), 1):
        places, axes = scales.profile_map(scores)
        if places.empty:
            continue
        places = given.respondents[["dataset", "session", "seat", "arm", STEERING]].join(places, how="inner")
        note = (
            f"The first two principal components of the scores on {instrument}. The axes are fitted to "
            f"these data, so maps of two reports do not compare. At most {_MOST_POINTS} respondents of a "
            "kind are drawn. A name stands at the mean of its steering."
        )
        yield Figure(f"scales_map_{number}", "Map of profiles", _map(places, axes), note)
        yield Table(f"scales_map_{number}", "Places on the map", places)
        yield Table(f"scales_map_{number}_axes", "The map's axes", axes.reset_index(names="axis"))


@canvas.drawing
def _map(places: pd.DataFrame, axes: pd.DataFrame) -> matplotlib.figure.Figure:
    figure, [ax] = canvas.panels(1, 1, 4.6)
    is_steered = places[STEERING].fillna(UNSTEERED) != UNSTEERED
    places = places.assign(series=places["arm"].mask(is_steered, places["arm"] + ", steered"))
    handles = {}
    for place, (name, own) in enumerate(charts.first(places, "series", canvas.MOST_SERIES).groupby("series")):
        drawn = own.sample(min(len(own), _MOST_POINTS), random_state=0)
        look = canvas.style(place) | {"linestyle": "none", "markersize": 4.5, "markeredgewidth": 0}
        [handles[name]] = ax.plot(drawn["x"], drawn["y"], alpha=0.45 if len(places) > 100 else 0.9, **look)
    centres = places[is_steered].groupby(STEERING)[["x", "y"]].mean()
    for name in _apart(centres, places[["x", "y"]].max() - places[["x", "y"]].min()):
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5}
        ax.text(*centres.loc[name], canvas.label(name), ha="center", va="center", fontsize=8, bbox=box)
    ax.set(xlabel=_axis_name(axes.loc["x"]), ylabel=_axis_name(axes.loc["y"]))
    ax.grid(True)
    canvas.legend(figure, handles)
    return figure


def _apart(centres: pd.DataFrame, spans: pd.Series) -> list[str]:
    """The names to draw, outermost first, without any that would cover another."""
    names: list[str] = []
    for name in (centres**2).sum(axis="columns").nlargest(_MOST_NAMED).index:
        gaps = (centres.loc[names] - centres.loc[name]).abs() / spans
        if not (gaps < _NAME_SIZE).all(axis="columns").any():
            names.append(name)
    return names


def _axis_name(axis: pd.Series) -> str:
    loadings = axis.drop("variance_share")
    heaviest = loadings[loadings.abs().nlargest(2).index]
    terms = (
        f"{words.number(value, 2, True)} {name.removeprefix('loading_')}" for name, value in heaviest.items()
    )
    return canvas.label(f"{words.percent(axis['variance_share'])} of variance: {', '.join(terms)}", 70)
