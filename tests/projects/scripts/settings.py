"""An ordinary oTree project whose pages have scripts, timers and pictures."""


def config(name, participants, *apps):
    return {"name": name, "num_demo_participants": participants, "app_sequence": list(apps or [name])}


SESSION_CONFIGS = [
    config("volunteer", 2),
    config("auction", 2),
    config("talk", 2),
    config("talk_and_bid", 2, "talk", "auction"),
    config("census", 1),
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0}

LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "EUR"
USE_POINTS = False
SECRET_KEY = "only-for-tests"
