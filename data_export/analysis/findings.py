"""Sentences on levels and contrasts. A difference is claimed only if its corrected p-value is below 5%."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from data_export.analysis.inference import ALPHA, FEWEST_CLUSTERS, NO_VARIATION
from data_export.exhibits import words
from data_export.exhibits.content import Finding

MOST_ARMS = 4  # more are summed up
_MOST_PAIRS, _MOST_NAMED = 2, 3
NEEDS = f"a test needs at least {FEWEST_CLUSTERS} on each side"


def levels(summary: pd.DataFrame, measure: str) -> list[Finding]:
    own = summary[summary["measure"] == measure]
    if len(own) > _MOST_PAIRS:
        low, *_, high = own.sort_values("estimate").itertuples()
        claim = f"{measure} ranges from {_level(low)} to {_level(high)} over {len(own)} arms."
        return [Finding(claim, f"Lowest: {low.arm}, {_basis(low)}. Highest: {high.arm}, {_basis(high)}.")]
    if own.empty:
        return []
    rows = list(own.itertuples())
    claim = f"{measure}: {words.listed(f'{_level(row)} for {words.player(row.arm)}' for row in rows)}."
    bases = "; ".join(map(_basis, rows))
    return [Finding(claim, f"In that order: {bases}." if len(rows) > 1 else f"From {bases}.")]


def _level(row: Any) -> str:
    return words.level(row.estimate, row.binary)


def _basis(row: Any) -> str:
    span = words.span(row.low, row.high, row.binary)
    interval = f" (95% interval {span})" if span else ""
    return f"{words.count(row.n, 'decision')} in {words.groups(row.clusters)}{interval}"


def gap(row: Any) -> str:
    other = words.level(row.other_estimate, row.binary)
    return f"{words.lowered(row.measure)} {_level(row)} against {other} ({words.p_phrase(row.p_holm)})"


def _gaps(found: pd.DataFrame) -> str:
    named = [gap(row) for row in found.nsmallest(_MOST_NAMED, "p").itertuples()]
    return "; ".join(named) + (f"; and {len(found) - len(named)} more" if len(found) > len(named) else "")


def both(arm: str, against: str) -> str:
    return f"{words.player(arm)} and {words.player(against)}"


def contrasts(table: pd.DataFrame, topic: str, between: Callable[[str, str], str] = both) -> list[Finding]:
    """`between(arm, against)` names one comparison, and `topic` names them all."""
    pairs = list(table.groupby(["arm", "against"], sort=False))
    if len(pairs) <= _MOST_PAIRS:
        return [_contrast(own, between(*key)) for key, own in pairs]
    found, tested = table[table["p_holm"] < ALPHA], table.dropna(subset="p")
    if tested.empty:
        return [Finding(f"Too few groups, or too little variation, to test differences between {topic}.")]
    differing, total = (len(each[["arm", "against"]].drop_duplicates()) for each in (found, tested))
    untested = f" {len(pairs) - total} more could not be tested." if len(pairs) > total else ""
    comparisons = f"{words.count(total, 'comparison')} between {topic}"
    if not differing:
        return [Finding(f"No difference was found in {comparisons}.", room(tested) + untested)]
    best = next(found.nsmallest(1, "p").itertuples())
    evidence = f"The clearest is between {between(best.arm, best.against)}: {gap(best)}.{untested}"
    return [Finding(f"A difference shows in {differing} of {comparisons}.", evidence)]


def room(tested: pd.DataFrame) -> str:
    """What a finding of no difference does not rule out."""
    if not tested["binary"].all():
        return "That is no proof of likeness."
    widest = words.whole(100 * tested[["low", "high"]].abs().max().max())
    return f"That is no proof of likeness: the widest interval allows a difference of {widest} points."


def _contrast(own: pd.DataFrame, between: str) -> Finding:
    found, tested = own[own["p_holm"] < ALPHA], own.dropna(subset="p")
    basis = f"{words.groups(own['clusters'].max())} against {own['other_clusters'].max()}"
    measures = words.count(len(tested), "measure")
    if len(found):
        where = f"{len(found)} of {measures}" if len(found) > 1 else words.lowered(found["measure"].iloc[0])
        claim = f"A difference between {between} shows in {where}."
        return Finding(claim, f"{measures} tested, with {basis}: {_gaps(found)}.")
    if len(tested):
        return Finding(
            f"No difference was found between {between}.", f"{measures} tested, with {basis}. {room(tested)}"
        )
    if (own["note"] == NO_VARIATION).any():
        return Finding(f"The groups of {between} do not vary, so there is no test.", f"That is {basis}.")
    return Finding(f"Too few groups to compare {between}.", f"That is {basis}; {NEEDS}.")


def accuracy(against_people: pd.DataFrame, measures: list[str]) -> list[Finding]:
    """The warning for models that err less than people do."""
    better = against_people[
        against_people["measure"].isin(measures)
        & (against_people["p_holm"] < ALPHA)
        & (against_people["difference"] > 0)
    ]
    by_arm = dict(list(better.groupby("arm", sort=False)))
    caution = "Results that depend on people's mistakes will not carry over."
    if len(by_arm) > MOST_ARMS:
        claim = f"In {len(by_arm)} arms a model is more accurate than people are."
        return [Finding(claim, f"They are: {'; '.join(by_arm)}. {caution}")]
    return [
        Finding(f"{arm} is more accurate than people are.", f"It scores higher in {_gaps(own)}. {caution}")
        for arm, own in by_arm.items()
    ]
