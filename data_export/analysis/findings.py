"""Sentences on levels and contrasts. Every comparison is different, equivalent or undecided."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from data_export.analysis import inference
from data_export.analysis.inference import DIFFERENT, EQUIVALENT, FEWEST_CLUSTERS, UNDECIDED
from data_export.analysis.measured import Measure
from data_export.exhibits import views, words
from data_export.exhibits.content import Finding

MOST_ARMS = 4  # more are summed up
_MOST_NAMED = 3
_SIZES = ("clusters", "other_clusters")
NEEDS = f"a test needs at least {FEWEST_CLUSTERS} on each side"


def levels(summary: pd.DataFrame, measure: str) -> list[Finding]:
    """`summary` has each arm's `who`. No arm is called highest or lowest, which would be a claim untested."""
    own = summary[summary["measure"] == measure]
    if own.empty:
        return []
    if len(own) <= MOST_ARMS:
        rows = list(own.itertuples())
        claim = f"{measure}: {words.listed(f'{_level(row)} for {words.player(row.arm)}' for row in rows)}."
        bases = "; ".join(map(_basis, rows))
        return [Finding(claim, f"In that order: {bases}." if len(rows) > 1 else f"From {bases}.")]
    claim = f"{measure}: {words.listed(_span(who, arms) for who, arms in own.groupby('who', sort=False))}."
    thin = (own["clusters"] < FEWEST_CLUSTERS).sum()
    caution = (
        f" {words.count(thin, 'arm')} with fewer than {FEWEST_CLUSTERS} independent groups set no range."
    )
    return [Finding(claim, "A range is no finding of a difference." + (caution if thin else ""))]


def _span(who: Any, arms: pd.DataFrame) -> str:
    solid, binary = arms[arms["clusters"] >= FEWEST_CLUSTERS], arms["binary"].all()
    if solid.empty:
        mean = (arms["estimate"] * arms["n"]).sum() / arms["n"].sum()
        size = words.count(arms["n"].sum(), "decision")
        return f"{words.level(mean, binary)} for {words.player(who)} in all ({size})"
    ends = dict.fromkeys(words.level(end, binary) for end in solid["estimate"].agg(["min", "max"]))
    return f"{' to '.join(ends)} for {words.player(who)} ({words.count(len(solid), 'arm')})"


def _level(row: Any) -> str:
    return words.level(row.estimate, row.binary)


def _basis(row: Any) -> str:
    span = words.span(row.low, row.high, row.binary)
    interval = f" (95% interval {span})" if span else ""
    return f"{words.count(row.n, 'decision')} in {words.groups(row.clusters)}{interval}"


def gap(row: Any) -> str:
    """Means are quoted only where they are the ones in the other tables."""
    size = words.amount(row.difference, row.binary, signed=True) + " points" * bool(row.binary)
    values = size if row.matched else f"{_level(row)} against {words.level(row.other_estimate, row.binary)}"
    if pd.isna(row.p):
        return f"{words.lowered(row.measure)} {values}"
    details = [f"95% interval of the gap {words.span(row.low, row.high, row.binary)}"]
    details += [words.p_phrase(row.p_holm)] * (row.verdict == DIFFERENT)
    return f"{words.lowered(row.measure)} {values} ({', '.join(details)})"


def _gaps(found: pd.DataFrame) -> str:
    named = [gap(row) for row in found.sort_values("p", kind="stable").head(_MOST_NAMED).itertuples()]
    return "; ".join(named) + (f"; and {len(found) - len(named)} more" if len(found) > len(named) else "")


def both(row: Any) -> str:
    return f"{words.player(row.arm)} and {words.player(row.against)}"


def contrasts(
    table: pd.DataFrame, topic: str, between: Callable[[Any], str] = both, most: int = _MOST_NAMED
) -> list[Finding]:
    """`between(row)` names one comparison, and `topic` names them all. More than `most` are summed up."""
    pairs = (
        [own for _, own in table.groupby([between(row) for row in table.itertuples()], sort=False)]
        if len(table)
        else []
    )
    if len(pairs) <= most:
        return [contrast(own, between(next(own.itertuples()))) for own in pairs]
    verdicts = counted([inference.overall(own["verdict"]) for own in pairs])
    claim = f"Of {len(pairs)} comparisons between {topic}, {verdicts}."
    found = table[table["verdict"] == DIFFERENT].sort_values("p").head(1)
    clearest = "".join(f"The clearest is between {between(row)}: {gap(row)}." for row in found.itertuples())
    parts = [clearest, margins(table) * (EQUIVALENT in verdicts), needs(table) * (UNDECIDED in verdicts)]
    return [Finding(claim, " ".join(filter(None, parts)))]


