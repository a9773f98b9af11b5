"""The look that all figures share, and their way to SVG and PDF."""

import io
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from data_export.exhibits import words

WIDTH = 9.4  # inches
INK, MUTED, LINE, BAND = "#1c2430", "#556070", "#d9dee6", "#c9d0db"
# Okabe and Ito's colours, then Tol's. Markers and dashes differ too, so that no series relies on colour.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933"]
_MARKERS = ["o", "^", "D", "v", "P", "X", "s", "*"]
_DASHES = ["-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (8, 3)), (0, (1, 3))]
MOST_SERIES = len(_COLOURS)
_LONGEST_LABEL = 100

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # a dollar sign in a model's name is a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "seatlab",
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.edgecolor": LINE,
    "axes.labelcolor": MUTED,
    "axes.axisbelow": True,
    **{f"axes.spines.{side}": False for side in ("top", "right")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    "xtick.color": MUTED,
    "ytick.color": INK,
    "grid.color": "#e8ebf0",
    "legend.frameon": False,
    "figure.constrained_layout.wspace": 0.06,
    "figure.constrained_layout.h_pad": 0.07,
    "lines.markersize": 5.5,
}

Arguments = ParamSpec("Arguments")


@dataclass
class Drawing:
    draw: Callable[[], Figure | None]

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By ending. Empty for want of data."""
        undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw an SVG's text
            if (figure := self.draw()) is None:
                return {}
            files = {ending: io.BytesIO() for ending in undated}
            for ending, file in files.items():
                figure.savefig(file, format=ending, metadata=undated[ending])
                figure.set_layout_engine("none")  # once is enough
        return {ending: file.getvalue() for ending, file in files.items()}


def drawing(draw: Callable[Arguments, Figure | None]) -> Callable[Arguments, Drawing]:
    """Puts off making a figure, or None for want of data, until the page shows it."""
    return wraps(draw)(lambda *args, **kwargs: Drawing(partial(draw, *args, **kwargs)))


def panels(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """`height` is that of a row of panels, in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((WIDTH, rows * height + 0.55), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False, **options)))
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def styles(frame: pd.DataFrame, series: str) -> dict[Any, dict[str, Any]]:
    """A series has its player's `colour`, if the frame has one: -1 for people, -2 for a yardstick."""
    firsts = frame.drop_duplicates(series)
    numbers = firsts.get("colour", range(len(firsts)))
    return {
        name: {
            "color": {-1: INK, -2: "#8a93a1"}.get(number, _COLOURS[int(number) % len(_COLOURS)]),
            "marker": _MARKERS[place % len(_MARKERS)],
            "linestyle": _DASHES[place % len(_DASHES)],
        }
        for place, (name, number) in enumerate(zip(firsts[series], numbers, strict=True))
    }


def label(text: object, width: int = 36) -> str:
    plain = words.printable(text)
    if len(plain) > _LONGEST_LABEL:  # the end often tells two arms apart
        plain = f"{plain[: _LONGEST_LABEL // 2]}…{plain[-_LONGEST_LABEL // 2 :]}"
    return textwrap.fill(plain, width, break_on_hyphens=False)


def legend(figure: Figure, handles: dict[Any, Any]) -> None:
    names = [label(name, 50) for name in handles]
    columns = 2 if max(map(len, names)) > 28 else 4
    figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(names) // columns))
    figure.legend(list(handles.values()), names, loc="outside upper center", ncols=columns)
