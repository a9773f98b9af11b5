"""Read what users' own apps keep outside their three models: ExtraModel rows and participant fields.

Like `snapshot`, it needs neither oTree nor the apps' code.
"""

import base64
import io
import pickle
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.storage.snapshot import typed
from seatlab.storage.stored import ExtraModel

_participants = sa.table("otree_participant", *map(sa.column, ("id", "session_id", "_vars")))
# For each kind of row that an ExtraModel can link to, the columns that say which one it is.
_IDENTIFYING = {"player": "participant_id", "group": "id_in_subsession", "subsession": "round_number"}


def extra_rows(connection: Connection, model: ExtraModel, session_id: int) -> Iterator[dict[str, Any]]:
    """Each link becomes its row's identifying value and its round."""
    names = [
        "id",
        *(field["name"] for field in model["fields"]),
        *(link["column"] for link in model["links"]),
    ]
    table = sa.table(model["table"], *map(sa.column, names))
    targets, is_ours = {}, []
    for link in model["links"]:
        wanted = ("id", "session_id", _IDENTIFYING[link["owner"]], "round_number")
        target = sa.table(link["table"], *map(sa.column, set(wanted))).c
        in_session = target.session_id == session_id
        found = connection.execute(
            sa.select([target[name].label(f"c{n}") for n, name in enumerate(wanted)], in_session)
        )
        targets[link["column"]] = {row[0]: (row[2], row[3]) for row in found}
        is_ours.append(table.c[link["column"]].in_(sa.select([target.id], in_session)))
    for row in connection.execute(table.select(sa.or_(*is_ours)).order_by(table.c.id)):
        values = {field["name"]: typed(row[field["name"]], field["type"]) for field in model["fields"]}
        yield values | {column: rows.get(row[column]) for column, rows in targets.items()}


def participant_vars(connection: Connection, session_id: int) -> dict[int, dict[str, Any]]:
    rows = connection.execute(_participants.select(_participants.c.session_id == session_id))
    return {row.id: _PlainUnpickler(io.BytesIO(base64.b64decode(row["_vars"]))).load() for row in rows}


class _PlainUnpickler(pickle.Unpickler):
    """Imports and runs nothing that the database names."""

    def find_class(self, module: str, name: str) -> Any:
        return type(name, (_Opaque,), {})


class _Opaque:
    """Stands for any object. Currencies and decimals, which are pickled as their digits, become numbers."""

    def __new__(cls, *arguments: Any, **_: Any) -> Any:
        try:
            return Decimal(*arguments) if len(arguments) == 1 else object.__new__(cls)
        except (ArithmeticError, TypeError, ValueError):
            return object.__new__(cls)

    def _ignore(self, *_: Any) -> None:
        pass

    __init__ = __setstate__ = __setitem__ = append = extend = _ignore

    def __repr__(self) -> str:
        return f"(a Python {type(self).__name__}, kept only in the database)"
