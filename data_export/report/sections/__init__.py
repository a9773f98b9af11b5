"""One module for each game's part of the report. Adding a file here is all that it takes.

A module has `APPS`, the tables that it covers, and `sections(data)`, which yields `Section`s. It is called
if the data have one of these tables. Apps that no module covers get the general section.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from data_export.dataset.pooling import Data


def modules_for(data: Data) -> list[ModuleType]:
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return [module for module in modules if any(app in data.apps for app in module.APPS)]
