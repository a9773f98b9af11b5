"""Settings that name a file: each file is read and checked once, and then known by its content."""

import hashlib
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from seatlab.bridge import catalog
from seatlab.kit.contract import FILE_CONTENTS, AppSettings
from seatlab.study.problems import at
from seatlab.study.seats import SeatReader


def read_file_settings(config: str, settings: Mapping[str, Any], reader: SeatReader) -> dict[str, str]:
    """For each such setting, its file's key in FILE_CONTENTS."""
    values, keys = catalog.default_settings(config) | dict(settings), {}
    for kind in filter(None, map(catalog.settings_class, catalog.app_sequence(config, settings))):
        for setting in kind.file_settings:
            if isinstance(name := values.get(setting), str) and name:
                with at("settings", setting):
                    keys[setting] = _key(kind, name, reader)
    return keys


def _key(kind: type[AppSettings], name: str, reader: SeatReader) -> str:
    def read() -> str:
        content = kind.read_file(name, reader.locate)
        # The key is exported, so it leaves out the folder, whichever slashes that has.
        key = f"{PureWindowsPath(name).name}#{hashlib.sha256(content.encode()).hexdigest()[:12]}"
        FILE_CONTENTS[key] = content
        return key

    return str(reader.once(("file", kind.__module__, name), read))
