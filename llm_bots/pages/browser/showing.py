"""What an agent is shown of an open page, apart from its questions."""

import math
from dataclasses import replace

from llm_bots.pages import mechanics
from llm_bots.pages.browser.moves import Moves
from llm_bots.pages.browser.open_page import OpenPage
from llm_bots.pages.signs import Pictures
from llm_bots.screen import Block, Option, Question, Screen


async def screen_of(page: OpenPage, moves: Moves, pictures: Pictures) -> Screen:
    blocks = [*map(Block, page.notices), *moves.reading.screen.blocks]
    page.notices.clear()
    for count, picture in enumerate(moves.view.pictures, start=1):
        if pictures == "all" or (pictures == "undescribed" and not picture.is_described):
            mention = Block(f"[Picture {count}]")
            if mention not in blocks:  # it stands in a sentence, a cell or an option
                blocks.append(mention)
            blocks[blocks.index(mention)] = replace(mention, picture=await page.tab.picture(picture.number))
    if page.deadline is not None and page.is_shared and (moves.clicks or moves.has_inputs):
        blocks.append(Block(f"[Time left: {max(math.floor(page.deadline - page.clock.now()), 0)} s]"))
    return replace(
        moves.reading.screen,
        blocks=tuple(blocks),
        questions=(),
        refused=False,
        js_vars=mechanics.js_vars(mechanics.without_code(page.served)),
        in_browser=True,
        lacks_picture=pictures == "none" and not all(it.is_described for it in moves.view.pictures),
    )


def dialog_screen(behind: Screen, message: str, asks_for_text: bool) -> Screen:
    if asks_for_text:
        question = Question("dialog", "What do you type into it? A blank cancels.", "text", required=False)
    else:
        options = (Option("OK", "True"), Option("Cancel", "False"))
        question = Question("dialog", "Which button do you click?", "choice", options, default="True")
    blocks = (Block(f"[A dialog has opened: {message}]"),)
    return replace(behind, blocks=blocks, questions=(question,), refused=False, error="")
