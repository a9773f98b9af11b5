"""Let a seat's wording folder replace an app's templates, for that seat alone."""

import functools
from typing import Any

from otree.templating.loader import ibis_loader
from otree.templating.template import Template

from seatlab.bridge.embed.host import Host

_stock_load = ibis_loader.load
_compiling: list[str] = []


def install() -> None:
    ibis_loader.load = _load


def _load(name: str, template_type: str | None = None) -> Any:
    # A template that is being compiled is cached for all seats, so it must not extend a replacement.
    source = None if _compiling else Host.current.origin.templates.get(name)
    _compiling.append(name)
    try:
        return _stock_load(name, template_type) if source is None else _compile(source, name, template_type)
    finally:
        _compiling.pop()


@functools.lru_cache(maxsize=256)
def _compile(source: str, name: str, template_type: str | None) -> Any:
    return Template(source, name, template_type=template_type)
