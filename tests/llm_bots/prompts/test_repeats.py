"""Whatever is left out of a page, a reader who follows the pointers gets the whole page back."""

import re
from itertools import groupby

from hypothesis import example, given, settings
from hypothesis import strategies as st

from llm_bots.prompts.frame import Frame, paragraphs
from llm_bots.prompts.repeats import Repeats
from llm_bots.screen import Block
from tests.support.scripted_chat import ScriptedChat, choice, model_agent, play, screen

CAPTION = "Your rounds"
HEADER = "| Round | Result |\n| --- | --- |"
# They open and close alike, so that a short quotation would not tell them apart.
PARAGRAPHS = [
    f"Under this rule of the study {f'the group does {what}, ' * 9}and that is the end of it."
    for what in ("vote", "toss a coin", "nothing")
]
RULE = "Each member votes yes or no, and the project needs two votes in favour."
TEXTS = st.builds(
    Block,
    st.sampled_from(
        [*PARAGRAPHS, "It was carried out.", "It was not.", RULE, f"It is a vote. {RULE}", CAPTION]
    ),
    folded=st.booleans(),
)


def table(rows, folded=False):
    return Block("\n".join([HEADER, *(f"| {row} | won |" for row in rows)]), "table", folded)


TABLES = st.builds(table, st.lists(st.integers(1, 3), max_size=5), st.booleans())
HISTORIES = st.integers(1, 4).map(lambda rounds: [Block(CAPTION), table(range(rounds))])
PAGES = st.builds(list.__add__, st.lists(TEXTS | TABLES, max_size=4), HISTORIES | st.just([]))
VOTE = choice("Yes", "No", label="Vote?")


def shortened(pages):
    repeats = Repeats(Frame({}))
    screens = [screen(at, *blocks, VOTE, page=f"Page{at % 2}") for at, blocks in enumerate(pages, 1)]
    return [paragraphs(*repeats.shorten(each, each.index, instructions=each.index == 1)) for each in screens]


def restored(sent):
    pages = []

    def said_on(page):
        return re.sub(r"\[[^]]*\]", "", sent[int(page) - 1])

    def text(pointer):
        source = " ".join(said_on(pointer[1]).split())
        assert source.count(pointer[2]) == source.count(pointer[3]) == 1
        return source[source.index(pointer[2]) : source.index(pointer[3]) + len(pointer[3])]

    def ending(pointer):
        [whole] = set(re.findall(f"{re.escape(pointer[1])}.*", said_on(pointer[2])))
        return whole

    def rows_on(page):
        assert page.count("| Round |") == 1
        return re.findall(r"\| \d+ \| won \|", page)

    def rows(pointer):
        return " ".join(rows_on(pages[int(pointer[3]) - 1])[int(pointer[1]) - 1 : int(pointer[2])])

    def continued(pointer):
        last = next(page for page in reversed(pages) if "| Round |" in page)
        return " ".join([CAPTION, HEADER, *rows_on(last)])

    for page in sent:
        whole = re.sub(r'\[As on page (\d+), from "(.*?)" to "(.*?)"\]', text, page)
        whole = re.sub(r"([A-Z][^.\n]*)… \[as on page (\d+)\]", ending, whole)
        whole = re.sub(r"\[Rows (\d+) to (\d+) as in this table on page (\d+)\]", rows, whole)
        whole = re.sub(rf"\[{CAPTION}(, continued from page \d+|: unchanged)\]", continued, whole)
        pages.append(re.sub(r"\[Panels .*?\]", "", whole))
    return [page.split() for page in pages]


def news(pages):
    """Each page's words, but for the long panels that are as they last were."""
    panels = {}
    for blocks in pages:
        words = []
        for folded, run in groupby(blocks, lambda block: block.folded):
            texts = [block.text for block in run]
            if not (folded and panels.get(texts[0]) == texts and len("".join(texts)) >= 200):
                words += " ".join(texts).split()
            panels |= {texts[0]: texts} if folded else {}
        yield words


@settings(max_examples=400)
@given(st.lists(PAGES, max_size=6))
@example([[Block(PARAGRAPHS[0]), Block(PARAGRAPHS[1])], [Block(PARAGRAPHS[1])], [Block(PARAGRAPHS[0])]])
def test_pointers_lose_nothing(pages):
    assert restored(shortened(pages)) == list(news(pages))


def last_pages(screens, **settings):
    chat = ScriptedChat('{"answer": "Yes", "answer_1": "Yes", "answer_2": "Yes"}')
    play(model_agent(chat, **settings), screens)
    return [request.messages[-1].text for request in chat.requests]


def test_a_panel_comes_again_only_when_it_has_changed():
    panels = [[Block("Look up", folded=True), Block(PARAGRAPHS[at], folded=True)] for at in (0, 0, 1, 0, 0)]
    sent = last_pages([screen(index, *panel, VOTE) for index, panel in enumerate(panels)])
    assert ["Look up" in page for page in sent] == [True, False, True, True, False]


def test_a_result_is_never_cut_short():
    result = "You chose Project Green and your partner chose Project Blue. You earn nothing."
    screens = [screen(index, result) if index % 2 else screen(index, VOTE) for index in range(11)]
    screens[1] = screen(1, result, page="PracticeResults")
    assert all(result in page for page in last_pages(screens)[1:])


def test_the_form_of_a_reply_is_given_when_it_changes_or_is_a_treatment():
    both = [choice("Yes", "No", field=name) for name in "ab"]
    screens = [screen(index, *asked) for index, asked in enumerate([[VOTE], [VOTE], both, [VOTE], [VOTE]])]
    assert ["Reply with" in page for page in last_pages(screens)] == [True, False, True, True, False]
    assert all("step by step" in page for page in last_pages(screens, reasoning="step_by_step"))
    assert all("Reply with" in page for page in last_pages(screens, memory="none"))


def test_a_table_of_results_that_gains_a_row_is_sent_whole():
    pages = [[table(["Outcome", "Payoff"])], [table(["Outcome", "Transfer", "Payoff"])]]
    assert shortened(pages) == [blocks[0].text for blocks in pages]


def test_a_table_with_the_newest_row_first_and_a_total_sends_only_its_news():
    pages = [[table([*range(rounds, 0, -1), 100 * rounds])] for rounds in (3, 4, 4)]
    assert [page.removeprefix(HEADER).strip() for page in shortened(pages)[1:]] == [
        "| 4 | won |\n[Rows 1 to 3 as in this table on page 1]\n| 400 | won |",
        "[Rows 1 to 5 as in this table on page 2]",
    ]
