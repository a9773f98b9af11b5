"""Visible HTML as blocks of Markdown."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from types import MappingProxyType

from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages.reading.grid import rows_of
from llm_bots.pages.reading.nodes import BLOCK_TAGS, HEADINGS, Node, attribute, control_type, shown_option
from llm_bots.screen import Block

Swaps = Mapping[int, str]  # by mem_id, text that stands in for a node

_NO_SWAPS: Swaps = MappingProxyType({})
_BREAK = "\0"  # the HTML parser lets none through, so no page can write one
_AROUND = {"sup": ("^", ""), "sub": ("_", ""), "del": ("~~", "~~"), "s": ("~~", "~~"), "q": ('"', '"')}
_MEDIA = {
    **dict.fromkeys(("img", "svg", "canvas"), "Image"),
    **dict.fromkeys(("iframe", "object", "embed"), "Embedded content"),
    "video": "Video",
    "audio": "Sound",
}
_OPENED_BY = {  # Bootstrap's panels, and the class that they have while open
    "collapse": "show",
    "modal": "show",
    "offcanvas": "show",
    "tab-pane": "active",
    "carousel-item": "active",
}


def blocks_of(nodes: Iterable[Node], swaps: Swaps = _NO_SWAPS) -> list[Block]:
    writer = _Writer(swaps)
    writer.write(nodes)
    writer.end_paragraph()
    return writer.blocks


def line_of(nodes: Iterable[Node], swaps: Swaps = _NO_SWAPS) -> str:
    """The same text on one line, for a label or a cell."""
    nodes = list(nodes)
    if len(nodes) == 1 and nodes[0].is_text_node and not swaps:  # most cells of most tables
        return " ".join((nodes[0].text_content or "").split())
    texts = (b.text.lstrip("#") if b.kind == "heading" else b.text for b in blocks_of(nodes, swaps))
    return " ".join(" ".join(texts).split())


def inside(node: Node) -> Iterable[Node]:
    return node.iter(include_text=True)


@lru_cache(maxsize=256)
def _panel(html: str) -> tuple[Block, ...]:
    """Folded instructions come on every page of every seat: convert them once, and keep one copy."""
    body = LexborHTMLParser(f"<body>{html}").body
    return _folded(blocks_of(inside(body))) if body else ()


def _folded(blocks: list[Block]) -> tuple[Block, ...]:
    return tuple(replace(block, folded=True) for block in blocks)


def _is_folded(node: Node, tag: str) -> bool:
    if tag in ("details", "dialog"):
        return "open" not in node.attrs
    names = attribute(node, "class").split()
    return any(name in _OPENED_BY and _OPENED_BY[name] not in names for name in names)


class _Writer:
    def __init__(self, swaps: Swaps) -> None:
        self.swaps = swaps
        self.blocks: list[Block] = []
        self.words: list[str] = []

    def write(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if self.swaps and node.mem_id in self.swaps:
                self.words.append(self.swaps[node.mem_id])
            elif node.is_text_node:
                self.words.append(node.text_content or "")
            elif node.is_element_node:
                tag = node.tag or ""
                if tag in BLOCK_TAGS:
                    self.end_paragraph()
                    self._block(node, tag)
                    self.end_paragraph()
                else:
                    self._inline(node, tag)

    def end_paragraph(self) -> None:
        if self.words:
            text = "".join(self.words)
            self.words.clear()
            if not text.isspace():
                self._add(filter(None, (" ".join(line.split()) for line in text.split(_BREAK))))

    def _add(self, lines: Iterable[str]) -> None:
        if text := "\n".join(lines):
            self.blocks.append(Block(text))

    def _lines(self, node: Node) -> list[str]:
        return [line for block in blocks_of(inside(node), self.swaps) for line in block.text.split("\n")]

    def _inline(self, node: Node, tag: str) -> None:
        if tag == "br":
            self.words.append(_BREAK)
        elif tag in _MEDIA:
            self.words.append(_notice(node, _MEDIA[tag]))
        elif tag in ("input", "select", "textarea"):
            self.words.append(_shown_value(node))
        elif tag == "button":
            if "data-bs-toggle" in node.attrs:  # it is the title of a panel
                self.end_paragraph()
                self.blocks += _folded(blocks_of(inside(node), self.swaps))
        elif tag in _AROUND:
            before, after = _AROUND[tag]
            if text := line_of(inside(node), self.swaps):
                self.words.append(before + text + after)
        else:
            self.write(inside(node))

    def _block(self, node: Node, tag: str) -> None:
        if tag in HEADINGS:
            if text := line_of(inside(node), self.swaps):
                self.blocks.append(Block(f"{'#' * int(tag[1])} {text}", "heading"))
        elif _is_folded(node, tag):
            if tag in ("details", "div") and not self.swaps:
                self.blocks += _panel(node.inner_html or "")
            else:
                self.blocks += _folded(self._content(node, tag))
        elif tag in ("table", "ul", "ol", "dl", "blockquote", "pre"):
            self.blocks += self._content(node, tag)
        else:
            self.write(inside(node))

    def _content(self, node: Node, tag: str) -> list[Block]:
        if tag == "table" and node.css_first("td table, td details, td blockquote") is None:
            return self._table(node)
        if tag in ("ul", "ol"):
            lines = self._list(node, tag)
        elif tag == "dl":
            lines = self._definitions(node)
        elif tag == "blockquote":
            lines = [f"> {line}" for line in self._lines(node)]
        elif tag == "pre":
            lines = [line.rstrip() for line in node.text().splitlines() if line.strip()]
        else:
            return blocks_of(inside(node), self.swaps)
        return [Block("\n".join(lines))] if lines else []

    def _list(self, node: Node, tag: str) -> list[str]:
        start = attribute(node, "start")
        number = int(start) if start.isdecimal() else 1
        lines: list[str] = []
        for item in inside(node):
            if item.tag == "li":
                bullet = f"{number}. " if tag == "ol" else "- "
                number += 1
                for at, line in enumerate(self._lines(item)):
                    lines.append((" " * len(bullet) if at else bullet) + line)
            elif not item.is_empty_text_node:  # such as a list put straight into a list
                strays = blocks_of([item], self.swaps)
                lines += [f"  {line}" for block in strays for line in block.text.split("\n")]
        return lines

    def _definitions(self, node: Node) -> list[str]:
        lines: list[str] = []
        for item in node.iter():
            if item.tag == "div":
                lines += self._definitions(item)
            elif item.tag == "dt":
                lines.append(f"- {line_of(inside(item), self.swaps).removesuffix(':')}:")
            else:
                texts = self._lines(item)
                if lines and len(texts) == 1 and not texts[0].startswith(">"):
                    lines[-1] += f" {texts[0]}"
                else:
                    lines += [f"  {text}" for text in texts]
        return lines

    def _table(self, node: Node) -> list[Block]:
        blocks = blocks_of((child for child in node.iter() if child.tag == "caption"), self.swaps)
        lines: list[str] = []
        for row in rows_of(node):
            cells = [
                line_of(inside(cell), self.swaps).replace("|", "\\|") if cell else "" for cell in row.cells
            ]
            if any(cells):
                lines.append(f"| {' | '.join(cells)} |")
                if row.is_header and len(lines) == 1:
                    lines.append("|" + "---|" * len(cells))
        return [*blocks, Block("\n".join(lines), "table")] if lines else blocks


def _notice(node: Node, kind: str) -> str:
    title = node.css_first("title")
    described = attribute(node, "alt") or attribute(node, "aria-label") or attribute(node, "title")
    if text := described or (title.text() if title else ""):
        return f" [{kind}: {text}] "
    is_decoration = "alt" in node.attrs or attribute(node, "aria-hidden") == "true"
    return "" if is_decoration else f" [{kind} without a description] "


def _shown_value(node: Node) -> str:
    """What stands in a control that is not a question, such as a read-only box."""
    kind = control_type(node)
    if kind in ("radio", "checkbox"):
        return " [x] " if "checked" in node.attrs else " [ ] "
    if kind in ("hidden", "password", "submit", "button", "reset", "image"):
        return ""
    if kind == "select":
        chosen = shown_option(node)
        return f" [{chosen.text(strip=True)}] " if chosen else ""
    return f" [{node.text() if kind == 'textarea' else attribute(node, 'value')}] "
