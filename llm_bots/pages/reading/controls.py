"""Sorts a page's inputs into those that a person answers and those that are posted as they stand."""

from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages.reading.nodes import (
    CONTROLS,
    Node,
    attribute,
    control_type,
    is_submit,
    option_value,
    shown_option,
)
from llm_bots.pages.reading.visibility import remove_unseen

_CARRY_NO_VALUE = ("submit", "image", "button", "reset", "file")


@dataclass
class Group:
    """The controls of one question."""

    name: str
    kind: str  # the controls' type; "submit" for a choice between buttons
    nodes: list[Node]
    or_wait: bool = False  # the other option is to let the time run out

    @property
    def first(self) -> Node:
        return self.nodes[0]


@dataclass
class Controls:
    groups: list[Group] = field(default_factory=list)
    fixed: list[tuple[str, str]] = field(default_factory=list)  # names and values that nobody can change
    submits: list[Node] = field(default_factory=list)  # those that a person can press
    out_of_reach: list[Node] = field(default_factory=list)  # named, but hidden, read-only or for a file

    def holds_presets(self) -> bool:
        unseen = {attribute(node, "name") for node in self.out_of_reach if control_type(node) == "hidden"}
        return any(value and name in unseen for name, value in self.fixed)

    def unfilled(self) -> list[Node]:
        filled = {name for name, value in self.fixed if value} | {group.name for group in self.groups}
        return [node for node in self.out_of_reach if attribute(node, "name") not in filled]


def sort_controls(tree: LexborHTMLParser, *, timed: bool) -> Controls:
    """Also removes all that is unseen from the tree, since hidden inputs must be noted before they go."""
    everything = tree.css(CONTROLS)
    disabled = {node.mem_id for node in tree.css(f"[disabled], fieldset[disabled] :is({CONTROLS})")}
    remove_unseen(tree)
    seen = {node.mem_id for node in tree.css(CONTROLS)}
    controls = Controls()
    shared: dict[tuple[str, str], Group] = {}
    for node in everything:
        kind, name = control_type(node), attribute(node, "name")
        usable = node.mem_id in seen and node.mem_id not in disabled
        if is_submit(node):
            if usable and name != "back_button":
                controls.submits.append(node)
                if name:
                    _join(controls, shared, ("submit", ""), node)
        elif not name or node.mem_id in disabled or kind in ("button", "reset"):
            continue
        elif not usable or _takes_no_input(node, kind):
            controls.out_of_reach.append(node)
            if (value := _standing_value(node, kind)) is not None:
                controls.fixed.append((name, value))
        elif kind == "radio":
            _join(controls, shared, (kind, name), node)
        else:
            controls.groups.append(Group(name, kind, [node]))
    _settle_buttons(controls, shared.get(("submit", "")), timed=timed)
    return controls


def pair_of(node: Node) -> tuple[str, str]:
    """What a ticked box or a pressed button posts."""
    default = "" if is_submit(node) else "on"
    return attribute(node, "name"), attribute(node, "value") if "value" in node.attrs else default


def offered_options(select: Node) -> list[Node]:
    return select.css("option:not([disabled]):not(optgroup[disabled] > *)")


def _join(controls: Controls, shared: dict[tuple[str, str], Group], key: tuple[str, str], node: Node) -> None:
    if key not in shared:
        shared[key] = Group(attribute(node, "name"), key[0], [])
        controls.groups.append(shared[key])
    # A button may be repeated. Radios with one value are different options, as in many quizzes.
    if key[0] == "radio" or all(pair_of(other) != pair_of(node) for other in shared[key].nodes):
        shared[key].nodes.append(node)


def _settle_buttons(controls: Controls, buttons: Group | None, *, timed: bool) -> None:
    """A named button that is the only way on is a Next button. Beside a timer, it is one of two ways."""
    if not buttons or len({pair_of(node) for node in controls.submits}) > 1:
        return
    if timed:
        buttons.or_wait = True
    else:
        controls.groups = [group for group in controls.groups if group is not buttons]
        controls.fixed.append(pair_of(buttons.first))


def _takes_no_input(node: Node, kind: str) -> bool:
    if kind == "select":  # a script may be meant to add the options
        return not any(option_value(option).strip() for option in offered_options(node))
    return kind in ("hidden", "file") or ("readonly" in node.attrs and kind not in ("radio", "checkbox"))


def _standing_value(node: Node, kind: str) -> str | None:
    if kind in _CARRY_NO_VALUE:
        return None
    if kind in ("radio", "checkbox"):
        return pair_of(node)[1] if "checked" in node.attrs else None
    if kind == "select":
        chosen = shown_option(node)
        return option_value(chosen) if chosen else None
    return node.text() if kind == "textarea" else attribute(node, "value")
