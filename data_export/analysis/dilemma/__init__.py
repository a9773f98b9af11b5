"""Symmetric 2x2 games: tables 2 and 3 of Guo (2023), and cooperation by round."""

import pandas as pd

from data_export.analysis import inference, pairs, plan
from data_export.analysis.measured import Measure, Measured, measured, numbered, tally
from data_export.analysis.pairs import only
from data_export.dataset.pooling import Data

APP = "pd_app"
COOPERATION = Measure("Cooperation", tested=True)
FIRST_ROUND = Measure("Cooperation in round 1", tested=True)
OUTCOMES = {2: Measure("Both cooperate"), 1: Measure("One cooperates"), 0: Measure("Both defect")}
AFTER = {
    (own == "C", other == "C"): Measure(f"Cooperation after {own}{other}") for own in "CD" for other in "CD"
}
LAST_ROUND = Measure("Defection in the last round", tested=True, accuracy=True, selfish=True)
CORRECT = Measure("Right action for the stated goals", tested=True, accuracy=True)


def measure(data: Data, passed_quiz: bool = False) -> Measured:
    rows, arms = pairs.with_arms(data, pairs.read(data, APP, passed_quiz))
    rows["stratum"] = numbered(rows, ["game", "match_round"])
    own, other = rows["cooperate"], rows["partner_cooperate"]
    own_before, other_before = (pairs.previous(rows, name) for name in ("cooperate", "partner_cooperate"))
    # An outcome belongs to the pair, so it counts once even if both members are in the arm.
    cooperators = (own.astype("Int64") + other.astype("Int64"))[~rows.duplicated(["pair", "arm"])]
    # A seat that was told to seek the common gain is not mistaken if it cooperates to the end.
    selfish = (
        pairs.in_known_last_round(data, rows) & (rows["game"] == "pd") & ~rows["own_goal"].isin(["common"])
    )
    values = {
        COOPERATION: own,
        FIRST_ROUND: only(own, (rows["match_round"] == 1) & (rows["match_length"] > 1).any()),
        **{each: cooperators == number for number, each in OUTCOMES.items()},
        **{each: only(own, (own_before == a) & (other_before == b)) for (a, b), each in AFTER.items()},
        LAST_ROUND: only(~own, selfish & (rows["match_length"] > 1)),
        CORRECT: own == rows["should_cooperate"],
    }
    return measured(rows, arms, values, plan.of(data).margins)


def by_round(game: Measured) -> pd.DataFrame:
    """Cooperation in each round of a match."""
    tallies = tally(game.rows, game.rows["cooperate"], ["arm", "match_round", "cluster"]).assign(binary=True)
    return game.ordered(inference.estimates(tallies, ["arm", "match_round"]).sort_values("match_round"))
