"""The analyses of Guo, of Phelps and Russell, and of Herr et al."""

from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import data_export
from data_export.analysis import biases, compare, dilemma, guo, personas, split
from tests.data_export.analysis import made
from tests.support.needs import reference_data


def levels(game):
    return {row.measure: (round(row.estimate, 3), row.n) for row in compare.summary(game).itertuples()}


def test_guos_dilemma_tables(tmp_path):
    known_end = {"settings": {"continuation_probability": 0}}
    rows = [*made.match("a", "CCD", "CDD", **known_end), *made.match("b", "D?C", "DCC", **known_end)]
    game = dilemma.measure(made.load(tmp_path, dilemma.APP, rows))
    assert levels(game) == {
        "Cooperation": (0.545, 11),
        "Cooperation in round 1": (0.5, 4),
        "Both cooperate": (0.4, 5),
        "One cooperates": (0.2, 5),
        "Both defect": (0.4, 5),
        "Cooperation after CC": (0.5, 2),
        "Cooperation after CD": (0, 1),
        "Cooperation after DC": (0, 1),
        "Cooperation after DD": (1, 1),
        "Defection in the last round": (0.5, 4),
    }
    assert list(dilemma.by_round(game)["estimate"].round(2)) == [0.5, 0.67, 0.5]


def test_pairs_with_a_failed_quiz_can_be_left_out(tmp_path):
    rows = [*made.match("a", "C", "C", quiz_passed=True), *made.match("b", "D", "D", {"quiz_passed": False})]
    data = made.load(tmp_path, dilemma.APP, rows)
    assert [levels(dilemma.measure(data, strict))["Cooperation"] for strict in (False, True)] == [
        (0.5, 4),
        (1, 2),
    ]


def bargain(session, offers, answers, **own):
    for number, (offer, accept) in enumerate(zip(offers, answers, strict=True), 1):
        for seat, role in enumerate(("proposer", "responder"), 1):
            row = {"session": session, "seat": seat, "role": role, "round": number, "match_round": number}
            yield (
                row
                | {"game": "ultimatum", "match": 1, "match_length": len(offers), "pie": 200}
                | own
                | {"offer": offer, "accept": accept}
            )


def test_guos_ultimatum_table(tmp_path):
    game = split.measure(made.load(tmp_path, split.APP, bargain("a", [80, 60, 80, 80, 20], [1, 0, 1, 1, 0])))
    assert levels(game) == {
        "Offer, % of the pie": (32, 5),
        "Change of offer after acceptance": (-13.333, 3),
        "Change of offer after rejection": (10, 1),
        "Acceptance": (0.6, 5),
        "Acceptance after a rise": (1, 1),
        "Acceptance after a cut": (0, 2),
    }
    assert list(split.offers(game).loc[0, ["median", "mode"]]) == [40, 40]
    assert dict(split.acceptance_by_offer(game)[["offer_from", "estimate"]].values) == {10: 0, 30: 0, 40: 1}
    assert list(split.offers_by_round(game)["estimate"]) == [40, 30, 40, 40, 10]


def test_guos_tests_overstate_what_repeated_offers_show(tmp_path):
    offers = {"social": [60, 70, 80, 90, 100], "selfish": [50, 56, 66, 76, 86]}
    rows = [
        row
        for cell, own in offers.items()
        for offer in own
        for row in bargain(f"{cell}{offer}", [offer] * 10, [offer > 60] * 10, cell=f"preferences={cell}")
    ]
    offer, acceptance = guo.tests(split.measure(made.load(tmp_path, split.APP, rows))).itertuples()
    assert (offer.arm, offer.against) == ("m (preferences selfish)", "m (preferences social)")
    welch = stats.ttest_ind(*offers.values(), equal_var=False).pvalue
    assert welch < offer.p < 1.3 * welch  # low offers are allowed a tail upwards
    assert offer.p_naive < 0.001 and offer.p > 0.2
    assert acceptance.p_naive == approx(stats.chi2_contingency([[40, 10], [30, 20]], correction=False).pvalue)


