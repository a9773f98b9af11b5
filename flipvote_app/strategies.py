"""Scripted seats. `state` holds round, valuations, valuation (None until it is known), offered and fields."""

import tomllib
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from data_export.errors import SeatlabError

from . import rules

__all__ = ["equilibrium", "lab", "random"]


def equilibrium(state: dict[str, Any], rng: Random) -> dict[str, Any]:
    """Picks a rule with the best expected own payoff, states the truth and votes sincerely."""
    own = _own_valuation(state)
    if "choice" in state["fields"]:
        return {"choice": rng.choice(rules.best_rules(_values(state), state["offered"], own))}
    if "report" in state["fields"]:
        return {"report": state["valuation"]}
    return {"vote": rules.sincere_vote(state["valuation"])}


def random(state: dict[str, Any], rng: Random) -> dict[str, Any]:
    """Takes every option equally often."""
    options = {"choice": state["offered"], "report": state["valuations"], "vote": [0, 1]}
    return {field: rng.choice(options[field]) for field in state["fields"]}


def lab(state: dict[str, Any], rng: Random) -> dict[str, Any]:
    """Draws each decision from the shares among the subjects of Hoffmann and Renes (2021)."""
    treatment, own = rules.treatment_of(_values(state)), state["valuation"]
    if treatment == rules.CUSTOM:
        raise SeatlabError(
            f'The strategy "lab" has no shares for the valuations {state["valuations"]}. Use one of the '
            f'lab\'s treatments ({", ".join(rules.TREATMENTS)}), or the strategy "equilibrium" or "random".'
        )
    counts = _lab_counts()[treatment]
    if "choice" in state["fields"]:
        pair = next(pair for pair in rules.PAIRS if set(pair) == set(state["offered"]))
        stage = "ex_ante" if own is None else "ad_interim_pos" if own > 0 else "ad_interim_neg"
        return {"choice": rng.choices(pair, counts["choice"]["-".join(pair)][stage])[0]}
    if "report" in state["fields"]:
        return {"report": rng.choices(state["valuations"], counts["report"][str(own)])[0]}
    return {"vote": rng.choices((0, 1), counts["vote"][str(own)])[0]}


def _values(state: dict[str, Any]) -> rules.Values:
    return tuple(Decimal(str(value)) for value in state["valuations"])


def _own_valuation(state: dict[str, Any]) -> Decimal | None:
    return None if state["valuation"] is None else Decimal(str(state["valuation"]))


@cache
def _lab_counts() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("lab_counts.toml").read_text(encoding="utf-8"))
