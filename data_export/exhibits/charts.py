"""Figures for any game. Their frames have `estimate`, `low`, `high` and `binary`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from data_export.exhibits import canvas

MOST_ROWS = 24
MOST_PANELS = 12


def first(frame: pd.DataFrame, column: str, most: int) -> pd.DataFrame:
    return frame[frame[column].isin(frame[column].unique()[:most])]


def cut_note(frame: pd.DataFrame, column: str, most: int) -> str:
    total = frame[column].nunique()
    return (
        f" The figure shows the first {most} of {total} {column}s; the table has all." if total > most else ""
    )


@canvas.drawing
def dots(
    frame: pd.DataFrame,
    rows: str,
    panel: str,
    series: str,
    *,
    columns: int = 3,
    around_zero: bool = False,
    axis: str = "",
    order: Sequence[str] = (),
) -> Figure | None:
    """Estimates with their intervals, one line of the figure for each value of `rows`."""
    frame = first(first(frame.dropna(subset="estimate"), rows, MOST_ROWS), panel, MOST_PANELS)
    if frame.empty:
        return None
    frame = frame if series == rows else first(frame, series, canvas.MOST_SERIES)
    places = {name: place for place, name in enumerate(order or frame[rows].unique())}
    names, styles = [canvas.label(name) for name in places], canvas.styles(frame, series)
    side_by_side = frame.duplicated([rows, panel]).any()
    step = 0.72 / len(styles) if side_by_side else 0
    line = max(0.1 + 0.15 * max(name.count("\n") + 1 for name in names), 0.1 * len(styles) * side_by_side)
    figure, axes = canvas.panels(frame[panel].nunique(), columns, len(places) * line + 0.62, sharey=True)
    handles = {}
    for ax, (title, own) in zip(axes, frame.groupby(panel, sort=False), strict=True):
        for name, part in own.groupby(series, sort=False):
            y = part[rows].map(places) + step * (list(styles).index(name) - (len(styles) - 1) / 2)
            ax.hlines(y, part["low"], part["high"], color=styles[name]["color"], linewidth=1.3)
            [handles[name]] = ax.plot(part["estimate"], y, **styles[name] | {"linestyle": "none"})
        ax.set_title(canvas.label(title, 108 // min(columns, len(axes))))
        _value_axis(ax.xaxis, own, around_zero)
        if around_zero:
            ax.axvline(0, color=canvas.MUTED, linewidth=0.8, zorder=1)
        if side_by_side:
            for place in range(0, len(places), 2):
                ax.axhspan(place - 0.5, place + 0.5, color="#f4f6f9", zorder=0, linewidth=0)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    if axis:
        figure.supxlabel(axis, fontsize=9.5, color=canvas.MUTED)
    if len(styles) > 1 and series != rows:
        canvas.legend(figure, {name: handles[name] for name in styles})
    return figure


def _value_axis(axis: Any, frame: pd.DataFrame, around_zero: bool = False) -> None:
    axis.grid(True)
    axis.set_major_locator(MaxNLocator(4))
    if frame["binary"].all():
        axis.set_major_formatter(PercentFormatter(1, symbol="" if around_zero else "%"))
        if not around_zero:
            axis.set_ticks([0, 0.5, 1])
            axis.set_ticks([0.25, 0.75], minor=True)
            axis.set_tick_params(which="minor", length=0)
            axis.grid(True, which="minor")
            axis.axes.set(**{f"{axis.axis_name}lim": (-0.06, 1.06)})


@canvas.drawing
def curves(
    by_title: dict[str, tuple[pd.DataFrame, str, str]], *, columns: int = 0, steps: bool = False
) -> Figure | None:
    """A panel for each frame, with its column and name for the x axis, and a line for each arm.

    With `columns`, each row of panels shares its scale.
    """
    drawn = {title: spec for title, spec in by_title.items() if columns or spec[0][spec[1]].nunique() > 1}
    if all(frame[along].nunique() < 2 for frame, along, _ in drawn.values()):
        return None
    arms = first(
        pd.concat(frame.filter(["arm", "colour"]) for frame, _, _ in drawn.values()),
        "arm",
        canvas.MOST_SERIES,
    )
    styles, handles = canvas.styles(arms, "arm"), {}
    figure, axes = canvas.panels(len(drawn), columns or 3, 2.7, sharey="row" if columns else False)
    for ax, (title, (frame, along, name)) in zip(axes, drawn.items(), strict=True):
        for arm, own in frame[frame["arm"].isin(styles)].groupby("arm", sort=False):
            x = own[along].to_numpy(float)
            ax.fill_between(x, own["low"], own["high"], color=styles[arm]["color"], alpha=0.13, linewidth=0)
            [handles[arm]] = ax.plot(
                x,
                own["estimate"],
                **styles[arm],
                markevery=len(x) // 20 + 1,
                drawstyle="steps-post" if steps else "default",
            )
        ax.set(title="\n".join(map(canvas.label, title.split("\n"))), xlabel=canvas.label(name))
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=not steps))
        _value_axis(ax.yaxis, frame)
    canvas.legend(figure, handles)
    return figure
