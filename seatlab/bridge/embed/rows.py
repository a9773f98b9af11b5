"""A request's view of the database, and the rows of a session that stay in memory between requests.

An app must not be able to tell these from stock oTree's, where a commit drops every loaded value, and where
a row that the app lets go of is loaded anew, with its numbers as the database has converted them.
"""

import functools
import inspect
import pickle
import warnings
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from otree import common
from otree.api import BaseGroup, BasePlayer
from otree.database import SPGModel, SSPPGModel, VarsDict
from otree.models import Participant, Session
from otree.models_concrete import CompletedGroupWaitPage, CompletedSubsessionWaitPage
from sqlalchemy.engine import Connection
from sqlalchemy.ext import baked
from sqlalchemy.orm.attributes import flag_modified

COMPLETIONS = (CompletedGroupWaitPage, CompletedSubsessionWaitPage)
ANY_SESSION = 0  # among the ids of outdated sessions

_FIXED = (str, int, float, Decimal, type(None))
_bakery = baked.bakery(1000)

# On SQLite, regrouping reuses the ids of deleted groups. oTree's source notes this harmless warning.
warnings.filterwarnings("ignore", "Identity map already had an identity for .*Group'")


def rows_where(model: Any, link: str, parent: Any, order: str = "id") -> list[Any]:
    """SQLAlchemy 1.3 compiles a query anew each time, unless it is baked."""
    query = _bakery(
        lambda orm: orm.query(model).filter_by(**{link: sa.bindparam("id")}).order_by(getattr(model, order)),
        *(model, link, order),
    )
    return list(query(sa.orm.object_session(parent)).params(id=parent.id))


class CompiledStatements(sa.util.LRUCache):
    """Without queries such as `filter(player=player)`, which would keep that row's relatives alive."""

    def __setitem__(self, key: object, compiled: Any) -> None:
        if not any(bind.callable for bind in compiled.binds.values()):
            super().__setitem__(key, compiled)


class Orm(sa.orm.Session):
    """All share the Host's transaction. `outdated` collects the ids of other sessions that one changes."""

    def __init__(self, connection: Connection, outdated: set[int], session_id: int | None = None) -> None:
        super().__init__(bind=connection)
        self.outdated, self.session_id = outdated, session_id
        self.vars_used: set[Any] = set()  # rows whose `vars` the app may have changed in place

    def settle(self) -> None:
        """What a commit by oTree does for the app: later reads give values as the database holds them."""
        self._keep_vars()
        self.flush()
        self.expire_all()

    def end_request(self) -> bool:
        """Whether it can serve the next request too."""
        self._keep_vars()
        return False

    def changed_in_bulk(self) -> None:
        self.outdated.add(ANY_SESSION)

    def _keep_vars(self) -> None:
        for row in self.vars_used:
            # Stored and loaded again, two participants' vars no longer share one list.
            if (variables := row.__dict__.get("_vars")) is not None:
                row.__dict__["_vars"] = VarsDict(pickle.loads(pickle.dumps(dict(variables))))
                flag_modified(row, "_vars")
        self.vars_used.clear()


@sa.event.listens_for(Orm, "after_bulk_update")
@sa.event.listens_for(Orm, "after_bulk_delete")
def _note_bulk_change(change: Any) -> None:
    change.session.changed_in_bulk()


@sa.event.listens_for(Orm, "before_flush")
def _note_other_sessions(orm: Orm, *_: object) -> None:
    new = orm.new
    for row in (*orm.dirty, *orm.deleted, *new):
        owner = row.id if isinstance(row, Session) else row.__dict__.get("session_id", ANY_SESSION)
        is_unknown = owner == ANY_SESSION and orm.session_id is None and row not in new
        if is_unknown or (owner and owner != orm.session_id):
            orm.outdated.add(owner)


