"""Load an oTree project into this process, with safe settings and without touching the working folder."""

import contextlib
import functools
import gc
import importlib
import importlib.util
import logging
import secrets
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path

from data_export.errors import SeatlabError
from seatlab.bridge import environment
from seatlab.errors import describe
from seatlab.kit.configs import own_in_place_of_built_in

INSTALL_ROOT = Path(__file__).resolve().parents[2]

_MEND = "Mend that and start again, or change to a folder without a settings.py for the built-in games."

_loaded: list[Path | None] = []


def find_project() -> Path | None:
    """The working folder if it holds oTree settings of its own; None stands for the built-in games."""
    folder = Path.cwd().resolve()
    file = folder / "settings.py"
    if not file.is_file():
        return None
    source = file.read_bytes()
    if folder == INSTALL_ROOT:
        return folder if _adds_settings(source) else None
    is_otree = b"SESSION_CONFIGS" in source or b"seatlab" in source or (folder / "_static").is_dir()
    return folder if is_otree else None


def _adds_settings(source: bytes) -> bool:
    """Whether somebody has added to the checkout's own settings.py."""
    lines = (line.strip() for line in source.splitlines())
    return any(line and not line.startswith((b'"""', b"#", b"from seatlab.project ")) for line in lines)


def load_project(secret_key: str | None = None, *, built_in: bool = False) -> None:
    """Import the project and patch oTree, once. `secret_key` signs the links of rooms with secure URLs."""
    project = None if built_in else find_project()
    if _loaded:
        if _loaded[0] != project:
            raise SeatlabError(
                f"This Python process has already loaded {_loaded[0] or 'the built-in games'}, and oTree "
                "holds one project at a time. Restart Python to use another."
            )
        return
    try:
        with _logging_kept(), _no_garbage_collection(), _no_printed_traceback():
            _import_otree(project, secret_key or secrets.token_urlsafe(32))
    except (SystemExit, Exception) as error:
        raise SeatlabError(f"The oTree project does not load: {describe(error)}. {_MEND}") from error
    _loaded.append(project)


def _import_otree(project: Path | None, secret_key: str) -> None:
    if project is None:
        sys.modules["settings"] = importlib.import_module("seatlab.project")
    search_path = list(sys.path)
    sys.path.insert(0, str(project or INSTALL_ROOT))
    from otree import settings

    if project is None:
        sys.path[:] = search_path  # oTree adds the working folder, whose files could shadow our apps
    settings.DEBUG = False  # debug pages print other players' private values
    settings.RUN_BY_SEATLAB = True
    settings.SESSION_CONFIGS = own_in_place_of_built_in(settings.SESSION_CONFIGS)
    settings.AUTH_LEVEL = "STUDY"
    settings.SECRET_KEY = secret_key
    settings.ADMIN_USERNAME = getattr(settings, "ADMIN_USERNAME", "") or "admin"
    settings.ADMIN_PASSWORD = secret_key  # never empty; a server sets the real one

    import otree.common
    import otree.main

    otree.common.is_noself = _is_single_file_app
    otree.main.init_i18n(settings.LANGUAGE_CODE_ISO)  # some texts are translated on import
    _import_without_working_folder()
    _find_files(project)
    otree.database.AnyModel.metadata.create_all = lambda engine: None  # each Host has its own database
    otree.main.setup()

    from seatlab.bridge import patches

    patches.apply()


def _import_without_working_folder() -> None:
    # On import oTree creates ./db.sqlite3 and insists on ./_static. Let it do both in a scratch folder.
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        environment.variable("OTREE_IN_MEMORY", "1"),
    ):
        Path("_static").mkdir()
        import otree.common2
        import otree.database

        otree.database.sqlite_disk_conn.close()
        otree.database.IN_MEMORY = False


def _find_files(project: Path | None) -> None:
    """Point oTree's relative template and static folders at the project and at this installation."""
    from otree.common2 import static_files_app
    from otree.templating.loader import ibis_loader

    root = project or INSTALL_ROOT
    ibis_loader.dirs = [*(root / folder for folder in ibis_loader.dirs), INSTALL_ROOT]
    shared = [INSTALL_ROOT / "_static", INSTALL_ROOT / "seatlab" / "_static"]  # checkout, wheel
    folders = [*(root / folder for folder in static_files_app.all_directories), *shared]
    static_files_app.all_directories = [str(folder) for folder in folders if folder.is_dir()]
    static_files_app.config_checked = True


@functools.cache
def _is_single_file_app(app: str) -> bool:
    # oTree's own test looks in the working folder, so it fails for installed apps.
    spec = importlib.util.find_spec(app)
    return bool(spec and spec.origin and b"import" in Path(spec.origin).read_bytes())


@contextlib.contextmanager
def _logging_kept() -> Iterator[None]:
    # Importing otree.main reconfigures the caller's logging.
    root = logging.getLogger()
    handlers, level = list(root.handlers), root.level
    try:
        yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)


@contextlib.contextmanager
def _no_printed_traceback() -> Iterator[None]:
    # oTree prints one for an app that does not import, and then exits.
    print_exc, traceback.print_exc = traceback.print_exc, lambda *_, **__: None
    try:
        yield
    finally:
        traceback.print_exc = print_exc


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    # Imports make many objects and little garbage.
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
