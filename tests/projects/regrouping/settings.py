SESSION_CONFIGS = [
    {"name": "regroup", "num_demo_participants": 6, "app_sequence": ["regroup"], "fail_on_worker": False}
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0}
PARTICIPANT_FIELDS = ["seen"]
LANGUAGE_CODE = "en"
SECRET_KEY = "only-for-tests"
