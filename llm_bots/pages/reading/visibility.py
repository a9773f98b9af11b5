"""Takes out of a page what a person at a laptop does not see."""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from llm_bots.pages.reading.nodes import Node, attribute, classes, closest, control_type, remove

_NEVER_CONTENT = (
    "script, style, template, noscript, datalist, .debug-info, .powered-by-otree, .otree-timer, "
    ".otree-btn-back"
)
_HIDDEN = "[hidden], .visually-hidden, .visually-hidden-focusable, .invisible, .asteriskField"
_BREAKPOINTS = ("", "sm", "md", "lg", "xl")  # those of Bootstrap that a laptop reaches
_DISPLAY_CLASS = re.compile(r"d-(?:(sm|md|lg|xl)-)?(none|inline|block|flex|grid|table)")
_DECLARATION = re.compile(r"(?:^|[;\s])(display|visibility)\s*:\s*([\w-]+)\s*(!\s*important)?", re.IGNORECASE)
_HIDING = ("none", "hidden", "collapse")

# Importance, then specificity as in CSS; inline styles outrank every selector.
Rank = tuple[bool, int, int, int]
_INLINE = 1000


class Rule(NamedTuple):
    selector: str
    css_property: str
    hides: bool
    rank: Rank


def remove_unseen(tree: LexborHTMLParser) -> None:
    rules = [rule for style in tree.css("style") for rule in _rules(style.text())]
    for node in tree.css(_NEVER_CONTENT):
        remove(node)
    hidden = [*tree.css(_HIDDEN), *_hidden_by_styles(tree, rules), *_shut_for_good(tree)]
    boxes = [node for node in hidden if control_type(node) in ("radio", "checkbox")]
    for node in hidden:
        if control_type(node) not in ("radio", "checkbox"):
            remove(node)
    # Designers hide the little circle and let people click its label.
    labelled = {attribute(label, "for") for label in tree.css("label[for]")} if boxes else set()
    for box in boxes:
        if box.id not in labelled and closest(box, ("label",)) is None:
            remove(box)


def _shut_for_good(tree: LexborHTMLParser) -> list[Node]:
    """Bootstrap's closed panels that nothing on the page opens."""
    panels = tree.css(":is(.modal, .collapse, .offcanvas):not(.show, .navbar-collapse)")
    openers = tree.css("[data-bs-toggle]") if panels else []
    targets = (attribute(node, "data-bs-target") or attribute(node, "href") for node in openers)
    opened = {node.mem_id for target in targets if target for node in _matching(tree, target)}
    return [panel for panel in panels if panel.mem_id not in opened]


def _hidden_by_styles(tree: LexborHTMLParser, rules: list[Rule]) -> list[Node]:
    winners: dict[tuple[int, str], tuple[Rank, bool, Node]] = {}

    def declare(node: Node, css_property: str, hides: bool, rank: Rank) -> None:
        key = node.mem_id, css_property
        if key not in winners or rank >= winners[key][0]:
            winners[key] = rank, hides, node

    if any(rule.hides for rule in rules):
        for rule in rules:
            for node in _matching(tree, rule.selector):
                declare(node, rule.css_property, rule.hides, rule.rank)
    for node in tree.css("[style]"):
        for css_property, hides, important in _declarations(attribute(node, "style")):
            declare(node, css_property, hides, (important, _INLINE, 0, 0))
    for node in tree.css('[class*="-none"]'):
        displays = {found[1] or "": found[2] for found in map(_DISPLAY_CLASS.match, classes(node)) if found}
        if displays:
            widest = max(displays, key=_BREAKPOINTS.index)
            declare(node, "display", displays[widest] == "none", (True, 0, 1, 0))
    # A closed modal has `display: none`, yet a person can open it.
    return [
        node
        for _, hides, node in winners.values()
        if hides and node.tag not in ("html", "body") and "modal" not in classes(node)
    ]


def _matching(tree: LexborHTMLParser, selector: str) -> list[Node]:
    try:
        return tree.css(selector)
    except SelectolaxError:  # a browser skips a rule that it cannot read, too
        return []


def _declarations(css: str) -> list[tuple[str, bool, bool]]:
    return [
        (name.lower(), value.lower() in _HIDING, bool(important))
        for name, value, important in _DECLARATION.findall(css)
    ]


@lru_cache(maxsize=128)
def _rules(stylesheet: str) -> tuple[Rule, ...]:
    """Top-level rules about display and visibility. Those inside @media are for print or phones."""
    rules, depth, selectors, text = [], 0, "", ""
    for token in re.split(r"([{}])", re.sub(r"/\*.*?\*/", "", stylesheet, flags=re.DOTALL)):
        if token == "{":
            selectors = text.rpartition(";")[2].strip() if depth == 0 else "@"
            depth += 1
        elif token == "}":
            depth = max(depth - 1, 0)
            if not selectors.startswith("@"):
                rules += [rule for selector in selectors.split(",") for rule in _rule(selector.strip(), text)]
            selectors = "@"
        else:
            text = token
    return tuple(rules)


def _rule(selector: str, body: str) -> list[Rule]:
    if not selector or "::" in selector:
        return []
    kinds = len(re.findall(r"[.:\[]", selector))
    tags = len(re.findall(r"(?:^|[\s>+~])[a-zA-Z]", selector))
    return [
        Rule(selector, css_property, hides, (important, selector.count("#"), kinds, tags))
        for css_property, hides, important in _declarations(body)
    ]
