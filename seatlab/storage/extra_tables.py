"""The tables of ExtraModels, and the columns of participant fields."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from data_export.dataset import columns
from data_export.dataset.cells import cell_text
from data_export.dataset.columns import Column
from seatlab.storage.stored import ExtraModel, StoredSeat

_PLACE = [column for column in columns.ROUNDS if column.name in ("session", "round")]


def _link_column(link: Mapping[str, str]) -> str | None:
    if link["owner"] == "subsession":
        return None
    kind = "seat" if link["owner"] == "player" else "group"
    return kind if link["name"] == link["owner"] else f"{link['name']}_{kind}"


def _field_names(model: ExtraModel) -> dict[str, str]:
    taken = {"dataset", "session", "round", *map(_link_column, model["links"])}
    return {f["name"]: f"own_{f['name']}" if f["name"] in taken else f["name"] for f in model["fields"]}


def extra_columns(model: ExtraModel) -> list[Column]:
    names = _field_names(model)
    links = [(link, _link_column(link)) for link in model["links"]]
    return [
        *_PLACE,
        *(
            Column(name, "integer", f"The number of the linked {link['name']}")
            for link, name in links
            if name
        ),
        *(Column(names[f["name"]], f["type"], f["doc"] or f"The field {f['name']}") for f in model["fields"]),
    ]


def named_rows(
    model: ExtraModel, rows: Iterator[dict[str, Any]], seats: Mapping[int, StoredSeat]
) -> Iterator[dict[str, Any]]:
    names = _field_names(model)
    for stored in rows:
        row = {column: stored[name] for name, column in names.items()}
        for link in model["links"]:
            if target := stored[link["column"]]:
                row.setdefault("round", target[1])
                row[_link_column(link) or "round"] = (
                    seats[target[0]].number if link["owner"] == "player" else target[0]
                )
        yield row


def participant_field(name: str) -> dict[str, str]:
    doc = f"The participant field {name}, as text; a list or dict is JSON"
    return {"owner": "participant", "name": name, "type": "text", "doc": doc, "use": "seat"}


def field_text(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text, skipkeys=True)
    return cell_text(value)
