import asyncio
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from llm_bots.chat import Image, Message
from llm_bots.errors import CannotContinue
from llm_bots.journal import read_calls
from llm_bots.providers.address import outside_host
from llm_bots.providers.pool import check_offline
from llm_bots.settings import ModelSettings
from tests.support.chats import SCHEMA, ask, prepare, request, seats

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")


def local(model=SMALL, **settings):
    return ModelSettings(provider="local", model=model, **settings)


def test_the_real_model_gives_valid_answers_within_its_cap_and_refuses_a_long_prompt(tmp_path):
    share = {"anyOf": [{"type": "number", "minimum": 0.25}, {"type": "null"}]}
    schema = SCHEMA | {"properties": SCHEMA["properties"] | {"share": share}}
    schema["required"] = list(schema["properties"])
    settings = local(max_tokens=110, temperature=1.5, params={"top_k": 50})

    async def run():
        async with seats(tmp_path / "journal.jsonl", settings, 2, budget_usd=0) as (pool, chats):
            await pool.prepare(settings)
            asked = request("Vote, and give your reasons in a very long essay.", schema=schema)
            replies = await asyncio.gather(*(chat.complete(asked) for chat in chats))
            with pytest.raises(CannotContinue, match="transcript is too long"):
                await chats[0].complete(request("word " * 9000, index=2))
            return replies

    for reply in asyncio.run(run()):
        answer = json.loads(reply.text)
        assert reply.outcome == "ok"
        assert answer["vote"] in ("Yes", "No") and 2 <= answer["offer"] <= 9
        assert answer["share"] is None or answer["share"] >= 0.25
    first, _, too_long = read_calls(tmp_path / "journal.jsonl")
    assert first["served_model"].startswith(f"{SMALL}@")
    assert (first["cost_usd"], too_long["outcome"]) == (0, "too_long")
    assert 0 < first["output_tokens"] <= 110


def test_draws_follow_the_studys_seed(tmp_path):
    """The sampler starts from one fixed state in each process. A journal's name holds the seed."""
    asked = request("Invent a word.", reply="text")
    replies = [
        ask(tmp_path / run / f"study-seed{seed}-1.jsonl", local(max_tokens=10, temperature=2), asked).text
        for run, seed in [("first", 1), ("again", 1), ("other", 2)]
    ]
    assert replies[0] == replies[1] != replies[2]


def test_a_picture_and_a_missing_engine_are_named(tmp_path, monkeypatch):
    asked = replace(request(), messages=[Message.of("user", Image("image/png", "AAAA"))])
    with pytest.raises(CannotContinue, match="takes no pictures"):
        ask(tmp_path / "journal.jsonl", local(), asked)
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(CannotContinue, match="needs the package mistralrs"):
        check_offline(local())


def test_settings_that_it_cannot_honour_are_refused():
    with pytest.raises(CannotContinue, match=r"cannot honour seed or params\.logprobs"):
        check_offline(local(seed=0, params={"logprobs": True, "top_k": 5}))
    assert outside_host(local()) is None


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(CannotContinue, match=r"did not load \(it needs a config\.json"):
        prepare(local(str(tmp_path)))


def test_its_process_ends_with_a_killed_parent(tmp_path):
    program = (
        "import asyncio, sys; from llm_bots.providers.local_model import LocalModel; "
        "model = LocalModel(sys.argv[1]); "
        "asyncio.run(model._ask({})); print('started', flush=True); input()"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", program, str(tmp_path)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], **pipes) as parent:
        assert parent.stdout.readline().strip() == b"started"
        parent.kill()
        assert (
            parent.stderr.read() == b""
        )  # the child shares this pipe, so it closes only when both have ended
