"""A folder of replacement wording.

frame.toml             entries of the frame around a page, for model seats
kit.toml, APP.toml     texts of a built-in game, by key
APP/Page.html          a whole template of any app
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_export.errors import SeatlabError, suggest
from data_export.files import read_text, read_toml
from llm_bots.prompts.frame import check_frame
from seatlab.bridge import catalog
from seatlab.kit.wording import KIT, check_overrides
from seatlab.study.changes import flatten


@dataclass(frozen=True)
class Wording:
    frame: dict[str, str] = field(default_factory=dict)
    texts: dict[str, dict[str, str]] = field(default_factory=dict)
    templates: dict[str, str] = field(default_factory=dict)


def read_wording(folder: Path, apps: Sequence[str], study_apps: Sequence[str]) -> Wording:
    """A file that would replace nothing is an error, since a treatment would silently be missing.

    In a study of several games, a cell with `apps` takes only the texts that are for those.
    """
    if not folder.is_dir():
        raise SeatlabError(f"there is no folder {folder}.")
    texts = {path.stem: _read_texts(path, study_apps) for path in sorted(folder.glob("[!.]*.toml"))}
    templates = {}
    for path in sorted(folder.rglob("[!.]*.html")):
        name = path.relative_to(folder).as_posix()
        known = [template for app in study_apps for template in _templates_of(app)]
        if name not in known:
            raise SeatlabError(f"{path} replaces no template of this study's apps. {suggest(name, known)}")
        templates[name] = read_text(path)
    texts = {name: own for name, own in texts.items() if name in ("frame", KIT, *apps)}
    templates = {name: html for name, html in templates.items() if name.partition("/")[0] in apps}
    if not texts and not templates:
        raise SeatlabError(f"{folder} holds no frame.toml, APP.toml or APP/Page.html for {', '.join(apps)}.")
    return Wording(texts.pop("frame", {}), texts, templates)


def _read_texts(path: Path, apps: Sequence[str]) -> dict[str, str]:
    known = [f"{name}.toml" for name in ("frame", KIT, *apps)]
    if path.name not in known:
        raise SeatlabError(f"{path} belongs to none of this study's apps. {suggest(path.name, known)}")
    texts = {entry.key: entry.value for entry in flatten(read_toml(path), ())}
    for key, text in texts.items():
        if not isinstance(text, str):
            raise SeatlabError(f'{path}: "{key}" must be text in quotes.')
    try:
        check_frame(texts) if path.stem == "frame" else check_overrides(path.stem, texts)
    except (ValueError, SeatlabError) as error:
        raise SeatlabError(f"{path}: {error}") from None
    return texts


def _templates_of(app: str) -> list[str]:
    folder = catalog.app_folder(app)
    # Older apps keep theirs in APP/templates/APP/.
    return [
        f"{app}/{path.relative_to(folder).as_posix()}".removeprefix(f"{app}/templates/")
        for path in folder.rglob("[!.]*.html")
    ]
