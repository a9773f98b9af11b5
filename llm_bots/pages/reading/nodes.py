"""Small questions about a parsed page. Nodes compare equal by their HTML, so identity is `mem_id`."""

from collections.abc import Container, Iterator

from selectolax.lexbor import LexborNode as Node

CONTROLS = "input, select, textarea, button"
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BLOCK_TAGS = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend"),
    *("li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "td", "tfoot", "th"),
    *("thead", "tr", "ul"),
}


def attribute(node: Node, name: str) -> str:
    return node.attrs.get(name) or ""


def classes(node: Node) -> list[str]:
    return attribute(node, "class").split()


def ancestors(node: Node) -> Iterator[Node]:
    """From the parent up to, but without, the body."""
    parent = node.parent
    while parent is not None and parent.is_element_node and parent.tag != "body":
        yield parent
        parent = parent.parent


def closest(node: Node, tags: Container[str]) -> Node | None:
    return next((parent for parent in ancestors(node) if parent.tag in tags), None)


def siblings(node: Node, *, forward: bool) -> Iterator[Node]:
    """Nearest first, text included."""
    sibling = node.next if forward else node.prev
    while sibling is not None:
        if not sibling.is_comment_node:
            yield sibling
        sibling = sibling.next if forward else sibling.prev


def control_type(node: Node) -> str:
    """An input's or button's type, else "select" or "textarea"."""
    if node.tag == "input":
        return attribute(node, "type").lower() or "text"
    if node.tag == "button":
        return attribute(node, "type").lower() or "submit"
    return node.tag or ""


def is_submit(node: Node) -> bool:
    return control_type(node) in ("submit", "image")


def option_value(option: Node) -> str:
    return attribute(option, "value") if "value" in option.attrs else " ".join(option.text().split())


def shown_option(select: Node) -> Node | None:
    return select.css_first("option[selected]") or select.css_first("option")


def remove(node: Node) -> None:
    """Unlinks the node and leaves its subtree whole, so that it can still be read."""
    node.decompose(recursive=False)
