"""One event loop serves everybody, so no text may take more than linear time to read."""

import json
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from llm_bots.chat import Reply
from llm_bots.prompts.replies import MAX_REPLY, InvalidReply, read_reply
from llm_bots.screen import Block, Question
from tests.support.chats import ask, model_at, request
from tests.support.scripted_chat import ScriptedChat, choice, model_agent, play, screen
from tests.support.standin import Raw, StandIn

QUESTIONS = [choice("Green", "Blue"), Question("f", "How much?", "integer")]
PIECES = [*"{}[]()<>\"'\\,.:-#*_ \n1a", "ha", "\u0301\u0316", "\ufdfa", ". ", "Green", "Blue", " because"]
PIECES += ["I choose ", "not ", "answer: ", '{"answer": ', '"reason": ', "{'reason': '", "<think>", "000"]
PIECES += ["\\boxed{", "$", "<|channel|>"]
PHRASES = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


@contextmanager
def promptly():
    """Linear work takes a fraction of this, and quadratic work many times as much."""
    start = time.process_time()
    yield
    assert time.process_time() - start < 4


@settings(max_examples=25)
@given(PHRASES, PHRASES.filter(bool), PHRASES)
@example("answer: ", "1,", "1a")
@example("answer: ", "1", ",1,1")
@example("answer: a", "\u0301\u0316", "")
@example("", "Green because\n", "")
@example("Green (", "x. Green )(", "")
@example("", "I choose 1. ", "")
@example("", '{"a":x}\n', "")
@example("{'reason': '", '"a", ', "'}")
@example('{"answer": "Green", "reason": ' + '{"a":' * 600 + '"', "a", '"' + "}" * 601)
def test_any_repetition_in_a_reply_is_read_promptly(start, unit, end):
    reply = start + unit * ((MAX_REPLY - len(start + end)) // len(unit)) + end
    for question in QUESTIONS:
        with promptly(), suppress(InvalidReply):
            read_reply(reply, [question])


@pytest.mark.parametrize(
    "blocks",
    [
        [Block("ha" * 100_000)],
        [Block(f"Line {number}", folded=True) for number in range(20_000)],
        [Block("\n".join(f"{number} {'long enough to be cut ' * 3}" for number in range(10_000)))],
        [Block("The same line", folded=True)] * 10_000,
        [Block("| a |\n|---|\n" + "| 1 |\n" * 20_000, "table")],
    ],
)
def test_a_huge_page_that_comes_again_is_put_into_a_prompt_promptly(blocks):
    pages = [screen(index, choice("Yes", "No")) for index in (1, 2, 3)]
    orders = [blocks, blocks[::-1], blocks]
    pages = [replace(page, blocks=tuple(order)) for page, order in zip(pages, orders, strict=True)]
    with promptly():
        play(model_agent(ScriptedChat("Yes")), pages)


def test_a_long_word_in_a_prompt_or_an_error_is_read_promptly(tmp_path):
    errors = iter([Raw(500, unit * 2**20) for unit in (b"ha", b"sk-", b"://a", b"[")])
    with StandIn(reply=lambda body: next(errors, "Done.")) as server, promptly():
        assert ask(tmp_path / "j", model_at(server), request("ha" * 100_000)).text == "Done."


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"answer": "Yes", "reason": "ha" * 20_000}),
        json.dumps({"reason": "ha" * 20_000, "answer": "Yes"}),
        json.dumps({"answer": "Yes", "reason": "ha" * MAX_REPLY}),
        Reply('{"answer": "Yes", "reason": "' + "ha" * 20_000, "cut_off"),
    ],
    ids=["answer first", "answer last", "too long", "cut off"],
)
def test_an_overlong_reply_is_not_sent_back_whole(reply):
    chat = ScriptedChat(reply, "No")
    play(model_agent(chat), [screen(index, choice("Yes", "No")) for index in (1, 2)])
    echo = chat.requests[1].messages[2].text
    assert len(echo) < 7000
    assert '"answer": "Yes"' in echo
    assert "left out" in echo
