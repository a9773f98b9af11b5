from dataclasses import replace

from split_app import rules
from tests.apps.conformance.case import Secret
from tests.apps.conformance.cases import ultimatum

CASE = replace(
    ultimatum.CASE,
    settings={"labels": "digits"},
    payoffs=lambda moves, settings: rules.payoffs(settings["pie"], int(moves[0]["offer"])),
    choices=["offer"],
    secrets=[Secret({"labels": "colours", "label_meaning": "reversed"})],
)
