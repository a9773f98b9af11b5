"""Put an app's own style sheets into its page, so that the reader leaves out what they hide."""

import re
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

from llm_bots.transport import ServedPage, Transport

# The reader already knows Bootstrap's classes, and oTree's and Seatlab's sheets hide no content.
_OWN = r"/static/(?!bootstrap5/|otree/|seatlab/)"
_LINK = re.compile(rf"""<link\b[^>]*\bhref=["']?{_OWN}[^>]*>""", re.IGNORECASE)
_STYLE = re.compile(r"(<style\b[^>]*>)(.*?)(</style>)", re.IGNORECASE | re.DOTALL)
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_IMPORT = re.compile(r"""@import\s*(?:url\(\s*)?["']?([^"')\s]+)["']?\s*\)?([^;]*)(?:;|$)""")


async def with_styles(page: ServedPage, transport: Transport) -> ServedPage:
    html = _LINK.sub(lambda link: _as_import(link[0]), page.html)
    if "@import" not in html:
        return page
    parts = _STYLE.split(html)
    for at in range(2, len(parts), 4):
        parts[at] = await _with_imports(parts[at], (page.path,), transport)
    return replace(page, html="".join(parts))


@lru_cache(maxsize=64)
def _as_import(tag: str) -> str:
    link = LexborHTMLParser(tag).css("link")[0].attributes
    if (link.get("rel") or "").lower() != "stylesheet":
        return tag
    return f'<style>@import "{(link["href"] or "").replace(" ", "%20")}" {link.get("media") or ""};</style>'


async def _with_imports(css: str, trail: tuple[str, ...], transport: Transport) -> str:
    """`trail` has the paths of the sheets that led here, this one last."""
    if "@import" not in css:
        return css
    text, *imports = _IMPORT.split(_COMMENT.sub("", css))
    for address, media, following in zip(imports[::3], imports[1::3], imports[2::3], strict=True):
        url = urljoin(trail[-1], address)
        path = urlsplit(url).path
        if not re.match(_OWN, url):
            text += f'@import "{url}";'  # a sheet from another host is a sign that a browser is needed
        elif path not in trail:
            file = await transport.static_file(path)
            sheet = file.content.decode("utf-8-sig", errors="replace") if file else ""
            sheet = await _with_imports(sheet, (*trail, path), transport)
            text += f"@media {media} {{{sheet}}}" if media.strip() else sheet
        text += following
    return text
