"""Keep each file that a setting names in the database, once for all sessions."""

from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from seatlab.kit.contract import FILE_CONTENTS
from seatlab.storage import store


def keep(connection: Connection, files: Mapping[str, str]) -> None:
    FILE_CONTENTS.update(files)
    for name, content in files.items():
        if not connection.execute(sa.select([store.files.c.name]).where(store.files.c.name == name)).first():
            connection.execute(store.files.insert(), name=name, content=content)


def stored(connection: Connection) -> dict[str, str]:
    return {row.name: row.content for row in connection.execute(store.files.select())}
