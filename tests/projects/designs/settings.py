"""Apps whose studies go from a file to a paper's table."""

SESSION_CONFIGS = [
    {"name": "invest", "num_demo_participants": 2, "app_sequence": ["invest"], "multiplier": 3},
    {"name": "alone", "num_demo_participants": 1, "app_sequence": ["alone"]},
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 0.1, "participation_fee": 5.0}

LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "EUR"
USE_POINTS = True
SECRET_KEY = "only-for-tests"
