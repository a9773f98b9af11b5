import pytest

import seatlab
from data_export.errors import SeatlabError
from tests.apps.pairs import play, scripts, settings

RANDOM = {"rounds": 0, "continuation_probability": 0.75}
ALONE = {"rounds": 1, "partner": "described"}


@pytest.mark.parametrize(
    ("config", "changes", "message"),
    [
        ("pd", RANDOM | {"continuation_probability": 1}, "must be below 1"),
        ("pd", RANDOM | {"continuation_probability": 75}, "as 0.75"),
        ("pd", RANDOM | {"continuation_probability": "nan"}, "continuation_probability"),
        ("pd", {"continuation_probability": 0.5}, "set rounds = 0"),
        ("pd", {"rounds": 0}, "needs a continuation_probability"),
        ("pd", {"rounds": 201}, "rounds.*200"),
        ("pd", {"rounds": 50, "matches": 5}, "more than the 200"),
        ("pd", {"labels": "Red, red"}, "must all differ"),
        ("pd", {"labels": ["Up  left", "Up left"]}, "must all differ"),
        ("pd", {"labels": "Red,"}, "1 to 40 characters"),
        ("pd", {"labels": []}, "1 to 40 characters"),
        ("pd", {"labels": "X, Y, Z"}, "two options"),
        ("pd", {"labels": "colors"}, 'Did you mean "colours"'),
        ("pd", {"labels": "none"}, "no set of labels"),
        ("pd", {"story": "investmnet"}, 'Did you mean "investment"'),
        ("pd", {"matching": "stranger", "matches": 2}, "no matches"),
        ("pd", {"matching_group_size": 5}, "must be even"),
        ("pd", {"partner": "described"}, "Set rounds = 1"),
        ("pd", ALONE | {"messages": True}, "messages and chat off"),
        ("pd", {"unit": "money"}, "point_value must be 1"),
        ("pd", {"point_value": 0.00001}, "4 decimal places"),
        ("pd", {"paid_matches": "one"}, "matches is 1"),
        ("pd", {"sucker": -3}, "at least 7.5"),
        ("pd", {"reward": 0.125}, "2 decimal places"),
        ("pd", dict.fromkeys(("reward", "sucker", "temptation"), 1), "all equal"),
        ("ultimatum", ALONE, "somebody to respond"),
        ("ultimatum", {"labels": "colours"}, "has 101"),
        ("dictator", {"labels": "X, Y"}, "has 5 splits"),
        ("dictator", {"label_meaning": "reversed"}, "no effect"),
        ("dictator", {"option_order": "reversed"}, "no effect"),
        ("dictator", {"pie": 0}, "pie"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(config, changes, message):
    with pytest.raises(SeatlabError, match=message):
        settings(config, **changes)


@pytest.mark.parametrize(
    ("seats", "changes", "message"),
    [
        (3, {}, "Use 2 or 4 seats"),
        (2, {"matches": 2}, "at least 4 seats"),
        (4, {"matching": "stranger", "matching_group_size": 2}, "at least 4 seats"),
    ],
)
def test_a_seat_count_that_does_not_fit_is_refused_before_anything_exists(seats, changes, message, tmp_path):
    with pytest.raises(SeatlabError, match=message):
        play(tmp_path / "out", "pd", [{"agent": "scripted:random", "count": seats}], **changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("claim", [{"partner_is_person": True}, {"pronoun": "she"}, {"other_goal": "common"}])
def test_a_claim_about_the_partner_is_for_bots_only(claim):
    def check(everybody, person, bot):
        seats = [{"agent": "human", "settings": person}, {"agent": "scripted:grim", "settings": bot}]
        return seatlab.check({"config": "pd", "settings": everybody, "seats": seats})

    check({}, {}, claim)
    for everybody, person in ((claim, {}), ({}, claim)):
        with pytest.raises(SeatlabError, match=f"{next(iter(claim))} .* may be false"):
            check(everybody, person, {})
    settings(rounds=1, partner="imagined", **claim).check_people()


def test_a_person_is_never_given_a_partner_who_is_only_described():
    with pytest.raises(SeatlabError, match='partner = "imagined"'):
        seatlab.check({"config": "pd", "settings": ALONE, "seats": [{"agent": "human"}]})


def test_partners_who_exchange_messages_cannot_be_given_different_labels(tmp_path):
    first, second = scripts("grim", "grim")
    with pytest.raises(SeatlabError, match="labels differs"):
        play(tmp_path, "pd", [first, second | {"settings": {"labels": "colours"}}], messages=True)
