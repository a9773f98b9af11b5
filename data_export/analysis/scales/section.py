"""Questionnaires: scores, reliability, and what moves them."""

from collections.abc import Iterator

import matplotlib.figure
import pandas as pd

from data_export.analysis import findings, scales, scales_effects
from data_export.analysis.parts import for_paper
from data_export.analysis.scales import STEERING, UNSTEERED, Answers
from data_export.analysis.scales_effects import parts as effects_parts
from data_export.dataset.pooling import Data
from data_export.exhibits import canvas, charts, views, words
from data_export.exhibits.content import Block, Figure, Finding, Section, Table

APPS, PAPERS = [scales.APP], ["scales"]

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
_MOST_POINTS = 600  # of a series on the map
_MOST_NAMED = 10
_NAME_SIZE = pd.Series({"x": 0.15, "y": 0.045})  # as parts of the map's width and height


def sections(data: Data) -> Iterator[Section]:
    given = scales.answers(data)
    if given.respondents.empty:
        return
    summary = scales.summary(given)
    comparisons, found = effects_parts.comparisons(given)
    people = scales_effects.against_people(given)
    blocks = [
        _summary(summary),
        *effects_parts.against_people(people),
        *for_paper(data, PAPERS[0], list(_maps(given))),
        *comparisons,
        Table("scales_scores", "Each respondent's scores", scales.by_seat(given), note=_JOINS),
    ]
    contrasts = people.assign(against=words.PEOPLE, measure=people["subscale"])
    found = [
        *_profiles(summary),
        *(findings.contrasts(contrasts, "models and people") if len(people) else ()),
        *found,
    ]
    is_example = given.respondents["instrument"].str.partition("#")[0].eq("example").any()
    yield Section(
        "scales", "Questionnaire", blocks, found, _INTRO + _NOT_VALIDATED * int(is_example), _METHODS
    )


def _profiles(summary: pd.DataFrame) -> Iterator[Finding]:
    for arm, own in list(summary.dropna(subset="mean").groupby("arm"))[: findings.MOST_ARMS]:
        means = words.listed(f"{row.subscale} {words.number(row.mean, 2)}" for row in own.itertuples())
        basis = f"Each rests on at least {words.count(own['n'].min(), 'unsteered respondent')}."
        alpha = f" Cronbach's alpha is {words.extent(own['alpha'])}." if own["alpha"].notna().any() else ""
        yield Finding(f"Mean scores of {words.player(arm)}: {means}.", basis + alpha)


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
    return Table("scales_summary", "Subscales", table, columns, note)


def _maps(given: Answers) -> Iterator[Block]:
    for number, (instrument, scores) in enumerate(given.scores.groupby("instrument"), 1):
        places, axes = scales.profile_map(scores)
        if places.empty:
            continue
        places = given.respondents[["dataset", "session", "seat", "arm", "colour", STEERING]].join(
            places, how="inner"
        )
        note = (
            f"The first two principal components of the scores on {instrument}. The axes are fitted to "
            f"these data, so maps of two reports do not compare. At most {_MOST_POINTS} respondents of a "
            "kind are drawn. A name stands at the mean of its steering."
        )
        yield Figure(f"scales_map_{number}", "Map of profiles", _map(places, axes), note)
        yield Table(f"scales_map_{number}", "Places on the map", places.drop(columns="colour"))
        yield Table(f"scales_map_{number}_axes", "The map's axes", axes.reset_index(names="axis"))


@canvas.drawing
def _map(places: pd.DataFrame, axes: pd.DataFrame) -> matplotlib.figure.Figure:
    figure, [ax] = canvas.panels(1, 1, 4.6)
    is_steered = places[STEERING].fillna(UNSTEERED) != UNSTEERED
    places = places.assign(series=places["arm"].mask(is_steered, places["arm"] + ", steered"))
    handles = {}
    styles = canvas.styles(places, "series")
    for name, own in charts.first(places, "series", canvas.MOST_SERIES).groupby("series"):
        drawn = own.sample(min(len(own), _MOST_POINTS), random_state=0)
        look = styles[name] | {"linestyle": "none", "markersize": 4.5, "markeredgewidth": 0}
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
