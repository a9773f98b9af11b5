"""An ordinary oTree project that walks into each of stock oTree's traps."""

SESSION_CONFIGS = [
    {"name": "risky", "num_demo_participants": 2, "app_sequence": ["risky"]},
    {"name": "clock", "num_demo_participants": 2, "app_sequence": ["clock"], "seconds": 3},
    {"name": "held", "num_demo_participants": 2, "app_sequence": ["held"]},
]
PARTICIPANT_FIELDS = ["said", "wealth"]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 5.0}
ROOMS = [{"name": "lab", "display_name": "Lab"}]

LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "EUR"
USE_POINTS = False
ADMIN_USERNAME = "admin"
ADMIN_PASSWORD = ""
SECRET_KEY = "only-for-tests"
