"""The studies that the console may start. A browser picks from this list, and never names a file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_export.errors import SeatlabError
from data_export.files import read_toml
from seatlab.study import presets
from seatlab.study.load import Study, load_study

# Other agents, such as python:FILE.py:CLASS, would name a file to run.
_MODEL = re.compile(r"(openai|anthropic):\S{1,200}|local:\w[\w.-]{0,99}/\w[\w.-]{0,99}|scripted:\w{1,100}")


@dataclass(frozen=True)
class Offer:
    path: Path
    preset: bool
    about: str = ""

    @property
    def for_people(self) -> bool:
        try:
            return _names_a_person(read_toml(self.path))
        except SeatlabError:
            return False


def _names_a_person(part: object) -> bool:
    """Anywhere in a study file, since cells and factors have seats of their own."""
    if isinstance(part, dict):
        part = list(part.values())
    return any(map(_names_a_person, part)) if isinstance(part, list) else part == "human"


def offers() -> dict[str, Offer]:
    """By the name that the console shows."""
    here = Path.cwd()
    own = {
        path.relative_to(here).as_posix(): Offer(path, preset=False)
        for folder in (here, here / "studies")
        if folder.resolve() != presets.FOLDER
        for path in sorted(folder.glob("*.toml"))
        if _may_be_study(path)
    }
    return own | {
        name: Offer(presets.FOLDER / f"{name}.toml", preset=True, about=about)
        for name, about in presets.presets().items()
    }


def _may_be_study(path: Path) -> bool:
    try:
        return bool(read_toml(path).keys() & {"config", "seats"})
    except SeatlabError:
        return path.is_file()  # offered, so that its error can be read


def load_offer(name: str, model: str, seed: int) -> Study:
    if not (offer := offers().get(name)):
        raise SeatlabError("That study is not in the list. Close this dialog and choose again.")
    if model and not _MODEL.fullmatch(model):
        raise SeatlabError(
            "Write the model as openai:MODEL, anthropic:MODEL, local:OWNER/NAME or scripted:NAME."
        )
    return load_study(offer.path, model=model or (), lab_seed=seed)


def size_of(study: Study) -> dict[str, Any]:
    counts = [(study.session_count(cell), cell) for cell in study.cells]
    return {
        "sessions": sum(count for count, _ in counts),
        "people": sum(count * cell.people for count, cell in counts),
        "bots": sum(count * (cell.seats - cell.people) for count, cell in counts),
    }
