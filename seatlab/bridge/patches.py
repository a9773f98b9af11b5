"""Apply every change to oTree. Each module says why its own exist."""

import warnings

import starlette.endpoints
from otree import common
from otree.views import abstract

from seatlab.bridge.embed import asgi, host, network, records, sessions, sockets, wording
from seatlab.bridge.fixes import admin, draws, forms, markup, timeouts
from seatlab.bridge.speed import caches, warm


def apply() -> None:
    # In case an app, and with it oTree, was imported before the project was loaded.
    abstract.FormPageOrInGameWaitPage.is_debug = False
    # Pages run on the event loop: from a thread, oTree writes to websockets on a loop that is not theirs.
    abstract.run_in_threadpool = starlette.endpoints.run_in_threadpool = asgi.run_inline
    # Deadlines are read from the participants themselves (see timeouts.py), not from oTree's task queue.
    common.USE_TIMEOUT_WORKER = False
    # On SQLite, regrouping reuses the ids of deleted groups. oTree's source notes this harmless warning.
    warnings.filterwarnings("ignore", "Identity map already had an identity for .*Group'")
    for module in (
        admin,
        draws,
        forms,
        host,
        markup,
        network,
        records,
        sessions,
        sockets,
        caches,
        timeouts,
        warm,
        wording,
    ):
        module.install()
