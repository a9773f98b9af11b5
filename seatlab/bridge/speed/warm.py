"""Answer oTree's look-ups from the rows that `embed.rows.Warm` holds, and tell it of every change.

oTree loads the same players, groups and wait-page records dozens of times for each page. Any query that has
no shortcut here still goes to the database.
"""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from otree import common, database, i18n
from otree.api import BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage
from otree.channels import consumers
from otree.database import AnyModel, db
from otree.models import Participant, Session
from otree.settings import OTREE_APPS
from otree.templating.context import Context
from otree.templating.template import Template

from seatlab.bridge.embed.host import Host
from seatlab.bridge.embed.rows import COMPLETIONS, Warm
from seatlab.kit.currency import can_store_money
from seatlab.kit.money import Money

_MISS = object()


def install() -> None:
    _shortcut(database.DBWrapper, "get_or_404", _participant_by_code)
    _shortcut(Session, "objects_get", _session)
    _shortcut(BaseSubsession, "objects_get", _subsession)
    _shortcut(BasePlayer, "objects_get", _player)
    _shortcut(BasePlayer, "in_round", _in_round)
    _shortcut(BasePlayer, "in_rounds", _in_rounds)
    _shortcut(BaseGroup, "get_players", _members)
    _shortcut(BaseGroup, "get_player_by_id", _member_by_id)
    _shortcut(BaseGroup, "get_player_by_role", _member_by_role)
    _shortcut(BaseSubsession, "get_players", _members)
    _shortcut(WaitPage, "_get_participants_for_this_waitpage", _awaited)
    _shortcut(WaitPage, "_get_default_body_text", _waiting_for_others)
    for kind in COMPLETIONS:
        _shortcut(kind, "objects_exists", _is_completed)
    _watch_changes()
    # These two leave cycles, in which a page's rows would seem to be in use until Python collects them.
    Template.render = _render
    Page.post = _dropping_form(Page.post)
    # Every browser on a wait page sets these, by an update that would pass the rows in memory by.
    consumers.BaseWaitPage.mark_waitpage_connected_or_not = _presence("is_connected")
    consumers.BaseWaitPage.mark_waitpage_tab_hidden_or_not = _presence("tab_hidden")


def _shortcut(owner: type, name: str, quick: Callable[..., Any]) -> None:
    """`quick` takes the Warm and the method's own arguments. It returns _MISS for oTree's ordinary way."""
    method = getattr(owner, name)
    stock = getattr(method, "__func__", method)

    def call(first: Any, *args: Any, **kwargs: Any) -> Any:
        orm = db._db
        found = quick(orm, first, *args, **kwargs) if type(orm) is Warm and orm.can_answer() else _MISS
        return stock(first, *args, **kwargs) if found is _MISS else found

    setattr(owner, name, call if stock is method else classmethod(call))


def _participant_by_code(warm: Warm, _: Any, model: type, msg: str = "", **keys: Any) -> Any:
    return (
        warm.participants.get(keys["code"], _MISS)
        if model is Participant and keys.keys() == {"code"}
        else _MISS
    )


def _session(warm: Warm, _: type, *filters: Any, **keys: Any) -> Any:
    return warm.session if not filters and keys == {"id": warm.session_id} else _MISS


def _subsession(warm: Warm, model: type, *filters: Any, **keys: Any) -> Any:
    return (
        warm.rows(model).subsessions.get(keys["id"], _MISS)
        if not filters and keys.keys() == {"id"}
        else _MISS
    )


def _player(warm: Warm, model: type, *filters: Any, **keys: Any) -> Any:
    if filters or keys.keys() != {"participant", "round_number"}:
        return _MISS
    return _of_seat(warm, model, keys["participant"].id, keys["round_number"])


def _in_round(warm: Warm, player: Any, round_number: int) -> Any:
    return _of_seat(warm, type(player), player.participant_id, round_number)


def _of_seat(warm: Warm, model: type, participant_id: int, round_number: int) -> Any:
    player_id = warm.rows(model).in_round.get((participant_id, round_number))
    return warm.lend(model, [player_id])[0] if player_id else _MISS


def _in_rounds(warm: Warm, player: Any, first: int, last: int) -> Any:
    in_round, seat = warm.rows(type(player)).in_round, player.participant_id
    ids = [in_round.get((seat, number), 0) for number in range(first, last + 1)]
    return warm.lend(type(player), ids) if 1 <= first <= last + 1 and all(ids) else _MISS


