"""Find the pages that need a browser in an app's templates, before anybody plays.

A served page has the last word, since page code can write markup of its own.
"""

import functools
import re
from dataclasses import dataclass
from typing import Any

from otree import common
from otree.api import WaitPage
from otree.templating.errors import TemplateLoadError
from otree.templating.loader import ibis_loader
from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages import signs
from llm_bots.pages.signs import Pictures, Sign

_COMMENT = re.compile(r"\{#.*?#\}|\{[{%]\s*comment\s*[%}]\}.*?endcomment\s*[%}]\}", re.DOTALL)
_OTHER_TEMPLATE = re.compile(r"""\{[{%]\s*(include_sibling|include|extends)\s+(?:["'](.+?)["']|\w+\.(\w+))""")
_CHAT = re.compile(r"\{[{%]\s*chat\b")
_STATIC = re.compile(r"""\{[{%]\s*static\s+["'](.+?)["']\s*[%}]\}""")


@dataclass(frozen=True)
class SignedPage:
    name: str  # app/Page
    signs: list[Sign]
    always_shown: bool
    only_with: str  # a setting without which a session does not have this page

    @property
    def playable(self) -> bool:
        return all(sign.playable for sign in self.signs)

    def __str__(self) -> str:
        return f"{self.name} ({signs.in_words(self.signs)})"


@functools.cache
def signed_pages(app: str, pictures: Pictures) -> list[SignedPage]:
    found = []
    for page in dict.fromkeys(common.get_pages_module(app).page_sequence):
        if not issubclass(page, WaitPage) and (own := signs.for_seat(_signs_of(page, app), pictures)):
            is_conditional = any("is_displayed" in vars(kind) for kind in page.__mro__ if _is_apps(kind))
            only_with = getattr(page, "only_with", "")
            found.append(SignedPage(f"{app}/{page.__name__}", own, not is_conditional, only_with))
    return found


def _is_apps(kind: type) -> bool:
    return not kind.__module__.startswith("otree.")


def _signs_of(page: Any, app: str) -> list[Sign]:
    html = _source(page.template_name or f"{app}/{page.__name__}.html", app, set())
    tree = LexborHTMLParser(html)
    declared = {
        signs.TRIALS: page.has_trial(),
        signs.LIVE: getattr(page, "live_method", None),
        signs.CHAT: _CHAT.search(html),
    }
    found = [sign for sign, is_there in declared.items() if is_there]
    return found + signs.signs_of_script(tree, html) + signs.signs_in_content(tree)


def _source(name: str, app: str, seen: set[str]) -> str:
    """The template with all that it includes or extends, other than oTree's own."""
    if name in seen or name.startswith("otree/"):
        return ""
    seen.add(name)
    try:
        text = _COMMENT.sub("", ibis_loader.search_template(name).read_text("utf-8", errors="replace"))
    except TemplateLoadError:  # oTree says so when the page is shown
        return ""
    parts = [_STATIC.sub(r"/static/\1", text)]
    for tag, other, constant in _OTHER_TEMPLATE.findall(text):
        other = other or str(getattr(common.get_constants(app), constant, ""))
        if other:
            parts.append(
                _source(f"{name.rpartition('/')[0]}/{other}" if "sibling" in tag else other, app, seen)
            )
    return "\n".join(parts)
