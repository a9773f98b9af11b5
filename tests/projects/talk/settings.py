"""One app that writes in every way: forms, wait pages, a timer, chat and live messages."""

SESSION_CONFIGS = [
    {"name": "market", "num_demo_participants": 3, "app_sequence": ["market"]},
    {"name": "lottery", "num_demo_participants": 8, "app_sequence": ["lottery"]},
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 5.0}
PARTICIPANT_FIELDS = ["bids"]

LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "EUR"
USE_POINTS = False
SECRET_KEY = "only-for-tests"
