"""Read a study, apply the command line's changes, and check all of it before anything is created or paid."""

import fnmatch
import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError, suggest
from data_export.files import read_text, read_toml, typed_path
from llm_bots.settings import ModelSettings
from seatlab.bridge import catalog
from seatlab.study import presets
from seatlab.study.agents import ANY_MODEL
from seatlab.study.changes import Change, Draft, flatten
from seatlab.study.design import Cell
from seatlab.study.factors import Condition, conditions, read_factors
from seatlab.study.problems import Problem, at, describe_place, unknown
from seatlab.study.replay import Recording, read_recordings
from seatlab.study.schema import MOST_SEATS_IN_A_STUDY, Limits, StudyFile
from seatlab.study.seats import SeatReader

StudySource = str | Path | Mapping[str, Any]

_WHICH_PROJECT = (
    "Configs come from the settings.py in the working folder; without one, they are the built-in games."
)


@dataclass(frozen=True)
class Study:
    data: dict[str, Any]  # the file's tables, with the command line's changes
    cells: list[Cell]
    limits: Limits
    scale: float = 1

    @property
    def name(self) -> str:
        return str(self.data["name"])

    def session_count(self, cell: Cell) -> int:
        return _share(cell.sessions, self.scale)

    def sessions(self) -> Iterator[tuple[Cell, int]]:
        """Cells take turns, so that a run that stops early, or a model that drifts, touches all alike."""
        counts = [self.session_count(cell) for cell in self.cells]
        for number in range(max(counts)):
            yield from (
                (cell, number) for cell, count in zip(self.cells, counts, strict=True) if number < count
            )

    def warnings(self) -> list[str]:
        untold = {c.study.config for c in self.cells if c.people and "consent_app" not in c.game.checked}
        beside_people = (seat.model for cell in self.cells if cell.people for seat in cell.variants())
        is_slow = any(model and model.service_tier == "flex" for model in beside_people)
        slow = ["The flex tier may take minutes for a reply, and people would wait. Keep it for pilots."]
        return (slow if is_slow else []) + [
            f"{config} has no consent_app of Seatlab's, so nobody is told about bots or replacements. Put it "
            "first in app_sequence, or disclose them on your own pages."
            for config in sorted(untold)
        ]

    def models(self) -> list[ModelSettings]:
        found = {
            seat.model.model_dump_json(): seat.model
            for c in self.cells
            for seat in c.variants()
            if seat.model
        }
        return list(found.values())


def load_study(
    source: StudySource,
    *,
    model: str | Sequence[str] = (),
    changes: Mapping[str, Any] | None = None,
    only: str | Sequence[str] = (),
    scale: float = 1,
    lab_seed: int | None = None,
) -> Study:
    """`source` is a file, a preset's name, or a study's tables as a dict. The project must be loaded.

    A study with people and no seed gets `lab_seed`, so that one day's students cannot brief the next.
    """
    if not 0 < scale <= 1:
        raise SeatlabError(f"--scale is a share of the sessions, above 0 and at most 1, not {scale}.")
    path = None if isinstance(source, Mapping) else presets.find_study(source)
    data = read_toml(path) if path else dict(source)  # type: ignore[arg-type]
    with _naming_place(path):
        data, folders = _extended(data, path.parent if path else Path.cwd())
        models = [model] if isinstance(model, str) else list(model or ())
        draft, overrides = _override(data, models, changes or {})
        if lab_seed is not None and any(table.get("agent") == "human" for table in draft.data["seats"]):
            draft.data.setdefault("seed", lab_seed)
        with draft.blamed(), at(model=StudyFile):
            file = StudyFile.model_validate(draft.data)
        chosen = _select(list(conditions(file, draft)), [only] if isinstance(only, str) else list(only))
        sequences = {config: catalog.app_sequence(config) for config in _configs(file)}
        study_apps = list(dict.fromkeys(itertools.chain(*sequences.values())))
        readers = {config: SeatReader(folders, apps, study_apps) for config, apps in sequences.items()}
        with draft.blamed(), at("replay"):
            source = readers[file.config].locate(file.replay)
            recordings = read_recordings(source, file.config) if file.replay else []
        recordings = recordings[: _share(len(recordings), scale)]
        cells, seats = [], 0
        for condition in chosen:
            own = _draft_for(condition, draft, overrides)
            condition = condition.settled(own)
            for cell in _cells(condition, own, readers[own.data["config"]], recordings):
                cells.append(cell)
                seats += cell.sessions * cell.seats
                alike = 0 if file.cells else len(chosen)  # a large design is refused at its first cell
                _refuse_past_limit(max(seats, cell.sessions * cell.seats * alike))
        study = Study(draft.data, cells, file.limits, scale)
        study.models()  # checks every sampled level
        if file.analysis.model_fields_set:
            from seatlab.study.analysis import check_analysis  # needs pandas, which is slow to load

            with draft.blamed():
                check_analysis(file, cells, study_apps)
    return study


def _configs(file: StudyFile) -> list[str]:
    """The study's session config, and any others that its cells or factors name."""
    changes = [change for name, table in file.cells.items() for change in flatten(table, ("cells", name))]
    levels = itertools.chain(*read_factors(file.factors, ("factors",)).values())
    changes += [change for level in levels for change in level.changes]
    named = [Change("config", file.config, ("config",)), *(c for c in changes if c.key == "config")]
    for change in named:
        if change.value not in catalog.config_names():
            problem = unknown(change.origin, "session config", change.value, catalog.config_names())
            raise Problem(problem.path, f"{problem} {_WHICH_PROJECT}")
    return list(dict.fromkeys(change.value for change in named))


