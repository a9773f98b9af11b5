"""Finds the words that belong to each question, and takes them out of the page's running text."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages.reading.controls import Group
from llm_bots.pages.reading.markdown import inside, line_of
from llm_bots.pages.reading.nodes import (
    BLOCK_TAGS,
    HEADINGS,
    Node,
    ancestors,
    attribute,
    classes,
    closest,
    remove,
    siblings,
)

GAP = "____"  # where a box stands in the middle of a sentence
LONGEST_LABEL = 400  # longer text near an input is the page's prose, and stays there
_TICKED = ("radio", "checkbox")
_LABEL_LIKE = HEADINGS | {"p", "div", "legend", "dt"}
_OUTERMOST = ("form", "td", "th")


@dataclass
class Wording:
    label: str = ""
    options: list[str] = field(default_factory=list)  # for each radio or button
    notes: list[str] = field(default_factory=list)  # a unit and help text
    error: str = ""


class Labels:
    """Text that has been taken for one label is blank for all later ones."""

    def __init__(self, tree: LexborHTMLParser, groups: list[Group]) -> None:
        self.tree = tree
        self.groups = groups
        self.taken: dict[int, Node] = {}
        self.swaps: dict[int, str] = {}
        self.holders: dict[int, set[int]] = {}  # for each element, the questions inside it
        self._for: dict[str, list[Node]] = {}
        for label in tree.css("label[for]"):
            self._for.setdefault(attribute(label, "for"), []).append(label)
        for number, group in enumerate(groups):
            for node in group.nodes:
                self.swaps[node.mem_id] = "" if group.kind in (*_TICKED, "submit") else f" {GAP} "
                for holder in (node, *ancestors(node)):
                    self.holders.setdefault(holder.mem_id, set()).add(number)

    def read(self, nodes: Iterable[Node]) -> str:
        return line_of(nodes, self.swaps).removeprefix(GAP).removesuffix(GAP).strip()

    def take(self, nodes: Iterable[Node]) -> str:
        nodes = list(nodes)
        text = self.read(nodes)
        for node in nodes:
            self.taken[node.mem_id] = node
            self.swaps.setdefault(node.mem_id, "")
        return text

    def remove_taken(self) -> None:
        for node in (*self.taken.values(), *(node for group in self.groups for node in group.nodes)):
            remove(node)

    def errors(self) -> dict[int, str]:
        """By question. A message that could belong to several questions stays in the tree."""
        found: dict[int, str] = {}
        for message in self.tree.css(".form-control-errors"):
            near = self._questions_near(message)
            if len(near) == 1:
                (number,) = near
                found[number] = f"{found.get(number, '')} {self.take([message])}".strip()
                remove(message)
        return found

    def _questions_near(self, message: Node) -> set[int]:
        for parent in ancestors(message):
            held = self.holders.get(parent.mem_id, set())
            if len(held) == 1:
                return held
            if held:
                break
            message = parent
        # oTree's own layout, and so most others, put the message straight after its input.
        before = next(
            (n for n in siblings(message, forward=False) if n.is_element_node and n.tag != "br"), None
        )
        return self.holders.get(before.mem_id, set()) if before else set()

    def declared(self, group: Group) -> Wording:
        """What the markup itself ties to the controls."""
        if group.kind == "submit":
            return Wording(options=[self._button_text(node) for node in group.nodes])
        notes = self._notes(group.first)
        if group.kind != "radio":
            own = self._own_label(group.first)
            legend = self._legend(group) if group.kind == "checkbox" or not own else ""
            return Wording(join(legend, own), notes=notes)
        options = [self._own_label(node) for node in group.nodes]
        label = self.take(self._for.get(f"id_{group.name}", ())) or self._legend(group)
        return Wording(label, options, notes)

    def _button_text(self, node: Node) -> str:
        shown = self.read(inside(node)) if node.tag == "button" else attribute(node, "value")
        return attribute(node, "alt") or shown or self._aria(node) or attribute(node, "title")

    def _own_label(self, node: Node) -> str:
        labels = self._for.get(node.id or "", [])
        wrapper = closest(node, ("label",))
        if not labels and wrapper and len(self.holders[wrapper.mem_id]) == 1:
            labels = [wrapper]
        return self.take(labels) or self._aria(node)

    def _aria(self, node: Node) -> str:
        names = attribute(node, "aria-labelledby").split()
        by_id = {named.id: named for named in self.tree.css("[id]")} if names else {}
        # Several controls may name one element, so it is read afresh; cells stay until their row goes.
        named = [by_id[name] for name in names if name in by_id]
        text = " ".join(self.read(inside(element)) for element in named)
        self.take(element for element in named if closest(element, ("table",)) is None)
        return text.strip() or " ".join(attribute(node, "aria-label").split())

    def _legend(self, group: Group) -> str:
        for parent in ancestors(group.first):
            if parent.tag == "fieldset" or attribute(parent, "role") in ("group", "radiogroup"):
                if group.kind != "checkbox" and len(self.holders[parent.mem_id]) > 1:
                    return ""
                legends = [child for child in parent.iter() if child.tag == "legend"]
                self.take(legends)
                return self.read(inside(legends[0])) if legends else self._aria(parent)
        return ""

    def _notes(self, node: Node) -> list[str]:
        notes: list[str] = []
        for parent in ancestors(node):
            if len(self.holders[parent.mem_id]) > 1 or parent.tag in _OUTERMOST:
                break
            names = classes(parent)
            if "input-group" in names:
                notes += [self.take([unit]) for unit in parent.css(".input-group-text")]
            elif "_formfield" in names or "form-check" in names:
                notes += [self.take([text]) for text in parent.css(".form-text")]
        return [note for note in notes if note]

    def nearby_options(self, group: Group) -> list[str]:
        """The text after each radio; or before each, if none follows the last."""
        forward = bool(self.read(self._run(self._alone(group.nodes[-1]), forward=True)))
        return [self.take(self._run(self._alone(node), forward=forward)) for node in group.nodes]

    def _alone(self, node: Node) -> Node:
        """The outermost inline wrapper that holds nothing but this control."""
        for parent in ancestors(node):
            if parent.tag in BLOCK_TAGS or self.read([parent]) or len(parent.css("input")) > 1:
                break
            node = parent
        return node

    def nearby_label(self, group: Group) -> str:
        """The sentence around the control, else the short paragraph before it."""
        node = self._table_of_options(group) or group.first
        if caption := self.take(child for child in node.iter() if child.tag == "caption"):
            return caption
        while node.parent is not None:
            before = self._run(node, forward=False)
            after = [] if group.kind in ("radio", "submit") else self._run(node, forward=True)
            if after and self._ends_at_control(after[-1]) and group.kind != "checkbox":
                after = []  # it leads up to the next input
            if group.kind == "checkbox" and self.read(after):
                return self.take(after)
            lead = self.take(before) if self.read(before) else self._paragraph_before(node)
            tail = self.take(after)
            if lead or tail:
                return f"{lead} {GAP} {tail}".strip() if tail else lead
            if node.parent.tag in _OUTERMOST or self._before(node) is not None:
                break
            node = node.parent
        return ""

    def _table_of_options(self, group: Group) -> Node | None:
        """The table over whose cells this question, and no other, is spread."""
        table = closest(group.first, ("table",))
        cells = {cell.mem_id for node in group.nodes if (cell := closest(node, ("td", "th")))}
        return table if table and len(cells) > 1 and len(self.holders[table.mem_id]) == 1 else None

    def _run(self, node: Node, *, forward: bool) -> list[Node]:
        """The inline neighbours on one side, as far as a line break, a block or another control."""
        run = []
        for sibling in siblings(node, forward=forward):
            if sibling.tag in BLOCK_TAGS or sibling.tag == "br" or sibling.mem_id in self.holders:
                break
            run.append(sibling)
        return run if forward else run[::-1]

    def _ends_at_control(self, last: Node) -> bool:
        return last.next is not None and last.next.mem_id in self.holders and last.next.tag not in BLOCK_TAGS

    def _before(self, node: Node) -> Node | None:
        earlier = siblings(node, forward=False)
        return next((other for other in earlier if other.mem_id in self.holders or self.read([other])), None)

    def _paragraph_before(self, node: Node) -> str:
        other = self._before(node)
        if other is None or other.mem_id in self.holders:
            return ""
        if other.tag not in BLOCK_TAGS:
            nodes = [*self._run(other, forward=False), other]
        elif other.tag in _LABEL_LIKE and not any(child.tag in BLOCK_TAGS for child in other.iter()):
            nodes = [other]
        else:
            return ""
        return self.take(nodes) if len(self.read(nodes)) <= LONGEST_LABEL else ""


def join(*parts: str) -> str:
    return " – ".join(dict.fromkeys(filter(None, parts)))
