from dataclasses import replace
from unittest import mock

from crowd_app import draw_values
from tests.apps.conformance.case import Secret
from tests.apps.conformance.cases import guess


def other_valuations():
    def draw(*arguments):
        own, *others = draw_values(*arguments)
        return [own, *((valuation + 1, tie_rank) for valuation, tie_rank in others)]

    return mock.patch("crowd_app.draw_values", draw)


CASE = replace(guess.CASE, secrets=[Secret(patch=other_valuations)])
