"""Load datasets as typed frames, pooled if they fit together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import pandas as pd

from data_export.dataset import columns
from data_export.dataset.columns import Column
from data_export.dataset.stored import BULKY, DTYPES, LIGHT_CALLS, Stored, light_calls, typed_frame
from data_export.dataset.writer import CODEBOOK
from data_export.errors import SeatlabError, suggest

_STANDARD = {"seats": columns.SEATS, "sessions": columns.SESSIONS, "decisions": columns.DECISIONS}


def load(
    *folders: str | Path, same_meaning: Collection[str] = (), analysis: Mapping[str, Any] | None = None
) -> "Data":
    """Each of `folders` is a dataset's folder, or a zip made by `seatlab export`.

    Columns in `same_meaning` pool even though the codebooks describe them in different words.
    `analysis` takes the place of the studies' [analysis] tables.
    """
    if not folders:
        raise SeatlabError("Name at least one dataset's folder.")
    paths = [Path(folder).expanduser().resolve() for folder in folders]
    for path, count in Counter(paths).items():
        if count > 1:
            raise SeatlabError(f"{path} is named twice, which would count its data twice. Name it once.")
    datasets = dict(zip(_names(paths), map(Stored, paths), strict=True))
    _refuse_repeated_sessions(datasets.values())
    return Data(datasets, same_meaning, analysis)


class Data:
    """Every frame begins with `dataset`. A session is identified by `dataset` and `session` together."""

    def __init__(
        self,
        datasets: Mapping[str, Stored],
        same_meaning: Collection[str],
        analysis: Mapping[str, Any] | None = None,
    ) -> None:
        self._datasets, self.analysis = datasets, analysis
        self._derived: dict[Hashable, pd.DataFrame] = {}
        self.manifests: dict[str, dict[str, Any]] = {name: each.manifest for name, each in datasets.items()}
        tables = dict.fromkeys([*_STANDARD, *(name for each in datasets.values() for name in each.columns)])
        self.apps = [name for name in tables if name not in (*_STANDARD, *columns.SIDE_TABLES)]
        self._columns = {name: _pooled_columns(name, datasets.values(), same_meaning) for name in tables}
        self._frames = {name: self._pooled(name) for name in tables}
        self.seats, self.sessions, self.decisions = (self._frames[name] for name in _STANDARD)

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self:
            raise SeatlabError(f'These data have no table "{table}". {suggest(table, self._frames)}')
        return self._frames[table]

    def __contains__(self, table: str) -> bool:
        return table in self._frames

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(frame):,} rows" for name, frame in self._frames.items())
        return f"<Data of {', '.join(self.manifests)}; {sizes}>"

    @cached_property
    def codebook(self) -> pd.DataFrame:
        """The columns of the pooled frames, by table."""
        tables = (self._columns | {"calls": columns.CALLS}).items()
        rows = [row for name, own in tables for row in columns.codebook_rows(name, [columns.DATASET, *own])]
        return typed_frame(rows, CODEBOOK)

    @cached_property
    def light_calls(self) -> pd.DataFrame:
        """One row for each model request, without its messages."""
        return _stack({name: light_calls(each) for name, each in self._datasets.items()}, LIGHT_CALLS)

    @cached_property
    def calls(self) -> pd.DataFrame:
        """`light_calls` with the bulky columns, such as `messages`: the list of every role and content."""
        bulky: dict[str, list[Any]] = {name: [] for name in BULKY}
        for each in self._datasets.values():
            for call in each.whole_calls():
                for name, values in bulky.items():
                    values.append(call.get(name))
        return self.light_calls.assign(**{name: pd.Series(bulky[name], dtype=object) for name in BULKY})

    def stored_calls(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each line of each calls.jsonl, with its dataset."""
        return ((name, call) for name, each in self._datasets.items() for call in each.calls())

    def _pooled(self, table: str) -> pd.DataFrame:
        types = {column.name: column.type for column in self._columns[table]}
        frames = {}
        for name, dataset in self._datasets.items():
            try:
                if table in dataset.columns:
                    frames[name] = dataset.frame(table, types)
            except ValueError as error:
                raise SeatlabError(
                    f"{dataset.path / table}.csv has a value that does not fit its column ({error}). "
                    "Load the datasets one at a time."
                ) from None
        return _stack(frames, self._columns[table])


