import re
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd_app.rules import Move
from crowd_app.voice import Voice
from data_export.errors import SeatlabError
from seatlab.kit.groups.chart import bars
from seatlab.kit.wording import Texts
from tests.apps.groups import CROWD, action, recorded, settings


def moves_of(rows):
    """The recorded winner of an auction takes any tie."""
    return [Move(action(row), int(row.get("valuation", 0)), row.get("won") == "0") for row in rows]


def some_moves(game, dice):
    values = game.valuations(dice) or [0] * game.players
    return [Move(dice.randint(*game.bounds(value)), value, rank) for rank, value in enumerate(values)]


@pytest.mark.parametrize("config", CROWD)
def test_the_recorded_runs_give_their_payoffs_winners_and_scores(config):
    for run in recorded(config).values():
        game = settings(config, **run.settings).rules
        assert tuple(map(float, game.scores(list(map(moves_of, run.rounds))))) == run.scores, run.name
        for rows in run.rounds:
            outcome, first = game.play(moves_of(rows)), rows[0]
            if config == "guess":
                tied = (run.name, first["round"]) == ("r6", "15")  # the recording lets only one of them win
                winning = [88, 90] if tied else [int(first["recorded_winning_number"])]
                assert outcome.won == [action(row) in winning for row in rows]
            elif config == "public_goods":
                share = run.settings["multiplier"] * int(first["recorded_pot"]) / 10
                assert outcome.payoffs == pytest.approx([20 - action(row) + share for row in rows])
            else:
                assert outcome.payoffs == pytest.approx([float(row["recorded_payoff"]) for row in rows])
            if config == "auction":
                assert outcome.won == [row["won"] == "1" for row in rows]
                assert outcome.result == int(first["recorded_price"])


@pytest.mark.parametrize(
    ("config", "changes", "actions", "payoffs"),
    [
        ("guess", {"ratio": 1}, [10, 20, 30, 40], [0, 50, 50, 0]),
        ("guess", {}, [7, 7, 7], [Fraction(100, 3)] * 3),
        ("el_farol", {}, [1] * 6 + [0] * 4, [10] * 6 + [5] * 4),
        ("el_farol", {}, [1] * 7 + [0] * 3, [0] * 7 + [5] * 3),
        ("el_farol", {"capacity": 0.29}, [1] * 29 + [0] * 71, [10] * 29 + [5] * 71),  # 0.29 * 100 < 29
        ("divide_dollar", {}, [60, 40], [60, 40]),
        ("divide_dollar", {}, [60, 41], [0, 0]),
        ("public_goods", {}, [20, 0, 0, 0], [10, 30, 30, 30]),
        ("diners_dilemma", {}, [0, 1], [0, 5]),
    ],
)
def test_worked_rounds(config, changes, actions, payoffs):
    game = settings(config, players=len(actions), **changes).rules
    assert game.play(list(map(Move, actions))).payoffs == payoffs


@pytest.mark.parametrize(
    ("rule", "bids", "payoffs"),
    [("first", (50, 30), [50, 0]), ("second", (50, 30), [70, 0]), ("second", (50, 50), [0, 10])],
)
def test_worked_auctions(rule, bids, payoffs):
    game = settings("auction", players=2, price_rule=rule).rules
    assert game.play([Move(bids[0], 100, 2), Move(bids[1], 60, 1)]).payoffs == payoffs


@given(st.sampled_from(CROWD), st.integers(2, 12), st.integers())
def test_a_seats_place_never_matters_and_no_loss_exceeds_the_worst(config, players, seed):
    game, dice = settings(config, players=players).rules, Random(seed)
    moves, order = some_moves(game, dice), dice.sample(range(players), players)
    payoffs = game.play(moves).payoffs
    assert game.play([moves[n] for n in order]).payoffs == [payoffs[n] for n in order]
    assert min(payoffs) >= game.worst_payoff()
    assert all(score <= 100 for score in game.scores([moves]))


@given(
    st.sampled_from(
        [
            *((config, {}) for config in CROWD),
            *(("guess", {"ratio": ratio}) for ratio in (1, "4/3")),
            ("public_goods", {"multiplier": 5}),
            ("diners_dilemma", {"costly_utility": 17}),
        ]
    ),
    st.integers(3, 10),
    st.integers(),
)
def test_nobody_gains_by_leaving_the_equilibrium(case, players, seed):
    game, dice = settings(case[0], players=players, point_value=0, **case[1]).rules, Random(seed)
    moves = [
        move._replace(action=game.equilibrium(place, move.valuation))
        for place, move in enumerate(some_moves(game, dice), 1)
    ]
    seat = dice.randrange(players)
    low, high = game.bounds(moves[seat].valuation)
    tried = (
        [*moves[:seat], moves[seat]._replace(action=n), *moves[seat + 1 :]] for n in range(low, high + 1)
    )
    assert max(game.play(each).payoffs[seat] for each in tried) == game.play(moves).payoffs[seat]


@pytest.mark.parametrize(
    ("config", "answers"),
    [
        ("guess", ["100", "0", "10"]),
        ("el_farol", ["0", "10", "5"]),
        ("divide_dollar", ["10", "0", "5"]),
        ("public_goods", ["40", "56", "4"]),
        ("diners_dilemma", ["5", "9", "-4"]),
        ("auction", ["150", "0"]),
    ],
)
def test_the_quiz_marks_the_right_answers(config, answers):
    items = Voice(Texts("crowd_app", "en", "EUR"), settings(config)).quiz_items()
    assert [item.options[item.right].split()[0] for item in items] == answers
    assert all(len(set(item.options)) == len(item.options) > 1 for item in items)


@pytest.mark.parametrize(
    ("config", "changes", "message"),
    [
        ("guess", {"ratio": "2/0"}, 'ratio.* Write it like 0.5 or "2/3"'),
        ("guess", {"lowest": 100}, "must be below highest"),
        ("el_farol", {"capacity": 6}, "capacity.* less than or equal to 1"),
        ("el_farol", {"home": 10}, "must lie between"),
        ("diners_dilemma", {"rounds": 40}, "Raise participation_fee to at least 8"),
        ("diners_dilemma", {"costly_price": 10}, "above cheap_price"),
        ("auction", {"valuation_max": 50}, "only 6. Raise valuation_max"),
        ("auction", {"valuation_max": 205}, "multiple of valuation_step"),
        ("guess", {"game": "gues"}, 'Did you mean "guess"'),
    ],
)
def test_settings_that_make_no_game_are_refused(config, changes, message):
    with pytest.raises(SeatlabError, match=message):
        settings(config, **changes)


@given(st.lists(st.none() | st.fractions(0, 100_000), min_size=1, max_size=100))
def test_a_charts_labels_are_whole_and_unknown_rounds_are_marked(values):
    svg = bars(Texts("crowd_app", "en", "EUR"), dict(enumerate(values, 1)), marked=len(values))
    labels = re.findall(r'<text x="([\d.]+)" y="([\d.]+)">(.*?)<', svg)
    above_the_axis = [(float(x), text) for x, y, text in labels if float(y) < 110]
    assert all(3.5 * len(text) <= x <= 400 - 3.5 * len(text) for x, text in above_the_axis)
    assert [text for _, text in above_the_axis].count("?") == values.count(None)
    assert svg.count("<rect") == len(values) - values.count(None)
