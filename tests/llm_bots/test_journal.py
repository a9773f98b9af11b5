import json
import resource
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.agent import Answer, Turn
from llm_bots.chat import Message, Reply, Request, Result
from llm_bots.errors import CannotContinue
from llm_bots.journal import Contents, Journal, expand_calls, read_calls, read_turns, spent
from llm_bots.journal import file as journal_file
from llm_bots.screen import Block, Option, Question, Screen

RULES = Block("Die Regeln: wähle\u2028grün.\nOder blau.", folded=True)
OFFER = Question("offer", "Offer", "number", minimum=Decimal("0.10"), maximum=Decimal(5))
COLOUR = Question("colour", "Colour", "choice", (Option("Green", "True"), Option("Blue", "False")))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journals" / "session.jsonl"


def turn(index, value="1", refused=False):
    blocks = (RULES, Block(f"Round {index}", "heading"))
    screen = Screen("app", "Offer", index, blocks, (OFFER, COLOUR), refused, js_vars={"past": [1, None]})
    return Turn(screen, Answer({"offer": value}, "model", "Because.", {"notes": ["a"]}))


def prompt(log, *texts, index=1, attempt=1, **parameters):
    messages = [Message.of("user", text) for text in texts]
    return log.prompt(Request(messages, "text", None, "app", "Offer", index, attempt), parameters)


def call(log, *texts, result=None, **more):
    asked = prompt(log, *texts, **more)
    log.add_result(log.add_request(asked, {"model": "m"}, 0.5), result or Result("ok", "yes"))
    return asked


def test_a_reopened_journal_restores_each_history_and_shares_its_blocks(path):
    turns = [Turn(Screen("app", "Intro", 1, (RULES,), instructions=True)), turn(2)]
    with Journal(path) as journal:
        for each in turns:
            journal.seat(1).add_turn(each)
        journal.seat(2).add_turn(turn(2, "3"))
    with Journal(path) as journal:
        first, second = journal.seat(1).history(), journal.seat(2).history()
    assert (first, second) == (turns, [turn(2, "3")])
    assert str(first[1].screen.questions[0].minimum) == "0.10"
    assert first[0].screen.blocks[0] is second[0].screen.blocks[0]
    assert path.read_text("ascii").count("Die Regeln") == 1


def test_only_the_last_visit_to_a_page_counts(path):
    last_visit = [turn(2, "c"), turn(2, "d", refused=True)]
    with Journal(path) as journal:
        for each in [turn(1), turn(2, "a"), turn(2, "b", refused=True), *last_visit]:
            journal.seat(1).add_turn(each)
        assert journal.seat(1).history() == [turn(1), *last_visit]
    with Journal(path) as journal:
        assert journal.seat(1).history() == [turn(1), *last_visit]
    assert list(read_turns(path)) == [(1, each) for each in [turn(1), *last_visit]]


def test_a_file_cut_at_any_byte_opens_with_its_whole_entries_and_grows_again(path):
    with Journal(path) as journal:
        journal.seat(1).add_turn(turn(1))
        first_turn_ends = path.stat().st_size
        call(journal.seat(1), "a")
    data = path.read_bytes()
    for size in [*range(0, len(data), 7), first_turn_ends - 1, first_turn_ends]:
        path.write_bytes(data[:size])
        with Journal(path) as journal:
            journal.seat(1).add_turn(turn(2))
            call(journal.seat(1), "a", "b")
        kept = [turn(1)] if size >= first_turn_ends else []
        assert [each for _, each in read_turns(path)] == [*kept, turn(2)]
        assert [message["content"] for message in next(expand_calls(read_calls(path)))["messages"]] == [
            "a",
            "b",
        ]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (b'"kind":"text"', b'"kind:"text"', 2),
        (b"Die Regeln", b"Die Segeln", 2),
        (b'"kind":"turn"', b'"kind":"torn"', 6),
        (b"seatlab_journal", b"\0\0\0", 1),
    ],
)
def test_damage_is_named_and_left_alone_and_the_journal_goes_on(path, old, new, line):
    with Journal(path) as journal:
        journal.seat(1).add_turn(turn(1))
    damaged = path.read_bytes().replace(old, new, 1)
    path.write_bytes(damaged)
    with Journal(path) as journal:
        journal.seat(1).add_turn(turn(2))
        call(journal.seat(1), "a")
    assert Contents(path).damaged_lines == [line]
    assert path.read_bytes().startswith(damaged)
    assert list(read_turns(path))[-1] == (1, turn(2))
    assert [row["reply"] for row in read_calls(path)] == ["yes"]


def test_a_later_format_is_refused(path):
    Journal(path).close()
    path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    with pytest.raises(CannotContinue, match="not a Seatlab journal of format 1"):
        Journal(path)