def _members(warm: Warm, holder: Any) -> Any:
    rows = warm.rows(type(holder))
    ids = rows.of_group(holder) if isinstance(holder, BaseGroup) else rows.of_subsession.get(holder.id)
    return warm.lend(type(holder), ids) if ids else _MISS


def _one_member(warm: Warm, group: Any, name: str, value: Any) -> Any:
    players = warm.lend(type(group), warm.rows(type(group)).of_group(group))
    found = [player for player in players if getattr(player, name) == value]
    return found[0] if len(found) == 1 and value else _MISS


def _member_by_id(warm: Warm, group: Any, id_in_group: int) -> Any:
    return _one_member(warm, group, "id_in_group", id_in_group)


def _member_by_role(warm: Warm, group: Any, role: str) -> Any:
    return _one_member(warm, group, "_role", role)


def _awaited(warm: Warm, page: Any, group_or_subsession: Any) -> Any:
    players = _members(warm, group_or_subsession)
    return players if players is _MISS else [player.participant for player in players]


def _waiting_for_others(warm: Warm, page: Any) -> Any:
    players: Any = _MISS if page.group_by_arrival_time else _members(warm, page._group_or_subsession)
    if players is _MISS or len(players) < 2:
        return _MISS
    return i18n.core_gettext(f"Waiting for the other participant{'s' * (len(players) > 2)}.")


def _is_completed(
    warm: Warm, _: type, *, page_index: int, group_id: int | None = None, **session: Any
) -> Any:
    ours = session.get("session_id") == warm.session_id or session.get("session") is warm.session
    return (page_index, group_id) in warm.completed if ours else _MISS


def _watch_changes() -> None:
    sa.event.listen(Session.config, "set", _distrust)
    for model in _mapped_below(AnyModel):
        _watch_columns(model)
    for module in map(common.get_models_module, OTREE_APPS):
        sa.event.listen(module.Player.group, "set", _note_move)
        for attribute in (module.Player.group_id, module.Player.id_in_group):
            sa.event.listen(attribute, "set", _distrust)


def _mapped_below(base: Any) -> set[type]:
    below = {model for kind in base.__subclasses__() for model in _mapped_below(kind)}
    return below | ({base} if "__table__" in vars(base) else set())


def _note_move(player: Any, group: Any, *_: object) -> None:
    """Games with eliminations move a player in most rounds, which is too often to load all rows again."""
    if type(orm := db._db) is Warm:
        orm.moved.append(player)
        if not (group and group.id and group.subsession_id == player.subsession_id):
            orm.distrust()


def _distrust(*_: object) -> None:
    if type(orm := db._db) is Warm and not orm._flushing:  # a flush only stores a move that was noted
        orm.distrust()


def _watch_columns(model: Any) -> None:
    """An app may assign 5 to a currency field. oTree shows "5 points" only because it reloads the row."""
    for column in model.__table__.columns:
        if not isinstance(column.type, database._PickleField):
            sa.event.listen(
                getattr(model, column.name), "set", _noting_other_than(_stored_types(column.type))
            )


def _stored_types(kind: Any) -> set[type]:
    if isinstance(kind, database.CurrencyType) and can_store_money():
        return {type(kind.MONEY_CLASS(0)), Money}
    if isinstance(kind, database.BaseCurrencyType):
        return {type(kind.MONEY_CLASS(0))}
    return {kind.unit if isinstance(kind, database.DecimalFieldType) else kind.python_type}


def _noting_other_than(stored: set[type]) -> Callable[..., None]:
    def note(row: Any, value: Any, old: Any, event: Any) -> None:
        is_stored_as_is = value is None or (type(value) in stored and value == value)  # NaN is not
        if not is_stored_as_is and type(orm := db._db) is Warm:
            orm.note_unconverted(row, event.key)

    return note


def _render(template: Template, values: dict[str, Any] | None = None, **named: Any) -> Any:
    context = Context(named if values is None else values, template)
    try:
        return template.root_node.render(context)
    finally:
        context.data.stack.clear()


def _dropping_form(post: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def post_and_drop(page: Any) -> Any:
        response = post(page)
        page.form = None
        return response

    return post_and_drop


def _presence(name: str) -> Callable[..., None]:
    def mark(consumer: Any, session_pk: int, **value: bool) -> None:
        Host.current.focus(session_pk, only_if_warm=True)
        if participant := db.query(Participant).get(consumer.participant_id):
            setattr(participant, f"_waitpage_{name}", bool(value[name]))
            common.participants_with_updated_presence_icons[participant.session_id].add(participant.id)

    return mark
