"""Keep what participants typed from becoming markup. oTree's templates escape nothing."""

import functools
import html
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa
from otree import common, common2, database, export, live
from otree.api import Page, WaitPage
from otree.forms import fields, forms, widgets
from otree.models import Participant
from otree.templating import nodes
from otree.views import abstract, cbv

from seatlab.bridge import catalog
from seatlab.bridge.embed.host import Host
from seatlab.bridge.fixes import typed_text
from seatlab.bridge.fixes.typed_text import Trace, Typed, TypedTexts
from seatlab.storage import messages, store

_MOST_SESSIONS = 4096
# oTree prints these as plain strings, though they are its own markup.
_OTREES_OWN = ("super", "powered_by_otree", "csrf")

_stock_print = nodes.PrintNode.wrender
_stock_localize = nodes.localize
_stock_context = abstract.FormPageOrInGameWaitPage.get_context_data
_stock_admin_get = cbv.AdminView.get
_stock_validate = forms.ModelForm.validate
_stock_call_live = live.call_live_method_compat
_stock_errors = nodes.FieldErrorsNode.render_field
_stock_options = widgets.RadioSelectHorizontal.get_subfield_htmls
_stock_encode = common2.OTreeJSONEncoder.encode
_stock_monitor_rows = export.get_rows_for_monitor
_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)


class _Markup(str):
    """What an app or oTree has declared to be HTML."""


def install() -> None:
    # Where text is typed.
    forms.ModelForm.validate = _validate
    live.call_live_method_compat = _call_live
    sa.event.listen(Participant.label, "set", _note_label)
    # Where it is read.
    for kind in (Page, WaitPage):
        kind.inner_dispatch = _traced(kind.inner_dispatch)
    abstract.FormPageOrInGameWaitPage.get_context_data = _begin_drawing
    cbv.AdminSessionPage.get = _admin_get
    # Where it is printed.
    nodes.PrintNode.wrender, nodes.localize = _print, _localize
    nodes.FieldErrorsNode.render_field = lambda node, field: _guarded(_stock_errors(node, field))
    widgets.RadioSelectHorizontal.get_subfield_htmls = _options
    common2.OTreeJSONEncoder.encode = _encode
    export.get_rows_for_monitor = _monitor_rows


@functools.lru_cache(maxsize=_MOST_SESSIONS)
def _typed_in(session_id: int, code: str) -> TypedTexts:
    """Begins with what the database holds. SQLite reuses ids, so the code tells sessions apart."""
    host, texts = Host.current, TypedTexts()
    visit, who, message = store.visits.c, Participant.__table__.c, messages.table.c
    answers = sa.select([visit.app, visit.owner, visit.answers]).where(visit.session_id == session_id)
    for app, owner, answered in host.execute(answers):
        texts.add(text for name, text in answered.items() if not _has_choices(app, owner, name))
    for (label,) in host.execute(sa.select([who.label]).where(who.session_id == session_id)):
        texts.add([label or ""])
    sent = sa.select([message.value]).where((message.session_id == session_id) & (message.kind == "live"))
    for (value,) in host.execute(sent):
        texts.add(_strings_in(json.loads(value)))
    return texts


def _texts_of(participant: Any) -> TypedTexts:
    return _typed_in(participant.session_id, participant._session_code)


def _has_choices(app: str, owner: str, name: str) -> bool:
    if app not in catalog.all_apps():
        return False
    model = getattr(common.get_models_module(app), owner.title())
    fixed = getattr(getattr(model, name, None), "form_props", {})
    return "choices" in fixed or hasattr(model.get_user_defined_target(), f"{name}_choices")


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _validate(form: Any) -> bool:
    typed = [field.data or "" for field in form._fields.values() if isinstance(field, fields.StringField)]
    if trace := _trace.get():
        trace.texts.add(typed)
        for text in typed:
            trace.note(text)  # an error message may quote it
    return bool(_stock_validate(form))


