"""The studies that come with Seatlab."""

from pathlib import Path

from data_export.errors import SeatlabError, suggest
from data_export.files import typed_path

_PACKAGE = Path(__file__).resolve().parents[1]
# In a wheel the folder lies inside this package, and in a checkout beside it.
FOLDER = _PACKAGE / "studies" if (_PACKAGE / "studies").is_dir() else _PACKAGE.parent / "studies"


def presets() -> dict[str, str]:
    """Each preset's name and the first line of its opening comment."""
    return {
        path.stem: path.read_text("utf-8").partition("\n")[0].lstrip("# ")
        for path in sorted(FOLDER.glob("*.toml"))
    }


def find_study(name: str | Path) -> Path:
    name = typed_path(name)
    # Notepad adds .txt, and Windows hides it.
    file = f"{str(name).removesuffix('.toml')}.toml"
    for path in (name, Path(file), Path(f"{file}.txt"), FOLDER / f"{name}.toml"):
        if path.is_file():
            return path.resolve()
    if name.is_dir():
        raise SeatlabError(f'"{name}" is a folder. Name a study file, which ends in .toml.')
    nearby = [*name.parent.glob("*.toml"), *Path("studies").glob("*.toml"), *presets()]
    advice = suggest(
        name, nearby, f"The working folder is {Path.cwd()}; `seatlab presets` lists the presets."
    )
    raise SeatlabError(f'There is no study file or preset "{name}". {advice}')
