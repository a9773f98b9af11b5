"""The built-in oTree project as plain data. A session config holds the default of each of its settings."""

import os
from typing import Any

SESSION_CONFIG_DEFAULTS: dict[str, Any] = {
    "language": "en",
    "currency": "",  # the project's REAL_WORLD_CURRENCY_CODE
    "timeout_seconds": 0,
    "reading_timeout_seconds": 0,
    "real_world_currency_per_point": 1,  # for oTree's own points; a built-in game has `point_value`
}

FLIPVOTE: dict[str, Any] = {
    "name": "flipvote",
    "display_name": "Flip a Coin or Vote",
    "doc": "Groups of three choose a decision rule, then apply it to a project.",
    "app_sequence": ["consent_app", "flipvote_app", "payment_app"],
    "num_demo_participants": 3,
    "participation_fee": 9.0,
    "treatment": "symmetric",
    "valuations": "",
    "rounds": 18,
    "ex_ante_rounds": "auto",
    "matching_group_size": 9,
    "quiz": True,
    "practice": True,
    "questionnaire": True,
    "history": True,
    "rules_shown": "all",
}

_PAIRS: dict[str, Any] = {
    "num_demo_participants": 2,
    "participation_fee": 5.0,
    "rounds": 1,
    "continuation_probability": 0.0,
    "max_rounds": 50,
    "matches": 1,
    "matching": "partner",
    "matching_group_size": 0,
    "partner": "seated",
    "unit": "points",
    "point_value": 1.0,
    "paid_matches": "all",
    "messages": False,
    "message_length": 200,
    "quiz": True,
    "history": True,
    "story": "neutral",
    "label_meaning": "balanced",
    "option_order": "balanced",
    "pronoun": "they",
    "partner_is_person": False,
    "own_goal": "none",
}

PD: dict[str, Any] = _PAIRS | {
    "name": "pd",
    "display_name": "Prisoner's dilemma",
    "doc": "Pairs play a symmetric 2x2 game, once or repeatedly.",
    "app_sequence": ["consent_app", "pd_app", "payment_app"],
    "reward": 2.0,
    "sucker": 0.0,
    "temptation": 3.0,
    "punishment": 1.0,
    "rounds": 5,
    "point_value": 0.5,
    "labels": "letters",
    "description_order": "as_options",
    "other_goal": "none",
}

STAG_HUNT: dict[str, Any] = PD | {
    "name": "stag_hunt",
    "display_name": "Stag hunt",
    "reward": 5.0,
    "sucker": 0.0,
    "temptation": 4.0,
    "punishment": 2.0,
    "rounds": 1,
    "point_value": 1.0,
}

ULTIMATUM: dict[str, Any] = _PAIRS | {
    "name": "ultimatum",
    "display_name": "Ultimatum game",
    "doc": "One seat proposes how to split a pie, and the other accepts or rejects.",
    "app_sequence": ["consent_app", "split_app", "payment_app"],
    "game": "ultimatum",
    "pie": 100,
    "rounds": 5,
    "point_value": 0.02,
    "labels": "none",
}

DICTATOR: dict[str, Any] = ULTIMATUM | {
    "name": "dictator",
    "display_name": "Dictator game",
    "doc": "One seat splits a pie, and the other has no say.",
    "game": "dictator",
    "pie": 4,
    "rounds": 1,
    "unit": "money",
    "currency": "USD",
    "point_value": 1.0,
}

# With `instrument` among a study's settings, the questionnaire follows any other config's game.
SURVEY_SETTINGS: dict[str, Any] = {
    "instrument": "example",
    "instruction_template": 1,
    "item_wording": 1,
    "item_language": "",  # the session's language
    "label_style": "words",
    "scale_order": "ascending",
    "item_order": "shuffled",
    "items_per_page": 22,
}

SURVEY: dict[str, Any] = SURVEY_SETTINGS | {
    "name": "survey",
    "display_name": "Questionnaire",
    "doc": "A Likert questionnaire from a CSV or Excel file.",
    "app_sequence": ["consent_app", "survey_app", "payment_app"],
    "num_demo_participants": 1,
    "participation_fee": 5.0,
}


def _for_groups(name: str, title: str, app: str, **settings: Any) -> dict[str, Any]:
    return {
        "name": name,
        "display_name": title,
        "app_sequence": ["consent_app", app, "payment_app"],
        "num_demo_participants": 10,
        "participation_fee": 5.0,
        "players": 10,
        "point_value": 0.05,
        "quiz": True,
        "history": True,
    } | settings


def _crowd(game: str, title: str, **settings: Any) -> dict[str, Any]:
    """The game is the module of this name in crowd_app/rules."""
    return _for_groups(game, title, "crowd_app", game=game, rounds=20) | settings


N_PLAYER = [
    _crowd("guess", "Guess 2/3 of the average", lowest=0, highest=100, ratio="2/3", prize=100),
    _crowd("el_farol", "El Farol bar", capacity=0.6, uncrowded=10, crowded=0, home=5, feedback="implicit"),
    _crowd("divide_dollar", "Divide the dollar", gold=100),
    _crowd("public_goods", "Public goods", endowment=20, multiplier=2.0, point_value=0.01),
    _crowd(
        "diners_dilemma",
        "Diner's dilemma",
        cheap_price=10,
        cheap_utility=15,
        costly_price=20,
        costly_utility=20,
    ),
    _crowd("auction", "Sealed-bid auction", price_rule="second", valuation_max=200, valuation_step=10),
    _for_groups(
        "battle_royale",
        "Battle royale",
        "royale_app",
        lowest_hit_rate=35,
        highest_hit_rate=80,
        max_turns=20,
        prize=1000,
    ),
    _for_groups("pirate", "Pirate game", "pirate_app", gold=100, point_value=0.5),
]

SESSION_CONFIGS = [FLIPVOTE, PD, STAG_HUNT, ULTIMATUM, DICTATOR, *N_PLAYER, SURVEY]

SESSION_FIELDS = ["drawn_seed"]
REAL_WORLD_CURRENCY_CODE = "EUR"
# For oTree's admin pages. Participants get their session's `language`.
LANGUAGE_CODE = "en"

ADMIN_USERNAME = "admin"
ADMIN_PASSWORD = os.environ.get("OTREE_ADMIN_PASSWORD", "")
# The default is public, and only for `otree devserver`.
SECRET_KEY = os.environ.get("OTREE_SECRET_KEY", "development")