def _call_live(method: Any, player: Any, payload: Any) -> Any:
    _texts_of(player.participant).add(_strings_in(payload))
    return _stock_call_live(method, player, payload)


def _note_label(participant: Any, label: object, *_: object) -> None:
    if isinstance(label, str) and html.escape(label) != label:
        _texts_of(participant).add([label])


def _traced(dispatch: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def dispatch_traced(page: Any, request: Any) -> Any:
        with _tracing(_texts_of(page.participant)):
            return dispatch(page, request)

    return dispatch_traced


def _begin_drawing(page: Any, **context: Any) -> Any:
    if trace := _trace.get():
        trace.is_drawing = True
    return _stock_context(page, **context)


def _admin_get(view: Any, request: Any, **path: Any) -> Any:
    with _tracing(_typed_in(view.session.id, view.session.code)) as trace:
        trace.is_drawing = True
        return _stock_admin_get(view, request, **path)


@contextmanager
def _tracing(texts: TypedTexts) -> Iterator[Trace]:
    trace = Trace(texts)
    token = _trace.set(trace)
    try:
        with ExitStack() as stack:
            if texts.with_markup:  # most sessions have none, and pay nothing
                stack.enter_context(_noting_reads(trace))
            yield trace
    finally:
        trace.is_drawing = False
        _trace.reset(token)


@contextmanager
def _noting_reads(trace: Trace) -> Iterator[None]:
    rows: dict[int, Any] = {}
    walked: dict[bool, set[int]] = {False: set(), True: set()}

    def noting(read: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
        def read_and_note(row: Any, name: str) -> Any:
            value = read(row, name)
            if _trace.get() is not trace:  # an export in another thread
                return value
            rows[id(row)] = row
            if name == "_vars" or isinstance(value, str):
                return typed_text.change_strings(value, trace.note, walked[trace.is_drawing])
            return value

        return read_and_note

    stock = {model: model.__getattribute__ for model in (database.AnyModel, database.SPGModel)}
    for model, read in stock.items():
        type.__setattr__(model, "__getattribute__", noting(read))
    try:
        yield
    finally:
        for model, read in stock.items():
            type.__setattr__(model, "__getattribute__", read)
        if trace.is_drawing:
            for row in rows.values():
                _store_as_typed(row)


def _store_as_typed(row: Any) -> None:
    """An app may store what it has formatted for the page."""
    for name, value in list(vars(row).items()):
        if name == "_vars":
            typed_text.change_strings(value, typed_text.as_typed, set())
        elif type(value) is Typed:
            vars(row)[name] = typed_text.as_typed(value)
        elif isinstance(value, str) and typed_text.as_typed(value) != value:
            setattr(row, name, typed_text.as_typed(value))


def _localize(value: Any) -> str:
    if isinstance(value, Typed):
        return value.marked()
    printed: str = _stock_localize(value)
    return _Markup(printed) if hasattr(value, "__html__") else printed


def _print(node: Any, context: Any) -> str:
    printed: str = _stock_print(node, context)
    trace = _trace.get()
    if not (trace and trace.texts.special):
        return printed
    if isinstance(printed, _Markup) or node.token.text.startswith(_OTREES_OWN):
        return typed_text.as_html(printed)
    return _guarded(printed)


def _guarded(printed: str) -> str:
    trace = _trace.get()
    return typed_text.as_html(trace.guard(printed)) if trace and trace.texts.special else printed


def _options(widget: Any) -> Iterator[tuple[Any, str]]:
    # oTree's other widgets escape an option's label.
    for option, button in _stock_options(widget):
        option.label.text = _guarded(str(option.label.text))
        yield option, button


def _encode(encoder: Any, value: Any) -> str:
    # "</script>" in js_vars would end the script that holds them.
    return typed_text.in_json(str(_stock_encode(encoder, value))).replace("<", "\\u003c")


def _monitor_rows(participants: Any) -> list[dict[str, Any]]:
    # The monitor's script writes each cell as HTML.
    return [row | {"label": html.escape(row["label"] or "")} for row in _stock_monitor_rows(participants)]
