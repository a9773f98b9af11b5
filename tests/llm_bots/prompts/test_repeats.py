"""Whatever is left out of a page, a reader who follows the pointers gets the whole page back."""

import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from llm_bots.prompts.frame import Frame, paragraphs
from llm_bots.prompts.repeats import Repeats
from llm_bots.screen import Block
from tests.support.scripted_chat import screen

HEADER = "| Round | Result |\n| --- | --- |"
# They open and close alike, so that a short quotation would not tell them apart.
PARAGRAPHS = [
    f"Under this rule of the study {f'the group does {what}, ' * 9}and that is the end of it."
    for what in ("vote", "toss a coin", "nothing")
]
TEXTS = st.builds(
    Block, st.sampled_from([*PARAGRAPHS, "It was carried out.", "It was not."]), folded=st.booleans()
)


def table(rows, folded=False):
    return Block("\n".join([HEADER, *(f"| {row} | won |" for row in rows)]), "table", folded)


TABLES = st.builds(table, st.lists(st.integers(1, 3), max_size=5), st.booleans())


def shortened(pages):
    repeats = Repeats(Frame({}))
    return [
        paragraphs(
            *repeats.shorten(
                screen(number, *blocks, page=f"Page{number % 2}"), number, instructions=number == 1
            )
        )
        for number, blocks in enumerate(pages, 1)
    ]


def restored(sent):
    pages = []

    def text(pointer):
        source = " ".join(sent[int(pointer[1]) - 1].split())
        source = re.sub(r'\[The same .*?"\]', "", source)
        assert source.count(pointer[2]) == source.count(pointer[3]) == 1
        return source[source.index(pointer[2]) : source.index(pointer[3]) + len(pointer[3])]

    def rows(pointer):
        assert pages[int(pointer[3]) - 1].count("| Round |") == 1
        earlier = re.findall(r"\| \d+ \| won \|", pages[int(pointer[3]) - 1])
        return " ".join(earlier[int(pointer[1]) - 1 : int(pointer[2])])

    for page in sent:
        whole = re.sub(r'\[The same text as on page (\d+), from "(.*?)" to "(.*?)"\]', text, page)
        pages.append(re.sub(r"\[Rows (\d+) to (\d+) as in this table on page (\d+)\]", rows, whole))
    return [page.split() for page in pages]


@settings(max_examples=400)
@given(st.lists(st.lists(TEXTS | TABLES, max_size=4), max_size=6))
@example([[Block(PARAGRAPHS[0]), Block(PARAGRAPHS[1])], [Block(PARAGRAPHS[1])], [Block(PARAGRAPHS[0])]])
def test_pointers_lose_nothing(pages):
    assert restored(shortened(pages)) == [
        " ".join(block.text for block in blocks).split() for blocks in pages
    ]


def test_a_table_of_results_that_gains_a_row_is_sent_whole():
    pages = [[table(["Outcome", "Payoff"])], [table(["Outcome", "Transfer", "Payoff"])]]
    assert shortened(pages) == [blocks[0].text for blocks in pages]


def test_a_table_with_the_newest_row_first_and_a_total_sends_only_its_news():
    pages = [[table([*range(rounds, 0, -1), 100 * rounds])] for rounds in (3, 4, 4)]
    assert [page.removeprefix(HEADER).strip() for page in shortened(pages)[1:]] == [
        "| 4 | won |\n[Rows 1 to 3 as in this table on page 1]\n| 400 | won |",
        "[Rows 1 to 5 as in this table on page 2]",
    ]
