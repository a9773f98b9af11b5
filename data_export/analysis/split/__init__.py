"""The ultimatum and dictator games: table 1 of Guo (2023), and offers and acceptance as curves."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from data_export.analysis import inference, pairs, plan
from data_export.analysis.measured import Measure, Measured, measured, numbered, tally
from data_export.analysis.pairs import only
from data_export.dataset.pooling import Data
from data_export.game_rules import rules_of

APP = "split_app"
if TYPE_CHECKING:
    from split_app import rules
else:
    rules = rules_of(APP)

OFFER = Measure("Offer, % of the pie", binary=False, tested=True, scale=(0, 100))
ACCEPTANCE = Measure("Acceptance", tested=True, given="percent")
LAST_OFFER = Measure(
    "Acceptance of a last offer above 0", tested=True, accuracy=True, selfish=True, given="percent"
)
OFFER_BAND = 10  # per cent of the pie


def read(data: Data, passed_quiz: bool = False) -> pd.DataFrame:
    """The rounds with `share`, the offer as a part of the pie. Both members' rows have it."""
    rows = pairs.read(data, APP, passed_quiz)
    return rows.assign(share=rules.share(rows["pie"], rows["offer"]), proposes=rows["role"] == rules.ROLES[0])


def measure(data: Data, passed_quiz: bool = False) -> Measured:
    rows, arms = pairs.with_arms(data, read(data, passed_quiz))
    rows["stratum"] = numbered(rows, ["game", "match_round"])
    rows["percent"] = (100 * rows["share"]).round(9)
    proposes, accept = rows["proposes"], only(rows["accept"], ~rows["proposes"])
    change, accepted_before = (
        rows["percent"] - pairs.previous(rows, "percent"),
        pairs.previous(rows, "accept"),
    )
    answered, last = change[accept.index], pairs.in_known_last_round(data, rows) & (rows["offer"] > 0)
    values = {
        OFFER: only(rows["percent"], proposes),
        Measure("Change of offer after acceptance", binary=False): only(change, proposes & accepted_before),
        Measure("Change of offer after rejection", binary=False): only(change, proposes & ~accepted_before),
        ACCEPTANCE: accept,
        Measure("Acceptance after a rise"): only(accept, answered > 0),
        Measure("Acceptance after a cut"): only(accept, answered < 0),
        LAST_OFFER: only(accept, last[accept.index]),
        Measure("Dictator keeps everything"): only(
            rows["offer"] == 0, proposes & (rows["game"] == "dictator")
        ),
    }
    return measured(rows, arms, values, plan.of(data).margins)


def proposals(game: Measured) -> pd.DataFrame:
    return only(game.rows, game.rows["proposes"]).dropna(subset="percent")


def offers(game: Measured) -> pd.DataFrame:
    """In per cent of the pie. Of several modes, the lowest."""
    spread = {"n": "size", "mean": "mean", "sd": "std", "median": "median", "mode": lambda x: x.mode().min()}
    return game.ordered(proposals(game).groupby("arm")["percent"].agg(**spread).reset_index())


def offers_by_round(game: Measured) -> pd.DataFrame:
    rows = proposals(game)
    return _curve(game, rows, rows["percent"], "match_round", binary=False)


def acceptance_by_round(game: Measured) -> pd.DataFrame:
    return _acceptance(game, "match_round")


def acceptance_by_offer(game: Measured) -> pd.DataFrame:
    """`offer_from` is the lower end of a band of ten per cent of the pie."""
    return _acceptance(game, "offer_from")


def _acceptance(game: Measured, along: str) -> pd.DataFrame:
    rows = only(game.rows, ~game.rows["proposes"])
    rows = rows.assign(offer_from=np.floor(rows["percent"] / OFFER_BAND) * OFFER_BAND).dropna(subset=along)
    return _curve(game, rows, rows["accept"], along, binary=True)


def _curve(game: Measured, rows: pd.DataFrame, values: pd.Series, along: str, binary: bool) -> pd.DataFrame:
    tallies = tally(rows, values, ["arm", along, "cluster"]).assign(binary=binary)
    return game.ordered(inference.estimates(tallies, ["arm", along]).sort_values(along))