def counted(verdicts: Sequence[str]) -> str:
    counts = Counter(verdicts)
    return words.listed(
        f"{counts[name]} {'is' if counts[name] == 1 else 'are'} {name}"
        for name in inference.VERDICTS
        if counts[name]
    )


def margins(table: pd.DataFrame) -> str:
    within = table[table["verdict"] == EQUIVALENT]
    return f"Equivalent means within {_margins(within)}." if len(within) else ""


def _margins(table: pd.DataFrame) -> str:
    return words.listed(map(views.margin, table.itertuples()), _MOST_NAMED, "or")


def needs(table: pd.DataFrame) -> str:
    """What the undecided rows lack."""
    open_rows = table[table["verdict"] == UNDECIDED]
    if open_rows["groups_needed"].notna().any():
        known = open_rows.dropna(subset="groups_needed")
        return (
            f"To decide at a margin of {_margins(known)} takes about "
            f"{words.groups(known['groups_needed'].max())} on each side."
        )
    if (open_rows["note"] == inference.TOO_FEW).any():
        return f"There are too few independent groups: {NEEDS}."
    return "The groups do not vary, so there is no test." if len(open_rows) else ""


def contrast(own: pd.DataFrame, between: str) -> Finding:
    verdict = inference.overall(own["verdict"])
    by_verdict = {name: own[own["verdict"] == name] for name in inference.VERDICTS}
    one, other = (" to ".join(map(words.whole, own[side].agg(["min", "max"]).unique())) for side in _SIZES)
    basis = f"That is {one} independent group{'s' * (one != '1')} against {other}."
    rest = [
        f"{name.capitalize()} in {_within(rows) if name == EQUIVALENT else _measures(rows)}."
        for name, rows in by_verdict.items()
        if name != verdict and len(rows)
    ]
    found = by_verdict[verdict]
    claim = {
        DIFFERENT: f"A difference between {between} shows in {_measures(found)}.",
        EQUIVALENT: f"Equivalence between {between} holds in {_within(own)}.",
        UNDECIDED: f"It is undecided whether there is a difference between {between}.",
    }[verdict]
    telling = found[found["p"].notna() | (~found["matched"] & (len(own) <= _MOST_NAMED))]
    if verdict == UNDECIDED and (found["p"] < inference.ALPHA).any():
        rest.insert(0, "An interval excludes 0, but no difference survives the correction for several tests.")
    evidence = [
        f"{words.capital(_gaps(telling))}." if len(telling) else "",
        *rest,
        basis,
        needs(own) if verdict == UNDECIDED else "",
    ]
    return Finding(claim, " ".join(evidence).strip(), verdict)


def _within(rows: pd.DataFrame) -> str:
    if len(rows) > _MOST_NAMED or len(set(map(views.margin, rows.itertuples()))) == 1:
        return f"{_measures(rows)}, within {_margins(rows)}"
    return words.listed(
        f"{words.lowered(row.measure)} (within {views.margin(row)})" for row in rows.itertuples()
    )


def _measures(rows: pd.DataFrame) -> str:
    return (
        f"{len(rows)} measures"
        if len(rows) > _MOST_NAMED
        else words.listed(map(words.lowered, rows["measure"]))
    )


def accuracy(against_people: pd.DataFrame, measures: Sequence[Measure]) -> list[Finding]:
    """The warning for models that follow the theory more closely than people do."""
    higher = against_people[(against_people["verdict"] == DIFFERENT) & (against_people["difference"] > 0)]
    phrases = {
        False: ("is more accurate than people are", "mistakes"),
        True: ("takes the selfish option more often than people do", "fairness or kindness"),
    }
    found = []
    for selfish, (phrase, cause) in phrases.items():
        own = higher[
            higher["measure"].isin([m.name for m in measures if m.accuracy and m.selfish == selfish])
        ]
        if len(own):
            arms = own["arm"].unique()
            claim = f"{arms[0]} {phrase}." if len(arms) == 1 else f"In {len(arms)} arms, the model {phrase}."
            where = words.listed(map(words.lowered, own["measure"]))
            found.append(
                Finding(
                    claim,
                    f"That shows in {where}. Results that depend on people's {cause} may not carry over.",
                )
            )
    return found
