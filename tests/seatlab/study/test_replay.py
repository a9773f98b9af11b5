"""Replaying a dataset, and reproducing a run from its journals."""

import re
from decimal import Decimal

import pytest

import seatlab
from data_export.errors import SeatlabError
from llm_bots.journal import expand_calls
from seatlab.importing import import_files
from tests.support.lab import calls, table
from tests.support.needs import reference_data
from tests.support.standin import StandIn
from tests.support.studies import BARE, decided, flipvote, models

DRAWS = [
    "treatment",
    "stage",
    "rule_1",
    "rule_2",
    "valuation",
    "drawn_member",
    "coin",
    "paid_round",
    "position",
]
DRAWS += ["matching_group", "group"]


def replay(dataset, *seats, **top):
    return {"config": "flipvote", "replay": str(dataset), "settings": BARE, "seats": list(seats), **top}


def paired(original, again):
    recorded = {(row["session"], row["seat"], row["round"]): row for row in table(original, "flipvote_app")}
    pairs = [
        (recorded.pop((row["replay_of"], row["seat"], row["round"])), row)
        for row in table(again, "flipvote_app")
    ]
    assert not recorded
    return pairs


def test_the_labs_decisions_through_the_real_pages_give_the_labs_outcomes(tmp_path):
    lab = import_files(reference_data("flipvote/lab_2021.csv"), out=tmp_path / "lab").folder
    result = seatlab.run(replay(lab, {"agent": "scripted:recorded"}), tmp_path / "again", quiet=True)
    assert result.failures == []
    pairs = paired(lab, result.folder)
    assert len(pairs) == 2700
    for old, new in pairs:
        same = [*DRAWS, "participant", "choice", "group_rule", "report", "vote", "provision"]
        assert [old[name] for name in same] == [new[name] for name in same]
        assert all(
            abs(Decimal(old[name]) - Decimal(new[name])) <= Decimal("0.007")
            for name in ("transfer", "payoff")
        )


def test_models_replay_a_seatlab_dataset_with_each_seats_questionnaire(tmp_path):
    with StandIn() as model:
        settings = {"questionnaire": True, "matching_group_size": 6, "valuations": "-2, -1, 1, 5"}
        first = seatlab.run(
            flipvote(models(model, 12), rounds=3, settings=settings), tmp_path / "first", quiet=True
        )
        seats = models(model, persona="Your risk score is {risk_self}.")
        del seats["count"]
        again = seatlab.run(replay(first.folder, seats, seed=9), tmp_path / "again", quiet=True)
    for old, new in paired(first.folder, again.folder):
        assert [old[name] for name in DRAWS] == [new[name] for name in DRAWS]
    scores = {int(row["seat"]): row["risk_self"] for row in table(first.folder, "seats")}
    assert len(set(scores.values())) > 1
    for call in expand_calls(calls(again.folder)):
        assert re.search(r"risk score is (\d+)", call["messages"][0]["content"])[1] == scores[call["seat"]]
    with pytest.raises(SeatlabError, match='takes "rounds" from its dataset'):
        seatlab.check(replay(first.folder, seats), changes={"rounds": 2})
    with pytest.raises(SeatlabError, match="has 12 seats"):
        seatlab.check(replay(first.folder, seats | {"count": 3}))
    with pytest.raises(SeatlabError, match="seatlab import"):
        seatlab.check(replay(tmp_path / "nothing", seats))


def test_a_finished_run_reproduces_from_its_journals_with_no_model(tmp_path):
    with StandIn(faults=0.1, stall=0) as model:
        seats = models(model, 4, memory="notes"), {"agent": "scripted:lab", "count": 2}
        study = flipvote(
            *seats, rounds=4, sessions=2, factors={"temperature": [0, 1]}, settings={"quiz": True}
        )
        first = seatlab.run(study, tmp_path / "first", quiet=True)
    again = seatlab.reproduce(first.folder, tmp_path / "again", quiet=True)
    assert again.calls == 0
    assert decided(table(again.folder, "decisions")) == decided(table(first.folder, "decisions"))
    for name in ("flipvote_app.csv", "seats.csv", "calls.jsonl"):
        assert (again.folder / name).read_bytes() == (first.folder / name).read_bytes()

    journal = next((first.folder / "journal").iterdir())
    journal.write_text(journal.read_text("utf-8").replace('"attempt":', '"attempt":1'), "utf-8")
    with pytest.raises(SeatlabError, match="holds no reply"):
        seatlab.reproduce(first.folder, tmp_path / "third", quiet=True)