def _draft_for(condition: Condition, draft: Draft, overrides: list[Change]) -> Draft:
    """In a study of several games, a setting applies to those that have it."""
    own = draft.changed(condition.changes).changed(overrides, whole_study=True)
    foreign = draft.game_defaults.keys() - catalog.known_settings(own.data["config"]).keys()
    own.data["settings"] = {key: v for key, v in own.data.get("settings", {}).items() if key not in foreign}
    return own


def _share(count: int, scale: float) -> int:
    return max(1, math.ceil(round(count * scale, 9)))


def _cells(condition: Condition, draft: Draft, reader: SeatReader, recordings: list[Recording]) -> list[Cell]:
    replays = [Cell(*recording.applied_to(condition, draft), reader, recording) for recording in recordings]
    return replays or [Cell(condition, draft, reader)]


def _extended(data: dict[str, Any], folder: Path) -> tuple[dict[str, Any], list[Path]]:
    """The study on top of the one that it extends, and the folders in which their files lie."""
    name = data.get("extends")
    if not name or not isinstance(name, str):
        return data, _with_working_folder(folder)
    with at("extends"):
        beside = folder / typed_path(name)
        path = presets.find_study(beside if beside.is_file() else name)
        base = read_toml(path)
        if "extends" in base:
            raise ValueError(f'"{name}" extends another study itself. Extend that one instead.')
    return _merged(base, data), _with_working_folder(folder, path.parent)


def _with_working_folder(*folders: Path) -> list[Path]:
    """Files lie beside their study. A preset's own give way to a user's of the same name."""
    own = [folder for folder in folders if folder != presets.FOLDER]
    return [*own, Path.cwd(), *(folder for folder in folders if folder == presets.FOLDER)]


def _merged(base: Any, own: Any) -> Any:
    """Tables merge key by key, and an empty one clears; anything else is replaced."""
    if isinstance(base, dict) and isinstance(own, dict) and own:
        return base | {key: _merged(base.get(key), value) for key, value in own.items()}
    return own


def _refuse_past_limit(seats: int) -> None:
    if seats > MOST_SEATS_IN_A_STUDY:
        message = f"the design has {seats:,} seats or more, and the limit is {MOST_SEATS_IN_A_STUDY:,}."
        raise Problem(("sessions",), f"{message} Use fewer sessions or cells.")


@contextmanager
def _naming_place(path: Path | None) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        place = describe_place(problem.path, path.name, read_text(path)) if path else None
        place = place or describe_place(problem.path, "The study", "")
        raise SeatlabError(f"{place}: {' '.join(str(problem).split())}") from None


def _override(
    data: dict[str, Any], models: list[str], changes: Mapping[str, Any]
) -> tuple[Draft, list[Change]]:
    """Also returns the changes by --set, which have the last word over named cells and levels."""
    with at(model=StudyFile):
        file = StudyFile.model_validate(data)
    configs = _configs(file.model_copy(update={"config": changes.get("config", file.config)}))
    settings = {
        key: value for config in configs[::-1] for key, value in catalog.known_settings(config).items()
    }
    draft = Draft.of({"name": configs[0]} | data, settings)
    if (
        not models
        and os.environ.get("SEATLAB_MODEL")
        and any(t.get("agent") == ANY_MODEL for t in file.seats)
    ):
        models = [os.environ["SEATLAB_MODEL"]]
    wanted = [Change(key, value, ("--set", key)) for key, value in changes.items()]
    if len(models) > 1:
        wanted.append(Change("factors.model", models, ("--model",)))
    elif models:
        wanted.append(Change("model", models[0], ("--model",)))
    wanted = [_pin_factor(change, file) for change in wanted]
    return draft.changed(wanted, whole_study=True), [c for c in wanted if c.origin[0] == "--set"]


def _pin_factor(change: Change, file: StudyFile) -> Change:
    """A factor would overwrite the change, so the change replaces the factor's levels instead."""
    key = "agent" if change.key == "model" and "agent" in file.factors else change.key
    sampled = file.participants.sampled if file.participants else {}
    for place, factors in (("factors", file.factors), ("participants.sampled", sampled)):
        levels: Any = factors
        for part in key.split("."):
            levels = levels.get(part) if isinstance(levels, dict) else None
        values = change.value if isinstance(change.value, list) else [change.value]
        if isinstance(levels, list):
            return Change(f"{place}.{key}", values, change.origin)
        if isinstance(levels, dict):
            for name in set(map(str, values)) - levels.keys():
                raise unknown(change.origin, f"level of {key} named", name, levels)
            return Change(f"{place}.{key}", {str(name): levels[str(name)] for name in values}, change.origin)
    return change


def _select(all_conditions: list[Condition], patterns: list[str]) -> list[Condition]:
    """A pattern picks the cells that match each of its words, such as `temperature=0` or `run1*`."""

    def matches(name: str, pattern: str) -> bool:
        return all(fnmatch.filter(name.split(), word) for word in pattern.split())

    for pattern in patterns:
        if not any(matches(condition.name, pattern) for condition in all_conditions):
            words = dict.fromkeys(word for condition in all_conditions for word in condition.name.split())
            raise SeatlabError(
                f'--only: no cell matches "{pattern}". {suggest(pattern, words)} '
                "To ask for several words at once, put spaces between them."
            )
    return [c for c in all_conditions if not patterns or any(matches(c.name, p) for p in patterns)]
