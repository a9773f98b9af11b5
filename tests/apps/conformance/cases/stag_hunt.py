from dataclasses import replace

from tests.apps.conformance.case import Secret
from tests.apps.conformance.cases import pd

CASE = replace(
    pd.CASE,
    settings={"messages": True},
    choices=[*pd.CASE.choices, "message"],
    secrets=[Secret({"own_goal": "common", "pronoun": "he"})],
)
