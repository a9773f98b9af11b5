"""Studies against a real llama-server. Its model plays badly, so nothing here expects a sensible answer."""

import asyncio
import contextlib
import json
import math
from dataclasses import replace

import pytest

import data_export
import seatlab
from llm_bots.chat import Image, Message, WeighedChoice
from llm_bots.errors import CannotContinue
from llm_bots.journal import Journal, read_calls
from llm_bots.providers.pool import ModelPool
from seatlab.errors import SeatsFailed
from seatlab.runs.context_fit import context_warnings
from seatlab.study.load import load_study
from tests.support.chats import ask, model_at, request
from tests.support.lab import calls, table
from tests.support.llama import llama_server

UNTRUNCATED = {"temperature": 1, "top_p": 1, "request_timeout": 500, "params": {"top_k": 0, "min_p": 0}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama"), context=2048) as started:
        yield started


def dilemma(server, rounds=1, **controls):
    model = {"agent": "openai:smol", "base_url": server.url, "request_timeout": 500, **controls}
    seats = [model, {"agent": "scripted:random"}]
    return {"config": "pd", "seed": 1, "settings": {"rounds": rounds, "quiz": False}, "seats": seats}


@pytest.mark.parametrize("reply", ["schema", "json", "text"])
def test_a_study_is_played_in_each_reply_mode(server, tmp_path, reply):
    controls = {"reasoning": "none", "max_tokens": 20, "attempts": 2, "seed": 1, "probabilities": True}
    with contextlib.suppress(SeatsFailed):  # without a schema, this model may well give no valid answer
        seatlab.run(dilemma(server, reply=reply, **controls), tmp_path, quiet=True)
    made = calls(tmp_path)
    assert {call["outcome"] for call in made} <= (
        {"ok"} if reply == "schema" else {"ok", "invalid", "cut_off"}
    )
    assert all(call["reply"] and call["logprobs"] and call["system_fingerprint"] for call in made)
    assert made[0]["server_defaults"].items() >= {"temperature": 0.8, "top_k": 40}.items()
    [decision] = [row for row in table(tmp_path, "decisions") if row["seat"] == str(made[0]["seat"])]
    assert (decision["source"] == "fallback") == (made[-1]["outcome"] != "ok")
    if reply == "schema":
        options = table(tmp_path, "probabilities")
        assert {(row["round"], row["field"]) for row in options} == {("1", decision["field"])}
        assert sum(float(row["probability"]) for row in options) == pytest.approx(1, abs=0.05)
        assert len(data_export.load(tmp_path)["probabilities"]) == len(options) == 2


def test_probabilities_match_the_frequencies_with_which_options_are_drawn(server, tmp_path):
    labels, draws = ["Project Green", "Project Blue", "Neither"], 80
    answer = {"answer": {"type": "string", "enum": labels}}
    schema = {"type": "object", "properties": answer, "required": ["answer"], "additionalProperties": False}
    question = 'Project Green, Project Blue or Neither? Reply as {"answer": "..."}.'
    asked = replace(
        request(question, schema=schema), choices=[WeighedChoice("answer", "f", {x: x for x in labels})]
    )

    async def draw():
        with Journal(tmp_path / "journal") as journal:
            async with ModelPool() as pool:
                each = (model_at(server, seed=seed, **UNTRUNCATED) for seed in range(draws))
                await asyncio.gather(
                    *(pool.chat(model, journal.seat(model.seed)).complete(asked) for model in each)
                )

    asyncio.run(draw())
    rows = [
        (json.loads(row["reply"])["answer"], *(option["probability"] for option in row["probabilities"]))
        for row in read_calls(tmp_path / "journal")
    ]
    assert_drawn_as_often([(drawn == "Neither", neither) for drawn, _, _, neither in rows])
    # Only a reply that began with "Project" shows how that word goes on.
    assert_drawn_as_often(
        [(drawn == labels[0], green / (green + blue)) for drawn, green, blue, _ in rows if drawn != "Neither"]
    )


def assert_drawn_as_often(events):
    """Within three standard errors, which must be narrow enough to tell."""
    error = math.sqrt(sum(p * (1 - p) for _, p in events))
    assert 2 < error < 0.08 * len(events)
    assert abs(sum(happened - p for happened, p in events)) < 3 * error


def test_a_study_that_will_outgrow_the_context_is_warned_of(server):
    assert not [notice for notice in seatlab.check(dilemma(server)).notices if "context" in notice]
    long = dilemma(server, rounds=40)
    assert any("has a context of 2,048" in notice for notice in seatlab.check(long).notices)

    async def before_a_run():
        study = load_study(long)
        async with ModelPool() as pool:
            await pool.prepare(study.models()[0])
            return await context_warnings(study, pool)

    [warning] = asyncio.run(before_a_run())
    assert "has a context of 2,048" in warning


def test_it_says_that_it_takes_no_pictures(server, tmp_path):
    dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    asked = replace(request(), messages=[Message.of("user", "Look.", Image("image/png", dot))])
    with pytest.raises(CannotContinue, match="takes no pictures"):
        ask(tmp_path / "journal", model_at(server), asked)
