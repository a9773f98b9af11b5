"""Labels for questions that stand in a table: the rest of their row, and the heading of their column."""

from collections.abc import Sequence

from llm_bots.pages.reading.controls import Group
from llm_bots.pages.reading.grid import Row, rows_of
from llm_bots.pages.reading.labels import GAP, LONGEST_LABEL, Labels, Wording, join
from llm_bots.pages.reading.markdown import inside
from llm_bots.pages.reading.nodes import Node, closest


def label_from_tables(labels: Labels, wordings: list[Wording]) -> None:
    tables: dict[int, _Table] = {}
    for group, wording in zip(labels.groups, wordings, strict=True):
        node = closest(group.first, ("table",))
        if node is not None:
            if node.mem_id not in tables:
                tables[node.mem_id] = _Table(node, labels)
            tables[node.mem_id].label(group, wording)
    for table in tables.values():
        table.take_used_rows()


class _Table:
    def __init__(self, node: Node, labels: Labels) -> None:
        self.labels = labels
        self.rows = rows_of(node)
        self.row_of = {row.node.mem_id: row for row in self.rows}
        self.headers = self._header_rows()
        self.used: dict[int, Row] = {}

    def label(self, group: Group, wording: Wording) -> None:
        places = [place for node in group.nodes if (place := self._place(node))]
        if len(places) < len(group.nodes):
            return
        rows = {row.node.mem_id: row for row, _ in places}
        cells = [row.cells[column] for row, column in places]
        if len({cell.mem_id for cell in cells if cell}) == 1:
            self._label_one_cell(group, wording, *places[0])
        else:
            for at, (row, column) in enumerate(places):
                own = wording.options[at] or self._text(row.cells[column])
                if len(rows) == 1:
                    wording.options[at] = join(self._heading(column), own)
                else:
                    wording.options[at] = join(own, self._row_text(row), self._grid_heading(row, column))
            if len(rows) == 1 and self._offer_neighbours(wording, places[0][0], places[0][1], places[-1][1]):
                self.used |= rows
                return
            heading = self._row_text(places[0][0]) if len(rows) == 1 else self._shared_heading(places)
            wording.label = join(heading, wording.label)
        self.used |= rows

    def _label_one_cell(self, group: Group, wording: Wording, row: Row, column: int) -> None:
        if group.kind == "radio" and not any(wording.options):
            wording.options = self.labels.nearby_options(group)
            if self._offer_neighbours(wording, row, column, column):
                return
        own = wording.label or self.labels.nearby_label(group)
        context = join(self._row_text(row), self._heading(column))
        wording.label = f"{context} {own}".strip() if own.startswith(GAP) else join(context, own)
        cell = row.cells[column]
        if cell and len(self.labels.holders[cell.mem_id]) == 1 and (rest := self._text(cell)):
            wording.notes.append(rest)

    def _offer_neighbours(self, wording: Wording, row: Row, first: int, last: int) -> bool:
        """Two bare radios between the cells of a price list stand for those two cells."""
        if wording.options != ["", ""] or first == 0 or last + 1 >= len(row.cells):
            return False
        sides = (first - 1, last + 1)
        if set(sides) & set(self._input_columns(row)) or not all(self._text(row.cells[at]) for at in sides):
            return False
        wording.options = [self._cell_text(row, at) for at in sides]
        wording.label = join(self._row_text(row, without=sides), wording.label) or "Which do you choose?"
        return True

    def take_used_rows(self) -> None:
        """A row goes once all that it says is in labels, and the headings go with the last row."""
        spoken = [row for row in self.used.values() if not self._has_crowded_cell(row)]
        if len(spoken) + len(self.headers) >= len(self.rows):
            spoken += self.headers
        # Cells, not rows, are taken: a row that stays may share a cell with one that goes.
        staying = {id(row) for row in self.rows} - {id(row) for row in spoken}
        shared = {cell.mem_id for row in self.rows if id(row) in staying for cell in row.cells if cell}
        for row in spoken:
            for cell in row.cells:
                if cell and cell.mem_id not in shared:
                    self.labels.take(inside(cell))

    def _has_crowded_cell(self, row: Row) -> bool:
        holders = self.labels.holders
        return any(len(holders.get(cell.mem_id, ())) > 1 and self._text(cell) for cell in row.cells if cell)

    def _header_rows(self) -> list[Row]:
        plain = [row for row in self.rows if row.node.mem_id not in self.labels.holders]
        if not plain or plain[0] is not self.rows[0]:
            return []
        if plain[0].is_header:
            return self.rows[: next((at for at, row in enumerate(self.rows) if not row.is_header), 1)]
        # Headings in plain cells look like data, unless the corner is empty or several inputs stand below.
        several = any(len(self._input_columns(row)) > 1 for row in self.rows)
        return plain[:1] if several or not self._text(plain[0].cells[0]) else []

    def _place(self, node: Node) -> tuple[Row, int] | None:
        """None in a table that only lays the page out."""
        cell = closest(node, ("td", "th"))
        row = self.row_of.get(cell.parent.mem_id) if cell and cell.parent else None
        if cell is None or row is None or row.node.css_first("table, blockquote, details"):
            return None
        if any(len(self._text(other)) > LONGEST_LABEL for other in row.cells):
            return None
        return row, next(at for at, other in enumerate(row.cells) if other and other.mem_id == cell.mem_id)

    def _input_columns(self, row: Row) -> list[int]:
        return [at for at, cell in enumerate(row.cells) if cell and cell.mem_id in self.labels.holders]

    def _text(self, cell: Node | None) -> str:
        return self.labels.read(inside(cell)) if cell else ""

    def _heading(self, column: int) -> str:
        return join(*(self._text(row.cells[column]) for row in self.headers))

    def _grid_heading(self, row: Row, column: int) -> str:
        """For one question with several options in each of several rows."""
        inputs = [row.cells[at] for at in self._input_columns(row)]
        asked = [self.labels.holders[cell.mem_id] for cell in inputs if cell]
        return self._heading(column) if len(asked) > 1 and asked[0] == asked[1] else ""

    def _shared_heading(self, places: list[tuple[Row, int]]) -> str:
        columns = {column for _, column in places}
        return self._heading(columns.pop()) if len(columns) == 1 else ""

    def _cell_text(self, row: Row, column: int) -> str:
        heading, text = self._heading(column), self._text(row.cells[column])
        return f"{heading}: {text}" if heading else text

    def _row_text(self, row: Row, without: Sequence[int] = ()) -> str:
        inputs = [*self._input_columns(row), *without]
        parts = {
            cell.mem_id: self._cell_text(row, at)
            for at, cell in enumerate(row.cells)
            if cell and at not in inputs and self._text(cell)
        }
        return "; ".join(parts.values())