def test_whichever_line_is_lost_no_prompt_is_wrong_and_no_cost_uncounted(path):
    prompts = {1: ["a", "b"], 2: ["a", "c", "d"], 3: ["a", "c", "d", "e"], 4: ["f"]}
    with Journal(path) as journal:
        for index, texts in prompts.items():
            call(journal.seat(1), *texts, index=index, result=Result("ok", "yes", counted_usd=0.25))
    lines = path.read_bytes().splitlines(keepends=True)
    for lost in range(len(lines)):
        path.write_bytes(b"".join([*lines[:lost], b"torn\n", *lines[lost + 1 :]]))
        rows = list(expand_calls(read_calls(path)))
        assert len(rows) >= 3
        for row in rows:
            assert [message["content"] for message in row["messages"]] in ([], prompts[row["index"]])
        assert spent([path]) >= 1


def test_a_disk_that_is_full_for_a_while_tears_nothing_and_lets_no_call_leave(path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Journal(path) as journal:
        log = journal.seat(1)
        in_flight = log.add_request(prompt(log, "a"), {}, 0.5)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))
        try:
            log.add_result(in_flight, Result("ok", "long " * 3000))
            log.add_turn(turn(1))
            with pytest.raises(CannotContinue, match="Cannot write"):
                call(log, "a", "b", index=2)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        call(log, "a", "b", index=3)
    assert Contents(path).damaged_lines == []
    assert [(row["index"], row["outcome"]) for row in read_calls(path)] == [(1, "ok"), (3, "ok")]
    assert list(read_turns(path)) == [(1, turn(1))]


def test_a_restart_forgets_the_play_and_keeps_the_replies(path):
    with Journal(path) as journal:
        log = journal.seat(1)
        log.add_turn(turn(1))
        same, reworded = call(log, "a"), call(log, "b", index=2)
        journal.restart()
    with Journal(path) as journal:
        log = journal.seat(1)
        assert log.history() == []
        assert log.reply_to(same) == Reply("yes")
    with Journal(path) as journal:
        assert [journal.seat(1).reply_at(each.request) for each in (same, reworded)] == [Reply("yes"), None]
    assert [row["superseded"] for row in read_calls(path)] == [False, True]
    assert list(read_turns(path)) == []


def test_a_reply_serves_only_the_same_request_of_the_same_seat(path):
    with Journal(path) as journal:
        call(journal.seat(1), "a", temperature=1, result=Result("cut_off", "ye"))
        call(journal.seat(1), "failed", result=Result("timeout"))
    with Journal(path) as journal:
        log, other = journal.seat(1), journal.seat(2)
        assert log.reply_to(prompt(log, "a", temperature=1)) == Reply("ye", "cut_off")
        assert other.reply_to(prompt(other, "a", temperature=1)) is None
        assert log.reply_to(prompt(log, "failed")) is None
        assert log.reply_to(prompt(log, "b", temperature=1)) is None
        for change in ({"temperature": 0}, {"index": 2}, {"attempt": 2}):
            assert log.reply_to(prompt(log, "a", **{"temperature": 1} | change)) is None


def test_rows_merge_rejections_and_keep_calls_that_never_finished(path):
    with Journal(path) as journal:
        log = journal.seat(4)
        log.add_request(prompt(log, "lost"), {"model": "m"}, 0.25)
        log.reject(call(log, "a", result=Result("ok", "?", cost_usd=0.125, counted_usd=0.125)), "No option.")
        log.reject(call(log, "a", attempt=2, result=Result("ok", "I will not.")), "Refused.", refusal=True)
        rows = list(read_calls(path))
    assert [(row["seat"], row["outcome"], row["problem"], row["cost_usd"]) for row in rows] == [
        (4, "invalid", "No option.", 0.125),
        (4, "refusal", "Refused.", None),
        (4, "unfinished", None, None),
    ]
    assert [row["messages"][0].get("content") for row in rows] == ["a", None, "lost"]
    assert len({tuple(row) for row in rows}) == 1
    assert spent([path]) == 0.375


@given(
    st.lists(
        st.tuples(st.integers(1, 2), st.lists(st.sampled_from(["a", "b", ""]) | st.text()), st.booleans())
    )
)
def test_rows_expand_to_the_messages_that_were_sent(tmp_path_factory, calls):
    path = tmp_path_factory.mktemp("journal") / "session.jsonl"
    journal = Journal(path)
    for seat, texts, restart in calls:
        call(journal.seat(seat), *texts)
        if restart:
            journal.close()
            journal = Journal(path)
    journal.close()
    rows = expand_calls(json.loads(json.dumps(row)) for row in read_calls(path))
    sent = [(row["seat"], [message["content"] for message in row["messages"]]) for row in rows]
    assert sent == [(seat, texts) for seat, texts, _ in calls]


def test_a_growing_transcript_is_hashed_and_written_once(path, monkeypatch):
    hashed, digest = [], journal_file.digest
    monkeypatch.setattr(journal_file, "digest", lambda text: hashed.append(text) or digest(text))
    pages = [f"{number} " + "x" * 2000 for number in range(100)]
    with Journal(path) as journal:
        for count in range(1, 101):
            call(journal.seat(1), *pages[:count], index=count)
    assert [text for text in hashed if "xxx" in text] == pages
    assert path.stat().st_size < 100 * 2800
