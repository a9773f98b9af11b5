"""The Python interface. Each command of the command line is one of these functions.

They import what they need when called: oTree must first learn which project to load.
"""

import asyncio
import secrets
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from data_export.errors import SeatlabError
from data_export.files import read_toml, typed_path
from seatlab.bridge.startup import load_project
from seatlab.errors import DatasetIncomplete, SeatsFailed
from seatlab.runs.blocking import run_blocking
from seatlab.storage.folder import Folder, lab_seed

if TYPE_CHECKING:
    from seatlab.runs.estimate import Estimate
    from seatlab.runs.results import RunResult
    from seatlab.study.load import Study

StudySource = str | Path | Mapping[str, Any]


class Overrides(TypedDict, total=False):
    model: str | Sequence[str]  # for every model seat; several make a factor
    changes: Mapping[str, Any]  # by key, as `--set` takes them
    only: str | Sequence[str]  # patterns that pick cells
    scale: float  # the share of each cell's sessions to play


def _load(study: StudySource, overrides: Overrides, lab_seed: int | None = None) -> "Study":
    for name in overrides.keys() - Overrides.__annotations__.keys():
        raise SeatlabError(f'There is no argument "{name}". A setting goes in changes={{"{name}": ...}}.')
    load_project()
    from seatlab.study.load import load_study

    return load_study(study, **overrides, lab_seed=lab_seed)


def check(study: StudySource, *, out: str | Path | None = None, **overrides: Unpack[Overrides]) -> "Estimate":
    """Validate a study and estimate its calls, tokens and cost, without calling any model.

    `out` is the folder of a slice that has been run, whose measured tokens then correct the estimate.
    """
    loaded = _load(study, overrides)
    from seatlab.runs.estimate import estimate
    from seatlab.storage.folder import Folder

    return run_blocking(estimate(loaded, Folder(out) if out else None))


def run(
    study: StudySource,
    out: str | Path,
    *,
    quiet: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    accept_changes: bool = False,
    **overrides: Unpack[Overrides],
) -> "RunResult":
    """Play a study that has no human seat, or continue it, and write its dataset to `out`.

    With `accept_changes`, finished sessions stay and the rest are played under a changed study or app.
    """
    loaded = _load(study, overrides)
    from seatlab.runs.pilot import run_pilot

    result = run_blocking(
        run_pilot(loaded, Folder(out), quiet=quiet, workers=workers, ray=ray, accept_changes=accept_changes)
    )
    if lacks := Folder(out).lacks:
        warnings.warn("\n".join(lacks), DatasetIncomplete, stacklevel=2)
    if result.failures:
        warnings.warn(result.describe_failures(), SeatsFailed, stacklevel=2)
    return result


def reproduce(folder: str | Path, out: str | Path, *, quiet: bool = False) -> "RunResult":
    """Play a finished run again from its journals, with no model, and check that its tables are the same."""
    load_project()
    from seatlab.runs.reproduce import reproduce_run

    return run_blocking(reproduce_run(Folder(folder), Folder(out), quiet=quiet))


def serve(
    study: StudySource | None = None,
    out: str | Path = "lab-data",
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    url: str | None = None,
    accept_changes: bool = False,
    **overrides: Unpack[Overrides],
) -> None:
    """Run the lab server until it is interrupted. `url` is its public address behind a proxy."""
    folder = Folder(out)
    resumed = folder.in_use and folder.secrets_file.exists()
    secret_key = folder.secret("secret_key") if resumed else secrets.token_urlsafe(32)
    load_project(secret_key)
    if study is None and any(value for key, value in overrides.items() if (key, value) != ("scale", 1)):
        raise SeatlabError("--model, --set, --only and --scale change a study. Name one to serve.")
    loaded = None if study is None else _load(study, overrides, lab_seed(secret_key))
    from seatlab.lab.announce import announce
    from seatlab.lab.server import serving

    async def serve_for_ever() -> None:
        async with serving(
            loaded,
            folder,
            host=host,
            port=port,
            url=url,
            secret_key=secret_key,
            accept_changes=accept_changes,
        ) as started:
            announce(started, host)
            await asyncio.Event().wait()

    run_blocking(serve_for_ever())


def demo(
    model: str | None = None, out: str | Path | None = None, *, port: int = 0, browser: bool = False
) -> Path:
    """A short Flip a Coin or Vote for you and two model seats. Returns the dataset's folder."""
    load_project(built_in=True)
    from seatlab.lab.demo import play_demo

    return run_blocking(play_demo(model, out, port, browser))


def join(
    links: Sequence[str],
    agent: str,
    out: str | Path = "joined",
    *,
    seats: int = 1,
    changes: Mapping[str, Any] | None = None,
    budget_usd: float | None = None,
) -> "RunResult":
    """Fill seats on somebody else's oTree server: `seats` of them for each session-wide or room link."""
    load_project()
    from seatlab.runs.join import join_seats

    table = {**(changes or {}), "agent": agent}
    result = run_blocking(
        join_seats([links] if isinstance(links, str) else links, table, seats, Folder(out), budget_usd)
    )
    if result.failures:
        warnings.warn(result.describe_failures(), SeatsFailed, stacklevel=2)
    return result


def report(
    *folders: str | Path,
    out: str | Path,
    analysis: str | Path | Mapping[str, Any] | None = None,
    papers: str | Sequence[str] = (),
) -> Path:
    """Analyse datasets together. Returns the page, which lies in `out` with its tables and figures.

    `analysis` is a study file whose [analysis] table takes the place of the recorded ones, or such a table.
    """
    from data_export.report import write_report

    if isinstance(analysis, str | Path):
        table = read_toml(typed_path(analysis)).get("analysis")
        if not isinstance(table, dict):
            raise SeatlabError(f"{analysis} has no [analysis] table.")
        analysis = table
    papers = [papers] if isinstance(papers, str) else papers
    return write_report([typed_path(folder) for folder in folders], typed_path(out), analysis, papers)
