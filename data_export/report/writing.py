"""From datasets to the report's files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from data_export.analysis import plan
from data_export.dataset.pooling import Data, load
from data_export.dataset.writing import whole_path
from data_export.errors import SeatlabError, suggest
from data_export.exhibits import words
from data_export.exhibits.content import Figure, Section, Table
from data_export.game_rules import MARKS
from data_export.report import forms, general, methods, notices, page, transcripts

_WRITTEN = ".report-files.json"


def write_report(
    folders: Sequence[str | Path] | str | Path,
    out: str | Path,
    analysis: Mapping[str, Any] | None = None,
    papers: Sequence[str] = (),
) -> Path:
    """Writes `out`/index.html, whose path it returns, with tables/ and figures/ beside it.

    `analysis` takes the place of the studies' [analysis] tables, and `papers` adds those papers' tables.
    """
    paths = [Path(each).expanduser() for each in ([folders] if isinstance(folders, str | Path) else folders)]
    data, out = load(*paths, analysis=analysis), Path(out).expanduser()
    if analysis is not None:
        for problem in notices.unused(data):
            raise SeatlabError(problem)
    if papers:
        declared = plan.of(data)
        data.analysis = declared.model_dump() | {"papers": [*declared.papers, *papers]}
    check_papers(plan.of(data).papers)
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
    title, warnings = words.listed(data.manifests), list(notices.notices(data))
    files["index.html"] = page.render(title, notices.facts(data), warnings, plan.timing(data), parts).encode()
    _remove_earlier(out, files)
    for name, content in ({_WRITTEN: json.dumps(list(files)).encode()} | files).items():
        with whole_path(out / name) as scratch:
            scratch.write_bytes(content)
    return out / "index.html"


def _sections(data: Data, folders: dict[str, Path]) -> list[Section]:
    modules = [module for module in _section_modules() if any(app in data.apps for app in module.APPS)]
    games = [
        *general.own_designs(data),
        *(section for module in modules for section in module.sections(data)),
    ]
    games += general.other_apps(data, [app for module in modules for app in module.APPS if app in data.apps])
    rest = [general.data_quality(data), general.cost(data), transcripts.section(data, folders)]
    return [*games, *rest, methods.section(data, games)]


def _section_modules() -> list[ModuleType]:
    """Each has `APPS`, the tables that it covers, the names of its `PAPERS`, and `sections(data)`."""
    found = sorted(Path(plan.__file__).parent.glob("*/section.py"))
    return [import_module(f"{plan.__package__}.{path.parent.name}.section") for path in found]


def check_papers(names: Sequence[str]) -> None:
    known = [paper for module in _section_modules() for paper in module.PAPERS] if names else []
    for name in (name for name in names if name not in known):
        raise SeatlabError(f'There are no tables of a paper "{name}". {suggest(name, known)}')


def _files(parts: Sequence[Section]) -> Iterator[tuple[str, bytes]]:
    for block in (block for section in parts for block in section.blocks):
        if isinstance(block, Table):
            yield from ((f"tables/{block.name}.{ending}", own) for ending, own in forms.files(block).items())
        elif isinstance(block, Figure):
            yield from (
                (f"figures/{block.name}.{ending}", own) for ending, own in block.drawing.files.items()
            )


def _remove_earlier(out: Path, files: dict[str, bytes]) -> None:
    """A table of an earlier report in this folder must not pass for one of today's. Other files stay."""
    earlier = json.loads((out / _WRITTEN).read_text("utf-8")) if (out / _WRITTEN).exists() else []
    for path in [*out.glob("tables/*"), *out.glob("figures/*")]:
        if (name := path.relative_to(out).as_posix()) in earlier and name not in files:
            path.unlink()
