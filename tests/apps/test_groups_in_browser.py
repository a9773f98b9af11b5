"""A person plays each n-player game in Chromium, among nine bots."""

import re
from decimal import ROUND_HALF_UP, Decimal

import pytest

from tests.apps.groups import APPS, CONFIGS, CROWD
from tests.support.lab import serving, wait_until
from tests.support.standin import StandIn
from tests.support.studies import models

STRATEGIES = """
from pirate_app.strategies import equilibrium


def hunt(state, rng):
    "Aims at position 2 while it is in, and else at nobody."
    return {"target": 2 if 2 in dict(state["hit_rates"]) else 0}


def mutiny(state, rng):
    return {"accept": False} if "plan" in state and state["round"] == 1 else equilibrium(state, rng)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    (folder / "own.py").write_text(STRATEGIES, "utf-8")

    def contest(position, **changes):
        return {"person.position": position, "models.count": 0, "scripts.count": 9, **changes}

    sure_shots = {"config": "battle_royale", "lowest_hit_rate": 100, "highest_hit_rate": 100, "max_turns": 4}
    cells = {config: {"config": config} for config in CROWD} | {
        "battle_royale": contest(3, **sure_shots, **{"scripts.agent": "scripted:own.py:hunt"}),
        "shot": contest(2, **sure_shots, **{"scripts.agent": "scripted:own.py:hunt"}),
        "pirate": contest(2, config="pirate", **{"scripts.agent": "scripted:own.py:mutiny"}),
        "overboard": contest(1, config="pirate", **{"scripts.agent": "scripted:own.py:mutiny"}),
    }
    with StandIn() as model:
        seats = [
            {"agent": "human", "name": "person"},
            models(model, 2, name="models"),
            {"agent": "scripted:random", "count": 7, "name": "scripts"},
        ]
        study = {"config": "guess", "settings": {"rounds": 2}, "seats": seats, "cells": cells}
        with serving(study, folder) as server:
            yield server, dict(zip(cells, server.links, strict=True))


class Visit:
    def __init__(self, page, server, cell):
        self.page, self.server, self.cell, self.seen = page, server, cell, []

    @property
    def text(self):
        return self.page.locator("main").inner_text()

    def until(self, name):
        """Takes each question's first option, or the highest number, up to the page of this name."""
        while True:
            self.page.locator("main .otree-title").wait_for(
                timeout=120_000
            )  # wait pages move on by themselves
            self.seen.append((self.page.url.split("/")[-2], self.text))
            assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            if self.seen[-1][0] == name:
                return self.text
            for question in self.page.locator("fieldset.question").all():
                question.get_by_role("radio").first.check()
            for box in self.page.get_by_role("spinbutton").all():
                box.fill(box.get_attribute("max"))
            self.go_on()

    def go_on(self):
        with self.page.expect_navigation():
            self.page.locator(".otree-btn-next").click()

    def propose(self, *plan):
        for box, share in zip(self.page.get_by_role("spinbutton").all(), plan, strict=True):
            box.fill(str(share))
        self.go_on()

    def rows(self, table):
        return [row for row in self.server.table(table) if row["cell"] == self.cell]

    def own(self, table):
        return [row for row in self.rows(table) if row["seat"] == "1"]

    def is_paid(self, amount):
        total = re.search(r"Total.*\s€([\d.]+)", self.until("Payment"))[1]
        assert Decimal(total) == Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)
        assert Decimal(self.own("seats")[0]["payment"]) == pytest.approx(Decimal(amount))


@pytest.fixture
def visit(lab, browser):
    server, links = lab
    with browser.new_page(viewport={"width": 375, "height": 700}) as page:
        errors = []
        page.on("pageerror", errors.append)

        def start(cell):
            page.goto(links[cell])
            return Visit(page, server, cell)

        yield start
    assert not errors


@pytest.mark.parametrize("config", CROWD)
def test_a_person_sees_the_payoffs_that_are_recorded_and_paid(config, visit):
    person = visit(config)
    assert "2 language models (AI) and 7 computer programs" in person.until("Decide")
    if config == "auction":
        box = person.page.get_by_role("spinbutton")
        value = box.get_attribute("max")
        box.fill(str(int(value) + 1))
        assert value in box.evaluate("box => box.validationMessage")
        box.evaluate("box => box.form.noValidate = true")
        person.go_on()
        assert f"A bid cannot be above your value. Bid a whole number from 0 to {value}." in person.text
    person.until("Payment")
    own = person.own(APPS[config])
    results = [text for name, text in person.seen if name == "Results"]
    shown = [Decimal(re.search(r"Your payoff\s+(-?[\d.]+) point", text)[1]) for text in results]
    assert shown == [round(Decimal(row["payoff"]), 2) for row in own]
    assert [(row["source"], row["group_kind"]) for row in own] == [("human", "mixed")] * 2
    assert person.seen[-2][0] == "Results"
    person.is_paid(
        5 + sum(Decimal(row["payoff"]) for row in own) * Decimal(str(CONFIGS[config]["point_value"]))
    )


def test_a_shot_at_a_player_who_is_out_is_refused(visit):
    person = visit("battle_royale")
    assert "Aim at Player 2" not in person.until("Shoot")
    first = person.page.get_by_role("radio").first
    first.check()
    first.evaluate("radio => radio.value = 2")
    person.go_on()
    assert "who is still in. Choose one of these players, or miss on purpose: 1, 4, 5," in person.text
    person.is_paid(5 + Decimal(1000) / 8 / 20)
    assert "one of the 8 players who are still in, and you get 125 points" in person.seen[-2][1]
    assert [row["target"] for row in person.own("royale_app")] == ["", "1", "", ""]


def test_a_plan_that_does_not_add_up_is_refused(visit):
    person = visit("pirate")
    person.until("Propose")
    person.propose(96, 0, 2, 0, 2, 0, 2, 0, 2)
    assert "gives out 104 coins, but there are only 100. Take away 4" in person.text
    assert person.page.get_by_role("spinbutton").first.input_value() == "96"
    person.propose(90, 0, 1, 0, 1, 0, 1, 0, 1)
    assert "only 94 of the 100 coins. Add 6" in person.text
    person.propose(96, 0, 1, 0, 1, 0, 1, 0, 1)
    assert re.search(r"Accepted by\s+5 of 9", person.until("Results"))
    person.is_paid(5 + 48)
    assert {row["source"] for row in person.rows("pirate_app")} == {"human", "scripted"}


@pytest.mark.parametrize(("cell", "app"), [("shot", "royale_app"), ("overboard", "pirate_app")])
def test_a_person_who_is_out_is_told_and_holds_nobody_up(cell, app, visit):
    person = visit(cell)
    if cell == "overboard":
        person.until("Propose")
        person.propose(100, *[0] * 9)
    assert "need not wait for the others" in person.until("Results")
    wait_until(lambda: [row["status"] for row in person.rows("seats")] == ["playing", *["finished"] * 9])
    person.is_paid(5)
    assert [(row["round"], row["payoff"]) for row in person.own(app)] == [("1", "0")]
