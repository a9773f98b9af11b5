from llm_bots.chat import Image
from llm_bots.screen import Block
from tests.support.scripted_chat import ScriptedChat, choice, model_agent, play, screen

VOTE = choice("Yes", "No")


def chart(data):
    return Block("[Picture 1]", picture=data, folded=True)


def test_a_picture_follows_its_text_and_is_sent_once():
    chat = ScriptedChat("Yes")
    pages = [screen(index, "Look.", chart(data), VOTE) for index, data in enumerate(["AAAA", "BBBB", "AAAA"])]
    play(model_agent(chat, case="lower"), pages)
    first, second, third = chat.requests[-1].messages[1::2]
    before, image, after = first.parts
    assert (before.endswith("[picture 1]"), image, "yes" in after) == (True, Image("image/png", "AAAA"), True)
    assert second.images == [Image("image/png", "BBBB")]
    assert (third.images, "the same as picture 1 of page 1" in third.text) == ([], True)


def test_a_page_that_is_sent_back_shows_a_picture_that_has_changed():
    chat = ScriptedChat("Yes")
    play(model_agent(chat), [screen(1, chart("AAAA"), VOTE), screen(1, chart("BBBB"), VOTE, refused=True)])
    assert chat.requests[-1].messages[-1].images == [Image("image/png", "BBBB")]


def test_a_further_move_on_a_page_is_no_repair():
    chat = ScriptedChat("Yes")
    turns = play(model_agent(chat), [screen(1, f"Price: {move}", VOTE, move=move) for move in (0, 1)])
    assert [turn.answer.source for turn in turns] == ["model", "model"]
    assert [request.attempt for request in chat.requests] == [1, 2]
    assert "as it is now" in chat.requests[-1].messages[-1].text
