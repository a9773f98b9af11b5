"""The sections that any dataset gets: its other apps, its quality and its cost."""

from collections.abc import Collection, Iterator

import pandas as pd

from data_export.analysis import design_parts, general, quality, rounds, seats, units
from data_export.dataset.pooling import Data
from data_export.exhibits import views, words
from data_export.exhibits.content import Finding, Prose, Section, Table

_NO_GAMES = ["consent_app", "payment_app"]


def own_designs(data: Data) -> Iterator[Section]:
    """The apps for which the study declares outcomes."""
    for app in general.outcomes(data):
        yield design_parts.section(data, app, app, general.measure(data, app))


def other_apps(data: Data, covered: Collection[str]) -> Iterator[Section]:
    skipped = [
        *covered,
        *general.outcomes(data),
        *(app for app in _NO_GAMES if app not in data),
    ]  # without a table
    for app in (app for app in general.apps(data) if app not in skipped):
        yield design_parts.section(data, app, app, general.measure(data, app))


def data_quality(data: Data) -> Section:
    sources, outcomes, decisions = quality.sources(data), quality.outcomes(data), general.decisions(data)
    several = {"Dataset": "dataset"} if len(data.manifests) > 1 else {}
    counts = ["seats", "unfinished", "replaced", "answers", "repaired", "blind", "timeout", "fallback"]
    titles = {name.capitalize(): name for name in counts if sources[name].any()}
    note = "Repaired answers are those that a model gave at a later attempt. They stay in the analyses."
    note = note if sources["repaired"].any() else ""
    excluded = quality.exclusions(data)
    blocks: list[Table | Prose] = [
        Table("quality", "Where the answers came from", sources, several | {"Player": "who"} | titles, note),
        Table("exclusions", "Rounds that are left out", excluded),
        Table("outcomes", "What became of the requests", outcomes),
        Table("decisions", "Every decision by seat kind and model", decisions),
    ]
    if extras := [name for name in data.apps if name not in seats.round_tables(data)]:
        sizes = (f"{name}.csv: {words.count(len(data[name]), 'row')}" for name in extras)
        blocks.append(Prose("Tables of ExtraModels, which this report does not analyse", bullets=list(sizes)))
    for name, manifest in data.manifests.items():
        if notes := manifest.get("imported", {}).get("notes"):
            blocks.append(Prose(f"Notes from the import of {name}", bullets=notes))
    return Section(
        "quality", "Data quality", blocks, [*_exclusions(sources), *_left_out(excluded), *_copies(data)]
    )


def _exclusions(sources: pd.DataFrame) -> list[Finding]:
    answers, timeouts, fallbacks = (sources[name].sum() for name in ("answers", "timeout", "fallback"))
    if not answers:
        return [Finding("Nobody has made a decision yet.")]
    if not timeouts + fallbacks:
        return []
    claim = (
        f"Left out: {words.count(timeouts, 'timeout')} and {words.count(fallbacks, 'fallback')} among "
        f"{words.count(answers, 'answer')}."
    )
    worst = sources.loc[
        ((sources["timeout"] + sources["fallback"]) / sources["answers"].clip(lower=1)).idxmax()
    ]
    share = (worst["timeout"] + worst["fallback"]) / worst["answers"]
    return [Finding(claim, f"The share is highest for {worst['who']}, at {words.percent(share)}.")]


def _left_out(excluded: pd.DataFrame) -> Iterator[Finding]:
    for reason, own in excluded.groupby("reason", sort=False):
        size = f"{words.whole(own['rounds'].sum())} of {words.whole(own['of'].sum())} rounds of single seats"
        if reason == rounds.AFTER_FALLBACK:
            why = (
                "The others may have reacted to a default move. keep_after_fallback in [analysis] keeps them."
            )
            yield Finding(f"Left out: {size}, which came after a fallback in their matching group.", why)
        else:
            yield Finding(f"Left out: {size}, by the rule {reason}.")


def _copies(data: Data) -> Iterator[Finding]:
    copies = units.copies(data, data.seats).dropna()
    if len(copies) > copies.nunique():
        yield Finding(
            f"{len(copies):,} model seats are copies of {words.count(copies.nunique(), 'conversation')}.",
            "With temperature 0 or a fixed seed, the same pages got the same answers, so copies count as one "
            "independent group. More seats add nothing; a higher temperature or more personas would.",
        )


def cost(data: Data) -> Section:
    table = quality.cost(data)
    columns: dict[str, views.Cell] = {"Dataset": "dataset"} if len(data.manifests) > 1 else {}
    columns |= {
        "Model": "model",
        "Served as": "served_as",
        "Requests": "requests",
        "Tokens in": lambda row: views.stacked(
            words.whole(row.input_tokens),
            f"{words.whole(row.cached_tokens)} cached" if pd.notna(row.cached_tokens) else "",
        ),
        "Tokens out": "output_tokens",
        "Median seconds": views.decimal("median_seconds", 2),
        "Cost": lambda row: views.stacked(
            words.dollars(row.cost_usd), f"{row.unpriced:,} without a price" if row.unpriced else ""
        ),
    }
    return Section(
        "cost",
        "Cost",
        [Table("cost", "Requests, tokens and cost in US dollars", table, columns, folded=True)],
    )
