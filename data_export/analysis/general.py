"""The decisions of any oTree app, or the outcomes that its study declares."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from data_export.analysis import compare, plan, rounds, seats, units
from data_export.analysis.arms import assign_arms
from data_export.analysis.measured import Measure, Measured, measured, numbered
from data_export.analysis.rounds import ROUND
from data_export.dataset.columns import NOT_CHOSEN
from data_export.dataset.pooling import Data
from data_export.game_rules import built_in_apps

# Past these, an answer in words is free text and not a choice among options.
MOST_OPTIONS = 12
LONGEST_OPTION = 40
_LARGEST_CODE = 5  # whole numbers up to this one may stand for options that a template lists
_TREATMENT = "treatment"  # a field of this name is taken for one


def apps(data: Data) -> list[str]:
    return list(data.decisions["app"].dropna().unique())


def measure(data: Data, app: str, sessions: pd.DataFrame | None = None) -> Measured:
    """The app's declared outcomes, or else each decision. `sessions` confines it to those."""
    if declared := outcomes(data).get(app):
        return _declared(data, app, declared)
    return _fields(data, app, sessions)


def outcomes(data: Data) -> dict[str, dict[str, str]]:
    """The declared expressions by app. Each goes to the first app that has all its columns."""
    declared = plan.of(data)
    found: dict[str, dict[str, str]] = {}
    candidates = [app for app in rounds.apps(data) if declared.app in ("", app)]
    for name, text in declared.outcomes.items():
        fitting = (app for app in candidates if set(rounds.names_in(text)) <= rounds.known_names(data, app))
        if app := next(fitting, None):
            found.setdefault(app, {})[name] = text
    return found


def _declared(data: Data, app: str, declared: Mapping[str, str]) -> Measured:
    """An outcome is that of the seats that decided the first decision that it names, or else of all seats."""
    rows, given = rounds.read(data, app), plan.of(data).given
    # What the app computed, such as a payoff, may rest on a timeout's default.
    all_chose = ~rows["source"].isin(NOT_CHOSEN).groupby(numbered(rows, rounds.COMPANY)).transform("any")
    values, fields = {}, {}
    for name, text in declared.items():
        asked = (rounds.deciders(data, app, rows, column, but=["page"]) for column in rounds.names_in(text))
        own = next((each for each in asked if each.any()), all_chose) & rows["excluded"].isna()
        values[name] = rounds.evaluate(data, app, rows, text)[own].dropna()
        if given.get(name) in rounds.known_names(data, app):
            fields[f"given {name}"] = rounds.column(data, app, rows, given[name])
    rows, arms = _with_arms(data, app, rows.assign(**fields), rows, pooled=True)
    rows["stratum"] = numbered(rows, ["stratum", "role"])
    measures = {replace(_number(name, own), given=f"given {name}"): own for name, own in values.items()}
    return measured(rows, arms, measures, plan.of(data).margins)


def _fields(data: Data, app: str, sessions: pd.DataFrame | None = None) -> Measured:
    """A number gives its mean, and a choice the share of each option, by role. Free text is left out."""
    rows = rounds.answers(data, app).dropna(subset="value")
    rows = rows[~rows["source"].isin(seats.NO_DECISION)]
    rows = rows if sessions is None else rows.merge(sessions[seats.SESSION])
    table = rounds.read(data, app) if rounds.table_of(data, app) else None
    if app in built_in_apps() and len(data.sessions):  # their quiz and practice answers mean nothing alone
        rows = rows[rows["field"].isin([*data.seats, *(() if table is None else table)])]
    rows, arms = _with_arms(data, app, _placed(data, rows, table), table)
    values = {}
    for field, answers in rows.groupby("field", sort=False):
        roles = answers["role"].fillna("") if answers["role"].nunique() > 1 else pd.Series("", answers.index)
        for each, own in _read(field, answers["value"], _options(data, app, field)):
            for role, part in own.groupby(roles, sort=False):
                name = f"{each.name} as {role}" if role else each.name
                values[replace(each if each.binary else _number(name, part, False), name=name)] = part
    return measured(rows, arms, values, plan.of(data).margins)


def _placed(data: Data, rows: pd.DataFrame, table: pd.DataFrame | None) -> pd.DataFrame:
    """The answers that are not excluded, with what the app's table says of their round."""
    placing = ["group_kind", "weight", "role", "position", "excluded"]
    everybody = data.seats[[*seats.SEAT, "participant", "matching_group"]]
    if table is None:
        rows = rows.merge(everybody[seats.SEAT].assign(cluster=units.of_app(data, everybody)))
        rows = rows.assign(**dict.fromkeys(placing, pd.Series(dtype="string")))
    else:
        rows = rows.merge(table[[*seats.SEAT, "cluster"]].drop_duplicates(seats.SEAT))
        rows = rows.merge(table[[*ROUND, *placing]].drop_duplicates(ROUND), how="left")
    rows = rows[rows["excluded"].isna()].reset_index(drop=True)
    rows["weight"] = rows["weight"].astype(float).fillna(1)
    return seats.with_sitter(rows, data, rows["source"].isin(seats.BY_A_BOT))


