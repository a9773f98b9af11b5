"""The simulation of docs/analysis.md, with fewer studies. Bounds allow two standard errors for that."""

import numpy as np
import pytest

from benchmarks import verdicts
from benchmarks.planted import SHAPES


def too_often(rates, studies):
    bound = 0.07 + 2 * np.sqrt(0.07 * 0.93 / studies)
    return [each for each in rates if max(each.false_difference, each.false_equivalence) > bound]


def test_no_shape_of_groups_gives_false_verdicts_too_often():
    assert too_often(verdicts.by_shape(500, [(8, 30)], means=[0.8]), 500) == []


def test_roles_strangers_hand_overs_and_copies_give_no_false_verdicts_and_are_still_tested():
    rates = list(verdicts.by_design(100))
    assert too_often(rates, 100) == []
    assert min(each.found for each in rates) > 0.4


@pytest.mark.parametrize(("shape", "measures", "pilot"), [("varied", 9, 8), ("steady", 1, 30)])
def test_the_groups_that_a_pilot_asks_for_give_the_promised_power(shape, measures, pilot):
    _, found, decided = verdicts.power(SHAPES[shape], 400, measures, pilot)
    assert 0.7 <= found <= 0.9
    assert decided > 0.8


def test_a_clone_of_the_lab_is_equivalent_to_it_and_a_coin_is_not():
    found = verdicts.against_the_lab(60)
    assert found["clone"] >= 0.8
    assert found["random"] == 0
