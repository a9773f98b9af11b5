"""Keep one folder's results comparable: a study goes on under a change only on purpose, and on record."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from data_export.errors import SeatlabError
from llm_bots.providers.address import outside_host
from seatlab.bridge import fingerprint
from seatlab.storage.folder import EVERY_CELL, Folder
from seatlab.storage.plan import HARMLESS
from seatlab.study import agents
from seatlab.study.design import Cell
from seatlab.study.load import Study
from seatlab.study.seats import Seats

_MOST_LISTED = 5
_CODE = "the code or wording of "

Changes = dict[str, list[str]]  # by the name of the cell that they touch, or EVERY_CELL


def check_unchanged(folder: Folder, study: Study, *, alone: bool, accept_changes: bool = False) -> Changes:
    """Raises SeatlabError for changes that are not accepted. A pilot is `alone`, and its code counts too."""
    known = folder.state()["studies"] if folder.in_use else {}
    if alone and known.keys() - {study.name}:
        other = next(iter(known.keys() - {study.name}))
        raise SeatlabError(
            f'{folder.path} holds the study "{other}". Choose another --out for "{study.name}".'
        )
    changes = _changes(known[study.name], study, with_code=alone) if study.name in known else {}
    if changes and not accept_changes:
        listed = list(dict.fromkeys(difference for each in changes.values() for difference in each))
        more = f"; and {len(listed) - _MOST_LISTED} more" if len(listed) > _MOST_LISTED else ""
        raise SeatlabError(
            f"The study has changed since it began in {folder.path}: "
            f"{'; '.join(listed[:_MOST_LISTED])}{more}. Undo that, or choose another --out. To keep the "
            f"finished sessions and play the rest under the change, add --accept-changes to `seatlab "
            f"{'run' if alone else 'serve'}` (in Python, accept_changes=True)."
        )
    return changes


def enrol(folder: Folder, study: Study, *, alone: bool) -> None:
    """Record the study in its folder, once `check_unchanged` has passed."""
    is_new = not (folder.in_use and study.name in folder.state()["studies"])
    first = {"declared_analysis": study.data.get("analysis", {})} if is_new else {}
    _save(folder, study, alone, study=_shareable(study.data), **first)


def record_changes(
    folder: Folder, study: Study, changes: Changes, kept: Sequence[str], *, alone: bool
) -> None:
    """They apply to all of the study's sessions but those `kept`."""
    earlier = folder.state()["studies"][study.name].get("changes", [])
    _save(folder, study, alone, changes=[*earlier, {"cells": changes, "kept": list(kept)}])


def _save(folder: Folder, study: Study, with_code: bool, /, **more: Any) -> None:
    known = folder.state()["studies"] if folder.in_use else {}
    before = known.get(study.name, {})
    behaviour = {
        "whole": before.get("whole", {}) | _whole(study, with_code=with_code),
        "base": _base(study),
        "cells": before.get("cells", {}) | {cell.key: _behaviour(cell) for cell in study.cells},
    }
    folder.save(studies=known | {study.name: before | more | behaviour})


def _changes(before: dict[str, Any], study: Study, *, with_code: bool) -> Changes:
    whole, base = _whole(study, with_code=with_code), _base(study)
    # The first release kept no digest of its own pages and prompts.
    unrecorded = {_CODE + part: "unrecorded" for part in (fingerprint.PAGES, fingerprint.PROMPTS)}
    changes = {EVERY_CELL: _differences(unrecorded | before["whole"], whole)}
    played = [cell for cell in study.cells if cell.key in before["cells"]]
    for cell in played:
        then, now = before["cells"][cell.key], _behaviour(cell)
        if with_code and not changes[EVERY_CELL]:  # so no release has added a setting: the user has
            settings = dict.fromkeys(key for key in then | now if key.startswith("settings."))
            then, now = settings | then, settings | now
        changes[cell.name] = _differences(then, now)
    if not played or any(changes.values()):  # it also reaches the cells that are still to come
        then = before.get("base", base)
        changes[EVERY_CELL] += _differences(dict.fromkeys(base) | then, dict.fromkeys(then) | base)
    return {cell: differences for cell, differences in changes.items() if differences}


def _whole(study: Study, *, with_code: bool) -> dict[str, Any]:
    cell = study.cells[0]
    apps = sorted({app for each in study.cells for app in each.game.apps})
    code = fingerprint.versions(apps) if with_code else {}
    return {
        "seed": cell.study.seed,
        "the factors": list(cell.condition.factors),
        "the use of named cells": bool(cell.study.cells),
        **{_CODE + part: digest for part, digest in code.items()},
    }


def _base(study: Study) -> dict[str, Any]:
    """What the study writes for all its cells."""
    written = {f"settings.{key}": value for key, value in study.data.get("settings", {}).items()}
    for number, table in enumerate(study.data["seats"], 1):
        written |= {f"{key} of [[seats]] table {number}": table[key] for key in table.keys() - HARMLESS}
    return {key: _brief(value) for key, value in written.items()}


def _behaviour(cell: Cell) -> dict[str, Any]:
    study = cell.study
    described: dict[str, Any] = {
        "config": study.config,
        "app_sequence": cell.game.apps,
        "dead_ends": study.dead_ends,
    }
    described |= {f"settings.{key}": value for key, value in cell.game.settings.items()}
    unused = {key for key in ("disclosure_by", "debrief") if not getattr(study.lab, key)}  # 0.1.0 lacks them
    lab = study.lab.model_dump(exclude={"labels", *unused})
    described |= {f"lab.{key}": value for key, value in lab.items()}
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
        described |= seat.model.model_dump(mode="json", exclude=HARMLESS | {"provider", "model"})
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
