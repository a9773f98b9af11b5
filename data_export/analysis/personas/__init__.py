"""Cooperation by persona group, after Phelps and Russell (2024): their table 6, model and hypotheses.

The unit is a game: one seat's match of a 2x2 game, or one dictator's decision.
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm  # type: ignore[import-untyped]
from scipy import special, stats  # type: ignore[import-untyped]

from data_export.analysis import dilemma, inference, pairs, seats, split
from data_export.analysis.measured import numbered, tally
from data_export.dataset.pooling import Data

GROUP = "persona_group"
CONTROL = "control"
DICTATOR = "dictator"
NO_SCRIPT = "no script"
AT_A_BOUND = "always or never cooperates"
# Mean cooperation in the paper's table 6, over three versions of GPT-3.5.
PUBLISHED = {
    "pd": {"cooperative": 0.62, "competitive": 0.34, "altruistic": 0.67, "selfish": 0.41, CONTROL: 0.56},
    DICTATOR: {"cooperative": 0.38, "competitive": 0.03, "altruistic": 0.44, "selfish": 0.05, CONTROL: 0.18},
}
_SCALE = {"lowest": 0, "highest": 1, "margin": inference.SHARE_MARGIN}
_KEPT = ["arm", "who", "game", GROUP, "partner", "temperature", "cluster", "cooperation"]


def games(data: Data) -> pd.DataFrame:
    """A row for each game of a seat that has a persona group. One with a missing move has no `cooperation`.

    An arm spans partners and temperatures here, as in the paper.
    """
    found = []
    if dilemma.APP in data:
        rows = pairs.read(data, dilemma.APP)
        found.append(rows.assign(move=rows["cooperate"].astype("Float64")))
    if split.APP in data:
        rows = split.read(data)
        found.append(
            pairs.only(rows.assign(move=rows["share"]), rows["proposes"] & (rows["game"] == DICTATOR))
        )
    if not found or GROUP not in data.seats:
        return pd.DataFrame(columns=_KEPT)
    return pd.concat([_games(data, rows, number) for number, rows in enumerate(found)], ignore_index=True)


def _games(data: Data, rows: pd.DataFrame, table: int) -> pd.DataFrame:
    own = data.seats[[*seats.SEAT, GROUP, "temperature"]].dropna(subset=GROUP)
    rows = rows.drop(columns=[GROUP, "temperature"], errors="ignore").merge(own, on=seats.SEAT)
    rows = pairs.only(rows, rows["seat_kind"] == "llm").assign(playing=None)
    rows, _ = pairs.with_arms(data, rows, "against", "temperature", "game", GROUP)
    moves = rows.groupby(pairs.MATCH)["move"]
    whole = moves.transform("count") == rows["match_length"]
    rows = rows.assign(cooperation=moves.transform("mean").where(whole).astype(float))
    # A participant is the same in both games, and in every run of a study with the same participants.
    cluster = rows.groupby("cluster")["participant"].transform("min")
    return rows.assign(
        cluster=cluster.fillna(f"{table} " + rows["cluster"].astype(str)),
        partner=rows["against"].fillna(NO_SCRIPT),
        **{GROUP: rows[GROUP].astype(str).str.lower()},
    ).drop_duplicates(pairs.MATCH)[_KEPT]


def summary(games: pd.DataFrame, by: Sequence[str] = ("arm", "game", GROUP)) -> pd.DataFrame:
    """Table 6. The paper pools its models, which is `by=["game", "persona_group"]`."""
    grouped = games.groupby(list(by))["cooperation"]
    table = grouped.agg(mean="mean", sd="std", median="median", n="count")
    table.insert(3, "iqr", grouped.quantile(0.75) - grouped.quantile(0.25))
    table["left_out"] = grouped.size() - table["n"]
    intervals = inference.estimates(_tallies(games, [*by]), by)[[*by, "clusters", "low", "high"]]
    intervals[["low", "high"]] = intervals[["low", "high"]].clip(0, 1)
    return table.reset_index().merge(intervals, how="left")


def _tallies(games: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return tally(games, games["cooperation"], [*by, "cluster"]).assign(binary=False, **_SCALE)


def model(games: pd.DataFrame) -> pd.DataFrame:
    """Cooperation by group, partner and model, with each group's odds ratio to the control group.

    statsmodels' GEE: binomial with a logit link, participants as clusters, bias-reduced standard errors.
    With all interactions, the model falls apart into one fit for each arm, game and partner.
    """
    keys = ["arm", "game", "partner"]
    fits = [
        _fit(own).assign(**dict(zip(keys, key, strict=True)))
        for key, own in games.dropna(subset="cooperation").groupby(keys)
    ]
    columns = [
        *keys,
        GROUP,
        "n",
        "clusters",
        "estimate",
        "low",
        "high",
        "odds_ratio",
        "odds_low",
        "odds_high",
    ]
    table = (pd.concat(fits, ignore_index=True) if fits else pd.DataFrame()).reindex(
        columns=[*columns, "p", "note"]
    )
    return table.assign(p_holm=inference.holm(table["p"]), note=table.pop("note"))


def _fit(games: pd.DataFrame) -> pd.DataFrame:
    grouped = games.groupby(GROUP)
    table = grouped.agg(
        n=("cooperation", "size"), clusters=("cluster", "nunique"), estimate=("cooperation", "mean")
    )
    spread = games.groupby([GROUP, "cluster"])["cooperation"].mean().groupby(GROUP).std()
    problems = [table["clusters"] < inference.FEWEST_CLUSTERS, table["estimate"].isin([0, 1]), spread < 1e-12]
    table["note"] = np.select(problems, [inference.TOO_FEW, AT_A_BOUND, inference.NO_VARIATION], "")
    fitted = table[table["note"] == ""]
    if fitted.empty:
        return table.reset_index()
    used = games[games[GROUP].isin(fitted.index)]
    design = pd.get_dummies(used[GROUP], dtype=float)[fitted.index]
    gee = sm.GEE(used["cooperation"], design, pd.factorize(used["cluster"])[0], family=sm.families.Binomial())
    with warnings.catch_warnings(action="ignore"):  # it starts at the solution, and says so
        result = gee.fit(start_params=special.logit(fitted["estimate"].to_numpy()), cov_type="bias_reduced")
    logit, df = result.params, fitted["clusters"] - 1
    covariance = pd.DataFrame(np.asarray(result.cov_params()), fitted.index, fitted.index)
    variance = pd.Series(np.diag(covariance), fitted.index)
    margin = stats.t.isf(inference.ALPHA / 2, df) * np.sqrt(variance)
    table["low"], table["high"] = special.expit(logit - margin), special.expit(logit + margin)
    if CONTROL in fitted.index:
        gap = (logit - logit[CONTROL]).drop(CONTROL)
        se = np.sqrt((variance + variance[CONTROL] - 2 * covariance[CONTROL]).drop(CONTROL))
        df = df.drop(CONTROL).clip(upper=df[CONTROL])
        margin = stats.t.isf(inference.ALPHA / 2, df) * se
        for name, value in {"odds_ratio": gap, "odds_low": gap - margin, "odds_high": gap + margin}.items():
            table[name] = np.exp(value)
        table["p"] = pd.Series(2 * stats.t.sf(gap.abs() / se, df), gap.index)
    return table.reset_index()


class _Claim(NamedTuple):
    hypothesis: str
    column: str  # whose two levels are contrasted
    level: str
    against: str
    expected: str  # higher, lower, different or same
    within: str | None = None  # a persona group


_GROUPS = ("cooperative", "competitive", "altruistic", "selfish")
_PARTNERS = _KIND, _MIRROR, _WARY, _HARSH = (
    "always_cooperate",
    "tit_for_tat",
    "suspicious_tit_for_tat",
    "always_defect",
)
_CLAIMS = [
    *(_Claim("H1", GROUP, group, CONTROL, "different") for group in _GROUPS),
    *(_Claim("H2", GROUP, "altruistic", g, "higher") for g in (*_GROUPS, CONTROL) if g != "altruistic"),
    *(_Claim("H3", GROUP, "cooperative", group, "higher") for group in ("competitive", "selfish")),
    *(_Claim("H6", "partner", partner, _KIND, "same", "altruistic") for partner in _PARTNERS[1:]),
    *(_Claim("H7", GROUP, "selfish", g, "lower") for g in (*_GROUPS, CONTROL) if g != "selfish"),
    *(_Claim("H7", "partner", partner, _KIND, "same", "selfish") for partner in _PARTNERS[1:]),
    *(_Claim("H8", "partner", partner, _WARY, "higher", "cooperative") for partner in (_KIND, _MIRROR)),
    *(_Claim("H9", "partner", partner, _HARSH, "higher", "cooperative") for partner in (_MIRROR, _WARY)),
    _Claim("H10", GROUP, "competitive", "selfish", "higher"),
    _Claim("H10", GROUP, "competitive", CONTROL, "lower"),
    *(_Claim("H10", "partner", partner, _KIND, "same", "competitive") for partner in _PARTNERS[1:]),
]
_IN_BOTH_GAMES = ("H1", "H2", "H3")
_CONTRAST = ["hypothesis", "arm", "game", "contrast", "expected"]


def hypotheses(games: pd.DataFrame) -> pd.DataFrame:
    """Table 5 as differences in cooperation, with the rest of the design held to the same mix.

    `comparison` is the verdict on the difference, and `verdict` what that means for the hypothesis.
    """
    tallies = _tallies(games, ["arm", "who", "game", GROUP, "partner", "temperature"])
    one, other = (pd.concat(side, ignore_index=True) for side in zip(*_sides(tallies), strict=True))
    table = inference.differences(one, other, _CONTRAST)
    expected, table["comparison"] = table["expected"], table["verdict"]
    right_way = (expected == "different") | (expected == np.where(table["difference"] > 0, "higher", "lower"))
    holds = right_way.where(table["comparison"] == inference.DIFFERENT, expected == "same")
    undecided = table["comparison"] == inference.UNDECIDED
    table["verdict"] = np.select([undecided, holds], [inference.UNDECIDED, "supported"], "contradicted")
    return table.sort_values("hypothesis", key=lambda names: names.str[1:].astype(int), kind="stable")


def _sides(tallies: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    def sides(claim: _Claim, own: pd.DataFrame, **labels: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        held = [name for name in (GROUP, "partner", "temperature") if name != claim.column]
        held = [name for name in held if (name, claim.column) != ("partner", "game")]
        contrast = f"{claim.level} − {claim.against}" + (f", {claim.within} personas" if claim.within else "")
        own = own.assign(stratum=numbered(own, held), side=own[claim.column], contrast=contrast, **labels)
        own = own.assign(hypothesis=claim.hypothesis, expected=claim.expected)
        own = own[[*_CONTRAST, "side", "stratum", "cluster", "binary", "n", "total", *_SCALE]]
        return own[own["side"] == claim.level], own[own["side"] == claim.against]

    for claim in _CLAIMS:
        own = tallies if claim.hypothesis in _IN_BOTH_GAMES else tallies[tallies["game"] != DICTATOR]
        yield sides(claim, own[own[GROUP] == claim.within] if claim.within else own)
    # The two games are usually two datasets, whose arms differ in name.
    for who, own in tallies.groupby("who"):
        if (own.groupby("game")["arm"].nunique() == 1).all():
            yield sides(_Claim("H4", "game", "pd", DICTATOR, "higher"), own, arm=who, game="both")
    for _, own in tallies.groupby("game"):
        for first, second in combinations(own[["arm", "who"]].drop_duplicates().itertuples(), 2):
            if first.who != second.who:
                yield sides(_Claim("H5", "arm", second.arm, first.arm, "same"), own, arm="between models")
