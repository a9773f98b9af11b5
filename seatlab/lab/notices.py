"""What a participant gets from the server itself, not from an app: a few pages, and their seat's number."""

import re
import tomllib
from functools import cache
from pathlib import Path

from starlette.responses import HTMLResponse

from seatlab.kit.contract import CONSENT_APP
from seatlab.lab.templating import render
from seatlab.storage.payments import amount_of
from seatlab.storage.stored import StoredSeat, StoredSession

_BODY_BEGINS = re.compile(rb"</head>\s*<body\b[^>]*>|^\s*<body\b[^>]*>", re.IGNORECASE | re.MULTILINE)
_SAFEGUARDS = b"<script data-decorative>%s</script>" % Path(__file__).with_name("safeguards.js").read_bytes()


@cache
def _texts() -> dict[str, dict[str, dict[str, str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def texts(name: str, language: str) -> dict[str, str]:
    language = language if language in _texts() else "en"
    return _texts()[language][name] | {"language": language}


def notice(name: str, status: int, language: str = "en", **values: object) -> HTMLResponse:
    page = render("notice.html", text=texts(name, language), refreshes=name == "not_yet", **values)
    return HTMLResponse(page, status, {"cache-control": "no-store"})


def seat_notice(name: str, session: StoredSession, seat: StoredSeat) -> HTMLResponse:
    """In place of the app's pages, for a seat that has ended. Who is owed something reads their number."""
    if name in ("absent", "cancelled"):
        return notice(name, 403, session.language)
    return notice(name, 403, session.language, tag=seat_tag(session, seat), amount=money(session, seat))


def money(session: StoredSession, seat: StoredSeat) -> str:
    amount = amount_of(session, seat).replace(".", texts("seat", session.language)["decimal_mark"])
    return f"{amount} {session.currency}".strip()


def seat_tag(session: StoredSession, seat: StoredSeat) -> str:
    """The session goes by its number, since its name can give the treatment away."""
    return texts("seat", session.language)["tag"].format(session=session.id, seat=seat.number)


def with_additions(page: bytes, session: StoredSession, seat: StoredSeat) -> bytes:
    """The seat's number goes at the top of any app's page, where it covers nothing."""
    may_stop = CONSENT_APP in session.apps and not seat.finished  # that page promises it
    stop = texts("seat", session.language)["stop"] if may_stop else ""
    added = render("seat_tag.html", tag=seat_tag(session, seat), stop=stop).encode() + _SAFEGUARDS
    return _BODY_BEGINS.sub(lambda begins: begins[0] + added, page, count=1)
