"""Sends standing text once. What is left out is named or pointed to, so no page loses its meaning."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby

from llm_bots.chat import Image, Part
from llm_bots.prompts.endings import Endings, endings_of
from llm_bots.prompts.frame import Frame
from llm_bots.prompts.tables import GrowingTables
from llm_bots.screen import Block, Question, Screen

LONG_PARAGRAPH = 200  # characters; anything shorter may be a result, which is better said again
MOST_POINTERS = 100  # on one page, since each searches the page that it points to
QUOTED_WORDS = 3
PLACES_KEPT = 4  # for each text, so that a heading on every page does not slow the search
_SHOWINGS = 2  # of one page in a row, after which a paragraph on it counts as standing

PageName = tuple[str, str]  # app and page


class Repeats:
    """Remembers what one transcript holds, so it must be given exactly the pages of that transcript."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._endings = Endings(frame)
        self._tables = GrowingTables(frame)
        self._sent: dict[int, list[str | None]] = {}  # by page: each block's text, if it was sent in full
        self._remains: dict[int, list[str]] = defaultdict(list)  # by page, what stands for the other blocks
        self._places: dict[str, list[tuple[int, int]]] = {}  # by text: its pages and positions in _sent
        self._first_seen_on: dict[str, PageName | None] = {}  # None stands for the instructions
        self._last_showings: dict[PageName, deque[set[str]]] = defaultdict(lambda: deque(maxlen=_SHOWINGS))
        self._beside_questions: set[str] = set()  # endings
        self._last_asked: set[str] = set()  # the endings of the last page's questions
        self._pointers: dict[tuple[int, int, int], str] = {}
        self._panels: dict[str, tuple[Block, ...]] = {}  # by title, as last shown
        self._has_left_out_panels = False
        self._images: dict[Image, tuple[int, int]] = {}  # the page that showed each, and its place there

    def shorten(self, screen: Screen, number: int, *, instructions: bool) -> list[Part]:
        """The content of the transcript's page `number`."""
        blocks, here = self._without_known_panels(screen.blocks), (screen.app, screen.page)
        replaced = self._tables.shorten(blocks, number)
        texts = [_comparable(block) for block in blocks]
        standing = [
            text if at not in replaced and self._is_standing(block, text, here) else ""
            for at, (block, text) in enumerate(zip(blocks, texts, strict=True))
        ]
        parts: list[Part] = []
        sent: list[str | None] = []
        tries = 0
        while (position := len(sent)) < len(blocks):
            block = blocks[position]
            tries += standing[position] in self._places
            length, text = self._pointer(standing, position) if tries <= MOST_POINTERS else (0, "")
            if length < 2 and position not in replaced:
                cut = self._cut_short(block, screen)
                length, text = (1, cut) if len(cut) < len(text or block.text) else (length, text)
            parts.append(text if length else replaced.get(position, block.text))
            if length:
                self._remains[number].append(text)
            if block.picture:
                parts.append(self._image_once(Image("image/png", block.picture), number))
            sent += [None] * length or [None if position in replaced else texts[position]]
        self._remember(parts, sent, number, None if instructions else here)
        lines = {line for block in blocks for line in block.text.split("\n")}
        self._last_showings[here].append(lines)
        if screen.questions:
            self._beside_questions.update(ending for line in lines for ending in endings_of(line))
        else:
            self._last_asked.clear()
        return parts

    def labels(self, questions: Sequence[Question], number: int) -> list[str]:
        """A lone question is asked in full. Of several, those that were just asked are cut short."""
        again = self._last_asked if len(questions) > 1 else set()
        endings = [endings_of(question.label) for question in questions]
        labels = [
            self._endings.shorten(question.label, [ending for ending in own if ending in again])
            for question, own in zip(questions, endings, strict=True)
        ]
        self._endings.remember("\n".join(labels), number)
        self._last_asked = {ending for own in endings for ending in own}
        self._beside_questions |= self._last_asked
        return labels

    def _remember(
        self, parts: list[Part], sent: list[str | None], number: int, origin: PageName | None
    ) -> None:
        self._sent[number] = sent
        for position, text in enumerate(sent):
            if text:
                self._first_seen_on.setdefault(text, origin)
                if len(places := self._places.setdefault(text, [])) < PLACES_KEPT:
                    places.append((number, position))
        for part in parts:
            if isinstance(part, str):
                self._endings.remember(part, number)
                for line in part.split("\n"):
                    for ending in endings_of(line):
                        self._first_seen_on.setdefault(ending, origin)

    def _without_known_panels(self, blocks: Sequence[Block]) -> list[Block]:
        """A short panel may hold news that happens to equal the last."""
        kept: list[Block] = []
        for is_folded, run in groupby(blocks, key=lambda block: block.folded):
            panel = tuple(run)
            title = panel[0].text
            is_long = is_folded and sum(len(block.text) for block in panel) >= LONG_PARAGRAPH
            if not (is_long and self._panels.get(title) == panel):
                kept += panel
            elif not self._has_left_out_panels:
                kept.append(Block(self._frame("panels_left_out")))
                self._has_left_out_panels = True
            if is_folded:
                self._panels[title] = panel
        return kept

    def _is_standing(self, block: Block, text: str, here: PageName) -> bool:
        """Whether pages carry this text along, as opposed to news that happens to equal older news."""
        is_long = block.kind == "text" and len(text) >= LONG_PARAGRAPH
        return block.folded or is_long or self._first_seen_on.get(text, here) != here

    def _cut_short(self, block: Block, screen: Screen) -> str:
        """A page without questions may be a result, so only what stood beside a question is cut there."""
        if block.kind != "text" or block.picture:
            return block.text
        here = (screen.app, screen.page)
        showings, lines = self._last_showings[here], []
        for line in block.text.split("\n"):
            is_always_here = len(showings) == _SHOWINGS and all(line in showing for showing in showings)
            standing = [e for e in endings_of(line) if is_always_here or self._first_seen_on.get(e) != here]
            if not screen.questions:
                standing = [ending for ending in standing if ending in self._beside_questions]
            lines.append(self._endings.shorten(line, standing))
        return "\n".join(lines)

    def _image_once(self, image: Image, number: int) -> Part:
        if image in self._images:
            page, place = self._images[image]
            return self._frame("repeated_image", page=page, number=place)
        self._images[image] = number, 1 + sum(page == number for page, _ in self._images.values())
        return image

    def _pointer(self, texts: Sequence[str], start: int) -> tuple[int, str]:
        """How many blocks from `start` on can be left out, and what to say in their place."""
        length, page, first = 0, 0, 0
        for number, position in self._places.get(texts[start], ()):
            run = _common_run(texts, start, self._sent[number], position)
            if run > length:
                length, page, first = run, number, position
        if not length:
            return 0, ""
        passage = " ".join(texts[start : start + length])
        if (page, first, length) not in self._pointers:
            self._pointers[page, first, length] = self._point_to(passage, page)
        pointer = self._pointers[page, first, length]
        return (length, pointer) if 2 * len(pointer) < len(passage) else (0, "")

    def _point_to(self, passage: str, page: int) -> str:
        """Quotes as many words from each end as it takes to single the passage out on its page."""
        whole_page = " ".join(filter(None, [*self._sent[page], *self._remains[page]]))
        words, count = passage.split(), QUOTED_WORDS
        while True:
            start, end = " ".join(words[:count]), " ".join(words[-count:])
            if count >= len(words) or all(whole_page.find(at) == whole_page.rfind(at) for at in (start, end)):
                return self._frame("repeated_text", page=page, start=start, end=end)
            count *= 2


def parts_of(block: Block) -> list[Part]:
    return [block.text, Image("image/png", block.picture)] if block.picture else [block.text]


def _common_run(now: Sequence[str], start: int, before: Sequence[str | None], position: int) -> int:
    most = min(len(now) - start, len(before) - position)
    return next((run for run in range(most) if now[start + run] != before[position + run]), most)


def _comparable(block: Block) -> str:
    """A copy of a heading may stand at another level. A picture's text never stands for the picture."""
    if block.picture:
        return ""
    return " ".join((block.text.lstrip("#") if block.kind == "heading" else block.text).split())
