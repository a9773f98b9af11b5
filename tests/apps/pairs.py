"""Settings and short runs of the two-player games."""

from importlib import import_module

import seatlab
from seatlab.kit.settings import read
from seatlab.project import SESSION_CONFIG_DEFAULTS, SESSION_CONFIGS
from tests.support.lab import table

CONFIGS = {config["name"]: config for config in SESSION_CONFIGS}
GAMES = ("pd", "stag_hunt", "ultimatum", "dictator")


def app_of(config):
    return CONFIGS[config]["app_sequence"][1]


def settings(config="pd", **changes):
    kind = import_module(app_of(config)).Settings
    return read(kind, SESSION_CONFIG_DEFAULTS | CONFIGS[config] | changes)


def scripts(*names):
    return [{"agent": f"scripted:{name}", "position": place} for place, name in enumerate(names, 1)]


def play(out, config, seats, top=None, **changes):
    """The rows of the app's table."""
    study = {"config": config, "settings": changes, "seats": seats, **(top or {})}
    assert not seatlab.run(study, out, quiet=True).failures
    return table(out, app_of(config))


def column(rows, name, seat=1):
    return [row[name] for row in rows if row["seat"] == str(seat)]


def prompt(request):
    return "\n".join(message["content"] for message in request["messages"])
