"""An app's rows as the analyses take them: who made each, in which company, and which are left out."""

from collections.abc import Collection

import pandas as pd

from data_export.analysis import expressions, plan, seats, units
from data_export.analysis.seats import GROUP, SEAT, SESSION
from data_export.dataset import columns
from data_export.dataset.columns import NOT_CHOSEN
from data_export.dataset.pooling import Data, once
from data_export.errors import SeatlabError

AFTER_FALLBACK = "after a fallback"
ROUND = [*SEAT, "round"]
COMPANY = [*GROUP, "matching_group"]  # seats that play alone can be in one group of oTree's


def table_of(data: Data, app: str) -> str | None:
    return next((name for name in (f"{app}_rounds", app) if name in seats.round_tables(data)), None)


def apps(data: Data) -> list[str]:
    """Those that have a table."""
    decided = set(data.decisions["app"].dropna())
    return [name if name in decided else name.removesuffix("_rounds") for name in seats.round_tables(data)]


def kept(data: Data, app: str) -> pd.DataFrame:
    rows = read(data, app)
    return rows[rows["excluded"].isna()].copy()


@once
def read(data: Data, app: str) -> pd.DataFrame:
    """The app's table with `sitter`, `cluster`, and the reason for which a row is `excluded`.

    `group_kind` is the composition as assigned, and `weight` makes up for dropouts. Timeouts
    and fallbacks are empty in the table already.
    """
    rows = data[table_of(data, app) or app]
    rows = seats.with_sitter(rows, data, rows["seat_kind"] != "human")
    rows = rows.assign(cluster=units.of_app(data, rows), **_as_assigned(data, rows))
    rows["excluded"] = _excluded(data, app, rows)
    # In the round of a takeover, what the person had decided must not pass for the bot's.
    replaced = data.seats.loc[data.seats["replaced_by"].notna(), SEAT]
    own = answers(data, app).merge(replaced, on=SEAT).query("source == 'human'")
    bots = rows.loc[rows["seat_kind"] != "human", ROUND].reset_index()
    for field, found in own.merge(bots).groupby("field"):
        if field in rows:
            rows.loc[found["index"], field] = pd.NA
    return rows


def answers(data: Data, app: str) -> pd.DataFrame:
    return data.decisions[data.decisions["app"] == app]


def _as_assigned(data: Data, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """People quit some groups more than others, so a hand-over in mid-game must not make a group mixed.

    Nor must that group count for less: those who stay stand for those who left their role.
    """
    quitters = rows[SEAT].merge(data.seats[SEAT].assign(quit=seats.dropped_out(data)), how="left")
    quits, present = quitters["quit"].eq(True), rows["seat_kind"].isin(["human"])
    members = rows[[*COMPANY, "role"]].assign(quits=quits, present=present, assigned=present | quits)
    groups, roles = (members.groupby(keys, dropna=False) for keys in (COMPANY, [*COMPANY, "role"]))
    kind = groups["assigned"].transform("all").map({True: "human", False: "mixed"})
    weight = roles["assigned"].transform("sum") / roles["present"].transform("sum")
    return {
        "group_kind": rows["group_kind"].mask(groups["quits"].transform("any"), kind),
        "weight": weight.where(present, 1.0),
    }


def _excluded(data: Data, app: str, rows: pd.DataFrame) -> pd.Series:
    declared = plan.of(data)
    reasons = pd.Series(pd.NA, rows.index, "string")
    if not declared.keep_after_fallback:
        reasons = reasons.mask(_after_fallback(data, app, rows), AFTER_FALLBACK)
    for text in declared.exclude:
        if set(names_in(text)) <= known_names(data, app):
            reasons = reasons.mask(reasons.isna() & (evaluate(data, app, rows, text).fillna(0) != 0), text)
    return reasons


def _after_fallback(data: Data, app: str, rows: pd.DataFrame) -> pd.Series:
    """In the fallback's own round, only its group can have seen it, and only on a later page."""
    flagged = rows["after_fallback"].fillna(False).astype(bool)
    if not flagged.any():
        return flagged
    own = answers(data, app)
    own = own[
        own["field"].str.replace(r"_\d+$", "", regex=True).isin(rows.columns)
        | own["field"].isin(rows.columns)
    ]
    own = own.merge(rows[[*ROUND, "group", "matching_group"]].drop_duplicates())
    groups = own.assign(failed=own["source"].isin(NOT_CHOSEN)).groupby(COMPANY, dropna=False)
    found = groups.agg(failed=("failed", "any"), pages=("page", "nunique")).reset_index()
    known = rows[COMPANY].merge(found, how="left").set_axis(rows.index)
    circle = [rows[name] for name in (*SESSION, "matching_group")]
    failed, first = (
        known["failed"].eq(True),
        rows["round"].where(flagged).groupby(circle, dropna=False).transform("min"),
    )
    begins_here = failed.groupby([*circle, rows["round"]], dropna=False).transform("any") & (
        rows["round"] == first
    )
    return flagged & ~(begins_here.fillna(False) & ~(failed & (known["pages"] > 1)))


def known_names(data: Data, app: str) -> set[str]:
    """What an expression can name: the app's columns, those of seats.csv, and the settings."""
    settings = (name for text in data.sessions["settings"].unique() for name in seats.parsed(text))
    return {*data[table_of(data, app) or app], *data.seats, *settings}


def names_in(text: str) -> list[str]:
    try:
        return expressions.names(text)
    except ValueError as error:
        raise SeatlabError(f"[analysis]: {error}") from None


def evaluate(data: Data, app: str, rows: pd.DataFrame, text: str) -> pd.Series:
    table = pd.DataFrame({name: column(data, app, rows, name) for name in names_in(text)}, rows.index)
    try:
        return expressions.evaluate(text, table)
    except ValueError as error:
        raise SeatlabError(f'[analysis]: in "{text}", {error}') from None


def column(data: Data, app: str, rows: pd.DataFrame, name: str) -> pd.Series:
    """A decision that one member of a group made is known to the rows of all members."""
    if name not in rows and name in data.seats:
        return rows[SEAT].merge(data.seats[[*SEAT, name]], how="left")[name].set_axis(rows.index)
    if name not in rows:
        values = seats.setting(data, rows, name)
        if values.dropna().map(lambda value: isinstance(value, bool)).all():
            return values.astype("boolean")
        is_number = values.dropna().map(lambda value: isinstance(value, int | float)).all()
        return values.astype(float if is_number else "string")
    decided = deciders(data, app, rows, name)
    if name in {each.name for each in columns.ROUNDS} or not decided.any():
        return rows[name]
    group = [rows[key] for key in COMPANY]
    by_one = decided.groupby(group, dropna=False).transform("sum") == 1
    theirs = rows[name].where(decided).groupby(group, dropna=False).transform("first")
    return rows[name].mask(by_one, theirs)


def deciders(data: Data, app: str, rows: pd.DataFrame, name: str, but: Collection[str] = ()) -> pd.Series:
    """Whether the row's seat answered for this column in this round, from a source not in `but`."""
    own = answers(data, app)
    field = name if own["field"].eq(name).any() else name.removeprefix("group_").removeprefix("player_")
    asked = own.loc[(own["field"] == field) & ~own["source"].isin(but), ROUND].drop_duplicates()
    return (rows[ROUND].merge(asked, how="left", indicator=True)["_merge"] == "both").set_axis(rows.index)
