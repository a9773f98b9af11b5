"""Bring a database up to the loaded project. oTree has no migrations."""

from pathlib import Path

import sqlalchemy as sa
from otree.database import AnyModel
from sqlalchemy.engine import Engine

from seatlab.bridge import catalog
from seatlab.kit.contract import FILE_CONTENTS
from seatlab.storage import files, store

# oTree indexes none of these, so each of its queries would slow down with every session ever run.
_UNINDEXED = {"session_id", "subsession_id", "group_id", "participant_id"}


def prepare(engine: Engine, backups: Path) -> str | None:
    """Returns where the backup is, if a table had to change."""
    for table in AnyModel.metadata.tables.values():
        indexed = {column.name for index in table.indexes for column in index.columns}
        for name in _UNINDEXED & set(table.columns.keys()) - indexed:
            sa.Index(None, table.c[name])
    tables = [*AnyModel.metadata.tables.values(), *store.metadata.tables.values()]
    backup = store.migrate(engine, tables, backups)
    with engine.begin() as connection:
        FILE_CONTENTS.update(files.stored(connection))
        known = {row.name: row.fields for row in connection.execute(store.apps.select())}
        for app in catalog.all_apps():
            current = catalog.app_fields(app)
            names = {(field["owner"], field["name"]) for field in current}
            # A field that the app has dropped still has data.
            fields = current + [old for old in known.get(app, []) if (old["owner"], old["name"]) not in names]
            if fields != known.get(app):
                connection.execute(store.apps.delete(store.apps.c.name == app))
                connection.execute(store.apps.insert(), name=app, fields=fields)
    return backup
