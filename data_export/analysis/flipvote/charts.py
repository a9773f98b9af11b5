"""The figures that only Flip a Coin or Vote has."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from data_export.analysis.flipvote import LAB, PAIRS, STAGES
from data_export.analysis.seats import YARDSTICKS_COLOUR
from data_export.exhibits import canvas, charts

STAGE_NAMES = dict(zip(STAGES, ("Ex ante", "Negative valuation", "Positive valuation"), strict=True))
STAGE_TITLES = {"all": "All"} | STAGE_NAMES


def treatment_name(treatment: str) -> str:
    return treatment.replace("_", "-").capitalize()


@canvas.drawing
def webs(cells: pd.DataFrame, lab: pd.DataFrame) -> Figure | None:
    """The thesis's plot: an axis for each pair. `cells` have `who`, whose arms give a mean and a range."""
    complete = cells.groupby(["arm", "treatment", "stage"])["pair"].transform("size") == len(PAIRS)
    cells = charts.first(cells[complete], "who", canvas.MOST_SERIES)
    if cells.empty:
        return None
    treatments = list(cells["treatment"].unique())
    stages = [stage for stage in STAGES if stage in set(cells["stage"])]
    grid = [(treatment, stage) for treatment in treatments for stage in stages]
    figure, axes = canvas.panels(len(grid), len(stages), 2.45, subplot_kw={"projection": "polar"})
    angles, around = np.linspace(0, 2 * np.pi, len(PAIRS) + 1), [*PAIRS, PAIRS[0]]
    both = pd.concat([lab.assign(who=LAB, colour=YARDSTICKS_COLOUR), cells])
    series = {who: (both[both["who"] == who], style) for who, style in canvas.styles(both, "who").items()}
    handles = {}
    for ax, (treatment, stage) in zip(axes, grid, strict=True):
        for name, (own, style) in series.items():
            own = own[(own["treatment"] == treatment) & (own["stage"] == stage)]
            if len(own):
                span = own.groupby("pair")["estimate"].agg(["min", "mean", "max"]).loc[around]
                ax.fill_between(
                    angles, span["min"], span["max"], color=style["color"], alpha=0.16, linewidth=0
                )
                [handles[name]] = ax.plot(angles, span["mean"], **style, markersize=3.5, linewidth=1.3)
        ax.set(ylim=(0, 1.04), theta_offset=np.pi / 2, theta_direction=-1)
        ax.set_xticks(angles[:-1], [pair.replace(" vs", "\nvs") for pair in PAIRS], fontsize=7.5)
        ax.set_yticks([0.5, 1], ["", ""])
        ax.spines["polar"].set_visible(False)
        ax.grid(color=canvas.BAND, linewidth=0.6)
        ax.set_title(f"{treatment_name(treatment)}, {STAGE_NAMES[stage].lower()}")
    canvas.legend(figure, handles)
    return figure
