"""The sections that any dataset gets: its other apps, its quality and its cost."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from data_export.analysis import compare, findings, general, quality, seats
from data_export.analysis.parts import Parts
from data_export.dataset.pooling import Data
from data_export.exhibits import views, words
from data_export.exhibits.content import Finding, Prose, Section, Table

_NO_GAMES = ["consent_app", "payment_app"]
_MOST_HEADLINES = 3
_OTHER_APP = (
    "Each decision of this app, as stored. A number gives its mean, even if it is only the code of an "
    "option; a choice in words gives each option's share. Free text is under “What each seat saw and "
    "answered”."
)
# Seatlab's test server is served under such a name.
_STAND_IN = "not-a-model"


def other_apps(data: Data, covered: Collection[str]) -> Iterator[Section]:
    skipped = [*covered, *(app for app in _NO_GAMES if app not in data)]  # the built-in ones have no table
    apps = [app for app in general.apps(data) if app not in skipped]
    for number, app in enumerate(apps, 1):
        game = general.measure(data, app)
        # An app on somebody else's server can have any name, and this one becomes a file's.
        name = f"app_{app}" if re.fullmatch(r"\w{1,60}", app, re.ASCII) else f"app_{number}"
        parts, summary = Parts(name, game), compare.summary(game)
        for measure in [each for each in game.measures if each.tested][:_MOST_HEADLINES]:
            parts.findings += findings.levels(parts.players(summary), measure.name)
        against_people = compare.against_people(game)
        parts.three_questions(data, against_people)
        parts.measures(summary)
        parts.against_people(against_people)
        parts.mixed_groups()
        parts.between_arms(compare.between_arms(game))
        parts.planning()
        parts.arms()
        yield Section(name, app, parts.blocks, parts.findings, _OTHER_APP)


def notices(data: Data) -> list[str]:
    """What a reader must know before any finding."""
    found = []
    served = data.light_calls["served_model"].dropna().unique()
    if fakes := [name for name in served if _STAND_IN in name]:
        found.append(
            f"Replies came from {words.listed(fakes)}, a test server. They say nothing about any language "
            "model."
        )
    if unfinished := (data.seats["status"] != "finished").sum():
        found.append(
            f"{unfinished:,} of {words.count(len(data.seats), 'seat')} had not finished when the data were "
            "exported. Their decisions so far are included."
        )
    return found


def data_quality(data: Data) -> Section:
    sources, outcomes, decisions = quality.sources(data), quality.outcomes(data), general.decisions(data)
    several = {"Dataset": "dataset"} if len(data.manifests) > 1 else {}
    titles = {
        "Seats": "seats",
        "Unfinished": "unfinished",
        "Replaced": "replaced",
        "Answers": "answers",
        "Repaired": "repaired",
        "Timeouts": "timeout",
        "Fallbacks": "fallback",
        "Rounds after a fallback": "after_fallback",
    }
    note = (
        "Timeouts and fallbacks are left out of every analysis. Repaired answers, which a model gave at a "
        "later attempt, stay in, and so do the rounds that followed a fallback in a matching group."
    )
    requests = views.view(
        outcomes, several | {"Model": "model", "Outcome": "outcome", "Requests": "requests"}
    )
    fields = views.view(
        decisions,
        {"App": "app", "Arm": "arm", "Decision": "measure", "Mean or share": views.estimate},
    )
    blocks: list[Table | Prose] = [
        Table("quality", "Where the answers came from", sources, several | {"Player": "who"} | titles, note),
        Table("outcomes", "What became of the requests", outcomes, requests, folded=True),
        Table("decisions", "Every decision by seat kind and model", decisions, fields, folded=True),
    ]
    if extras := [name for name in data.apps if name not in seats.round_tables(data)]:
        sizes = (f"{name}.csv: {words.count(len(data[name]), 'row')}" for name in extras)
        blocks.append(Prose("Tables of ExtraModels, which this report does not analyse", bullets=list(sizes)))
    for name, manifest in data.manifests.items():
        if notes := manifest.get("imported", {}).get("notes"):
            blocks.append(Prose(f"Notes from the import of {name}", bullets=notes))
    return Section("quality", "Data quality", blocks, _exclusions(sources))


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
        [Table("cost", "Requests, tokens and cost in US dollars", table, columns)],
    )
