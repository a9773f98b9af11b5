"""Keep one folder's results comparable: refuse to go on with a study whose behaviour has changed."""

import hashlib
import json
from typing import Any
from urllib.parse import urlsplit

from data_export.errors import SeatlabError
from llm_bots.providers.pool import outside_host
from seatlab.bridge import catalog
from seatlab.storage.folder import Folder
from seatlab.study import agents
from seatlab.study.design import Cell
from seatlab.study.load import Study
from seatlab.study.seats import Seats

# These change cost and speed, never a decision.
_HARMLESS = {"base_url", "api_key_env", "price", "request_timeout", "max_concurrency"}
_MOST_LISTED = 5


def enrol(folder: Folder, study: Study, *, alone: bool) -> None:
    """Record the study in its folder. A pilot is `alone` there, and its apps' code must not change either."""
    folder.save(studies=check_unchanged(folder, study, alone=alone))


def check_unchanged(folder: Folder, study: Study, *, alone: bool) -> dict[str, Any]:
    """Returns the folder's record of its studies, with this one added."""
    known = folder.state()["studies"] if folder.in_use else {}
    if alone and known.keys() - {study.name}:
        other = next(iter(known.keys() - {study.name}))
        raise SeatlabError(
            f'{folder.path} holds the study "{other}". Choose another --out for "{study.name}".'
        )
    whole, cells = _whole(study, with_code=alone), {cell.key: _behaviour(cell) for cell in study.cells}
    before = known.get(study.name, {"whole": whole, "cells": {}})
    differences = _differences(before["whole"], whole)
    for name in cells.keys() & before["cells"].keys():
        differences += [d for d in _differences(before["cells"][name], cells[name]) if d not in differences]
    base = _base(study)
    if not cells.keys() & before["cells"].keys():  # no cell would show a change that all of them share
        then = before.get("base", base)
        differences += _differences(dict.fromkeys(base) | then, dict.fromkeys(then) | base)
    if differences:
        more = f"; and {len(differences) - _MOST_LISTED} more" if len(differences) > _MOST_LISTED else ""
        raise SeatlabError(
            f"The study has changed since it began in {folder.path}: "
            f"{'; '.join(differences[:_MOST_LISTED])}{more}. Undo that, or choose another --out."
        )
    entry = {"study": _shareable(study.data), "whole": whole, "base": base, "cells": before["cells"] | cells}
    return known | {study.name: entry}


def _whole(study: Study, *, with_code: bool) -> dict[str, Any]:
    cell = study.cells[0]
    code = sorted({app for each in study.cells for app in each.game.apps}) if with_code else []
    return {
        "seed": cell.study.seed,
        "the factors": list(cell.condition.factors),
        "the use of named cells": bool(cell.study.cells),
        **{f"the code or wording of {app}": catalog.app_digest(app) for app in code},
    }


def _base(study: Study) -> dict[str, Any]:
    """What the study writes for all its cells."""
    written = {f"settings.{key}": value for key, value in study.data.get("settings", {}).items()}
    for number, table in enumerate(study.data["seats"], 1):
        written |= {f"{key} of [[seats]] table {number}": table[key] for key in table.keys() - _HARMLESS}
    return {key: _brief(value) for key, value in written.items()}


def _behaviour(cell: Cell) -> dict[str, Any]:
    study = cell.study
    described: dict[str, Any] = {
        "config": study.config,
        "app_sequence": cell.game.apps,
        "dead_ends": study.dead_ends,
    }
    described |= {f"settings.{key}": value for key, value in cell.game.settings.items()}
    described |= {f"lab.{key}": value for key, value in study.lab.model_dump(exclude={"labels"}).items()}
    described["the replayed session"] = cell.recording and [
        cell.recording.draws,
        list(map(vars, cell.recording.seats)),
    ]
    described["people_per_group"] = study.people_per_group
    described["participants.sampled"] = study.participants and study.participants.sampled
    described["the number of [[seats]] tables"] = len(cell.tables)
    for number, table in enumerate(cell.tables, 1):
        described |= {f"{key} of [[seats]] table {number}": value for key, value in _seats(table).items()}
    return {key: _brief(value) for key, value in described.items()}


def _seats(table: Seats) -> dict[str, Any]:
    seat = table.seat
    described = seat.model_dump(mode="json", include={"agent", "fallback", "settings", "position"})
    files = [agents.code_file(agent, seat.folder) for agent in (seat.agent, seat.fallback)]
    described |= {
        "count": table.table.count,
        "wording": [seat.texts, seat.templates] if seat.texts or seat.templates else None,
        "personas": [persona.text for persona in table.personas],
        "the code": [_digest(file.read_bytes()) for file in files if file],
    }
    if seat.model:
        described |= seat.model.model_dump(mode="json", exclude=_HARMLESS | {"provider", "model"})
        described["the provider"] = outside_host(seat.model)
        described["seed"] = "drawn" if table.draws_seed else seat.model.seed
    return described


def _brief(value: Any) -> Any:
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
    return json.loads(text) if len(text) <= 60 else f"{text[:30]}… #{_digest(text.encode())}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """A key that only one side has is a setting that another release added."""
    return [
        f"{key} was {_shown(before[key])} and is now {_shown(now[key])}"
        for key in now
        if key in before and before[key] != now[key]
    ]


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)


def _shareable(data: Any) -> Any:
    """The study for the manifest. An endpoint's address can hold credentials, so only its host is kept."""
    if isinstance(data, dict):
        return {
            key: _host(value) if key.endswith("base_url") else _shareable(value)
            for key, value in data.items()
        }
    return [_shareable(item) for item in data] if isinstance(data, list | tuple) else data


def _host(url: Any) -> Any:
    return [_host(item) for item in url] if isinstance(url, list) else urlsplit(str(url)).hostname