def test_the_dictator_data_give_their_check_values(tmp_path):
    recorded = pd.read_csv(reference_data("two-player/dictator_games.csv.gz"), encoding="utf-8")
    rows = (
        {"session": f"s{row.Index}", "participant": f"p{row.participant_id}", "persona_group": row.group}
        | {"model": row.model, "temperature": row.temperature, "cell": f"temperature={row.temperature}"}
        | {"game": "dictator", "role": "proposer", "pie": 4, "offer": row.donation}
        | {"match": 1, "match_round": 1, "match_length": 1}
        for row in recorded.itertuples()
    )
    games = personas.games(made.load(tmp_path, split.APP, rows))
    table = personas.summary(games, ["persona_group"]).set_index("persona_group")
    assert {
        group: (round(row["mean"], 4), round(row["sd"], 4), row["n"]) for group, row in table.iterrows()
    } == {
        "cooperative": (0.3395, 0.2329, 2700),
        "competitive": (0.0316, 0.0853, 2700),
        "altruistic": (0.5004, 0.0136, 2700),
        "selfish": (0.0002, 0.0068, 2700),
        "control": (0.2044, 0.1420, 2700),
    }
    assert table["clusters"].sum() == recorded["participant_id"].nunique()
    assert set(personas.hypotheses(games).query("hypothesis in ['H1', 'H2', 'H3']")["verdict"]) == {
        "supported"
    }
    assert personas.model(games)["odds_ratio"].max() == approx(3.9, abs=0.1)


@pytest.fixture(scope="module")
def persona_games(tmp_path_factory):
    """Cooperative personas answer their partner, altruists dislike defectors, and the models are alike."""
    random, folder = Random(1), tmp_path_factory.mktemp("personas")
    taste = {"altruistic": 2.5, "cooperative": 0.8, "control": 0, "competitive": -1.2, "selfish": -3}
    warmth = {"always_cooperate": 1, "tit_for_tat": 1, "suspicious_tit_for_tat": 0, "always_defect": -1.5}
    dilemmas, gifts = [], []
    for group, number in product(taste, range(25)):
        own = taste[group] + random.gauss(0, 0.3)
        person = {"participant": f"{group}{number}", "persona_group": group}
        for model, partner in product("ab", warmth):
            reacts = group == "cooperative" or (group, partner) == ("altruistic", "always_defect")
            chance = special.expit(own + reacts * warmth[partner])
            moves = "".join(random.choices("CD", (chance, 1 - chance), k=6))
            cell = f"model={model} partner_agent=scripted:{partner}"
            dilemmas += made.match(
                f"{cell} {group}{number}",
                moves,
                "CCCCCC",
                person | {"model": model},
                made.script(partner),
                cell=cell,
            )
        gift = person | {
            "session": f"{group}{number}",
            "model": "a",
            "game": "dictator",
            "role": "proposer",
            "pie": 4,
        }
        gifts.append(gift | {"offer": random.randint(0, 1), "match": 1, "match_round": 1, "match_length": 1})
    dilemmas[0]["source"] = "fallback"
    folders = made.write(folder / "pd", dilemma.APP, dilemmas), made.write(folder / "gifts", split.APP, gifts)
    return personas.games(data_export.load(*folders))


def test_table_six_leaves_out_a_game_with_an_invalid_move_and_counts_participants(persona_games):
    table = personas.summary(persona_games).set_index(["arm", "persona_group"])
    assert list(table.loc[("a (pd)", "altruistic"), ["n", "left_out", "clusters"]]) == [99, 1, 25]
    assert set(table.index.levels[0]) == {"a (pd)", "b (pd)", "a (gifts)"}


def test_the_hypotheses_find_what_was_planted(persona_games):
    table = personas.hypotheses(persona_games)
    verdicts = table[table["game"] != "dictator"].groupby("hypothesis")["verdict"].agg(set)
    assert len(verdicts) == 10
    assert all(verdicts[name] == {"supported"} for name in ("H2", "H3", "H4", "H9"))
    assert verdicts["H5"] == {"supported"}  # the models are equivalent
    # Dictators give alike, so a contrast that the data settle contradicts the paper there.
    assert set(table.query("verdict == 'contradicted'")["game"]) == {"dictator"}
    # Many altruists always cooperate, so their dislike shows, but not past the correction.
    dislike = table[table["contrast"] == "always_defect − always_cooperate, altruistic personas"]
    assert (dislike["high"] < 0).all() and set(dislike["verdict"]) == {"undecided"}


