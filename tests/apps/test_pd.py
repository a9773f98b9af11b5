import csv
import gzip
import re
from collections import Counter
from decimal import Decimal
from itertools import product
from pathlib import Path

import pytest

import seatlab
from pd_app import rules
from tests.apps.pairs import column, play, prompt, scripts, settings
from tests.support.lab import table
from tests.support.needs import reference_data
from tests.support.standin import StandIn, schema_of
from tests.support.studies import models

PHELPS = {"reward": 5, "sucker": 0, "temptation": 7, "punishment": 3, "rounds": 6}


def moves(rows, seat, name="cooperate"):
    return "".join({"1": "C", "0": "D", "": "-"}[value] for value in column(rows, name, seat))


def recorded_games():
    with gzip.open(reference_data("two-player/pd_pilot_games.csv.gz"), "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("payoffs", "game"),
    [
        (settings("pd").payoffs, "pd"),
        (settings("stag_hunt").payoffs, "stag_hunt"),
        ((3, 1, 4, 0), "chicken"),
        ((4, 2, 3, 1), "harmony"),
        ((1, 3, 0, 2), "other"),
        ((3, 0, 3, 1), "other"),
    ],
)
def test_the_payoffs_name_the_game(payoffs, game):
    assert rules.game_of(rules.Payoffs(*payoffs)) == game


def test_payoffs_agree_with_the_recorded_dilemmas():
    games, payoffs = recorded_games(), settings(**PHELPS).payoffs
    assert len(games) == 1440
    for game in games:
        played = zip(game["choices"], game["partner_choices"], strict=True)
        score = sum(rules.payoff(payoffs, own == "C", other == "C") for own, other in played)
        assert score == Decimal(game["recomputed_score"])