def _with_arms(
    data: Data, app: str, rows: pd.DataFrame, table: pd.DataFrame | None, *, pooled: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A treatment that the app itself assigns makes arms, as a factor of the study does."""
    apart = []
    if table is not None:
        wanted = {*plan.of(data).contrasts, _TREATMENT} - {*plan.ALWAYS_THERE, *data.sessions}
        for name in sorted(wanted & rounds.known_names(data, app)):
            levels = table[ROUND].assign(**{name: rounds.column(data, app, table, name)})
            if 1 < levels[name].nunique() <= MOST_OPTIONS:
                rows[name] = rows[ROUND].merge(levels.drop_duplicates(ROUND), how="left")[name].array
                apart.append(name)
    rows, arms = assign_arms(data, rows, apart=apart, pooled=pooled)
    arms["setup"] = [arm.setup | {name: arm.parts.get(name) for name in apart} for arm in arms.itertuples()]
    # A place that the study fixes for a kind of player may be a role that the app does not name.
    fixed = any("position" in own for study in plan.studies(data) for own in study.get("seats", ()))
    return rows.assign(stratum=numbered(rows, ["round", "position"] if fixed else ["round"])), arms


def _options(data: Data, app: str, field: str) -> Mapping[str, str] | None:
    """The labels of the field's codes: none for an amount, and None if the datasets do not say."""
    for manifest in data.manifests.values():
        if "options" in (known := manifest.get("questions", {}).get(app, {}).get(field, {})):
            labels: dict[str, str] = known["options"]
            if not all(_begins_with_its_code(*item) for item in labels.items()):
                return labels
            return None if any(re.search(r"[^\W\d]{4}", label) for label in labels.values()) else {}
    table = rounds.table_of(data, app)
    return {} if table and field in data[table] and data[table][field].dtype == "Float64" else None


def _begins_with_its_code(code: str, label: str) -> bool:
    """As an amount such as "$5" does, or a numbered point such as "5: fully"."""
    number = re.match(r"\W{0,2}?(-?\d+(?:\.\d+)?)", label)
    return bool(number and float(number[1]) == pd.to_numeric(code, errors="coerce"))


def _read(
    field: str, answers: pd.Series, labels: Mapping[str, str] | None
) -> Iterator[tuple[Measure, pd.Series]]:
    options = pd.Series(answers.unique())
    names = labels if labels and len(set(labels.values())) == len(labels) else {}
    numbers = pd.to_numeric(options, errors="coerce").astype(float)
    if not labels and (numbers.abs() < float("inf")).all():
        binary = bool(numbers.isin([0, 1]).all())
        values = answers.map(dict(zip(options, numbers, strict=True)))
        yield Measure(f"{field} = 1" if binary else field, binary, tested=True), values
        # Equal means of codes would hide unequal choices.
        if labels is not None or len(options) < 3 or not numbers.isin(range(_LARGEST_CODE + 1)).all():
            return
    if len(options) <= MOST_OPTIONS and (labels or options.str.len().max() <= LONGEST_OPTION):
        for place, option in enumerate(sorted(options, reverse=set(options) == {"0", "1"})):
            # Of two options, the second's share says nothing new.
            name = f"{field} = {names.get(option) or option}"
            yield Measure(name, tested=len(options) > 2 or place == 0), answers == option


def _number(name: str, values: pd.Series, may_be_share: bool = True) -> Measure:
    """The margin is a tenth of the range of the middle 95% of all values, or of the value if all agree."""
    if values.empty or (may_be_share and values.isin([0, 1]).all()):
        return Measure(name, tested=True)
    low, high = values.quantile([0.025, 0.975], interpolation="nearest")
    margin = float(f"{((high - low) or abs(high) or 1) / 10:.2g}")
    scale = (min(0, values.min()), max(0, values.max()))
    return Measure(name, binary=False, tested=True, scale=scale, margin=margin)


def decisions(data: Data) -> pd.DataFrame:
    """Each decision of each app, by seat kind, model and cell."""
    tables = []
    for app in apps(data):
        game = _fields(data, app)
        table = game.arms[["arm", "dataset", "seat_kind", "who", "condition"]].merge(compare.summary(game))
        tables.append(table.assign(app=app)[["app", *table]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
