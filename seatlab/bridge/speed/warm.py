"""Keep a session's rows in memory between requests.

oTree loads the same players, groups and wait-page records dozens of times for each page. Here each session
in play has an ORM session of its own that answers those look-ups from dicts. Any other query still goes to
the database, and whatever could make the dicts wrong, such as a new group, ends their use at once.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from otree import common, database, i18n
from otree.api import BaseGroup, BasePlayer, BaseSubsession, WaitPage
from otree.channels import consumers
from otree.database import AnyModel, MixinVars, SSPPGModel, db
from otree.models import Participant, Session
from otree.models_concrete import CompletedGroupWaitPage, CompletedSubsessionWaitPage
from otree.settings import OTREE_APPS

from seatlab.bridge.embed.host import Host, Orm
from seatlab.bridge.speed.caches import rows_where
from seatlab.kit.currency import can_store_money
from seatlab.kit.money import Money

_COMPLETIONS = (CompletedGroupWaitPage, CompletedSubsessionWaitPage)
_MISS = object()


class Warm(Orm):
    def __init__(self, host: Host, session_id: int) -> None:
        super().__init__(host, session_id)
        self.trusted = True
        self.unsettled: list[tuple[Any, list[str] | None]] = []  # values that the database would convert
        self.vars_used: set[Any] = set()
        self.moved: list[Any] = []  # players who were given another group
        self.session = self.query(Session).get(session_id)
        self.participants = {who.code: who for who in self.rows_of(Participant)}
        self.completed = {_completion_key(row) for kind in _COMPLETIONS for row in self.rows_of(kind)}
        self._apps: dict[str, _AppRows] = {}

    def rows_of(self, model: type) -> list[Any]:
        """From the database. An admin may have deleted the session."""
        return rows_where(model, "session_id", self.session) if self.session else []

    def rows(self, model: type) -> "_AppRows":
        app = model.__module__.partition(".")[0]
        if app not in self._apps:
            self._apps[app] = _AppRows(self, common.get_models_module(app))
        return self._apps[app]

    def can_answer(self) -> bool:
        if self.moved and self.trusted:
            self.flush()  # as the query would; it sets each one's group_id
            for model, subsession_id in {(type(player), player.subsession_id) for player in self.moved}:
                self.rows(model).index_groups(subsession_id)
            self.moved.clear()
        return self.trusted

    def settle(self) -> None:
        if not self.can_answer():
            return super().settle()
        if self.unsettled:
            self.flush()
            for row, names in self.unsettled:
                if sa.inspect(row).persistent:
                    self.expire(row, names)
            self.unsettled.clear()
        return None

    def end_request(self) -> bool:
        self.settle()
        # Stored and loaded again, two participants' vars would no longer share one list.
        for row in self.vars_used:
            row._vars.update(pickle.loads(pickle.dumps(dict(row._vars))))
        self.vars_used.clear()
        return self.trusted

    def add(self, row: Any) -> None:
        super().add(row)
        if isinstance(row, _COMPLETIONS):
            self.completed.add(_completion_key(row))
        elif isinstance(row, SSPPGModel):
            self.trusted = False
        else:
            self.unsettled.append((row, None))

    def delete(self, row: Any) -> None:
        self.trusted &= not isinstance(row, SSPPGModel)
        super().delete(row)

    def changed_in_bulk(self) -> None:
        self.trusted = False


class _AppRows:
    def __init__(self, warm: Warm, module: Any) -> None:
        subsessions, self._groups, players = (
            warm.rows_of(model) for model in (module.Subsession, module.Group, module.Player)
        )
        self.subsessions = {row.id: row for row in subsessions}
        self.players = {(row.participant_id, row.round_number): row for row in players}
        self.of_subsession: dict[int, list[Any]] = defaultdict(list)
        self._of_group: dict[int, dict[int, list[Any]]] = {}  # by subsession, then by group
        for player in players:
            self.of_subsession[player.subsession_id].append(player)
        for subsession_id in self.subsessions:
            self.index_groups(subsession_id)

    def index_groups(self, subsession_id: int) -> None:
        members = self._of_group[subsession_id] = defaultdict(list)
        for player in sorted(self.of_subsession[subsession_id], key=lambda player: player.id_in_group):
            members[player.group_id].append(player)

    def of_group(self, group: Any) -> list[Any]:
        return self._of_group.get(group.subsession_id, {}).get(group.id, [])


def _completion_key(row: Any) -> tuple[int, int | None]:
    return row.page_index, getattr(row, "group_id", None)


def install() -> None:
    Host.warm_orm = Warm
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
    for kind in _COMPLETIONS:
        _shortcut(kind, "objects_exists", _is_completed)
    _watch_changes()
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
    return warm.rows(model).players.get((keys["participant"].id, keys["round_number"]), _MISS)


def _in_round(warm: Warm, player: Any, round_number: int) -> Any:
    return warm.rows(type(player)).players.get((player.participant_id, round_number), _MISS)


def _in_rounds(warm: Warm, player: Any, first: int, last: int) -> Any:
    players, seat = warm.rows(type(player)).players, player.participant_id
    found = [players.get((seat, number)) for number in range(first, last + 1)]
    return found if 1 <= first <= last + 1 and None not in found else _MISS


def _members(warm: Warm, holder: Any) -> Any:
    rows = warm.rows(type(holder))
    found = rows.of_group(holder) if isinstance(holder, BaseGroup) else rows.of_subsession.get(holder.id)
    return list(found) if found else _MISS


def _one_member(warm: Warm, group: Any, name: str, value: Any) -> Any:
    found = [player for player in warm.rows(type(group)).of_group(group) if getattr(player, name) == value]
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
    stock_vars = MixinVars.vars.fget

    def used_vars(row: Any) -> Any:
        if type(orm := db._db) is Warm:
            orm.vars_used.add(row)
        return stock_vars(row)

    MixinVars.vars = property(used_vars)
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
        orm.trusted &= bool(group and group.id and group.subsession_id == player.subsession_id)


def _distrust(*_: object) -> None:
    if type(orm := db._db) is Warm and not orm._flushing:  # a flush only stores a move that was noted
        orm.trusted = False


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
            orm.unsettled.append((row, [event.key]))

    return note


def _presence(name: str) -> Callable[..., None]:
    def mark(consumer: Any, session_pk: int, **value: bool) -> None:
        Host.current.focus(session_pk, only_if_warm=True)
        if participant := db.query(Participant).get(consumer.participant_id):
            setattr(participant, f"_waitpage_{name}", bool(value[name]))
            common.participants_with_updated_presence_icons[participant.session_id].add(participant.id)

    return mark
