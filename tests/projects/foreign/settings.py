"""An ordinary oTree project that knows nothing of Seatlab."""

from os import environ


def config(name, participants, *apps):
    return {"name": name, "num_demo_participants": participants, "app_sequence": list(apps or [name])}


SESSION_CONFIGS = [
    config("dilemma", 2),
    config("all_fields", 1),
    config("handmade", 1),
    config("trust", 4),
    config("arrival", 4),
    config("timed", 1),
    config("several", 2, "arrival", "trust", "handmade"),
    config("live_only", 1, "script_only"),
    config("hidden_only", 1, "script_only"),
    config("click_only", 1, "script_only"),
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0}
ROOMS = [{"name": "lab", "display_name": "Lab"}]

LANGUAGE_CODE = environ.get("FOREIGN_LANGUAGE", "en")
REAL_WORLD_CURRENCY_CODE = "EUR"
USE_POINTS = False
SECRET_KEY = "only-for-tests"
