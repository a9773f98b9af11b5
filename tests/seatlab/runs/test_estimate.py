"""`check` against what a stand-in then bills."""

import pytest

import seatlab
from data_export.errors import SeatlabError
from tests.support.billing import Bill
from tests.support.standin import StandIn, answer_to
from tests.support.studies import flipvote, models

SONNET = "claude-sonnet-5-6"


def test_the_cost_is_that_of_the_route_and_a_slice_corrects_it(tmp_path):
    def wordy(body):
        return answer_to(body) | {"reason": "because " * 150}

    with StandIn(bill=Bill("anthropic"), reply=wordy) as server:
        seats = models(server, agent=f"anthropic:{SONNET}", service="anthropic")
        study = flipvote(seats, rounds=12, sessions=2)
        native = seatlab.check(study)
        compatible = seatlab.check(study | {"seats": [seats | {"agent": f"openai:{SONNET}"}]})
        seatlab.run(study, tmp_path, scale=0.5, quiet=True)
        measured = seatlab.check(study, out=tmp_path)
        seatlab.run(study, tmp_path, quiet=True)
    assert (
        compatible.total("cost_usd") == compatible.total("uncached_cost_usd") > 3 * native.total("cost_usd")
    )
    assert "no prompt cache" in str(compatible)
    assert "hidden reasoning come on top" in str(native)
    assert native.total("cost_usd") < 0.5 * server.bill.usd
    assert measured.total("cost_usd") == pytest.approx(server.bill.usd, rel=0.15)
    assert "measured in 1 finished session" in str(measured)


def test_a_treatment_without_effect_is_refused(tmp_path):
    with StandIn() as server:
        study = flipvote(models(server, agent="openai:gemini-3.8-flash", service="gemini", temperature=0))
        with pytest.raises(SeatlabError, match="ignores temperature"):
            seatlab.check(study)
        with pytest.raises(SeatlabError, match="ignores temperature"):
            seatlab.run(study, tmp_path / "out")
    assert server.calls == 0


def test_the_embedded_model_costs_nothing_and_is_not_loaded():
    estimate = seatlab.check(flipvote({"agent": "local:nobody/no-such-model", "count": 3}))
    assert (estimate.total("cost_usd"), estimate.notices) == (0, [])


def test_flex_is_warned_of_where_people_would_wait():
    flex = {"agent": "openai:m", "count": 2, "service": "openai", "flex": True}
    assert "people would wait" in str(seatlab.check(flipvote({"agent": "human"}, flex, rounds=1)))


def test_a_folder_without_a_run_is_named(tmp_path):
    with pytest.raises(SeatlabError, match="holds no run"):
        seatlab.check(flipvote({"agent": "scripted:random", "count": 3}), out=tmp_path)
