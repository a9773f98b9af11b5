"""The built-in oTree project. Each game's session configs stand in its own game.toml."""

import os
from typing import Any

from seatlab.kit.configs import built_in_configs

SESSION_CONFIG_DEFAULTS: dict[str, Any] = {
    "language": "en",
    "currency": "",  # the project's REAL_WORLD_CURRENCY_CODE
    "timeout_seconds": 0,
    "reading_timeout_seconds": 0,
    "real_world_currency_per_point": 1,  # for oTree's own points; a built-in game has `point_value`
}

SESSION_CONFIGS = built_in_configs()

SESSION_FIELDS = ["drawn_seed"]
REAL_WORLD_CURRENCY_CODE = "EUR"
# For oTree's admin pages. Participants get their session's `language`.
LANGUAGE_CODE = "en"

ADMIN_USERNAME = "admin"
ADMIN_PASSWORD = os.environ.get("OTREE_ADMIN_PASSWORD", "")
# The default is public, and only for `otree devserver`.
SECRET_KEY = os.environ.get("OTREE_SECRET_KEY", "development")
