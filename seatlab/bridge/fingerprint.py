"""A digest of each part that decides what pages and prompts say. Sessions store them as `versions`."""

import functools
import hashlib
import json
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from numbers import Number
from pathlib import Path

from seatlab.bridge import catalog
from seatlab.bridge.named_files import files_in, named_by

PAGES, PROMPTS, STATIC = "seatlab.pages", "seatlab.prompts", "_static"

_ROOT = Path(__file__).resolve().parents[2]
_PAGE_PARTS = ("seatlab/kit", "seatlab/bridge", "seatlab/project.py", "_static", "seatlab/_static")
_NOT_IN_PROMPTS = {"providers", "journal", "http.py"}
_CODE = {".py", ".html", ".toml"}
_LARGEST_TEXT = 2**22  # bytes
# These reach no page. A session config's values are compared one by one, with the study's.
_IDLE_SETTING = re.compile(
    r"SECRET|PASSWORD|(API|ACCESS|REST)_KEY|_TOKEN$|_APPS$"
    r"|^(ADMIN_|AUTH_|DATABASE|DEBUG$|DEMO_|ROOMS$|ROOM_DEFAULTS$|SESSION_CONFIG)"
)


def versions(apps: Iterable[str]) -> dict[str, str]:
    """As this process first found them."""
    found: dict[str, str] = {}
    for app in apps:
        found |= _of_app(app)
    return found | _shared()


def for_workers(apps: Iterable[str]) -> dict[str, str]:
    """Workers use the coordinator's own _static or a copy of it, and an app may draw its charts there."""
    found = versions(apps) | {"Seatlab": metadata.version("seatlab")}
    return {name: digest for name, digest in found.items() if name != STATIC}


@functools.cache
def _of_app(app: str) -> dict[str, str]:
    folder, project = catalog.app_folder(app), _project()
    code = [path for path in files_in(folder) if path.suffix in _CODE and path.name != "tests.py"]
    found = {app: _digest(code)}
    if project and folder.is_relative_to(project):
        for path in sorted({*named_by(code, project), *folder.glob("static")}):
            is_covered = path.is_relative_to(project / STATIC) or path == folder
            if not is_covered:
                name = path.relative_to(project).as_posix() if path.is_relative_to(project) else path.name
                found[f"{name}/" if path.is_dir() else name] = _digest(files_in(path))
    return found


@functools.cache
def _shared() -> dict[str, str]:
    pages = [path for part in _PAGE_PARTS for path in files_in(_ROOT / part)]
    prompts = [
        path
        for path in files_in(_ROOT / "llm_bots")
        if not _NOT_IN_PROMPTS & set(path.relative_to(_ROOT).parts)
    ]
    found = {PAGES: _digest(pages, metadata.version("otree")), PROMPTS: _digest(prompts)}
    if project := _project():
        found["settings.py"] = _digest([], _settings())
        found |= {name: _digest(files_in(project / name)) for name in ("_templates", STATIC)}
    return found


def _project() -> Path | None:
    settings = sys.modules["settings"]
    return Path(str(settings.__file__)).parent if settings.__name__ == "settings" else None


def _settings() -> str:
    """Their values, so that a new comment, room or password changes nothing."""
    values = vars(sys.modules["settings"]).items()
    plain = {
        name: repr(value)
        for name, value in values
        if name.isupper() and not _IDLE_SETTING.search(name) and _is_plain(value)
    }
    return json.dumps(plain, sort_keys=True)


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return "app_sequence" not in value and all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | Number)


def _digest(files: list[Path], more: str = "") -> str:
    """Line ends do not count, since Git changes them on Windows."""
    digest = hashlib.sha256(more.encode())
    for path in files:
        if path.stat().st_size <= _LARGEST_TEXT:
            digest.update(b"\n".join(path.read_bytes().splitlines()))
        else:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
