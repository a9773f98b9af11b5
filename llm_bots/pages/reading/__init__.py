"""Reads an oTree page as a person sees it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from llm_bots.errors import NeedsBrowser, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.reading.cascade import inlined, rules_of
from llm_bots.pages.reading.controls import sort_controls
from llm_bots.pages.reading.labels import Labels, Wording
from llm_bots.pages.reading.markdown import blocks_of
from llm_bots.pages.reading.nodes import Node, ancestors
from llm_bots.pages.reading.playability import script_may_lead_on, why_unplayable
from llm_bots.pages.reading.questions import Field, fields_of
from llm_bots.pages.reading.table_labels import label_from_tables
from llm_bots.pages.signs import (
    CHAT,
    PICTURE,
    PRESET,
    Pictures,
    Sign,
    for_seat,
    in_words,
    signs_in_content,
    signs_in_styles,
    signs_of_script,
)
from llm_bots.screen import Block, Screen
from llm_bots.transport import Form, ServedPage

__all__ = ["Reading", "read_page", "read_screen", "read_view"]

MAX_CHARACTERS = 20_000_000
_LONGEST_KEPT = 100_000
_MARK = re.compile(r"\[Question \d+\]")


@dataclass(frozen=True)
class Reading:
    """A Screen, and what it takes to post an answer to it."""

    screen: Screen
    can_submit: bool
    leads_on: bool  # by a button, a timer or, perhaps, a script
    fields: tuple[Field, ...]
    fixed: Form
    signs: tuple[Sign, ...]  # with any of these, the screen may not be what a person sees

    def needs_browser(self, pictures: Pictures) -> bool:
        return bool(for_seat(self.signs, pictures))

    def has_only_a_chat(self, pictures: Pictures) -> bool:
        """Beside fields and a Next button."""
        has_choice_of_buttons = any(field.is_button for field in self.fields)
        return (
            for_seat(self.signs, pictures) == [CHAT]
            and PICTURE not in self.signs
            and not has_choice_of_buttons
        )

    def require_plain(self, pictures: Pictures = "undescribed") -> None:
        self.require_playable()
        if found := for_seat(self.signs, pictures):
            raise NeedsBrowser(f"{self._name} has {in_words(found)}, so a bot needs a browser for it.")

    def require_playable(self) -> None:
        if beyond_bots := [sign for sign in self.signs if not sign.playable]:
            raise UnplayablePage(f"{self._name} has {in_words(beyond_bots)}, which no bot can play.")

    @property
    def _name(self) -> str:
        return f"The page {self.screen.app}/{self.screen.page}"

    def waits(self, values: Mapping[str, str]) -> bool:
        """Whether the answer is to let the time run out."""
        return any(
            field.waiting and values.get(field.question.field) == field.waiting for field in self.fields
        )

    def form(self, values: Mapping[str, str]) -> Form:
        """What a browser would post for the values that `Screen.fill` gives."""
        answered = [pair for field in self.fields for pair in field.post(values.get(field.question.field))]
        return (*answered, *self.fixed)  # of two values under one name, oTree reads the first


def read_screen(page: ServedPage) -> Screen:
    return read_page(page).screen


def read_page(page: ServedPage) -> Reading:
    place = mechanics.place(page)
    if len(page.html) > MAX_CHARACTERS:
        raise UnplayablePage(
            f"{_name(place)} has more than {MAX_CHARACTERS:,} characters. Move media to _static."
        )
    page = mechanics.without_code(page)
    # Many seats see the same page. What they do not see, the address and js_vars, must not set them apart.
    js_vars, html = mechanics.split_js_vars(page)
    read = _read_once if len(html) <= _LONGEST_KEPT else _read
    reading = read(place, html, mechanics.was_refused(page))
    return replace(reading, screen=replace(reading.screen, js_vars=js_vars))


def read_view(page: ServedPage, html: str) -> Reading:
    """`html` is what a browser shows of the page now."""
    html = mechanics.without_code(replace(page, html=html)).html
    read = _read_once if len(html) <= _LONGEST_KEPT else _read
    return read(mechanics.place(page), html, False, in_browser=True)


def _read(place: mechanics.Place, html: str, refused: bool, *, in_browser: bool = False) -> Reading:
    name, tree = _name(place), LexborHTMLParser(html)
    timed = mechanics.seconds_left(ServedPage("", html, {})) is not None
    instructions = tree.css_first("[data-instructions]") is not None
    found = signs_of_script(tree, html)
    if rules := rules_of(tree):
        found += signs_in_styles(rules)
        tree = inlined(html, rules)
    controls = sort_controls(tree, timed=timed)
    found += signs_in_content(tree)
    is_plain = not for_seat(found, "none") and not in_browser
    if is_plain and not controls.groups and controls.holds_presets():
        found.append(PRESET)
        is_plain = False
    try:
        labels = Labels(tree, controls.groups)
        errors = labels.errors()
        error = labels.take(tree.css(".otree-form-errors, .form-control-errors"))
        fields = fields_of(controls, _wordings(labels, errors), refused=refused)
        _leave_running_text(tree, labels)
        blocks = _without_needless_marks(blocks_of([tree.body] if tree.body else []))
    except RecursionError:
        raise UnplayablePage(f"{name} nests its elements too deeply. Look for unclosed tags.") from None
    questions = tuple(field.question for field in fields)
    screen = Screen(*place, blocks, questions, refused, error, instructions, lacks_picture=PICTURE in found)
    if is_plain and (reason := why_unplayable(controls, screen)):
        raise UnplayablePage(f"{name} cannot be played: {reason}.")
    can_submit = bool(controls.submits) or (timed and bool(questions))  # the timer posts what is filled in
    leads_on = can_submit or timed or script_may_lead_on(html, found)
    return Reading(screen, can_submit, leads_on, tuple(fields), tuple(controls.fixed), tuple(found))


_read_once = lru_cache(maxsize=256)(_read)


def _name(place: mechanics.Place) -> str:
    return f"The page {place.app}/{place.page}"


def _wordings(labels: Labels, errors: Mapping[int, str]) -> list[Wording]:
    """Each question's words, from the surest source to the loosest."""
    groups = labels.groups
    wordings = [labels.declared(group) for group in groups]
    label_from_tables(labels, wordings)
    for group, wording in zip(groups, wordings, strict=True):
        if group.kind == "radio" and not any(wording.options):
            wording.options = labels.nearby_options(group)
    for number, (group, wording) in enumerate(zip(groups, wordings, strict=True)):
        wording.label = wording.label or labels.nearby_label(group)
        wording.error = errors.get(number, "")
    return wordings


def _leave_running_text(tree: LexborHTMLParser, labels: Labels) -> None:
    if len(labels.groups) > 1:
        for number, group in enumerate(labels.groups, start=1):
            _mark(tree, group.first, number, labels.taken)
    labels.remove_taken()


def _mark(tree: LexborHTMLParser, control: Node, number: int, taken: Mapping[int, Node]) -> None:
    """Leaves a line where the question stood, so that text between questions keeps its meaning."""
    around = (up for up in ancestors(control) if up.mem_id in taken or up.tag in ("table", "ul", "ol"))
    *_, outermost = control, *around
    mark = tree.create_node("p")
    mark.insert_child(f"[Question {number}]")
    outermost.insert_before(mark)


def _without_needless_marks(blocks: list[Block]) -> tuple[Block, ...]:
    marks = [at for at, block in enumerate(blocks) if _MARK.fullmatch(block.text)]
    if marks and marks[-1] - marks[0] + 1 == len(marks):  # nothing stands between the questions
        del blocks[marks[0] : marks[-1] + 1]
    return tuple(blocks)
