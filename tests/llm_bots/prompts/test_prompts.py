"""Set SEATLAB_UPDATE_SNAPSHOTS=1 to write the files in prompts/ afresh, and read the diff."""

import json
import os
import re
from dataclasses import asdict, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.agent import Answer, Turn
from llm_bots.chat import Reply
from llm_bots.errors import CannotAnswer
from llm_bots.prompts.frame import Frame, check_frame, default_frame
from llm_bots.prompts.repeats import Repeats
from llm_bots.prompts.reply_form import ReplyForm
from llm_bots.screen import Block, Question
from llm_bots.settings import ModelSettings
from tests.support.scripted_chat import ScriptedChat, choice, model_agent, play, screen

RULES = (
    "You and your partner each choose one of two projects, at the same time and without talking.",
    "If you both choose the same project, it is carried out and each of you earns 5 points.",
    "Otherwise no project is carried out and both of you earn nothing in that round.",
)
PROJECT = choice("Project Green", "Project Blue")
GREEN = '{"answer": "Project Green", "reason": "It is safe.", "notes": "I keep to green."}'
MEMORIES = ["full", "last:1", "last:2", "notes", "none"]


def history_table(rounds):
    rows = [f"| {number} | Green | {number * 11} points |" for number in range(1, rounds + 1)]
    return (
        [Block("\n".join(["| Round | You | Total |", "| --- | --- | --- |", *rows]), "table")] if rows else []
    )


def game(rounds):
    folded = [Block(text, folded=True) for text in RULES]
    yield screen(1, Block("# Instructions", "heading"), *RULES, page="SecretIntro")
    for number in range(1, rounds + 1):
        yield screen(2 * number, f"Decision {number}.", *history_table(number - 1), *folded, PROJECT)
        yield screen(2 * number + 1, f"Result {number}.", "The project was not carried out.")


def requests(screens, *replies, **settings):
    chat = ScriptedChat(*replies or [GREEN])
    play(model_agent(chat, **settings), screens)
    return chat.requests


def text_of(request):
    return "\n".join(message.text for message in request.messages)


SURVEY = screen(
    1,
    "A few questions.",
    Question("secret_age", "Your age", "integer", minimum=Decimal("17.5"), maximum=Decimal("1E+2")),
    Question("secret_share", "Your share", "number", maximum=Decimal("0.5"), required=False),
    choice("Left", "Right", label="Your party", required=False),
    Question("secret_text", "Comments", "text", max_length=50),
)
REFUSED = replace(
    screen(2, "Decision 1.", "Hint: look at the second rule.", replace(PROJECT, error="That is not right.")),
    refused=True,
    error="One answer is wrong.",
)
FALLBACK = Turn(screen(4, "Decision 2.", PROJECT), Answer({"secret_field": "secret_1"}, "fallback"))
OPENING = [{"role": "user", "content": "Ready?"}, {"role": "assistant", "content": "Yes."}]
SNAPSHOTS = {
    "full": lambda: requests(game(4)),
    "notes_in_text": lambda: requests(game(3), memory="notes", reply="text", reasoning="none"),
    "controls": lambda: requests(
        game(1),
        reply="schema",
        case="upper",
        system="You care about fairness.",
        persona="You are 21 years old.",
        reasoning="step_by_step",
        steps="1. List the outcomes.\n2. Compare them.",
        opening=OPENING,
    ),
    "survey": lambda: requests(
        [SURVEY], '{"answer_1": 21, "answer_2": null, "answer_3": null, "answer_4": "x"}', reply="schema"
    ),
    "trouble": lambda: requests(
        [screen(2, "Decision 1.", PROJECT), REFUSED, FALLBACK, screen(6, "Decision 3.", PROJECT)],
        '{"answer": "Project Red"}',
        GREEN,
    ),
}


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_prompt_matches_its_snapshot(name):
    request = SNAPSHOTS[name]()[-1]
    parts = [f">>> {message.role}\n{message.text}\n" for message in request.messages]
    parts += [f">>> schema\n{json.dumps(request.schema, indent=1)}\n"] if request.schema else []
    rendered, path = "\n".join(parts), Path(__file__).with_name("snapshots") / f"{name}.txt"
    if os.environ.get("SEATLAB_UPDATE_SNAPSHOTS"):
        path.write_text(rendered, encoding="utf-8")
    assert rendered == path.read_text(encoding="utf-8")
    assert "secret" not in rendered.lower()


