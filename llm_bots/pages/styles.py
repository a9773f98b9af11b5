"""Put an app's own style sheets into its page, so that the reader leaves out what they hide."""

import re
from dataclasses import replace

from llm_bots.transport import ServedPage, Transport

# The reader already knows Bootstrap's classes, and oTree's and Seatlab's sheets hide no content.
_OWN_SHEET = re.compile(
    r"""<link\b(?![^>]*\bmedia=["']?print)[^>]*"""
    r"""\bhref=["']?(/static/(?!bootstrap5/|otree/|seatlab/)[^"'\s>?]+\.css)[^>]*>"""
)


async def with_styles(page: ServedPage, transport: Transport) -> ServedPage:
    sheets = {path: await transport.static_text(path) for path in _OWN_SHEET.findall(page.html)}
    if not sheets:
        return page
    return replace(page, html=_OWN_SHEET.sub(lambda link: f"<style>{sheets[link[1]]}</style>", page.html))
