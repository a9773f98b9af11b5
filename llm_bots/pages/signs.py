"""Signs that a page shows or does more than its HTML says. They decide how a seat sees the page."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

# An author's word that a script, handler or picture changes nothing that a participant reads or sends.
DECORATIVE = "data-decorative"

_OTREE_FILE = re.compile(r"/static/(otree|bootstrap5)/")
_OTREE_CODE = re.compile(
    r"\s*(var js_vars = |let isDebug = |// Shows alert if it exists"
    r"|(\$\(function \(\) \{\s*var currentDate = new Date\(\);\s*)?var remainingTimeoutSeconds = )"
)
_RUNS = ("", "module", "text/javascript", "application/javascript")
_MAY_HAVE_HANDLER = re.compile(r"""on(?<=[\s"']on)[a-z]+\s*=""")
_NOT_THE_APPS = f"[{DECORATIVE}], .debug-info, .otree-btn-back, template, noscript"
_OTHER_HOST = re.compile(r"(?:https?:)?//[^\s\"')]+")
_IMPORT = re.compile(rf"""@import\s*(?:url\(\s*)?["']?({_OTHER_HOST.pattern})""")
_FONTS = re.compile("font|icon", re.IGNORECASE)
_SAYS_NOTHING = re.compile(
    r"^\W*(o+ps|error|(image|img|picture|pic|photo|figure|graph|chart|screenshot|alt|bild)?[\W\d_]*$)"
    r"|\b(not|n't) (be )?(found|available|loaded|displayed)|\.(png|jpe?g|gif|svg|webp)$",
    re.IGNORECASE,
)
_PICTURES = 'canvas, img, svg, input[type="image"], [style*="url("]'


Pictures = Literal["none", "undescribed", "all"]  # those that a seat is shown


class Sign(NamedTuple):
    what: str  # completes "the page has ..."
    playable: bool = True  # in a browser


LIVE = Sign("a live method")
CHAT = Sign("a chat")
SCRIPT = Sign("a script")
PICTURE = Sign("a picture that no text describes")
DESCRIBED = Sign("a picture")
STYLES = Sign("styles that only a browser can follow")
PRESET = Sign("a hidden field as its only answer")
TRIALS = Sign("trials", playable=False)
MEDIA = Sign("sound or video", playable=False)
FRAME = Sign("a frame", playable=False)
UPLOAD = Sign("an upload", playable=False)


def signs_of_script(tree: LexborHTMLParser, html: str) -> list[Sign]:
    found = [
        sign
        for sign, selector in ((TRIALS, "#_trials-submit-form"), (LIVE, "#otree-live"), (CHAT, ".otree-chat"))
        if _own(tree, selector)
    ]
    if any(map(_is_apps_script, _own(tree, "script"))) or _has_handler(tree, html):
        found.append(SCRIPT)
    if any(not _FONTS.search(address) for address in _sheets_of_other_hosts(tree)):
        found.append(STYLES)
    return found


def signs_in_styles(rules: str) -> list[Sign]:
    """`rules` are those about display and visibility. Some show text only after a click."""
    return [STYLES] if ":checked" in rules or ":target" in rules else []


def signs_in_content(tree: LexborHTMLParser) -> list[Sign]:
    """What words cannot give. Call it once the unseen parts have left the tree."""
    found = [
        sign
        for sign, selector in (
            (MEDIA, "audio, video"),
            (FRAME, "iframe, object, embed"),
            (UPLOAD, 'input[type="file"]'),
        )
        if _own(tree, selector)
    ]
    descriptions = [_description(picture) for picture in _own(tree, _PICTURES)]
    if any(text is None or (text and not describes(text)) for text in descriptions):
        found.append(PICTURE)
    elif any(descriptions):
        found.append(DESCRIBED)
    return found


def describes(text: str) -> bool:
    """Many authors write an `alt` only for the case that the image fails to load."""
    return not _SAYS_NOTHING.search(text)


def for_seat(signs: Sequence[Sign], pictures: Pictures) -> list[Sign]:
    """Those that keep a seat from playing the page by its HTML."""
    harmless = {"none": (PICTURE, DESCRIBED), "undescribed": (DESCRIBED,), "all": ()}[pictures]
    unused = () if SCRIPT in signs else (LIVE,)  # only an app's script sends or shows live messages
    return [sign for sign in signs if sign not in (*harmless, *unused)]


def in_words(signs: Iterable[Sign]) -> str:
    *others, last = dict.fromkeys(sign.what for sign in signs)
    return f"{', '.join(others)} and {last}" if others else last


def _own(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    nodes = tree.css(selector)
    if not nodes:
        return []
    exempt = {node.mem_id for node in tree.css(f":is({_NOT_THE_APPS}), :is({_NOT_THE_APPS}) :is({selector})")}
    return [node for node in nodes if node.mem_id not in exempt]


def _sheets_of_other_hosts(tree: LexborHTMLParser) -> list[str]:
    links = [link.attrs.get("href") or "" for link in _own(tree, 'link[rel="stylesheet"][href*="//"]')]
    imports = [address for style in tree.css("style") for address in _IMPORT.findall(style.text())]
    return [*filter(_OTHER_HOST.match, links), *imports]


def _is_apps_script(script: LexborNode) -> bool:
    if (script.attrs.get("type") or "").strip().lower() not in _RUNS:
        return False
    if source := script.attrs.get("src"):
        return not _OTREE_FILE.match(source)
    code = script.text()
    is_chats = "otree-chat__messages" in code and "varsFromDjango" in code
    return bool(code.strip()) and not _OTREE_CODE.match(code) and not is_chats


def _has_handler(tree: LexborHTMLParser, html: str) -> bool:
    lower = html.lower()
    if "javascript:" not in lower and not _MAY_HAVE_HANDLER.search(lower):
        return False
    return any(
        name.startswith("on") or (name == "href" and (value or "").lower().startswith("javascript:"))
        for node in _own(tree, "*")
        for name, value in node.attributes.items()
    )


def _description(picture: LexborNode) -> str | None:
    """Empty for decoration."""
    given = picture.attributes
    if given.get("aria-hidden") == "true":
        return ""
    if "alt" in given:
        return given["alt"] or ""
    titles = [child.text() for child in picture.iter() if child.tag == "title"]
    return given.get("aria-label") or (titles[0] if titles else None)