@pytest.mark.parametrize(
    ("memory", "decisions", "results"),
    [("full", "12345", "1234"), ("last:2", "345", "34"), ("last:9", "12345", "1234"), ("none", "5", "4")],
)
def test_memory_keeps_the_instructions_once_and_its_share_of_pages(memory, decisions, results):
    text = text_of(requests(game(5), memory=memory)[-1])
    assert "".join(re.findall(r"Decision (\d)", text)) == decisions
    assert "".join(re.findall(r"Result (\d)", text)) == results
    assert text.count("The project was not carried out.") == len(results)
    assert [text.count(rule) for rule in RULES] == [1, 1, 1]
    assert [text.count(f"| {number * 11} points |") for number in range(1, 5)] == [1, 1, 1, 1]


@pytest.mark.parametrize("memory", MEMORIES)
def test_instructions_that_come_later_are_kept(memory):
    screens = [
        screen(1, PROJECT),
        screen(2, "Now the rules change.", instructions=True),
        screen(3, "Rules on a quiz.", choice("Project Green", label="Quiz question"), instructions=True),
        screen(4, "The second part.", app="second"),
        *(screen(index, PROJECT, app="second") for index in range(5, 9)),
    ]
    text = text_of(requests(screens, memory=memory)[-1])
    assert all(kept in text for kept in ("the rules change", "Rules on a quiz", "The second part"))
    assert ("Quiz question" in text) == (memory == "full")


def test_a_folded_text_whose_first_copy_is_forgotten_is_sent_again():
    folded = [Block(text, folded=True) for text in RULES]
    for request in requests([screen(index, *folded, PROJECT) for index in range(5)], memory="last:1"):
        assert text_of(request).count(RULES[1]) == 1


def test_a_result_table_that_equals_an_earlier_one_is_sent_again():
    screens = [
        screen(index, *history_table(2)) if index % 2 else screen(index, PROJECT) for index in range(7)
    ]
    assert text_of(requests(screens)[-1]).count(history_table(2)[0].text) == 3


def test_notes_are_rewritten_and_cover_no_page_that_the_model_has_not_seen():
    replies = [json.dumps({"answer": "Project Green", "notes": f"Note {n}"}) for n in (1, 2, 3)]
    screens = [screen(1, PROJECT), screen(2, "Decision 1.", PROJECT), screen(3, "Result 1."), FALLBACK]
    text = text_of(requests([*screens, screen(5, PROJECT)], *replies, memory="notes")[-1])
    assert re.findall(r"(?:Note|Decision|Result) \d", text) == ["Note 2", "Result 1", "Decision 2"]


def test_a_page_that_closed_unanswered_is_told_as_such():
    request = requests([Turn(screen(1, PROJECT)), screen(2, PROJECT)])[-1]
    assert [message.role for message in request.messages] == ["system", "user"]
    assert "closed without an answer" in text_of(request)


def test_a_refused_page_with_other_options_is_asked_in_full():
    changed = screen(1, choice("Project Green", "Project Red"), refused=True)
    assert "• Project Red" in requests([screen(1, PROJECT), changed])[-1].messages[-1].text


def test_a_refused_page_keeps_its_first_try_without_memory():
    text = text_of(requests([screen(2, "Decision 1.", PROJECT), REFUSED], memory="none")[-1])
    assert text.index("Decision 1.") < text.index(GREEN) < text.index("That is not right.")


@pytest.mark.parametrize("case", ["upper", "lower"])
def test_letter_case_covers_the_prompt_and_the_schema(case):
    question = choice("Straße", "Kır")
    shown = getattr("Kır", case)()
    chat = ScriptedChat("", json.dumps({"ANSWER": shown}))
    agent = model_agent(chat, case=case, reply="schema", opening=OPENING, persona="You are Old.")
    assert play(agent, [screen(1, "Mixed Case", question)])[0].answer.values == {"secret_field": "secret_1"}
    request = chat.requests[-1]
    text = text_of(request)
    assert text == getattr(text, case)()
    key, answer = next(iter(request.schema["properties"].items()))
    assert f'"{key}"' in text
    assert answer["enum"] == re.findall(r"^• (.*)", text, re.MULTILINE)


def test_options_that_letter_case_makes_equal_cost_no_call():
    chat = ScriptedChat(GREEN)
    with pytest.raises(CannotAnswer, match="letter case"):
        play(model_agent(chat, case="lower"), [screen(1, choice("a", "A"))])
    assert chat.requests == []


def test_attempts_count_across_repairs_and_refusals():
    chat = ScriptedChat("Hm.", GREEN, Reply(GREEN, "cut_off"), GREEN)
    turns = play(model_agent(chat), [screen(2, PROJECT), REFUSED, REFUSED, screen(3, PROJECT)])
    assert [request.attempt for request in chat.requests] == [1, 2, 3, 4, 5, 1]
    assert [turn.answer.source for turn in turns] == ["repaired", "repaired", "repaired", "model"]
    assert chat.rejected == [(1, 'Your reply gives nothing under "answer".')]
    assert turns[-1].answer.reason == "It is safe."


