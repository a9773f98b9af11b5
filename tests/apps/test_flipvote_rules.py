import csv
import runpy
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipvote_app import rules
from tests.support.needs import reference_data

four_values = st.sets(st.decimals(-50, 50, places=2), min_size=4, max_size=4).map(lambda v: tuple(sorted(v)))


def exact(text):
    return [Fraction(number) for number in text.split()]


def test_the_rules_give_the_labs_outcomes_transfers_and_payoffs():
    groups = defaultdict(list)
    with reference_data("flipvote/lab_2021.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            groups[row["session_match"], row["Period"], row["matching_group"]].append(row)
    assert len(groups) == 900
    for members in groups.values():
        drawn = max(members, key=lambda row: float(row["rand"]))
        outcome = rules.play(
            rules.TREATMENTS[drawn["treatment_number"].lower().replace("-", "_")],
            drawn["GroupDecisionVote"],
            [Decimal(row["Valuation"]) for row in members],
            reports=[Decimal(row["reported_valuation"]) for row in members],
            votes=[row["vote"] == "Yes" for row in members],
            coin=drawn["Draw_random_provision"] == "1",
        )
        for row, transfer, payoff in zip(members, outcome.transfers, outcome.payoffs, strict=True):
            assert row["GroupDecisionRule"] == drawn["GroupDecisionVote"]
            assert outcome.provision == int(row["provision"])
            assert abs(transfer - Decimal(row["transfer"])) <= Decimal("0.007")
            assert abs(payoff - Decimal(row["payoff"])) <= Decimal("0.007")


@pytest.mark.parametrize(
    ("treatment", "externalities", "surpluses"),
    [
        ("symmetric", "0.875 1.25 1.25 0.875", "1.59375 1.5 0 0"),
        ("right_skewed", "3.125 3.25 3.25 2", "4.359375 3.75 0 1.5"),
        ("left_skewed", "0 1.25 1.25 1.125", "1.359375 0.75 0 -1.5"),
        ("robustness", "2.75 2.75 2.75 0.5", "3.28125 2.015625 0 0.375"),
    ],
)
def test_expectations_in_the_labs_treatments(treatment, externalities, surpluses):
    values = rules.TREATMENTS[treatment]
    assert [rules.externality(values, value) for value in values] == exact(externalities)
    assert [rules.expected_surplus(values, rule) for rule in ("AGV", "SM", "NSQ", "RAND")] == exact(surpluses)
    assert rules.truth_is_best_reply(values)
    assert rules.treatment_of(values[::-1]) == treatment


@pytest.mark.parametrize(
    ("own", "others", "transfer"),
    [(-1, (-1, 3), "0.125"), (1, (-3, 3), "0.25"), (-3, (-1, 3), "-0.125"), (3, (-3, -3), "0")],
)
def test_the_examples_in_the_labs_instructions(own, others, transfer):
    assert rules.transfer(rules.TREATMENTS["symmetric"], own, others) == Decimal(transfer)


def test_payments_range_as_the_lab_announced():
    assert [9 + payoff for payoff in rules.payoff_range(rules.TREATMENTS["symmetric"])] == exact("5.75 12.25")


def test_statements_that_add_up_to_zero_do_not_carry_the_project():
    values = tuple(map(Decimal, (-2, -1, 1, 3)))
    assert not rules.play(values, "AGV", values[:3], reports=[values[0], values[1], values[3]]).provision


@pytest.mark.parametrize("rule", ["AGV", "SM", "RAND", "agv"])
def test_missing_decisions_are_never_read_as_a_no(rule):
    values = rules.TREATMENTS["symmetric"]
    with pytest.raises(ValueError, match="missing"):
        rules.play(values, rule, values[:3])


@given(four_values)
def test_transfers_add_up_to_exactly_zero_and_payoffs_stay_in_range(values):
    low, high = rules.payoff_range(values)
    for reports in product(values, repeat=3):
        outcome = rules.play(values, "AGV", [values[0], values[1], values[3]], reports=reports)
        assert sum(outcome.transfers) == 0
        assert low <= min(outcome.payoffs) <= max(outcome.payoffs) <= high


@given(four_values)
def test_truthful_statements_reach_the_highest_surplus(values):
    first_best = Fraction(sum(max(sum(group), 0) for group in product(values, repeat=3))) / 64
    assert rules.expected_surplus(values, "AGV") == first_best
    assert "AGV" in rules.best_rules(values, rules.RULES)


def test_the_file_loads_by_its_path_alone():
    assert runpy.run_path(rules.__file__)["TREATMENTS"] == rules.TREATMENTS
