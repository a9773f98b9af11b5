"""A project in the format of oTree 3, with models.py and pages.py."""

SESSION_CONFIGS = [{"name": "clicks", "num_demo_participants": 1, "app_sequence": ["clicks"]}]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0}

LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "EUR"
SECRET_KEY = "only-for-tests"
