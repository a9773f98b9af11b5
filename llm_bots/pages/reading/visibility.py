"""Takes out of a page what a person at a laptop does not see."""

import re

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from llm_bots.pages.reading.cascade import HIDING
from llm_bots.pages.reading.nodes import Node, attribute, classes, closest, control_type, remove

_NEVER_CONTENT = (
    "script, style, template, noscript, datalist, .debug-info, .powered-by-otree, .otree-timer, "
    ".otree-btn-back"
)
_HIDDEN = "[hidden], .visually-hidden, .visually-hidden-focusable, .invisible, .asteriskField"
_BREAKPOINTS = ("", "sm", "md", "lg", "xl")  # those of Bootstrap that a laptop reaches
_DISPLAY_CLASS = re.compile(r"d-(?:(sm|md|lg|xl)-)?(none|inline|block|flex|grid|table)")
_DECLARATION = re.compile(r"(?:^|[;\s])(display|visibility)\s*:\s*([\w-]+)\s*(!\s*important)?", re.IGNORECASE)


def remove_unseen(tree: LexborHTMLParser) -> None:
    """The rules of the style sheets must have been inlined."""
    for node in tree.css(_NEVER_CONTENT):
        remove(node)
    hidden = [*tree.css(_HIDDEN), *_hidden_by_styles(tree), *_shut_for_good(tree)]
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


def _hidden_by_styles(tree: LexborHTMLParser) -> list[Node]:
    hidden = [node for node in tree.css('[style], [class*="-none"]') if _is_hidden(node)]
    # A closed modal has `display: none`, yet a person can open it.
    return [node for node in hidden if node.tag not in ("html", "body") and "modal" not in classes(node)]


def _is_hidden(node: Node) -> bool:
    found = _DECLARATION.findall(attribute(node, "style"))
    displays = {match[1] or "": match[2] for match in map(_DISPLAY_CLASS.match, classes(node)) if match}
    if displays:  # Bootstrap's classes are !important
        found.insert(0, ("display", displays[max(displays, key=_BREAKPOINTS.index)], "!important"))
    winners = {name.lower(): value.lower() for name, value, _ in sorted(found, key=lambda it: bool(it[2]))}
    return any(value in HIDING for value in winners.values())


def _matching(tree: LexborHTMLParser, selector: str) -> list[Node]:
    try:
        return tree.css(selector)
    except SelectolaxError:
        return []
