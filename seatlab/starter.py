"""`seatlab init`: a lab folder to start from, and a copy of a built-in game to edit."""

import json
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

from data_export.dataset.writing import whole_file
from data_export.errors import SeatlabError, suggest
from data_export.files import typed_path
from data_export.game_rules import GAME_FILE, built_in_apps, built_in_games
from seatlab.kit.configs import configs_of

_FILES = Path(__file__).parent / "starter_files"
# Kept under other names, so that no tool takes them for this package's own.
_REAL_NAMES = {"settings.py.txt": "settings.py", "gitignore.txt": ".gitignore"}
_IMPORTS = ("from pathlib import Path", "from seatlab.kit.configs import configs_of")
_REGISTRATION = 'SESSION_CONFIGS = [*SESSION_CONFIGS, *configs_of(Path(__file__).with_name("{app}"))]'
_STUDY = """# Your copy of a game, played at random. It needs no model and no key.
#
#     seatlab run studies/{name}.toml --out runs/{name}
config = "{name}"

[[seats]]
agent = "scripted:random"
count = {seats}
"""


def init(folder: str | Path, game: str | None = None, name: str | None = None) -> Path:
    """Make a lab folder with oTree settings, example studies and generated secrets. It overwrites nothing.

    With `game`, that built-in config is copied to the app NAME_app, with the config and the study `name`.
    The folder may then be a lab folder already.
    """
    target = typed_path(folder).resolve()
    if name is not None and game is None:
        raise SeatlabError("A name is for the copy of a game. Say which, with --game.")
    try:
        if game is None:
            _make_lab(target)
        else:
            _add_copy(target, game, copy_name(game, name))
    except OSError as error:
        raise SeatlabError(f"Cannot write to {target}: {error.strerror}. Choose another folder.") from None
    return target


def copy_name(game: str, name: str | None) -> str:
    return f"my_{game}" if name is None else name.removesuffix("_app")


def _make_lab(target: Path) -> None:
    copies = {
        source: target / source.relative_to(_FILES).with_name(_REAL_NAMES.get(source.name, source.name))
        for source in _FILES.rglob("*.*")
    }
    for path in (*copies.values(), target / "secrets.json"):
        if path.exists():
            raise SeatlabError(f"{path} exists. Choose a new folder; an oTree project needs no `init`.")
    (target / "_static").mkdir(parents=True, exist_ok=True)
    for source, path in copies.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(source.read_bytes())
    with whole_file(target / "secrets.json", private=True) as file:
        json.dump(
            {"admin_password": secrets.token_urlsafe(12), "secret_key": secrets.token_urlsafe(32)},
            file,
            indent=1,
        )


def _add_copy(target: Path, game: str, name: str) -> None:
    source, config = _original(game)
    app, study, settings = target / f"{name}_app", target / "studies" / f"{name}.toml", target / "settings.py"
    _check_name(name)
    for path in (app, study):
        if path.exists():
            raise SeatlabError(f"{path} exists. Choose another name.")
    if not settings.exists():
        _make_lab(target)
    elif b"seatlab.project" not in settings.read_bytes():
        raise SeatlabError(f"{target} is no lab folder, whose settings a copy needs. Choose a new folder.")
    _copy_app(source, app, config | {"name": name, "display_name": f"{name} ({config['display_name']})"})
    study.parent.mkdir(exist_ok=True)
    study.write_text(_STUDY.format(name=name, seats=config["num_demo_participants"]), "utf-8")
    imports = [line for line in _IMPORTS if line.encode() not in settings.read_bytes().splitlines()]
    with settings.open("a", encoding="utf-8") as file:
        file.write("\n".join(["", *imports, _REGISTRATION.format(app=app.name), ""]))


def _originals() -> dict[str, tuple[Path, dict[str, Any]]]:
    folders = [game["folder"] for game in built_in_games().values()]
    return {config["name"]: (folder, config) for folder in folders for config in configs_of(folder)}


def _original(game: str) -> tuple[Path, dict[str, Any]]:
    originals = _originals()
    if game not in originals:
        raise SeatlabError(f'There is no built-in game "{game}". {suggest(game, originals)}')
    return originals[game]


def _check_name(name: str) -> None:
    # An app's name begins the names of its tables, of which PostgreSQL keeps 63 characters.
    if not re.fullmatch("[a-z][a-z0-9_]{0,23}", name):
        raise SeatlabError(
            f'"{name}" cannot name an app. Use up to 24 small letters, digits and _, as in my_game.'
        )
    if (
        name in _originals()
        or f"{name}_app" in built_in_apps()
        or (_FILES / "studies" / f"{name}.toml").exists()
    ):
        raise SeatlabError(f'"{name}" names a built-in game, app or example study. Choose another name.')


def _copy_app(source: Path, app: Path, config: dict[str, Any]) -> None:
    # Without the originals' permissions, since an installation may be read-only.
    for path in source.rglob("*.*"):
        if "__pycache__" not in path.parts:
            copy = app / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    code = (app / "__init__.py").read_text("utf-8")
    (app / "__init__.py").write_text(
        re.sub('NAME_IN_URL = ".*"', f'NAME_IN_URL = "{app.name}"', code), "utf-8"
    )
    own = {key: value for key, value in config.items() if key not in ("name", "app_sequence")}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in own.items()]
    heading = [
        "# This app's session configs, each with the default of every setting.",
        f"[configs.{config['name']}]",
    ]
    (app / GAME_FILE).write_text("\n".join([*heading, *lines, ""]), "utf-8")
