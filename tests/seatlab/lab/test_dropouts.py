"""What a person is paid who leaves in mid-game."""

import json
from decimal import Decimal

import pytest

from tests.support.console import Console
from tests.support.lab import Person, serving, table
from tests.support.stock_otree import FOREIGN

PD = {"config": "pd", "settings": {"rounds": 3, "quiz": False, "sucker": 0.5, "point_value": 1}}


@pytest.mark.parametrize(
    ("study", "project", "app", "page", "fee"),
    [({"config": "dilemma"}, FOREIGN, "dilemma", "Decision", 0), (PD, None, "pd_app", "Choose", 5)],
    ids=["own app", "built-in"],
)
def test_a_dropout_is_paid_for_exactly_the_rounds_that_stay_theirs(tmp_path, study, project, app, page, fee):
    """Both leave in round 2: in the first session after deciding, in the second before."""
    study = study | {"sessions": 2, "seats": [{"agent": "human", "count": 2}]}
    with serving(study, tmp_path, project=project) as server:
        console, promised = Console(server), []
        for place, session in enumerate(console.state()["sessions"]):
            links = server.links[2 * place : 2 * place + 2]
            leaver, stayer = (Person(link, lambda screen: {"cooperate": True}) for link in links)
            for person in (leaver, stayer):
                person.play(until=page).submit()
            for person in (leaver, stayer):
                person.play(until=page)
            if place == 0:
                leaver.submit()
            seat = console.seats(session)[1]
            promised.append(Decimal(seat["takeover"]["amount"]))
            assert console.command("take-over", seats={seat["id"]: seat["takeover"]}) is None
            assert Decimal(console.seats(session)[1]["payment"]) == promised[-1]
            stayer.play()
        server.wait_until_complete()
    seat = table(server.out, "seats")[0]
    assert (seat["came"], json.loads(seat["replacement"])["seat_kind"]) == ("1", "scripted")
    assert table(server.out, "sessions")[0]["disclosure"] == ("" if project else "exact")
    dropouts = [row for row in table(server.out, "payments") if row["status"] == "dropout"]
    for payment, promise, own_rounds in zip(dropouts, promised, (2, 1), strict=True):
        rows = [
            row
            for row in table(server.out, app)
            if (row["session"], row["seat"]) == (payment["session"], "1")
        ]
        payoffs = [Decimal(row["payoff"]) for row in rows if row["seat_kind"] == "human"]
        assert len(payoffs) == own_rounds
        assert all(payoffs)
        assert promise == fee + payoffs[0]
        assert Decimal(payment["amount"]) == fee + sum(payoffs)
