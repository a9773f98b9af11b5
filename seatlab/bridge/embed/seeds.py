"""Lend Python's global generator to an app's code, seeded for one purpose."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

from otree.models import Session

from seatlab.kit.contract import KEY


@contextmanager
def seeded(*purpose: object) -> Iterator[None]:
    state = random.getstate()
    random.seed(repr(purpose))
    try:
        yield
    finally:
        random.setstate(state)


def seed_of(session: Session) -> object:
    # Reading `vars` would mark the session as changed.
    return session._vars.get(KEY, {}).get("seed", session.code)