def once(derive: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
    """For a frame that several analyses derive from the same data. Each gets its own copy."""

    @wraps(derive)
    def remembered(data: Data, *names: str) -> pd.DataFrame:
        if (derive, names) not in data._derived:
            data._derived[derive, names] = derive(data, *names)
        return data._derived[derive, names].copy()

    return remembered


def _stack(frames: Mapping[str, pd.DataFrame], own: list[Column]) -> pd.DataFrame:
    own = [columns.DATASET, *own]
    parts = [frame.assign(dataset=name) for name, frame in frames.items()]
    stacked = pd.concat([typed_frame([], own), *parts], ignore_index=True)
    return stacked.astype({column.name: DTYPES[column.type] for column in own})


def _names(paths: list[Path]) -> list[str]:
    """Each folder's name, with as many of its parents as tell it from the others."""
    plain = [path.name if path.is_dir() else path.stem for path in paths]

    def name(path: Path, own: str) -> str:
        if plain.count(own) == 1:
            return own
        others = [other for other in paths if other != path]
        depth = 1
        while any(other.parts[-depth:] == path.parts[-depth:] for other in others):
            depth += 1
        return Path(*path.parts[-depth:]).as_posix()

    return list(map(name, paths, plain))


def _refuse_repeated_sessions(datasets: Collection[Stored]) -> None:
    """Runs of one study share their sessions' names, so a session is told by where it was played too."""
    seen: dict[tuple[str, str], Stored] = {}
    for dataset in datasets if len(datasets) > 1 else ():
        origin = dataset.manifest.get("id") or str(dataset.manifest["files"])
        for session in dataset.frame("seats")["session"].unique():
            if (first := seen.setdefault((origin, session), dataset)) is not dataset:
                raise SeatlabError(
                    f"{first.path} and {dataset.path} both hold the session {session}, from the same run or "
                    "recording, which would count twice. Load only one of them."
                )


def _pooled_columns(table: str, datasets: Collection[Stored], same_meaning: Collection[str]) -> list[Column]:
    standard = {column.name for column in _STANDARD.get(table, [*columns.ROUNDS, columns.PAYOFF])}
    versions: dict[str, list[tuple[Stored, Column]]] = defaultdict(list)
    for dataset in datasets:
        for column in dataset.columns.get(table, ()):
            versions[column.name].append((dataset, column))
    pooled = []
    for name, found in versions.items():
        # An import that did not know the app has guessed the type from the values, and knows no meaning.
        sure = [(d, c) for d, c in found if name not in d.manifest.get("guessed", {}).get(table, ())]
        for dataset, column in sure[1:]:
            _refuse_conflict(table, sure[0], (dataset, column), name in standard or name in same_meaning)
        types = {column.type for _, column in sure or found}
        widest = next(kind for kind in ("text", "number", "integer", "boolean") if kind in types)
        pooled.append(replace((sure or found)[0][1], type=widest))
    return pooled or _STANDARD[table]


def _refuse_conflict(
    table: str, one: tuple[Stored, Column], other: tuple[Stored, Column], same: bool
) -> None:
    (first, a), (second, b) = one, other
    start = f'{first.path} and {second.path} do not pool: in {table}.csv, "{a.name}"'
    if a.type != b.type and {a.type, b.type} != {"integer", "number"}:
        raise SeatlabError(f"{start} is {a.type} in one and {b.type} in the other. Load them one at a time.")
    if a.meaning != b.meaning and not same:
        raise SeatlabError(
            f'{start} means "{a.meaning}" in one and "{b.meaning}" in the other. Load them one at a time or, '
            f'if only the words differ, with load(..., same_meaning=["{a.name}"]).'
        )
