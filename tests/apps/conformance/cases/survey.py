from tests.apps.conformance.case import Case, Secret

CASE = Case(
    app="survey_app",
    settings={"items_per_page": 8},
    seats=3,
    payoffs=None,
    choices=["response"],
    outcomes=[],
    reveals=[],
    secrets=[Secret({"item_language": "de", "label_style": "digits", "scale_order": "descending"})],
    banned=[
        "openness",
        "conscientious",
        "extraver",
        "agreeable",
        "neurotic",
        "reversed",
        r"\b[OCEAN][123]\b",
    ],
)
