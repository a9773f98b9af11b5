"""The comparisons that every game gets. Each takes what the game's `measure(data)` returns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats  # type: ignore[import-untyped]

from data_export.analysis import inference, pairing, spread
from data_export.analysis.measured import Measured, numbered
from data_export.analysis.plan import COMPOSITION, MODEL, SEAT_KIND

KEYS = ["arm", "against", "measure", "contrast"]


def summary(game: Measured) -> pd.DataFrame:
    """Each measure in each arm, with its 95% interval."""
    return game.ordered(inference.estimates(game.tallies, ["arm", "measure"]))


def sides(pairs: pd.DataFrame, one: pd.DataFrame, other: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tallies of each pair's `arm` in `one` and its `against` in `other`, with what must be alike.

    Treatments and models are compared within compositions, and players in the same situation.
    """
    first, second = pairs.merge(one, on="arm"), pairs.merge(other.rename(columns={"arm": "against"}))
    both = pd.concat([first.assign(first=True), second.assign(first=False)], ignore_index=True)
    contrast, mixed = both["contrast"], both["group_kind"].isin(["mixed"])
    both = both[(contrast != COMPOSITION) | (mixed == both["first"])]
    alike = {
        "stratum": both["stratum"],
        "composition": both["group_kind"].mask(contrast.isin([COMPOSITION, SEAT_KIND])),
        "given": both.get("given", pd.Series(0, both.index)).where(
            contrast.isin([COMPOSITION, SEAT_KIND, MODEL])
        ),
    }
    both = both.assign(stratum=numbered(pd.DataFrame(alike), list(alike)))
    return both[both["first"]], both[~both["first"]]


def contrasts(
    game: Measured, pairs: pd.DataFrame, against: Measured | None = None, families: int = 1
) -> pd.DataFrame:
    """For each row of `pairs`, its `arm` minus its `against`, which may be an arm of other data."""
    tallies = game.tested()
    others = against.tested() if against else tallies
    return game.ordered(inference.differences(*sides(pairs, tallies, others), KEYS, families))


def against_people(game: Measured) -> pd.DataFrame:
    """Each model against the people in these data who played the same game."""
    return contrasts(game, pairing.with_people(game))


def mixed_groups(game: Measured) -> pd.DataFrame:
    """People, and each model, in mixed groups against the same kind of player among its own kind."""
    return contrasts(game, pairing.across_compositions(game))


def between_arms(game: Measured) -> pd.DataFrame:
    """Each level of a factor against its first level, and each model against the first, all else equal."""
    return contrasts(game, pairing.with_baselines(game))


def groups_needed(
    game: Measured, differences: Sequence[float] = (0.05, 0.1, 0.2), power: float = 0.8
) -> pd.DataFrame:
    """Independent groups like the pilot's that each of two arms needs for the verdict "different".

    That allows for the correction over the arm's measures. A difference is absolute for a share (0.1 is
    ten points), and a part of the pilot's mean otherwise. `groups_cautious` takes the upper 80% confidence
    bound of the spread, which a small pilot knows poorly.
    """
    pilot = inference.sides(game.tested(), ["arm", "measure"]).reset_index()
    pilot = pilot[pilot["arm"].isin(game.of_kind("human", "llm")["arm"])]
    pilot = game.ordered(pilot.assign(level=inference.ALPHA / pilot.groupby("arm")["n"].transform("size")))
    table = pilot.merge(pd.DataFrame({"difference": differences}), how="cross")
    table["difference"] *= table["estimate"].abs().mask(table["binary"], 1)
    too_few, constant = (
        table["clusters"] < inference.FEWEST_CLUSTERS,
        (table["variance"] == 0) & ~table["binary"],
    )
    table["note"] = np.select([too_few, constant], [inference.TOO_FEW, inference.NO_VARIATION], "")
    table["sd"] = np.sqrt(table["variance"] * table["clusters"]).mask(too_few)
    side = spread.Side.of(table)
    binary, size, level = (table[name].to_numpy(float) for name in ("binary", "difference", "level"))
    # A pilot's spread is itself uncertain. With this factor, the power holds on average over pilots.
    z = stats.norm.isf(level / 2)
    on_average = (stats.nct.ppf(power, side.df, z) / (z + stats.norm.ppf(power))) ** 2
    cautious = np.maximum(side.df / stats.chi2.ppf(0.2, side.df), on_average)
    for name, factor in {"groups": on_average, "groups_cautious": cautious}.items():
        groups = spread.groups_for_power(
            replace(side, variance=side.variance * factor), binary > 0, size, level, power
        )
        table[name] = pd.Series(groups).where(table["note"] == "").astype("Int64")
    described = ["arm", "measure", "binary", "clusters", "estimate", "note"]
    return table[[*described, "difference", "sd", "groups", "groups_cautious"]]
