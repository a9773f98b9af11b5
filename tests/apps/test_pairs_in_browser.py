"""A person plays each two-player game in Chromium, against a stand-in model and against a script."""

import re
from decimal import Decimal

import pytest

from tests.apps.pairs import GAMES, app_of, settings
from tests.support.lab import serving
from tests.support.standin import StandIn
from tests.support.studies import models

MESSAGE = "<img src=x onerror=\"document.title='hacked'\"> & hello"


def click_through(page, link):
    """Takes each question's first option. Returns the text of every page, by its name."""
    seen = []
    page.goto(link)
    while True:
        page.locator("main .otree-title").wait_for(timeout=120_000)  # wait pages move on by themselves
        seen.append((page.url.split("/")[-2], page.locator("main").inner_text()))
        assert page.title() != "hacked"
        if not page.locator(".otree-btn-next").count():
            return seen
        for question in page.locator("fieldset.question").all():
            question.get_by_role("radio").first.check()
        for box, value in (("spinbutton", "1"), ("textbox", MESSAGE)):
            for field in page.get_by_role(box).all():
                field.fill(value)
        with page.expect_navigation():
            page.locator(".otree-btn-next").click()


@pytest.mark.parametrize("config", [*GAMES, "trust"])
def test_a_person_plays_against_a_model_and_against_a_script(config, browser, tmp_path):
    script = "scripted:tit_for_tat" if app_of(config) == "pd_app" else "scripted:fair"
    rounds = min(settings(config).rounds, 2)
    with StandIn() as model:
        study = {
            "config": config,
            "settings": {"rounds": rounds, "messages": True},
            "seats": [{"agent": "human", "name": "person"}, models(model, 1, name="bot")],
            "cells": {
                "model": {"person.position": 2},
                "script": {"person.position": 1, "bot.agent": script},
            },
        }
        with serving(study, tmp_path) as server, browser.new_page() as page:
            errors = []
            page.on("pageerror", errors.append)
            pages = [click_through(page, link) for link in server.links]
            server.wait_until_complete()
            rows, seats = server.table(app_of(config)), server.table("seats")
    assert not errors
    assert any(MESSAGE in request["messages"][-1]["content"].replace("\\", "") for request in model.requests)
    people = [seat for seat in seats if seat["seat_kind"] == "human"]
    for seen, seat, partner in zip(pages, people, ("language model", "computer program"), strict=True):
        own = [row for row in rows if (row["session"], row["seat"]) == (seat["session"], seat["seat"])]
        results = [text for name, text in seen if name == "Results"]
        shown = [re.search(r"Your payoff\s+\$?(\d+)", text)[1] for text in results]
        assert shown == [row["payoff"] for row in own]
        assert [(row["message"], row["group_kind"]) for row in own] == [(MESSAGE, "mixed")] * rounds
        assert any(MESSAGE in text for _, text in seen)
        assert all(f"play with 1 {partner}" in text for name, text in seen if name == "Message")
        owed = 5 + sum(map(Decimal, shown)) * settings(config).point_value
        assert Decimal(seat["payment"]) == owed
        assert re.search(rf"Total\s+.{owed:.2f}", seen[-1][1])
