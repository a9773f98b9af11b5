from dataclasses import replace

from tests.apps.conformance.cases import guess

# With implicit feedback, a seat at home would never learn what the others did.
CASE = replace(guess.CASE, settings=guess.SHORT | {"feedback": "explicit"})