class Warm(Orm):
    """Holds one session's rows, until something happens that could make its indexes wrong."""

    def __init__(self, connection: Connection, outdated: set[int], session_id: int) -> None:
        super().__init__(connection, outdated, session_id)
        self.trusted = True
        self._has_queried = False  # in this request, so that the app may have had any row
        self.moved: list[Any] = []  # players who were given another group
        self._unsettled: list[tuple[Any, list[str] | None]] = []  # a row's state, and its unconverted fields
        self.session = self.query(Session).get(session_id)
        self._config = dict(self.session.config) if self.session else {}
        self._changeable = pickle.dumps({k: v for k, v in self._config.items() if not isinstance(v, _FIXED)})
        self.participants = {who.code: who for who in self.rows_of(Participant)}
        self.completed = {_completion_key(row) for kind in COMPLETIONS for row in self.rows_of(kind)}
        self._apps: dict[str, AppRows] = {}

    def rows_of(self, model: type) -> list[Any]:
        """From the database. An admin may have deleted the session."""
        return rows_where(model, "session_id", self.session) if self.session else []

    def rows(self, model: type) -> "AppRows":
        app = model.__module__.partition(".")[0]
        if app not in self._apps:
            self._apps[app] = AppRows(self, common.get_models_module(app))
        return self._apps[app]

    def lend(self, model: type, player_ids: list[int]) -> list[Any]:
        """`model` is any of the app's."""
        rows = self.rows(model)
        rows.lent.update(player_ids)
        return [rows.players[player_id] for player_id in player_ids]

    def query(self, *entities: Any, **options: Any) -> Any:
        if entities:  # with none, SQLAlchemy only follows a link such as `player.group`
            self._has_queried = True
        return super().query(*entities, **options)

    def can_answer(self) -> bool:
        if self.trusted and (self.moved or self._unsettled):
            self.flush()  # as the query would
            for model, subsession_id in {(type(player), player.subsession_id) for player in self.moved}:
                self.rows(model).index_groups(subsession_id)
            self.moved.clear()
        return self.trusted

    def distrust(self) -> None:
        """From here on it is an ordinary Orm."""
        self.trusted = False
        self.participants, self._apps, self.moved = {}, {}, []

    def note_unconverted(self, row: Any, name: str) -> None:
        """The app has assigned a value that the database will convert, such as 5 to a currency field."""
        self._unsettled.append((sa.inspect(row), [name]))
        if self.trusted and isinstance(row, BasePlayer | BaseGroup):
            self.rows(type(row)).release(row)
        elif isinstance(row, SSPPGModel):
            self.distrust()

    def settle(self) -> None:
        if not self.can_answer():
            return super().settle()
        self._keep_vars()
        for state, names in self._unsettled:
            if state.persistent and (row := state.obj()) is not None:
                self.expire(row, names)
        self._unsettled.clear()
        for rows in self._apps.values():
            rows.settle()
        if self.session:  # oTree stores no change that an app makes to it in place
            self.session.__dict__["config"] = self._config | pickle.loads(self._changeable)
        return None

    def end_request(self) -> bool:
        self.settle()
        for rows in self._apps.values():
            rows.end_request(any_row=self._has_queried)
        self._has_queried = False
        return self.trusted

    def add(self, row: Any) -> None:
        super().add(row)
        if isinstance(row, COMPLETIONS):
            self.completed.add(_completion_key(row))
        elif isinstance(row, SSPPGModel):
            self.distrust()
        else:
            self._unsettled.append((sa.inspect(row), None))

    def delete(self, row: Any) -> None:
        if isinstance(row, SSPPGModel):
            self.distrust()
        super().delete(row)

    def changed_in_bulk(self) -> None:
        self.distrust()


class _ById(dict[int, Any]):
    """A model's rows. One that was released is found again if the app still has it, or else loaded."""

    def __init__(self, warm: Warm, model: type) -> None:
        super().__init__()
        self._warm, self.model = warm, model
        self.released: set[int] = set()
        self._values: dict[int, dict[str, Any]] = {}  # each held row's __dict__, which oTree is slow to give
        for row in warm.rows_of(model):
            self.hold(row.id, row)

    def __missing__(self, row_id: int) -> Any:
        model = self.model
        return _bakery(lambda orm: orm.query(model), model)(self._warm).get(row_id)

    def hold(self, row_id: int, row: Any) -> None:
        self[row_id], self._values[row_id] = row, vars(row)

    def release(self, row_id: int) -> None:
        if self.pop(row_id, None) is not None:
            del self._values[row_id]
            self.released.add(row_id)

    def forget(self, names: list[str], row_ids: Iterable[int] | None = None) -> None:
        """In all rows, if none are named."""
        chosen = self._values.values() if row_ids is None else [self._values[row_id] for row_id in row_ids]
        for name in names:
            for values in chosen:
                if name in values:
                    del values[name]


class AppRows:
    """The indexes hold ids, so that they keep no row alive."""

    def __init__(self, warm: Warm, module: Any) -> None:
        self._all = [_ById(warm, model) for model in (module.Subsession, module.Group, module.Player)]
        self.subsessions, self._groups, self.players = self._all
        self.lent: set[int] = set()  # players that look-ups have handed out in this request
        self.in_round = {(row.participant_id, row.round_number): row.id for row in self.players.values()}
        self.of_subsession: dict[int, list[int]] = defaultdict(list)
        self._of_group: dict[int, dict[int, list[int]]] = {}  # by subsession, then by group
        for player in self.players.values():
            self.of_subsession[player.subsession_id].append(player.id)
        for subsession_id in self.subsessions:
            self.index_groups(subsession_id)

    def index_groups(self, subsession_id: int) -> None:
        members = self._of_group[subsession_id] = defaultdict(list)
        players = [self.players[player_id] for player_id in self.of_subsession[subsession_id]]
        for player in sorted(players, key=lambda player: player.id_in_group):
            members[player.group_id].append(player.id)

    def of_group(self, group: Any) -> list[int]:
        return self._of_group.get(group.subsession_id, {}).get(group.id, [])

    def release(self, row: Any) -> None:
        """Until the next commit, only the app keeps this player or group alive."""
        if isinstance(row, BasePlayer):
            self.players.release(row.id)
            return
        self._groups.release(row.id)
        for player_id in self.of_group(row):
            if player_id in self.players and "group" in self.players[player_id].__dict__:
                self.players.release(player_id)

    def settle(self) -> None:
        for rows in self._all:
            while rows.released:
                row_id = rows.released.pop()
                rows.hold(row_id, rows[row_id])  # found or loaded
        self.players.forget(["group"], self.lent)  # or each would keep its group alive

    def end_request(self, *, any_row: bool) -> None:
        for rows in self._all:
            if names := _plain_attributes(rows.model):
                rows.forget(names, self.lent if rows is self.players and not any_row else None)
        self.lent.clear()


@functools.cache
def _plain_attributes(model: type) -> list[str]:
    """Those of the app's own that are no fields, and so last for one request only."""
    own = {name: inspect.getattr_static(model, name) for name in dir(model) if not hasattr(SPGModel, name)}
    return [
        name
        for name, value in own.items()
        if not name.startswith(("__", "_sa_", "_setattr_"))
        and (isinstance(value, functools.cached_property) or not hasattr(value, "__get__"))
    ]


def _completion_key(row: Any) -> tuple[int, int | None]:
    return row.page_index, getattr(row, "group_id", None)
