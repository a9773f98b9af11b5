"""Check a study's [analysis] table against its apps, before anything is played."""

from collections.abc import Mapping, Sequence

import pandas as pd

from data_export.analysis import expressions
from data_export.analysis.plan import ALWAYS_THERE
from data_export.dataset.columns import type_of
from data_export.dataset.layout import columns_of
from data_export.dataset.stored import DTYPES
from seatlab.bridge import catalog
from seatlab.study.design import Cell
from seatlab.study.problems import KeyPath, at, unknown
from seatlab.study.schema import StudyFile

Types = Mapping[str, str]  # by column


def check_analysis(file: StudyFile, cells: Sequence[Cell], study_apps: Sequence[str]) -> None:
    plan, path = file.analysis, ("analysis",)
    apps = list(dict.fromkeys([*study_apps, *(app for cell in cells for app in cell.game.apps)]))
    tables = _tables(cells, apps)
    if plan.app and plan.app not in tables:
        raise unknown((*path, "app"), "app with fields named", plan.app, tables)
    for name, text in plan.outcomes.items():
        _check(text, (*path, "outcomes", name), [tables[plan.app]] if plan.app else list(tables.values()))
    for text in plan.exclude:
        _check(text, (*path, "exclude"), list(tables.values()))
    names = {name: None for table in tables.values() for name in table}
    for name in (name for name in plan.given.values() if name not in names):
        raise unknown((*path, "given"), "column", name, names)
    for name in (name for name in plan.contrasts if name not in [*names, *ALWAYS_THERE]):
        raise unknown((*path, "contrasts"), "factor, setting or column", name, [*ALWAYS_THERE, *names])
    if plan.papers:
        from data_export.report.writing import check_papers  # slow to load

        with at(*path, "papers"):
            check_papers(plan.papers)


def _tables(cells: Sequence[Cell], apps: Sequence[str]) -> dict[str, Types]:
    """What an expression can name in each app that has a table."""
    own = {app: columns_of(app, catalog.app_fields(app)) for app in apps}
    shared = dict.fromkeys(catalog.participant_fields(), "text")
    for cell in cells:
        for values in (
            cell.game.settings,
            cell.condition.factors,
            *(seat.factors for seat in cell.variants()),
        ):
            shared |= {name: type_of([value]) for name, value in values.items()}
        shared |= {
            name: "text"
            for table in cell.tables
            for name in table.table.persona_columns
            if name not in shared
        }
    for app in apps:
        shared |= {
            field["name"]: field["type"] for field in catalog.app_fields(app) if field["use"] == "seat"
        }
    return {
        app: shared | {column.name: column.type for column in own[app]}
        for app in apps
        if catalog.has_round_fields(app)
    }


def _check(text: str, path: KeyPath, tables: Sequence[Types]) -> None:
    with at(*path):
        names = expressions.names(text)
    closest = max(tables, key=lambda table: sum(name in table for name in names), default={})
    for name in (name for name in names if name not in closest):
        raise unknown(path, "column", name, closest)
    with at(*path):
        expressions.evaluate(
            text, pd.DataFrame({name: pd.array([None], DTYPES[closest[name]]) for name in names}, [0])
        )
