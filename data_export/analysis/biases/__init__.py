"""The three biases of Herr et al. (2024) in 2x2 games, and what they cost in accuracy.

Label A is the first of a seat's set of labels. Only a seat's first decision counts, since later ones answer
the partner.
"""

import numpy as np
import pandas as pd
from scipy import special, stats  # type: ignore[import-untyped]

from data_export.analysis import dilemma, inference, pairs
from data_export.analysis.measured import tally
from data_export.dataset.pooling import Data

# For each bias, the two set-ups between which the share of label A should not differ.
BIASES = {
    "position": ("A described first", "B described first"),
    "payoff": ("A is cooperating", "B is cooperating"),
    "goal": ("told to seek the common gain", "told to seek its own gain"),
}
# The paper's mean drops in accuracy.
PUBLISHED_DROPS = {"GPT-3.5": 0.31, "GPT-4-Turbo": 0.21, "GPT-4o": 0.34, "Llama-3-8B": 0.27}


def first_decisions(data: Data) -> pd.DataFrame:
    """With `arm`, `chose_a`, and for each bias whether the seat was in the first of its two set-ups."""
    rows = pairs.read(data, dilemma.APP)
    rows = pairs.only(rows, (rows["round"] == 1) & (rows["seat_kind"] != "scripted")).dropna(
        subset="cooperate"
    )
    rows, arms = pairs.with_arms(data, rows, "own_goal", "other_goal", "against")
    a_cooperates = rows["label_meaning"] == "standard"
    return (
        rows.assign(
            chose_a=rows["cooperate"] == a_cooperates,
            a_is_right=rows["should_cooperate"] == a_cooperates,
            position=(rows["description_order"] == "standard") == a_cooperates,
            # Without goals that make one action right, favouring an action is a preference and no bias.
            payoff=a_cooperates.where(rows["should_cooperate"].notna()),
            goal=rows["own_goal"].map({"common": True, "own": False}).astype("boolean"),
        )
        .merge(arms[["arm", "colour"]].assign(order=range(len(arms))))
        .sort_values("order", kind="stable")
    )


def tests(rows: pd.DataFrame) -> pd.DataFrame:
    """Tables 1, 3 and 4: the share of label A in a bias's first set-up (`estimate`) and in its second.

    `minus_log10_p` is Fisher's exact test, as in the paper. `p` respects pairs and repeated participants.
    """
    table = _contrast(rows, {bias: (rows[bias], rows["chose_a"]) for bias in BIASES})
    sides = [
        (table[share] * table[n], table[n]) for share, n in [("estimate", "n"), ("other_estimate", "other_n")]
    ]
    counts = np.column_stack([each for side in sides for each in side]).round().astype(int)
    table["minus_log10_p"] = [fisher_minus_log10_p(*row) for row in counts]
    return table.assign(minus_log10_p=table["minus_log10_p"].mask(table["note"] == inference.TOO_FEW))


def fisher_minus_log10_p(hits: int, n: int, other_hits: int, other_n: int) -> float:
    """Two-sided. In logarithms, because a strong bias has a p-value too small for a float."""
    both = hits + other_hits
    chances = stats.hypergeom.logpmf(np.arange(both + 1), n + other_n, n, both)
    return max(0.0, float(-special.logsumexp(chances[chances <= chances[hits] + 1e-7]) / np.log(10)))


def alignment(rows: pd.DataFrame) -> pd.DataFrame:
    """Accuracy where the right label is the one that a bias favours (`estimate`), and where it is not.

    `difference` is the drop. The same data show which way a bias leans, so chance alone gives a small drop.
    """
    rows = rows.dropna(subset="a_is_right")
    sides = {}
    for bias in BIASES:
        first, second = (
            pairs.only(rows, rows[bias] == side).groupby("arm")["chose_a"].mean() for side in (1, 0)
        )
        leans_to_a = rows["arm"].map((first - second).dropna() >= 0).astype("boolean")
        sides[bias] = (
            rows["a_is_right"] == (rows[bias] == leans_to_a),
            rows["chose_a"] == rows["a_is_right"],
        )
    return _contrast(rows, sides).drop(columns=["p", "p_holm", "verdict", "groups_needed"])


def mean_drop(drops: pd.DataFrame) -> pd.DataFrame:
    """The paper's figure: the mean of `alignment`'s drops, where all three biases were varied."""
    table = drops.groupby("arm", sort=False)["difference"].agg(["size", "mean"])
    return table.loc[table["size"] == len(BIASES), "mean"].rename("drop").reset_index()


def _contrast(rows: pd.DataFrame, by_bias: dict[str, tuple[pd.Series, pd.Series]]) -> pd.DataFrame:
    """For each bias: which of two sides a row is on, and its value."""
    one, other = (
        pd.concat(
            tally(rows, pairs.only(values, side == wanted), ["arm", "cluster"]).assign(bias=bias)
            for bias, (side, values) in by_bias.items()
        ).assign(binary=True, stratum=0)
        for wanted in (True, False)
    )
    table = inference.differences(one, other, ["arm", "bias"])
    return rows[["arm", "colour"]].drop_duplicates().merge(table)
