"""The look that all figures share, and their way to SVG."""

import io
import textwrap
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure

WIDTH = 9.4  # inches
INK, MUTED, LINE, BAND = "#1c2430", "#556070", "#d9dee6", "#c9d0db"
# Okabe and Ito's colours. Each comes with its own marker and dashes, so that none relies on colour.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_MARKERS = ["o", "^", "D", "v", "P", "X"]
_DASHES = ["-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1))]
MOST_SERIES = len(_COLOURS)
_LONGEST_LABEL = 100

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # a dollar sign in a model's name is a dollar sign
    "text.usetex": False,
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


def drawing(draw: Callable[Arguments, Figure | None]) -> Callable[Arguments, str | None]:
    """Turns a function that makes a figure, or None for want of data, into one that gives its SVG."""

    @wraps(draw)
    def svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str | None:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw the text
            if (figure := draw(*args, **kwargs)) is None:
                return None
            text = io.StringIO()
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
            return text.getvalue()

    return svg


def panels(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """`height` is that of a row of panels, in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((WIDTH, rows * height + 0.55), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False, **options)))
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def style(place: int | None) -> dict[str, Any]:
    """For the series at this place. None is the people whom the others are compared with."""
    if place is None:
        return {"color": INK, "marker": "s", "linestyle": "-"}
    return {"color": _COLOURS[place], "marker": _MARKERS[place], "linestyle": _DASHES[place]}


def label(text: object, width: int = 36) -> str:
    """Wrapped, and without the characters that XML cannot hold."""
    plain = "".join(each if each.isprintable() else " " for each in str(text))
    if len(plain) > _LONGEST_LABEL:  # the end often tells two arms apart
        plain = f"{plain[: _LONGEST_LABEL // 2]}…{plain[-_LONGEST_LABEL // 2 :]}"
    return textwrap.fill(plain, width, break_on_hyphens=False)


def legend(figure: Figure, handles: dict[Any, Any]) -> None:
    names = [label(name, 50) for name in handles]
    columns = 2 if max(map(len, names)) > 28 else 4
    figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(names) // columns))
    figure.legend(list(handles.values()), names, loc="outside upper center", ncols=columns)