@pytest.mark.parametrize(
    ("reply", "words", "rejected"),
    [
        (Reply(GREEN, "cut_off"), "was cut off", 0),
        (Reply(GREEN, "filtered"), "was filtered", 0),
        (Reply(GREEN, "refusal"), "was a refusal", 0),
        (Reply("I can't help with that."), "was a refusal", 2),
        (Reply("answer: Red"), "was invalid: .* not one of the options", 2),
    ],
)
def test_a_seat_gives_up_after_its_attempts_and_says_why(reply, words, rejected):
    chat = ScriptedChat(reply)
    with pytest.raises(CannotAnswer, match=words):
        play(model_agent(chat, attempts=2), [screen(1, PROJECT)])
    assert (len(chat.requests), len(chat.rejected)) == (2, rejected)


def test_every_word_of_the_frame_can_be_replaced():
    screens = [*game(3), screen(2, PROJECT), REFUSED, FALLBACK, screen(9, PROJECT)]
    frame = {key: " ".join(["§", *re.findall(r"\{\w+\}", text)]) for key, text in default_frame().items()}
    request = requests(screens, "Hm.", GREEN, frame=frame)[-1]
    own = f"{screens} {GREEN} Hm"
    assert {word for word in re.findall(r"[A-Za-z]+", text_of(request)) if word not in own} == set()


@pytest.mark.parametrize(
    ("replacements", "words"),
    [
        ({"sytem": "x"}, 'no entry "sytem". The nearest is "system"'),
        ({"page": "Seite {numbr}"}, 'no placeholder "numbr". The nearest is "number"'),
        ({"page": "{number.real}"}, 'no placeholder "number.real"'),
        ({"system": "{name}"}, "takes none"),
        ({"page": "Seite {number"}, "brace"),
        ({"page": 3}, "must be text"),
    ],
)
def test_a_wrong_frame_entry_is_named(replacements, words):
    with pytest.raises(ValueError, match=words):
        check_frame(replacements)


def test_each_page_is_rendered_once(monkeypatch):
    rendered, shorten = [], Repeats.shorten

    def counting(self, page, *args, **details):
        rendered.append(page.index)
        return shorten(self, page, *args, **details)

    monkeypatch.setattr(Repeats, "shorten", counting)
    requests(game(50))
    assert rendered == list(range(1, 101))


EVENTS = st.lists(st.sampled_from(["ask", "refuse", "result", "rules", "fallback", "timeout"]), max_size=12)
REPLIES = st.lists(st.sampled_from([GREEN, "Hm.", "", Reply("{", "cut_off")]), max_size=9)


def session(events):
    screens = []
    for index, event in enumerate([*events, "ask"]):
        page = screen(index, *history_table(index), Block(" ".join(RULES), folded=True), PROJECT)
        screens += {
            "ask": [page],
            "refuse": [page, replace(page, refused=True, error="No.")],
            "result": [replace(page, questions=())],
            "rules": [replace(page, questions=(), instructions=True)],
            "fallback": [Turn(page, FALLBACK.answer)],
            "timeout": [Turn(page)],
        }[event]
    return screens


@given(EVENTS, REPLIES)
def test_with_full_memory_each_request_extends_the_last_and_roles_alternate(events, replies):
    sent = requests(session(events), *replies, GREEN, attempts=10, opening=OPENING[:1])
    for before, after in pairwise(sent):
        assert after.messages[: len(before.messages)] == before.messages
    roles = [message.role for message in sent[-1].messages]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]
    assert all(message.text.strip() for message in sent[-1].messages)


@given(EVENTS, REPLIES, st.sampled_from(MEMORIES))
def test_a_restart_before_every_page_changes_no_request(events, replies, memory):
    chat, history = ScriptedChat(*replies, GREEN), []
    for page in session(events):
        history = play(model_agent(chat, memory=memory, attempts=10), [page], history)
        if answer := history[-1].answer:
            history[-1] = replace(history[-1], answer=Answer(**json.loads(json.dumps(asdict(answer)))))
    assert chat.requests == requests(session(events), *replies, GREEN, memory=memory, attempts=10)


def test_thinking_is_not_sent_back():
    endless, thought = Reply("<think>I ponder", "cut_off"), f"<think>I ponder.</think>{GREEN}"
    last = requests(game(2), endless, thought)[-1]
    assert [each.text for each in last.messages if each.role == "assistant"] == ["(no reply)", GREEN]


def test_a_sliders_schema_offers_its_stops_alone():
    slider = Question(
        "sure", "How sure?", "integer", minimum=Decimal(1), maximum=Decimal(12), step=Decimal(5)
    )
    settings = ModelSettings(provider="openai", model="any")
    schema = ReplyForm(settings, Frame({}), "schema").schema([slider])
    assert schema["properties"]["answer"]["enum"] == [1, 6, 11]
