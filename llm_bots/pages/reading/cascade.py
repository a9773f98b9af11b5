"""Write a page's rules about display and visibility into its elements, as they apply on a laptop."""

import operator
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import css_inline
import tinycss2
from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages.reading.nodes import attribute

SCREEN = {"width": 1366, "height": 768}  # in CSS pixels; a bot's browser has the same window
HIDING = ("none", "hidden", "collapse")

_TRUE_OF_A_LAPTOP = {
    *("all", "screen", "color", "hover", "pointer", "orientation:landscape", "scripting:enabled"),
    *("hover:hover", "any-hover:hover", "pointer:fine", "any-pointer:fine", "prefers-color-scheme:light"),
    "prefers-reduced-motion:no-preference",
}
_BOUND = re.compile(r"(min-|max-|)(?:device-)?(width|height):(.+)")
_LENGTH = re.compile(r"(\d*\.?\d+)(px|r?em|)")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


def rules_of(tree: LexborHTMLParser) -> str:
    """Nothing if no rule hides anything, as on most pages."""
    styles = [style for style in tree.css("style") if on_a_laptop(attribute(style, "media"))]
    rules = "".join(_flat_rules(style.text()) for style in styles)
    return rules if any(f":{value}" in rules for value in HIDING) else ""


def inlined(html: str, rules: str) -> LexborHTMLParser:
    return LexborHTMLParser(css_inline.inline(html, style_tags="keep", link_tags="keep", extra_css=rules))


@lru_cache(maxsize=128)
def _flat_rules(sheet: str) -> str:
    """css-inline knows no screen size and no nesting, so it gets the rules that hold, one after another."""
    return "".join(_flatten(tinycss2.parse_stylesheet(sheet), ""))


def _flatten(nodes: Iterable[Any], selector: str) -> Iterator[str]:
    for node in nodes:
        if node.type == "declaration" and selector and node.lower_name in ("display", "visibility"):
            value = tinycss2.serialize(node.value).strip().lower()
            yield f"{selector}{{{node.lower_name}:{value}{'!important' * node.important}}}"
        elif node.type == "qualified-rule":
            yield from _flatten(tinycss2.parse_blocks_contents(node.content), _nested(node, selector))
        elif node.type == "at-rule" and node.content and _holds(node.lower_at_keyword, _prelude(node)):
            yield from _flatten(tinycss2.parse_blocks_contents(node.content), selector)


def _prelude(rule: Any) -> str:
    return str(tinycss2.serialize(token for token in rule.prelude if token.type != "comment")).strip()


def _nested(rule: Any, outer: str) -> str:
    own = _prelude(rule)
    if not outer:
        return own
    return own.replace("&", f":is({outer})") if "&" in own else f":is({outer}) :is({own})"


def _holds(keyword: str, condition: str) -> bool:
    if keyword == "media":
        return on_a_laptop(condition)
    return keyword == "layer" or (keyword == "supports" and not condition.startswith("not"))


def on_a_laptop(media: str) -> bool:
    return not media.strip() or any(map(_query_holds, re.split(r",|\bor\b", media.lower())))


def _query_holds(query: str) -> bool:
    query = query.strip().removeprefix("only ")
    if query.startswith("not"):
        return not _query_holds(query.removeprefix("not"))
    return all(_feature_holds(re.sub(r"[\s()]", "", part)) for part in re.split(r"\band\b", query))


def _feature_holds(feature: str) -> bool:
    if bound := _BOUND.fullmatch(feature):
        feature = bound[2] + {"min-": ">=", "max-": "<=", "": "="}[bound[1]] + bound[3]
    parts = re.split(r"([<>]=?|=)", feature)
    sizes = [size for size in map(_pixels, parts[::2]) if size is not None]
    if len(parts) == 1 or len(sizes) < len(parts[::2]):
        return feature in _TRUE_OF_A_LAPTOP
    return all(_COMPARISONS[sign](*sizes[at : at + 2]) for at, sign in enumerate(parts[1::2]))


def _pixels(text: str) -> float | None:
    if length := _LENGTH.fullmatch(text):
        return float(length[1]) * (16 if length[2].endswith("em") else 1)
    return SCREEN.get(text)
