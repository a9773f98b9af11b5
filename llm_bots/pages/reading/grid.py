"""An HTML table as rows whose columns line up."""

from dataclasses import dataclass

from llm_bots.pages.reading.nodes import Node

MAX_SPAN = 200


@dataclass(frozen=True)
class Row:
    node: Node
    cells: list[Node | None]  # a cell that spans several places stands in each of them
    is_header: bool


def rows_of(table: Node) -> list[Row]:
    rows: list[Row] = []
    for section in table.iter():
        if section.tag in ("thead", "tbody", "tfoot"):
            rows += _section(section)
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:
        row.cells.extend([None] * (width - len(row.cells)))
    return rows


def _section(section: Node) -> list[Row]:
    lines = [line for line in section.iter() if line.tag == "tr"]
    places: list[dict[int, Node]] = [{} for _ in lines]
    rows = []
    for number, line in enumerate(lines):
        cells = [cell for cell in line.iter() if cell.tag in ("td", "th")]
        own, column = places[number], 0
        for cell in cells:
            while column in own:
                column += 1
            attributes = cell.attributes
            across = _span(attributes.get("colspan")) or 1
            down = _span(attributes.get("rowspan")) or len(lines)  # 0 means to the end
            for below in places[number : number + down]:
                below.update(dict.fromkeys(range(column, column + across), cell))
        is_header = section.tag == "thead" or _are_headings(cells)
        rows.append(Row(line, [own.get(at) for at in range(max(own, default=-1) + 1)], is_header))
    return rows


def _are_headings(cells: list[Node]) -> bool:
    """All are <th>, but perhaps for an empty corner."""
    if not cells or any(cell.tag != "th" for cell in cells[1:]):
        return False
    return cells[0].tag == "th" or (len(cells) > 1 and not cells[0].text(strip=True))


def _span(text: str | None) -> int:
    return min(int(text), MAX_SPAN) if text and text.strip().isdecimal() else 1
