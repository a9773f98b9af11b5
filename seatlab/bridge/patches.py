"""Apply every change to oTree. Each module says why its own exist."""

from otree.views import abstract

from seatlab.bridge.embed import asgi, host, network, records, sessions, sockets, telling, wording
from seatlab.bridge.fixes import admin, draws, forms, markup, named_live_methods, timeouts
from seatlab.bridge.speed import caches, warm

HOSTING = (host, asgi, network, sockets, sessions)  # one process, one connection, one transaction at a time
RECORDING = (records, telling)  # sources, times and payments; what people are told about the others
EXPERIMENTAL_CONTROL = (draws, wording, timeouts)  # seeds, a seat's own wording, and deadlines
SAFETY = (forms, markup, admin)  # values that oTree would change, and text that it would run
OLDER_APPS = (named_live_methods,)
SPEED = (caches, warm)


def apply() -> None:
    # Debug tables show private values. An app, and with it oTree, may have been imported before the project.
    abstract.FormPageOrInGameWaitPage.is_debug = False
    for module in (*HOSTING, *RECORDING, *EXPERIMENTAL_CONTROL, *SAFETY, *OLDER_APPS, *SPEED):
        module.install()
