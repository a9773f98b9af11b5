from decimal import Decimal
from unittest import mock

from flipvote_app import draws, rules
from tests.apps.conformance.case import Case, Secret


def payoffs(moves, settings):
    rule = next(move["choice"] for move in moves if move["drawn_member"] == "1")
    return rules.play(
        rules.TREATMENTS[settings["treatment"]],
        rule,
        [Decimal(move["valuation"]) for move in moves],
        reports=[Decimal(move["report"]) for move in moves if "report" in move],
        votes=[int(move["vote"]) for move in moves if "vote" in move],
        coin=moves[0]["coin"] == "1",
    ).payoffs


def other_valuations():
    def draw_session(seed, settings, seats, stratified):
        drawn = draws.draw_session(seed, settings, seats, stratified)
        for each in drawn["rounds"]:
            pairs = zip(each["valuations"], seats, strict=True)
            each["valuations"] = [own if seat.position else str(-Decimal(own)) for own, seat in pairs]
        return drawn

    return mock.patch("flipvote_app.draw_session", draw_session)


CASE = Case(
    app="flipvote_app",
    settings={"rounds": 4, "ex_ante_rounds": 1},  # with these, both a vote and a statement occur
    seats=6,
    payoffs=payoffs,
    choices=["choice", "report", "vote"],
    outcomes=["group_rule", "transfer", "provision"],
    reveals=["ApplyRule", "Results"],
    secrets=[Secret(patch=other_valuations)],
    banned=[rf"\b{name}\b" for name in (*rules.RULES, "flipvote", "ex.ante", "ad.interim")],
)
