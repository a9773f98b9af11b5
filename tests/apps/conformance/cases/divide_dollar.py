from tests.apps.conformance.cases import guess

CASE = guess.CASE
