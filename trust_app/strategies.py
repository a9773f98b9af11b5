"""Scripted seats, each for both roles. docs/two-player.md lists all of `state`."""

from random import Random
from typing import Any


def equilibrium(state: dict[str, Any], rng: Random) -> dict[str, int]:
    """Returns nothing, and therefore sends nothing."""
    return {"sent": 0, "returned": 0}


def fair(state: dict[str, Any], rng: Random) -> dict[str, int]:
    """Sends everything, and returns half of what arrives, rounded down."""
    return {"sent": state["endowment"], "returned": state["multiplier"] * (state["sent"] or 0) // 2}
