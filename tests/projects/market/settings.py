"""A double auction, and a form with a calculator that botex can play too."""

SESSION_CONFIGS = [
    {"name": name, "num_demo_participants": 8, "app_sequence": [name]} for name in ("trading", "calculator")
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0, "seconds": 120}

LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "EUR"
SECRET_KEY = "only-for-tests"