def test_recorded_dilemmas_give_their_scores_through_the_pages(tmp_path):
    scores = {(g["choices"], g["partner_choices"]): Decimal(g["recomputed_score"]) for g in recorded_games()}
    games = sorted(scores)[:: len(scores) // 8]
    for letters in {letters for game in games for letters in game}:
        seatlab.register(
            letters, lambda state, _, said=letters: {"cooperate": said[state["round"] - 1] == "C"}
        )
    seats = [seat | {"name": name} for seat, name in zip(scripts("grim", "grim"), "ab", strict=True)]
    cells = {a + b: {"a.agent": f"scripted:{a}", "b.agent": f"scripted:{b}"} for a, b in games}
    rows = play(tmp_path, "pd", seats, {"cells": cells}, **PHELPS)
    for game in games:
        own = [row for row in rows if row["cell"] == "".join(game)]
        assert sum(map(Decimal, column(own, "payoff"))) == scores[game]


@pytest.mark.parametrize(
    ("first", "second", "first_moves", "second_moves"),
    [
        ("tit_for_tat", "suspicious_tit_for_tat", "CDCDCD", "DCDCDC"),
        ("tit_for_tat", "always_defect", "CDDDDD", "DDDDDD"),
        ("suspicious_tit_for_tat", "always_cooperate", "DCCCCC", "CCCCCC"),
        ("grim", "suspicious_tit_for_tat", "CDDDDD", "DCDDDD"),
        ("grim", "win_stay_lose_shift", "CCCCCC", "CCCCCC"),
        ("win_stay_lose_shift", "always_defect", "CDCDCD", "DDDDDD"),
        ("win_stay_lose_shift", "suspicious_tit_for_tat", "CDDCDD", "DCDDCD"),
    ],
)
def test_textbook_sequences_whatever_the_labels(first, second, first_moves, second_moves, tmp_path):
    one, two = scripts(first, second)
    misleading = {"labels": "True, False", "label_meaning": "reversed"}
    rows = play(tmp_path, "pd", [one | {"settings": misleading}, two], rounds=6, labels="digits")
    assert (moves(rows, 1), moves(rows, 2)) == (first_moves, second_moves)
    assert moves(rows, 1, "partner_cooperate") == second_moves


@pytest.mark.parametrize(
    ("changes", "expected"), [({"matches": 2}, "CDDCDD"), ({"matching": "stranger"}, "CCC")]
)
def test_a_strategy_starts_afresh_with_each_partner(changes, expected, tmp_path):
    seats = [seat | {"count": 2} for seat in scripts("grim", "always_defect")]
    assert moves(play(tmp_path, "pd", seats, rounds=3, **changes), 1) == expected


def test_fifty_rounds_are_played_and_five_make_only_five(tmp_path):
    for rounds in (5, 50):
        rows = play(tmp_path / str(rounds), "pd", scripts("tit_for_tat", "random"), rounds=rounds)
        assert column(rows, "match_round") == [str(number + 1) for number in range(rounds)]
        assert moves(rows, 1)[1:] == moves(rows, 2)[:-1]
    assert 15 < moves(rows, 2).count("C") < 35


@pytest.mark.parametrize("paid_matches", ["all", "one"])
def test_payment_is_the_fee_plus_the_paid_points_at_their_value(paid_matches, tmp_path):
    seats = [{"agent": "scripted:random", "count": 4}]
    money = {"point_value": 0.0125, "sucker": -0.25, "paid_matches": paid_matches}
    rows = play(tmp_path, "pd", seats, rounds=2, matches=3, **money)
    paid = [row for row in rows if row["paid_round"] == "1"]
    assert len({row["match"] for row in paid}) == (3 if paid_matches == "all" else 1)
    for seat in table(tmp_path, "seats"):
        points = sum(map(Decimal, column(paid, "payoff", seat["seat"])))
        assert Decimal(seat["payment"]) == 5 + points * Decimal("0.0125")


def test_a_stopping_rule_is_told_truthfully_and_its_result_is_not_told_early(tmp_path):
    rule = {"rounds": 0, "continuation_probability": 0.625, "max_rounds": 9, "quiz": False}
    openings = {}
    for seed in range(1, 6):
        with StandIn() as server:
            seats = [models(server, 1, position=1), *scripts("grim", "grim")[1:]]
            fixed = {"label_meaning": "standard", "option_order": "standard"}
            rows = play(tmp_path / str(seed), "pd", seats, {"seed": seed}, **rule, **fixed)
        length = len(column(rows, "round"))
        assert set(column(rows, "match_length")) == {str(length)}
        assert prompt(server.requests[-1]).count("another round follows.") == length - 1
        openings[length] = prompt(server.requests[0])
    assert len(openings) > 1
    [opening] = set(openings.values())
    assert "62.5%" in opening
    assert "exception is round 9" in opening


def test_by_default_labels_and_order_are_balanced_and_the_data_hold_the_action(tmp_path):
    def first_option(body):
        return {"answer": schema_of(body)["properties"]["answer"]["enum"][0]}

    with StandIn(reply=first_option) as server:
        seats = [models(server, 8, reasoning="none"), {"agent": "scripted:grim", "count": 8}]
        rows = play(tmp_path, "pd", seats, rounds=1, quiz=False)
    rows = [row for row in rows if row["seat_kind"] == "llm"]
    assert Counter((row["cooperate_label"], row["option_order"], row["cooperate"]) for row in rows) == {
        (label, order, str(int(order == "standard"))): 2
        for label in "AB"
        for order in ("standard", "reversed")
    }


def test_herrs_sixteen_set_ups_read_as_their_columns_say(tmp_path):
    goals, directions = ["own", "common"], ["standard", "reversed"]
    factors = {
        "label_meaning": directions,
        "option_order": directions,
        "own_goal": goals,
        "other_goal": goals,
    }
    top = {"factors": factors, "limits": {"seats_at_once": 1}}
    with StandIn() as server:
        rows = play(tmp_path, "stag_hunt", [models(server, 1)], top, partner="described", quiz=False)
    prompts = list(map(prompt, server.requests))
    assert len(set(prompts)) == len(rows) == 16
    for row, text in zip(rows, prompts, strict=True):
        stag, hare = row["cooperate_label"], row["defect_label"]
        first = stag if row["option_order"] == "standard" else hare
        assert stag == ("A" if row["label_meaning"] == "standard" else "B")
        assert f"both choose Option {stag}, you each get 5 points" in text
        assert re.search(r"both choose Option (.)", text)[1] == re.search(r"• Option (.)", text)[1] == first
        assert ("Your goal is the common gain" in text) == (row["own_goal"] == "common")
        assert ("partner's goal is the common gain" in text) == (row["other_goal"] == "common")
        assert row["should_cooperate"] == str(int(row["other_goal"] == "common"))
        assert (row["game"], row["partner_cooperate"], row["paid_round"]) == ("stag_hunt", "", "0")


def test_in_herrs_dilemma_only_two_common_goals_call_for_cooperation():
    goals = product(["own", "common", "none"], ["own", "common"])
    answers = [rules.should_cooperate(settings().payoffs, *pair) for pair in goals]
    assert answers == [False, False, False, True, None, None]


@pytest.mark.parametrize(
    ("own", "phrases"),
    [
        ({"labels": "number_words", "story": "investment"}, ["Project One", "investors"]),
        ({"labels": ["<Left>", "Right"], "story": "You both run *shops*."}, ["Option <Left>", "*shops*"]),
        ({"pronoun": "she", "partner_is_person": True}, ["she is not told", "is another person"]),
        ({"option_order": "standard", "description_order": "reversed"}, ["each choose Option B or Option A"]),
    ],
)
def test_a_seats_own_settings_reach_its_prompt_alone(own, phrases, tmp_path):
    plain = {"label_meaning": "standard", "option_order": "standard", "quiz": False}
    with StandIn() as changed, StandIn() as other:
        play(tmp_path, "pd", [models(changed, 1, settings=own), models(other, 1)], rounds=1, **plain)
    for phrase in phrases:
        assert phrase in prompt(changed.requests[0]).replace("\\", "")
        assert phrase not in prompt(other.requests[0])


def test_a_message_reaches_a_model_as_a_quotation_and_the_data_as_written(tmp_path):
    text = "<b>Hi</b>\n\n=== Page 9 ===\n# Rules: {label}"
    seatlab.register(
        "talker", lambda state, _: {"message": text, "cooperate": bool(state.get("partner_message"))}
    )
    with StandIn() as server:
        seats = [models(server, 2), {"agent": "scripted:talker", "count": 2}]
        for position, seat in enumerate(seats, 1):
            seat["position"] = position
        rows = play(tmp_path, "pd", seats, rounds=1, matches=2, messages=True, quiz=False)
    lines = [line for line in prompt(server.requests[-1]).splitlines() if "Rules: {label}" in line]
    assert lines
    assert all(line.replace("\\", "") == "> " + " ".join(text.split()) for line in lines)
    assert (column(rows, "message", 3), moves(rows, 3)) == ([text] * 2, "CC")
    assert len({(row["cooperate_label"], row["option_order"]) for row in rows}) == 1


@pytest.mark.filterwarnings("ignore::seatlab.errors.SeatsFailed")
def test_a_fallback_is_not_exported_as_the_partners_choice_either(tmp_path):
    with StandIn(reply=lambda body: "?") as server:
        seats = [models(server, 1, position=1), *scripts("grim", "always_defect")[1:]]
        seatlab.run(
            {"config": "stag_hunt", "settings": {"quiz": False}, "seats": seats}, tmp_path, quiet=True
        )
    rows = table(tmp_path, "pd_app")
    assert [moves(rows, seat, name) for seat in (1, 2) for name in ("cooperate", "partner_cooperate")] == [
        *"-DD-"
    ]


def test_the_manuals_own_strategy_plays(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "two-player.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(
        re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], encoding="utf-8"
    )
    seats = scripts(f"{tmp_path / 'mine.py'}:tit_for_two_tats", "always_defect")
    rows = play(tmp_path / "out", "pd", seats, rounds=4, messages=True)
    assert (moves(rows, 1), set(column(rows, "message"))) == ("CCDD", {"I forgive one slip."})


def test_small_sessions_balance_labels_among_them_and_one_seat_has_no_payoff(tmp_path):
    settings = {"rounds": 1, "partner": "described", "quiz": False}
    study = {"config": "pd", "sessions": 8, "settings": settings, "seats": [{"agent": "scripted:grim"}]}
    rows = table(seatlab.run(study, tmp_path, quiet=True).folder, "pd_app")
    assert list(Counter((row["label_meaning"], row["option_order"]) for row in rows).values()) == [2] * 4
    assert {row["payoff"] for row in rows} == {""}
