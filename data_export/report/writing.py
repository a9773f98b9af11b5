"""From datasets to the report's files."""

import json
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd

from data_export import analysis
from data_export.dataset.cells import inert
from data_export.dataset.pooling import Data, load
from data_export.dataset.writing import whole_file
from data_export.errors import SeatlabError
from data_export.exhibits import words
from data_export.exhibits.content import Figure, Section, Table
from data_export.game_rules import MARKS
from data_export.report import general, methods, page, transcripts

_WRITTEN = ".report-files.json"
_KINDS = {"human": ("person", "people"), "llm": ("model seat", ""), "scripted": ("scripted seat", "")}


def write_report(folders: Sequence[str | Path] | str | Path, out: str | Path) -> Path:
    """Writes `out`/index.html, whose path it returns, with tables/*.csv and figures/*.svg beside it."""
    paths = [Path(each).expanduser() for each in ([folders] if isinstance(folders, str | Path) else folders)]
    data, out = load(*paths), Path(out).expanduser()
    if (out / "index.html").exists() and not (out / _WRITTEN).exists():
        raise SeatlabError(
            f"{out / 'index.html'} is no report and would be overwritten. Choose another --out."
        )
    for app in (app for app in MARKS if app in data and f"{app}_rounds" in data):
        raise SeatlabError(
            f"These data have both the built-in {app} and another. Report on them one at a time."
        )
    try:
        for name in ("tables", "figures"):
            (out / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SeatlabError(
            f"Cannot make the folder {out} ({error.strerror}). Choose another --out."
        ) from None
    parts = _sections(data, dict(zip(data.manifests, paths, strict=True)))
    files = dict(_files(parts))
    files["index.html"] = page.render(
        words.listed(data.manifests), _facts(data), general.notices(data), parts
    )
    _remove_earlier(out, files)
    for name, text in ({_WRITTEN: json.dumps(list(files))} | files).items():
        with whole_file(out / name) as file:
            file.write(text)
    return out / "index.html"


def _sections(data: Data, folders: dict[str, Path]) -> list[Section]:
    modules = [module for module in _section_modules() if any(app in data.apps for app in module.APPS)]
    games = [section for module in modules for section in module.sections(data)]
    games += general.other_apps(data, [app for module in modules for app in module.APPS if app in data.apps])
    rest = [general.data_quality(data), general.cost(data), transcripts.section(data, folders)]
    return [*games, *rest, methods.section(data, games)]


def _section_modules() -> list[ModuleType]:
    """Each has `APPS`, the tables that it covers, and `sections(data)`."""
    found = sorted(Path(analysis.__file__).parent.glob("*/section.py"))
    return [import_module(f"{analysis.__name__}.{path.parent.name}.section") for path in found]


def _facts(data: Data) -> list[str]:
    kinds = data.seats["seat_kind"].value_counts()
    exported = max(manifest["exported"] for manifest in data.manifests.values())
    return [
        words.count(len(data.seats[["dataset", "session"]].drop_duplicates()), "session"),
        *(words.count(kinds[kind], *nouns) for kind, nouns in _KINDS.items() if kind in kinds),
        words.count(len(data.decisions), "answer"),
        f"exported {exported[:10]}",
    ]


def _files(parts: Sequence[Section]) -> Iterator[tuple[str, str]]:
    for block in (block for section in parts for block in section.blocks):
        if isinstance(block, Table) and len(block.data.columns):
            yield block.path, _csv(block.data)
        elif isinstance(block, Figure) and block.svg:
            yield block.path, block.svg


def _csv(frame: pd.DataFrame) -> str:
    """As in a dataset: booleans are 0 and 1, and text is never a formula."""
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(["bool", "boolean"]), "Int64"))
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map(lambda value: inert(value) if isinstance(value, str) else value)
    return frame.to_csv(index=False, float_format="%.10g", lineterminator="\r\n")


def _remove_earlier(out: Path, files: dict[str, str]) -> None:
    """A table of an earlier report in this folder must not pass for one of today's. Other files stay."""
    earlier = json.loads((out / _WRITTEN).read_text("utf-8")) if (out / _WRITTEN).exists() else []
    for path in [*out.glob("tables/*.csv"), *out.glob("figures/*.svg")]:
        if (name := path.relative_to(out).as_posix()) in earlier and name not in files:
            path.unlink()
