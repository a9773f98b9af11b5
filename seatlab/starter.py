"""`seatlab init`: a lab folder to start from."""

import json
import secrets
from pathlib import Path

from data_export.dataset.writing import whole_file
from data_export.errors import SeatlabError
from data_export.files import typed_path

_FILES = Path(__file__).parent / "starter_files"
# Kept under other names, so that no tool takes them for this package's own.
_REAL_NAMES = {"settings.py.txt": "settings.py", "gitignore.txt": ".gitignore"}


def init(folder: str | Path) -> Path:
    """Make a lab folder with oTree settings, example studies and generated secrets. It overwrites nothing."""
    target = typed_path(folder).resolve()
    copies = {
        source: target / source.relative_to(_FILES).with_name(_REAL_NAMES.get(source.name, source.name))
        for source in _FILES.rglob("*.*")
    }
    for path in (*copies.values(), target / "secrets.json"):
        if path.exists():
            raise SeatlabError(f"{path} exists. Choose a new folder; an oTree project needs no `init`.")
    try:
        (target / "_static").mkdir(parents=True, exist_ok=True)
        for source, path in copies.items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(source.read_bytes())
    except OSError as error:
        raise SeatlabError(f"Cannot write to {target}: {error.strerror}. Choose another folder.") from None
    with whole_file(target / "secrets.json", private=True) as file:
        json.dump(
            {"admin_password": secrets.token_urlsafe(12), "secret_key": secrets.token_urlsafe(32)},
            file,
            indent=1,
        )
    return target
