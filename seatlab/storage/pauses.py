"""How long the experimenter held the bots, and so kept their groups waiting."""

from sqlalchemy.engine import Connection

from seatlab.storage import store


class Pauses:
    def __init__(self, connection: Connection, folder_id: str) -> None:
        ours = store.pauses.select(store.pauses.c.folder == folder_id)
        has_table = store.pauses.exists(connection)  # an export migrates nothing
        self._spans = [(row.began, row.ended) for row in connection.execute(ours)] if has_table else []

    def seconds_between(self, start: float, end: float) -> float | None:
        """None if no pause fell there."""
        overlaps = (min(end, ended) - max(start, began) for began, ended in self._spans)
        return round(sum(overlap for overlap in overlaps if overlap > 0), 3) or None
