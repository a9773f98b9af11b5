"""Scripted seats. docs/n-player.md lists what `state` holds. The literature is:

Fehr, E. and Gächter, S. (2002). Altruistic punishment in humans. Nature 415.
"""

import math
from random import Random
from typing import Any

from .rules import PUNISH_FIELDS, game_of

__all__ = ["equilibrium", "punisher", "random"]


def equilibrium(state: dict[str, Any], rng: Random) -> dict[str, int]:
    """Its position's part in a Nash equilibrium of one round, whatever the others did. It never punishes."""
    action = game_of(state["settings"]).equilibrium(state["position"], state["valuation"] or 0)
    return {"action": action} | dict.fromkeys(PUNISH_FIELDS, 0)


def punisher(state: dict[str, Any], rng: Random) -> dict[str, int]:
    """Contributes all, and deducts from each what they have kept. It is after Fehr and Gächter (2002)."""
    stage, most = game_of(state["settings"]).second_stage(), state["bounds"][1]
    if not stage or "actions" not in state:
        return {"action": most}
    points = (min(math.ceil((most - action) / stage.impact), stage.limit) for action in state["actions"])
    return dict(zip(PUNISH_FIELDS, points, strict=False))


def random(state: dict[str, Any], rng: Random) -> dict[str, int]:
    """Every allowed answer is equally likely."""
    if "actions" in state:
        return {field: rng.randint(0, state["settings"]["punishment_limit"]) for field in state["fields"]}
    return {"action": rng.randint(*state["bounds"])}
