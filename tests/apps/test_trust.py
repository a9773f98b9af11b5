import re
from decimal import Decimal
from pathlib import Path

import pytest

import seatlab
from data_export.errors import SeatlabError
from tests.apps.pairs import column, play, prompt, scripts, settings
from tests.support.lab import table
from tests.support.standin import StandIn
from tests.support.studies import models

ROOT = Path(__file__).parents[2]


def test_a_repeated_game_pays_what_was_worked_out_by_hand(tmp_path):
    states = []

    def strategy(state, rng):
        states.append(state)
        return {"sent": [4, 0, 12][state["round"] - 1], "returned": [5, None, 24][state["round"] - 1]}

    seatlab.register("by_round", strategy)
    rows = play(tmp_path, "trust", scripts("by_round", "by_round"), rounds=3, endowment=12, multiplier=2)
    assert [column(rows, "role", seat)[0] for seat in (1, 2)] == ["sender", "receiver"]
    assert column(rows, "payoff", 1) == ["13", "12", "24"]
    assert column(rows, "payoff", 2) == ["3", "0", "0"]
    assert column(rows, "sent", 2) == ["4", "0", "12"]
    assert column(rows, "returned", 1) == ["5", "", "24"]  # nobody was asked in round 2
    assert column(rows, "source", 2) == ["scripted", "", "scripted"]
    assert [Decimal(seat["payment"]) for seat in table(tmp_path, "seats")] == [
        Decimal("29.5"),
        Decimal("6.5"),
    ]
    assert states[-1]["history"] == [{"sent": 4, "returned": 5}, {"sent": 0, "returned": 0}]


@pytest.mark.parametrize(
    ("sender", "receiver", "payoffs"),
    [
        ("fair", "fair", ["15", "15"]),
        ("fair", "equilibrium", ["0", "30"]),
        ("equilibrium", "fair", ["10", "0"]),
    ],
)
def test_the_scripted_seats(sender, receiver, payoffs, tmp_path):
    assert [row["payoff"] for row in play(tmp_path, "trust", scripts(sender, receiver))] == payoffs


def test_no_more_can_be_returned_than_has_arrived(tmp_path):
    seatlab.register("too_much", lambda state, rng: {"returned": 31})
    study = {"config": "trust", "seats": scripts("fair", "too_much")}
    seatlab.run(study, tmp_path, quiet=True)
    assert [(row["returned"], row["source"]) for row in table(tmp_path, "trust_app")][1] == ("", "fallback")


def test_a_receiver_who_gets_nothing_still_reads_the_message_and_the_right_quiz_answers(tmp_path):
    seatlab.register("sorry", lambda state, rng: {"message": "Leider nichts.", "sent": 0})
    with StandIn() as server:
        seats = [*scripts("sorry"), models(server, 1, position=2)]
        play(tmp_path, "trust", seats, rounds=2, messages=True, language="de")
    text = prompt(server.requests[-1])
    assert "> Leider nichts." in text
    assert "Es wurde nichts gesendet" in text
    # Of 10, 4 are sent and 12 arrive, of which 2 go back.
    assert re.findall(r"Richtige Antwort: (\d+)", text) == ["10", "8"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"partner": "imagined"}, "both roles"),
        ({"labels": "Left, Right"}, "no effect"),
        ({"option_order": "reversed"}, "no effect"),
        ({"multiplier": 1.5}, "multiplier.*integer"),
    ],
)
def test_settings_that_cannot_hold_are_refused(changes, message):
    with pytest.raises(SeatlabError, match=message):
        settings("trust", **changes)


def test_it_stays_small_enough_to_learn_from():
    assert sum(len(path.read_text("utf-8").splitlines()) for path in ROOT.glob("trust_app/*.py")) <= 200
