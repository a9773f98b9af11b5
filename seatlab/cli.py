"""The command line: a thin layer over the functions in `seatlab`."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import tomllib
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

import seatlab
from data_export.errors import SeatlabError
from seatlab.errors import DatasetIncomplete, SeatsFailed, explain

if TYPE_CHECKING:
    from seatlab.api import Overrides
    from seatlab.runs.results import RunResult

app = App(
    name="seatlab",
    help="oTree experiments in which people, language models and scripted strategies share the seats.",
    default_parameter=Parameter(negative=()),
    help_format="markdown",
    suppress_keyboard_interrupt=False,
)

_OPEN_FILES = 10_240  # the most that every macOS grants

Assignments = Annotated[list[str], Parameter(name="--set", show_default=False)]


@Parameter(name="*")
@dataclass(kw_only=True)
class StudyOptions:
    model: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    "The model for every model seat, such as openai:MODEL or local:HF_NAME. Repeat it to compare models."
    assignments: Assignments = field(default_factory=list)
    "KEY=VALUE, in place of what the study says. May be repeated."
    only: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    "Only the cells that match, such as temperature=0 or run1*. May be repeated."
    scale: float = 1
    "The share of each cell's sessions to play, such as 0.1 for a first slice."

    def overrides(self) -> "Overrides":
        return {
            "model": self.model,
            "changes": _changes(self.assignments),
            "only": self.only,
            "scale": self.scale,
        }


def _changes(assignments: list[str]) -> dict[str, Any]:
    from data_export.files import parse_toml  # `--help` need not wait for the readers' libraries

    changes = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not equals or not key:
            raise SeatlabError(f'--set needs KEY=VALUE, such as --set rounds=6, not "{assignment}".')
        try:
            value = text.lower() if text in ("True", "False") else text
            changes[key] = parse_toml(f"v = {value}", f"--set {key:.60}")["v"]
        except tomllib.TOMLDecodeError:
            changes[key] = text  # shells strip the quotes from text
    return changes


def _exit_status(result: "RunResult") -> int:
    lacking = _announce_dataset(result.folder)
    if result.failures:
        print(result.describe_failures(), file=sys.stderr)
    return 1 if result.failures else lacking


def _announce_dataset(path: Path) -> int:
    """The exit status is 1 if it lacks something."""
    from seatlab.storage.folder import Folder

    print(f"The dataset is in {path}")
    lacks = Folder(path).lacks
    for sentence in lacks:
        print(f"Warning: {sentence}", file=sys.stderr)
    return 1 if lacks else 0


@app.command(sort_key=1)
def demo(
    *, model: str | None = None, out: Path | None = None, port: int = 0, no_browser: bool = False
) -> None:
    """Play a short Flip a Coin or Vote in your browser, beside two model seats.

    Example: `seatlab demo --model openai:MODEL`

    Args:
        model: The bots' model. Default: SEATLAB_MODEL, else a small embedded one.
        out: The folder for the data. Default: a new one here.
        port: The server's port; 0 takes a free one.
        no_browser: Only print the link.
    """
    seatlab.demo(model, out, port=port, browser=sys.stdout.isatty() and not no_browser)


@app.command(sort_key=3)
def check(study: str, /, *, out: Path | None = None, options: StudyOptions | None = None) -> None:
    """Validate a study, show its first prompt, and estimate calls, tokens and cost. It calls no model.

    Example: `seatlab check study.toml --model openai:MODEL`

    Args:
        study: A study file, or the name of a preset.
        out: The folder of a slice that has been run. Its measured tokens then correct the estimate.
    """
    print(seatlab.check(study, out=out, **(options or StudyOptions()).overrides()))


@app.command(sort_key=4)
def run(
    study: str,
    /,
    *,
    out: Path,
    workers: int | None = None,
    ray: str | None = None,
    accept_changes: bool = False,
    options: StudyOptions | None = None,
) -> int:
    """Play a study that has no human seat. The same command again resumes it.

    Example: `seatlab run study.toml --out runs/pilot`

    Args:
        study: A study file, or the name of a preset.
        out: The folder for the dataset.
        workers: How many processes play sessions. Default: as many as pay off.
        ray: The address of a Ray cluster whose nodes play sessions too, such as auto or HOST:6379.
        accept_changes: Keep the finished sessions, and play the rest under a changed study or app.
    """
    gc.set_threshold(1_000_000)  # until play begins: imports make many objects and little garbage
    return _exit_status(
        seatlab.run(
            study,
            out,
            workers=workers,
            ray=ray,
            accept_changes=accept_changes,
            **(options or StudyOptions()).overrides(),
        )
    )


@app.command(sort_key=5)
def serve(
    study: str | None = None,
    /,
    *,
    out: Path = Path("lab-data"),
    port: int = 8000,
    host: str = "127.0.0.1",
    url: str | None = None,
    accept_changes: bool = False,
    options: StudyOptions | None = None,
) -> None:
    """Start the lab server and its console. The same command again resumes its sessions.

    Example: `seatlab serve class.toml --out runs/monday --host 0.0.0.0`

    Args:
        study: A study file or preset whose sessions to open. Without one, start it from the console.
        out: The folder for the dataset, the links and the payment file.
        port: The server's port.
        host: The address to listen on; 0.0.0.0 lets the room connect.
        url: The public address, if a proxy stands before the server.
        accept_changes: Keep the sessions that people have opened, and remake the rest from a changed study.
    """
    try:
        seatlab.serve(
            study,
            out,
            port=port,
            host=host,
            url=url,
            accept_changes=accept_changes,
            **(options or StudyOptions()).overrides(),
        )
    except KeyboardInterrupt:
        print("Stopped.", end=" ")
        _announce_dataset(out.resolve())


@app.command(sort_key=6)
def join(
    *links: str,
    agent: str,
    out: Path = Path("joined"),
    seats: int = 1,
    assignments: Assignments | None = None,
    budget_usd: float | None = None,
) -> int:
    """Fill seats on somebody else's oTree server. The same command again resumes them.

    Example: `seatlab join http://localhost:8000/join/CODE --agent openai:MODEL --seats 2`

    Args:
        links: Participant, session-wide or room links.
        agent: Who plays, such as openai:MODEL or scripted:random.
        out: The folder for the journal and the bots' decisions.
        seats: How many seats to take from each session-wide or room link.
        assignments: KEY=VALUE, a seat setting such as temperature=0.5. May be repeated.
        budget_usd: The most to spend.
    """
    changes = _changes(assignments or [])
    return _exit_status(seatlab.join(links, agent, out, seats=seats, changes=changes, budget_usd=budget_usd))


@app.command(sort_key=7)
def export(
    folder: Path,
    /,
    *,
    formats: Annotated[list[str] | None, Parameter(name="--format")] = None,
    zip_to: Annotated[Path | None, Parameter(name="--zip")] = None,
) -> int:
    """Refresh a folder's dataset from its database, also while a session runs.

    Example: `seatlab export runs/monday --format stata --zip monday.zip`

    Args:
        folder: The --out folder of an earlier command.
        formats: Also write it as parquet, xlsx or stata. May be repeated.
        zip_to: Also pack the files that may be shared: no database, links, labels or secrets.
    """
    return _announce_dataset(seatlab.export(folder, formats=formats or (), zip_to=zip_to))


@app.command(name="import", sort_key=8)
def import_files(file: Path, /, *more: Path, out: Path, app: str | None = None) -> None:
    """Turn the 2021 lab file, or oTree's own exports, into a dataset.

    Example: `seatlab import all_apps_wide.csv PageTimes.csv --out runs/spring`

    Args:
        file: A CSV, Excel or Stata file.
        more: Further exports of the same sessions, such as their page times.
        out: A new folder for the dataset.
        app: The app of a per-app export, if the file's name does not say.
    """
    print(seatlab.import_files(file, *more, out=out, app=app).describe())


@app.command(sort_key=9)
def report(
    folder: Path, /, *more: Path, out: Path, analysis: Path | None = None, paper: list[str] | None = None
) -> None:
    """Analyse one or more datasets together, in one offline page with its tables and figures.

    Example: `seatlab report runs/pilot runs/monday --out report`

    Args:
        folder: A dataset's folder or zip.
        more: Further datasets.
        out: The folder for index.html, tables and figures.
        analysis: A study file whose analysis table takes the place of the one that was run.
        paper: Also show this paper's own tables, such as thesis.
    """
    print(f"The report is {seatlab.report(folder, *more, out=out, analysis=analysis, papers=paper or ())}")


@app.command(sort_key=2)
def init(folder: Path, /, *, game: str | None = None, name: str | None = None) -> None:
    """Make a lab folder with settings, example studies and generated secrets, or copy a game into one.

    Example: `seatlab init my-lab`

    Args:
        folder: A new folder. With --game, it may be a lab folder already.
        game: A built-in config whose app is copied, for you to edit.
        name: The copy's config and study. Its app is NAME_app. The default is my_GAME.
    """
    from seatlab.starter import copy_name

    made, study = seatlab.init(folder, game, name), copy_name(game, name) if game else "scripted"
    where = f"{made / study}_app. In {made.name}" if game else f"{made}. In it"
    print(f"Made {where}, try: seatlab run studies/{study}.toml --out runs/{study}")


@app.command(sort_key=10)
def reproduce(folder: Path, /, *, out: Path) -> None:
    """Play a finished run again from its journals, with no model, and check that its tables are the same.

    Example: `seatlab reproduce runs/pilot --out runs/again`

    Args:
        folder: The --out folder of `run`.
        out: A new folder.
    """
    result = seatlab.reproduce(folder, out)
    print(
        f"Every table is the same, timings apart. The dataset is in {result.folder}", *result.notes, sep="\n"
    )


@app.command(sort_key=2)
def presets() -> None:
    """List the studies that come with Seatlab. `check`, `run` and `serve` take them by name.

    Example: `seatlab presets`
    """
    from seatlab.study.presets import FOLDER, presets

    width = max(map(len, presets())) + 2
    print(
        *(f"{name:{width}}{about}" for name, about in presets().items()),
        f"\nTheir files are in {FOLDER}",
        sep="\n",
    )


def _skip_last_collection() -> None:
    """Freeing all objects at exit takes a fifth of a small run. Only a file that is still open needs it."""
    gc.unfreeze()
    writers = {io.BufferedWriter, io.BufferedRandom}
    files = [each for each in gc.get_objects() if type(each) in writers and each.raw and not each.closed]
    if all(getattr(file, "name", None) in ("<stdout>", "<stderr>") for file in files):
        gc.freeze()


def _prepare_process() -> None:
    atexit.register(_skip_last_collection)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    for printed_instead in (SeatsFailed, DatasetIncomplete):
        warnings.filterwarnings("ignore", category=printed_instead)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for background jobs
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it lacks most characters
        sys.stdout.reconfigure(errors="backslashreplace")
        os.environ["PYTHONIOENCODING"] = f"{sys.stdout.encoding}:backslashreplace"  # for workers
    if sys.platform != "win32":
        import resource

        # macOS starts with 256, and each browser, model request and journal takes one.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < _OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES), hard))


def main() -> None:
    _prepare_process()
    try:
        app()
    except BrokenPipeError:  # as in `seatlab presets | head`
        sys.exit(1)
    except Exception as error:
        if message := explain(error):
            sys.exit(f"Error: {message}")
        raise
    except KeyboardInterrupt:
        print("Stopped. Nothing is lost: the same command continues.", file=sys.stderr)
        sys.exit(130)
