"""What oTree's own markup says about a page, read without parsing its HTML."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote

from llm_bots.errors import CannotContinue
from llm_bots.transport import Form, ServedPage

# What a browser posts when the timer ends. oTree takes it as a timeout from 2 s before the deadline on.
TIMEOUT_FIELD = "timeout_happened"
TIMEOUT_FORM: Form = ((TIMEOUT_FIELD, "1"),)

# A transport that knows the app's real name gives it here. The address has only its NAME_IN_URL.
APP_HEADER = "seatlab-app"
# Sent by bots that join a server, so that one which records who plays can turn them away.
BOT_HEADER = "seatlab-bot"

_PAGE_PATH = re.compile(r"/p/[^/]+/([^/]+)/([^/]+)/(\d+)$")
_SOCKET = re.compile(r'makeReconnectingWebSocket\("(/[^"]+)"\)')
_TIMER = re.compile(r"var remainingTimeoutSeconds = ([-+.\deE]+);")
_CODE_LENGTH = 8
_JS_VARS = "<script>var js_vars = "


class Place(NamedTuple):
    app: str
    page: str
    number: int  # the page's index within the session


def place(page: ServedPage) -> Place:
    found = _PAGE_PATH.search(page.path)
    if not found:
        raise CannotContinue("The server sent the seat to an address that is not a page of an oTree app.")
    return Place(page.headers.get(APP_HEADER) or unquote(found[1]), unquote(found[2]), int(found[3]))


def without_code(page: ServedPage) -> ServedPage:
    """Some apps show the participant code, which opens the seat. It must reach no provider or dataset."""
    code = page.path.split("/")[2]
    return replace(page, html=page.html.replace(code, "(your code)")) if len(code) >= _CODE_LENGTH else page


def is_finished(page: ServedPage) -> bool:
    return page.path.startswith("/OutOfRangeNotification/")


def is_wait_page(page: ServedPage) -> bool:
    return "otree-wait-page" in page.headers


def can_act_while_waiting(page: ServedPage) -> bool:
    """Of a wait page: it has a chat, or a live method with controls. One button is oTree's own."""
    is_live = 'id="otree-live"' in page.html
    has_controls = is_live and ("<input" in page.html or page.html.count("<button") > 1)
    return has_controls or 'class="otree-chat__input"' in page.html


def was_refused(page: ServedPage) -> bool:
    return "otree-redisplay-with-errors" in page.headers


def socket_path(page: ServedPage) -> str | None:
    """The path and query of the websocket that wakes a wait page, or a room's waiting page."""
    found = _SOCKET.search(page.html)
    return found[1] if found else None


def groups_by_arrival(page: ServedPage) -> bool:
    return (socket_path(page) or "").startswith("/group_by_arrival_time")


def seconds_left(page: ServedPage) -> float | None:
    """The timer when the page was made. It is negative once the deadline has passed."""
    # oTree's scripts follow the content, in which a participant may have written anything.
    found = _TIMER.search(page.html, max(page.html.rfind('<script id="websocket-redirect"'), 0))
    return float(found[1]) if found else None


def js_vars(page: ServedPage) -> dict[str, Any]:
    return split_js_vars(page)[0]


def split_js_vars(page: ServedPage) -> tuple[dict[str, Any], str]:
    """The page's js_vars, and its HTML without their values."""
    before, mark, after = page.html.partition(_JS_VARS)
    if not mark:
        return {}, page.html
    values, end = json.JSONDecoder().raw_decode(after)
    return values if isinstance(values, dict) else {}, before + mark + after[end:]
