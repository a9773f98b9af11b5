"""Keep what participants typed from becoming markup. oTree's templates escape nothing."""

import html
import re
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from otree import common2, export
from otree.models import Participant
from otree.templating import nodes

from seatlab.bridge import catalog
from seatlab.bridge.embed.host import Host
from seatlab.storage import store

_TAG = re.compile(r"<[A-Za-z/!?]")
_SPECIAL = re.compile(r"""[<>&"']""")

_stock_print = nodes.PrintNode.wrender
_stock_encode = common2.OTreeJSONEncoder.encode
_stock_monitor_rows = export.get_rows_for_monitor
# By session id: typed texts that escaping would change.
_typed: dict[int, set[str]] = {}


def install() -> None:
    nodes.PrintNode.wrender = _print
    common2.OTreeJSONEncoder.encode = _encode
    export.get_rows_for_monitor = _monitor_rows
    sa.event.listen(Participant.label, "set", lambda who, label, *_: remember(who.session_id, [label or ""]))
    Host.on_close.append(_typed.clear)


def remember(session_id: int, texts: Iterable[str]) -> None:
    if special := [text for text in texts if _SPECIAL.search(text)]:
        _typed.setdefault(session_id, set()).update(special)


def recall(host: Host, session_id: int) -> None:
    """After a restart, load what was typed before it."""
    visits, labels = store.visits.c, Participant.__table__.c
    for (answers,) in host.execute(sa.select([visits.answers]).where(visits.session_id == session_id)):
        remember(session_id, answers.values())
    for (label,) in host.execute(sa.select([labels.label]).where(labels.session_id == session_id)):
        remember(session_id, [label or ""])


def forget(session_id: int) -> None:
    _typed.pop(session_id, None)


def _print(node: Any, context: Any) -> str:
    printed: str = _stock_print(node, context)
    if not _typed or not _SPECIAL.search(printed):
        return printed
    session = context.get("session")
    typed = _typed.get(session.id) if session is not None else None
    if not typed:
        return printed
    if printed in typed:
        return html.escape(printed)
    if _builds_own_markup(node):
        return printed
    # The app has put typed text into a sentence of its own.
    inside = sorted((text for text in typed if text in printed and _TAG.search(text)), key=len, reverse=True)
    for text in inside:
        printed = printed.replace(text, html.escape(text))
    return printed


def _builds_own_markup(node: Any) -> bool:
    """oTree's and Seatlab's templates print markup that a typed "<b>" must not break."""
    template, expression = node.token.template_id, node.token.text
    app = template.partition("/")[0]
    if app in {"otree", "seatlab"} or expression.startswith(("super", "form.")):
        return True
    return app in catalog.all_apps() and catalog.settings_class(app) is not None


def _encode(encoder: Any, value: Any) -> str:
    # "</script>" in js_vars would end the script that holds them.
    return str(_stock_encode(encoder, value)).replace("<", "\\u003c")


def _monitor_rows(participants: Any) -> list[dict[str, Any]]:
    # The monitor's script writes each cell as HTML.
    return [row | {"label": html.escape(row["label"] or "")} for row in _stock_monitor_rows(participants)]
