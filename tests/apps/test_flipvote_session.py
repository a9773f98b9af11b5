"""Settings, draws, quiz and strategies: all that stands between the rules and the pages."""

import csv
import re
from collections import Counter
from decimal import Decimal
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_export.errors import SeatlabError
from flipvote_app import instructions, questions, rules, strategies
from flipvote_app.draws import draw_session
from flipvote_app.settings import Settings
from seatlab.kit.matching import Entrant
from seatlab.kit.settings import LANGUAGES, read
from seatlab.kit.wording import Texts, catalogue
from seatlab.project import SESSION_CONFIG_DEFAULTS, SESSION_CONFIGS
from tests.support.needs import reference_data

SEATS = [Entrant(number) for number in range(1, 19)]
ENGLISH = Texts("flipvote_app", "en", "EUR")


def settings(**changes):
    return read(Settings, SESSION_CONFIG_DEFAULTS | SESSION_CONFIGS[0] | changes)


def state(field, valuation=None, offered=("SM", "AGV"), valuations=(-3, -1, 1, 7)):
    return {"fields": [field], "valuation": valuation, "offered": offered, "valuations": valuations}


@pytest.mark.parametrize("valuations", ["7, -3, -1, 1", "[-3 -1 1.0 7]", [-3, -1.0, 1, 7]])
def test_valuations_may_be_a_list_or_text(valuations):
    assert list(map(str, settings(valuations=valuations).values)) == ["-3", "-1", "1", "7"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"treatment": "rigth-skewed"}, 'Did you mean "right_skewed"'),
        ({"treatment": "custom"}, "needs four valuations"),
        ({"treatment": "robustness", "valuations": "-3, -1, 1, 7"}, "not those of"),
        ({"valuations": "-3, 1, 1, 7"}, "four different"),
        ({"valuations": "-3, -1, 1, 0.125"}, "two decimals"),
        ({"valuations": "-3, -1, 1, nan"}, "valuations"),
        ({"valuations": "-3, -1, 1, 1e99"}, "valuations"),
        ({"participation_fee": 3.2}, "at least 3.25"),
        ({"rounds": 19}, "rounds.*18"),
        ({"rounds": 4, "ex_ante_rounds": 5}, "rounds is only 4"),
        ({"ex_ante_rounds": "half"}, "auto"),
        ({"matching_group_size": "9, 10"}, "groups of three"),
        ({"rules_shown": "offered"}, "Set quiz and practice to false"),
        ({"language": "fr"}, "en, de"),
        ({"currency": "euro"}, "EUR"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(changes, message):
    with pytest.raises(SeatlabError, match=message):
        settings(**changes)


@pytest.mark.parametrize(("rounds", "ex_ante"), [(18, 12), (6, 4), (3, 2), (2, 1), (1, 1)])
def test_two_thirds_of_the_rounds_are_ex_ante(rounds, ex_ante):
    stages = [settings(rounds=rounds).stage(number + 1) for number in range(rounds)]
    assert stages == ["ex_ante"] * ex_ante + ["ad_interim"] * (rounds - ex_ante)


@given(st.integers())
def test_each_block_of_six_rounds_offers_every_pair_once(seed):
    draws = draw_session(seed, settings(), SEATS, stratified=False)
    offers = [frozenset(drawn["offered"]) for drawn in draws["rounds"]]
    assert [set(offers[start : start + 6]) for start in (0, 6, 12)] == [set(map(frozenset, rules.PAIRS))] * 3
    assert draws == draw_session(seed, settings(), SEATS, stratified=False)


def test_draws_are_fair():
    sessions = [draw_session(seed, settings(rounds=3), SEATS, stratified=False) for seed in range(600)]
    rounds = [drawn for session in sessions for drawn in session["rounds"]]
    groups = [group for drawn in rounds for group in drawn["groups"]]
    for outcomes, count in [
        ([session["paid_round"] for session in sessions], 3),
        ([drawn["offered"][0] for drawn in rounds], 4),
        ([tuple(drawn["valuations"][seat] for seat in (0, 1)) for drawn in rounds], 16),
        ([(group["coin"], group["seats"].index(group["drawn_seat"])) for group in groups], 6),
    ]:
        expected = len(outcomes) / count
        assert list(Counter(outcomes).values()) == pytest.approx([expected] * count, abs=4 * expected**0.5)


@pytest.mark.parametrize(
    ("treatment", "answers"),
    [
        ("symmetric", ["€8", "€0", "-€3", "No", "+€0.25"]),
        ("left_skewed", ["€8", "€0", "-€7", "No", "+€0.459"]),
        ("robustness", ["€7", "€0", "-€3", "Yes", "+€0.75"]),
    ],
)
def test_the_quiz_follows_the_valuations(treatment, answers):
    items = questions.quiz_items(ENGLISH, settings(treatment=treatment))
    right = [item.options[item.right].striptags() for item in items]
    assert [right[0], *right[3:]] == answers
    assert "equal chances" in right[1]
    assert "drawn at random" in right[2]


@given(st.sets(st.decimals(-5, 20, places=1), min_size=4, max_size=4))
def test_quiz_options_differ_for_any_valuations(values):
    for item in questions.quiz_items(ENGLISH, settings(valuations=list(values), participation_fee=50)):
        assert len(set(item.options)) == len(item.options) > 1


def explained(chosen):
    parts = instructions.opening(ENGLISH, chosen)
    return parts["game"] + parts["all_rules"]


def test_truth_is_recommended_only_where_it_pays():
    claim = ENGLISH("rules.AGV.truth")
    assert claim in explained(settings())
    other = settings(valuations="-4, -3, 2, 5")
    values = other.values
    gains = [
        rules.expected_payoff(values, "AGV", own, lie) - rules.expected_payoff(values, "AGV", own)
        for own in values
        for lie in values
    ]
    assert max(gains) > 0
    assert claim not in explained(other)


def test_decision_pages_fold_in_only_what_the_instructions_said():
    blocks = re.compile(r"<(?:p|li|h4|tr|caption)>.*?</(?:p|li|h4|tr|caption)>")
    folded = set(blocks.findall(instructions.reference(ENGLISH, settings(), "ex_ante", ("SM", "NSQ"))))
    assert len(folded) > 20
    assert folded <= set(blocks.findall(explained(settings())))


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_wording_holds_an_internal_name(language):
    names = re.compile(
        rf"\b({'|'.join([*rules.RULES, *rules.TREATMENTS])}|ex.ante|ad.interim)\b", re.IGNORECASE
    )
    assert not [text for text in catalogue("flipvote_app", language).values() if names.search(text)]


@pytest.mark.parametrize(
    ("page", "answer"),
    [
        (state("choice"), "AGV"),
        (state("choice", -3, ("SM", "NSQ")), "NSQ"),
        (state("choice", 1, ("RAND", "SM")), "SM"),
        (state("report", -1), -1),
        (state("vote", -1), 0),
        (state("vote", 7), 1),
    ],
)
def test_equilibrium(page, answer):
    assert strategies.equilibrium(page, Random(1)) == {page["fields"][0]: answer}


def test_random_states_every_valuation_as_the_form_spells_it():
    rng = Random(1)
    page = state("report", 1, valuations=[-3, -0.5, 1, 10])
    form = questions.decision(ENGLISH, settings(valuations="-3.0, -0.50, 1, 1e1").values, "AGV")
    stated = {str(strategies.random(page, rng)["report"]) for _ in range(99)}
    assert stated == {str(value) for value, _ in form.options}


def test_lab_picks_as_often_as_the_lab_did():
    with reference_data("flipvote/choice_cells.csv").open(encoding="utf-8") as file:
        cells = [row for row in csv.DictReader(file) if row["source"] == "lab"]
    assert len(cells) == 72
    rng = Random(1)
    for cell in cells:
        values = list(map(int, rules.TREATMENTS[cell["treatment"]]))
        own = {"ex_ante": None, "ad_interim_neg": values[0], "ad_interim_pos": values[3]}[cell["stage"]]
        first, second = cell["pair"].split(" vs. ")
        picks = [
            strategies.lab(state("choice", own, (second, first), values), rng)["choice"] for _ in range(900)
        ]
        assert picks.count(first) / 900 == pytest.approx(int(cell["chose_first"]) / int(cell["n"]), abs=0.06)


def test_lab_states_and_votes_as_the_lab_did():
    rng = Random(1)
    reports = Counter(strategies.lab(state("report", -1), rng)["report"] for _ in range(6000))
    votes = sum(strategies.lab(state("vote", -1), rng)["vote"] for _ in range(7000))
    assert [reports[value] for value in (-3, -1, 1, 7)] == pytest.approx([3200, 1400, 1100, 300], abs=120)
    assert votes == pytest.approx(500, abs=80)


def test_lab_refuses_valuations_that_the_lab_never_used():
    with pytest.raises(SeatlabError, match="no shares"):
        strategies.lab(state("vote", 1, valuations=[-3, -1, 1, Decimal(5)]), Random(1))
