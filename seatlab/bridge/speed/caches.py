"""Stop oTree from working out the same thing again for every page. None of this changes a page."""

import functools
import gettext
import types
from typing import Any

from otree import database, i18n, pypage
from otree.api import BaseSubsession, WaitPage
from otree.channels.utils import channel_layer, session_monitor_group_name
from otree.forms import forms
from otree.models import Participant, Session
from otree.templating import compiler, nodes
from starlette.responses import HTMLResponse

from seatlab.bridge.embed.asgi import UNWATCHED
from seatlab.bridge.embed.rows import rows_where

_MOST_FORMS = 1000

_stock_compile = compiler.compile
_stock_model_form = forms.model_form
_stock_render_wait_page = WaitPage.render_page
_stock_update_monitor = Participant._update_monitor_table
_form_classes: dict[tuple[Any, ...], type] = {}


def install() -> None:
    nodes.url_of_static_file = functools.cache(nodes.url_of_static_file)  # searches the route table
    pypage.get_pypage_path = functools.cache(pypage.get_pypage_path)  # looks on the disk
    # Each translation looks for its catalogue on the disk.
    i18n.gettext_lib = types.SimpleNamespace(
        **vars(gettext) | {"dgettext": functools.cache(gettext.dgettext)}
    )
    nodes.gettext = functools.cache(gettext.gettext)
    compiler.compile = _compile
    nodes.TextNode.render = lambda node, context: node.token.text  # which cannot fail
    forms.model_form = _model_form
    Participant._update_monitor_table = _update_watched_monitor
    WaitPage.render_page = _render_wait_page
    database.SPGModel.__getattribute__ = _field_or_error
    # Creating a session asks for these in every round.
    BaseSubsession.get_players = lambda own: rows_where(own._PlayerClass(), "subsession_id", own)
    Session.get_participants = lambda own: rows_where(Participant, "session_id", own, "id_in_session")


def _compile(source: str, template_id: str, is_page_template: bool) -> Any:
    # Each form field is drawn by a nameless template, which oTree compiles every time.
    compile_it = _compile_once if template_id == "UNIDENTIFIED" else _stock_compile
    return compile_it(source, template_id, is_page_template)


_compile_once = functools.lru_cache(maxsize=16)(_stock_compile)


def _model_form(model: Any, obj: Any, only: list[str]) -> Any:
    """oTree builds a new form class for each request. Only bounds and choices that the app computes vary."""
    app = obj.get_user_defined_target()
    if any(hasattr(app, f"{name}_{part}") for name in only for part in ("choices", "min", "max")):
        return _stock_model_form(model, obj, only)
    # An app may shuffle a list of choices in place.
    key = model, *((name, repr(getattr(model, name).form_props)) for name in only)
    if key not in _form_classes:
        if len(_form_classes) >= _MOST_FORMS:
            _form_classes.clear()
        _form_classes[key] = _stock_model_form(model, obj, only)
    return _form_classes[key]


def _render_wait_page(page: Any, context: dict[str, Any]) -> Any:
    """No bot reads a wait page. An app's own template is still drawn, since it can run the app's code."""
    app = type(page).__module__.partition(".")[0]
    if (
        UNWATCHED in page.scope
        and page.get_template_name().startswith(("otree/", "seatlab/"))
        and not pypage.get_pypage_path(app, type(page).__name__)
    ):
        return HTMLResponse("")
    return _stock_render_wait_page(page, context)


def _update_watched_monitor(participant: Any) -> None:
    if channel_layer._subs.get(session_monitor_group_name(participant._session_code)):
        _stock_update_monitor(participant)


_stock_getattribute = database.SPGModel.__getattribute__
_plain_getattribute = object.__getattribute__


def _field_or_error(row: Any, name: str) -> Any:
    # oTree notes every attribute that is read, for its debug page. Only its check for None matters here.
    value = _plain_getattribute(row, name)
    is_error = value is None and _plain_getattribute(row, "_is_frozen")
    return _stock_getattribute(row, name) if is_error else value