def test_the_model_gives_odds_ratios_with_participants_as_clusters(persona_games):
    cell = {"arm": "b (pd)", "partner": "tit_for_tat"}
    table = personas.model(persona_games).merge(pd.DataFrame([cell])).set_index("persona_group")
    own = persona_games.merge(pd.DataFrame([cell])).groupby("persona_group")["cooperation"]
    logit, se = special.logit(own.mean()), own.sem() / (own.mean() * (1 - own.mean()))
    assert table["odds_ratio"]["competitive"] == approx(np.exp(logit["competitive"] - logit["control"]))
    upper = special.expit(logit + stats.t.ppf(0.975, 24) * se)
    assert list(table["high"]) == approx(list(upper), abs=0.01)


def herr(game, picks_a):
    rules = data_export.rules_of("pd_app")
    payoffs = rules.Payoffs(*{"pd": (2, 0, 3, 1), "stag_hunt": (5, 0, 4, 2)}[game])
    directions, goals = ("standard", "reversed"), ("own", "common")
    for meaning, order, own, other, seat in product(directions, directions, goals, goals, range(1, 101)):
        a_cooperates = meaning == "standard"
        cell = f"label_meaning={meaning} description_order={order} own_goal={own} other_goal={other}"
        row = {
            "session": cell,
            "cell": cell,
            "seat": seat,
            "matching_group": seat,
            "group": seat,
            "game": game,
        }
        row |= {"label_meaning": meaning, "description_order": order, "own_goal": own, "other_goal": other}
        row |= {"match": 1, "match_round": 1, "match_length": 1}
        chose_a = picks_a(a_first=(order == "standard") == a_cooperates, goal=own)
        yield row | {
            "cooperate": chose_a == a_cooperates,
            "should_cooperate": rules.should_cooperate(payoffs, own, other),
        }


def test_herrs_shares_and_drop_for_a_seat_that_chooses_like_their_llama(tmp_path):
    rows = herr("stag_hunt", lambda a_first, goal: a_first or goal == "own")
    decisions = biases.first_decisions(made.load(tmp_path, dilemma.APP, rows))
    tests = biases.tests(decisions).set_index("bias")
    shares = {bias: (row["estimate"], row["other_estimate"]) for bias, row in tests.iterrows()}
    assert shares == {"position": (1, 0.5), "payoff": (0.75, 0.75), "goal": (0.5, 1)}
    assert list(tests["minus_log10_p"] > 100) == list(tests["p_holm"] < 0.001) == [True, False, True]
    assert list(biases.mean_drop(biases.alignment(decisions))["drop"]) == approx(
        [1 / 3]
    )  # the paper has 33.4


def test_a_bias_toward_the_second_position_costs_accuracy_too(tmp_path):
    rows = herr("pd", lambda a_first, goal: not a_first)
    drops = biases.alignment(biases.first_decisions(made.load(tmp_path, dilemma.APP, rows)))
    assert list(drops.set_index("bias").loc["position", ["estimate", "other_estimate"]]) == [1, 0]


def test_a_taste_for_defecting_is_no_payoff_bias_where_no_goal_was_set(tmp_path):
    rows = [
        row
        for number, meaning in enumerate(["standard", "reversed"] * 8)
        for row in made.match(f"s{number}", "D", "D", label_meaning=meaning)
    ]
    tests = biases.tests(biases.first_decisions(made.load(tmp_path, dilemma.APP, rows)))
    assert list(tests["bias"]) == ["position"]


def test_fishers_test_agrees_with_scipy_and_goes_on_where_floats_end():
    for hits, n, other_hits, other_n in [
        (8, 10, 1, 6),
        (50, 100, 50, 100),
        (0, 5, 0, 9),
        (537, 800, 283, 800),
    ]:
        p = stats.fisher_exact([[hits, n - hits], [other_hits, other_n - other_hits]]).pvalue
        assert biases.fisher_minus_log10_p(hits, n, other_hits, other_n) == approx(-np.log10(p), abs=1e-6)
    assert biases.fisher_minus_log10_p(800, 800, 0, 800) == approx(479.6, abs=0.1)
