import csv
import gzip
from collections import Counter
from decimal import Decimal
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatlab.kit.pairs.framing import Arrangement, View
from seatlab.kit.wording import Texts
from split_app import Offer, quiz_for, rules
from tests.apps.pairs import column, play, prompt, scripts, settings
from tests.support.lab import table
from tests.support.needs import reference_data
from tests.support.standin import StandIn
from tests.support.studies import models


def view(config, meaning="standard", **changes):
    return View(
        Texts("split_app", "en", "USD"), settings(config, **changes), Arrangement(meaning, "standard")
    )


@given(st.integers(1, 1000), st.integers(-5, 1005))
def test_a_pie_is_split_whole_or_lost_whole(pie, offer):
    if 0 <= offer <= pie:
        assert rules.payoffs(pie, offer) == (pie - offer, offer)
        assert rules.payoffs(pie, offer, accept=False) == (0, 0)
    else:
        with pytest.raises(ValueError, match="between 0 and"):
            rules.payoffs(pie, offer)


def test_labels_and_payoffs_agree_with_the_recorded_dictator_games():
    with gzip.open(reference_data("two-player/dictator_games.csv.gz"), "rt", encoding="utf-8") as file:
        games = list(csv.DictReader(file))
    assert len(games) == 13500
    [question] = Offer.questions(SimpleNamespace(view=view("dictator", labels="colours", story="investment")))
    offers = {label.lower(): offer for offer, label in question.options}
    for game in games:
        offer = offers[f"project {game['choice']}"]
        assert offer == int(game["donation"])
        assert rules.payoffs(4, offer)[0] == float(game["score"])
        assert rules.share(4, offer) == float(game["cooperation_frequency"])


@pytest.mark.parametrize(
    ("config", "pair", "offer", "accept", "payments"),
    [
        ("ultimatum", ("equilibrium", "equilibrium"), "1", "1", ["14.9", "5.1"]),
        ("ultimatum", ("equilibrium", "fair"), "1", "0", ["5", "5"]),
        ("ultimatum", ("fair", "fair"), "50", "1", ["10", "10"]),
        ("dictator", ("equilibrium", "fair"), "0", "", ["9", "5"]),
        ("dictator", ("fair", "random"), "2", "", ["7", "7"]),
    ],
)
def test_textbook_outcomes(config, pair, offer, accept, payments, tmp_path):
    rows = play(tmp_path, config, scripts(*pair))
    assert len(rows) == 2 * settings(config).rounds
    assert {(row["seat"], row["role"], row["game"], row["offer"], row["accept"]) for row in rows} == {
        ("1", "proposer", config, offer, accept),
        ("2", "responder", config, offer, accept),
    }
    assert [Decimal(seat["payment"]) for seat in table(tmp_path, "seats")] == list(map(Decimal, payments))


def test_a_label_is_stored_as_the_offer_that_it_meant_for_that_seat(tmp_path):
    alone = {"partner": "described", "labels": "digits", "quiz": False}
    with StandIn(reply=lambda body: {"answer": "Option 2"}) as server:
        rows = play(tmp_path, "dictator", [models(server, 4, reasoning="none")], **alone)
    assert Counter((row["offer_labels"], row["offer"], row["payoff"]) for row in rows) == {
        ("1, 2, 3, 4, 5", "1", "3"): 2,
        ("5, 4, 3, 2, 1", "3", "1"): 2,
    }
    texts = list(map(prompt, server.requests))
    assert len(set(texts)) == 4
    assert sum("| Option 2 | $3 | $1 |" in text for text in texts) == 2


def test_a_script_plays_the_amount_and_not_the_digit(tmp_path):
    rows = play(tmp_path, "dictator", scripts("fair", "fair"), labels="digits", label_meaning="standard")
    assert column(rows, "offer") == ["2"]


def test_only_a_seat_with_options_has_an_order(tmp_path):
    rows = play(tmp_path, "ultimatum", [{"agent": "scripted:random", "count": 4}], rounds=1)
    assert sorted((row["role"], row["label_meaning"], row["option_order"]) for row in rows) == [
        *[("proposer", "", "")] * 2,
        ("responder", "", "reversed"),
        ("responder", "", "standard"),
    ]


@pytest.mark.parametrize(
    ("config", "role", "answers"),
    [
        ("ultimatum", "proposer", ["75 points", "25 points", "0 points"]),
        ("ultimatum", "responder", ["25 points", "75 points", "0 points"]),
        ("dictator", "proposer", ["$3", "$1"]),
        ("dictator", "responder", ["$1", "$3"]),
    ],
)
def test_the_quiz_takes_the_seats_own_side(config, role, answers):
    items = quiz_for(view(config), role)
    assert [item.options[item.right].striptags() for item in items] == answers
