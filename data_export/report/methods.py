"""The methods paragraph, from what the datasets record."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from data_export.analysis import inference, plan, quality, rounds, seats
from data_export.dataset.pooling import Data
from data_export.exhibits import words
from data_export.exhibits.content import Fragment, Section
from data_export.report import notices, page

_KINDS = {"human": "people", "llm": "language models", "scripted": "scripted strategies"}
_PARAMETERS = {
    "temperature": "temperature",
    "top_p": "top-p",
    "max_tokens": "token cap",
    "reasoning_effort": "reasoning effort",
    "params": "other parameters",
}
_REASONING = {
    "none": "with no reason",
    "brief": "with a brief reason after it",
    "step_by_step": "after reasoning step by step",
}
_MEMORY = {
    "full": "all its earlier pages",
    "notes": "its own notes on earlier pages",
    "none": "no earlier page but the instructions",
}
_CASES = {"as_written": "as written", "upper": "in upper case", "lower": "in lower case"}
_REPLIES = {"schema": "under a JSON schema", "json": "as JSON", "text": "as text"}
_TOLD = {
    "exact": "were told beforehand how many seats were set up for people and for bots",
    "possible": "were told beforehand that other players might be bots, but not which",
    "drawn": "were told either who their co-players were or only that bots might take part, as drawn",
}
_STATISTICS = (
    "The independent unit was the matching group; groups that shared a participant, or repeated a "
    "deterministic conversation, counted as one. Intervals and tests use a leave-one-group-out jackknife "
    "with t distributions, widened where groups agree exactly, and none is given for fewer than "
    f"{inference.FEWEST_CLUSTERS} groups. Two sides were called different if the two-sided p-value was below "
    "5% after Holm's correction over the rows of its table, equivalent if they were not and the uncorrected "
    "90% interval lay within the margin, and undecided otherwise."
)


def section(data: Data, others: Sequence[Section]) -> Section:
    software = words.listed(f"{name} {version(name)}" for name in ("scipy", "statsmodels"))
    sentences = [
        *_design(data),
        *_models(data),
        *notices.changes(data),
        *_exclusions(data),
        plan.timing(data),
        _STATISTICS,
        *dict.fromkeys(each.methods for each in others),
        f"The analysis used Seatlab {version('seatlab')}, {software}.",
    ]
    html = page.fill("methods.html", text=" ".join(filter(None, sentences)))
    intro = "A draft for a paper. Add what no dataset records, such as recruitment and ethics approval."
    return Section("methods", "Methods", [Fragment(html)], intro=intro)


def _design(data: Data) -> Iterator[str]:
    for name, manifest in data.manifests.items():
        own, sessions = (frame[frame["dataset"] == name] for frame in (data.seats, data.sessions))
        what = [words.count(own["session"].nunique(), "session")]
        if configs := words.listed(sessions["config"].dropna()):
            what.append(f"of {configs}")
        if (cells := sessions["cell"].nunique()) > 1:
            what.append(f"in {cells:,} cells")
        yield f"The dataset “{name}” holds {' '.join(what)}, {_origin(manifest)}."
        for source in filter(None, (study.get("replay") for study in manifest.get("studies", {}).values())):
            yield f"It replays the groups and draws of the sessions in “{PureWindowsPath(source).name}”."
        yield from _seating(seats.sitters(data).query("dataset == @name"), len(own))
        if "imported" not in manifest:
            yield from _disclosure(own, sessions, manifest)


def _seating(sitters: pd.DataFrame, total: int) -> Iterator[str]:
    first = sitters[~sitters["took_over"]]
    kinds, empty = first.loc[first["came"], "seat_kind"].value_counts(), (~first["came"]).sum()
    filled = [f"{kinds[kind]:,} went to {text}" for kind, text in _KINDS.items() if kind in kinds]
    filled += [f"{empty:,} {'was' if empty == 1 else 'were'} meant for people who did not come"] * bool(empty)
    if filled:
        yield f"Of its {words.count(total, 'seat')}, {words.listed(filled)}."
    for late, bots in sitters[sitters["took_over"]].groupby("late"):
        who, count = words.listed(bots["who"]), words.count(len(bots), "seat")
        if late:
            yield (
                f"In mid-game, {who} took over {count} from people. These groups keep their assigned "
                "composition, and the replacements are compared with nobody."
            )
        else:
            yield f"From the start, {who} played {count} of people who were absent or declined."


def _disclosure(own: pd.DataFrame, sessions: pd.DataFrame, manifest: Mapping[str, Any]) -> Iterator[str]:
    people = own[(own["seat_kind"] == "human") & ~own["replaced_why"].isin(["absent"])]
    sessions = sessions[sessions["session"].isin(people["session"])]
    told = sessions.reindex(columns=["disclosure"])["disclosure"].astype(object)
    for name, study in manifest.get("studies", {}).items():
        # The first release recorded it only in the study, where a cell or a factor could change it.
        if "disclosure" not in json.dumps([study.get(key) for key in ("cells", "factors")]):
            asked = sessions["study"].isin([name]) & sessions["versions"].str.contains(
                '"consent_app"', na=False
            )
            told = told.mask(told.isna() & asked, study.get("lab", {}).get("disclosure", "exact"))
    for kind, alike in sessions.groupby(told.fillna("")):
        where = _where(sessions, sessions.index.isin(alike.index), "sessions")
        if kind in _TOLD:
            yield f"People{where} {_TOLD[kind]}."
        else:
            yield f"The dataset does not record what people{where} were told about bots."


def _where(rows: pd.DataFrame, holds: Any, noun: str = "seats") -> str:
    """Nothing if it holds in all rows; else in which cells, if that says it, or in how many rows."""
    cells, others = set(rows.loc[holds, "cell"].dropna()), set(rows.loc[~holds, "cell"].dropna())
    if holds.all():
        return ""
    if cells and not cells & others and len(cells) <= 4:
        return f" in the cell{'s' * (len(cells) > 1)} {words.listed(f'“{cell}”' for cell in sorted(cells))}"
    return f" in {holds.sum():,} of {len(rows):,} {noun}"


def _origin(manifest: Mapping[str, Any]) -> str:
    if "imported" in manifest:
        return "recorded elsewhere and imported"
    if "sessions.csv" not in manifest["files"]:
        return "played on another oTree server"
    tools, seeds = manifest["versions"], [study.get("seed", 1) for study in manifest["studies"].values()]
    return (
        f"run with Seatlab {tools['seatlab']} on oTree {tools['otree']}"
        + f" (seed {words.listed(seeds)})" * bool(seeds)
    )


def _models(data: Data) -> Iterator[str]:
    costs, sitters = quality.cost(data), seats.sitters(data)
    firsts = data.light_calls.drop_duplicates(seats.SEAT)[[*seats.SEAT, "parameters"]]
    for row in costs.itertuples():
        own = sitters[(sitters["dataset"] == row.dataset) & sitters["model"].isin([row.model])]
        own = own[own["seat_kind"] == "llm"].merge(firsts)
        dates = " to ".join(dict.fromkeys([row.first[:10], row.last[:10]]))
        where = f" in “{row.dataset}”" if len(data.manifests) > 1 else ""
        yield (
            f"The model {row.model}{where}, served as {row.served_as or 'an unnamed model'}, got "
            f"{words.count(row.requests, 'request')} ({dates}, UTC)."
        )
        if own["described"].any():
            yield from _settings(own[own["described"]])
        if not own["described"].all():
            yield "The dataset does not record its settings as a replacement."
    if len(costs):
        yield (
            "Models read the text of the pages that a person would get, and their answers passed the same "
            "validation. Every prompt and reply is in the dataset's calls.jsonl."
        )


def _settings(own: pd.DataFrame) -> Iterator[str]:
    """The `parameters` of a seat's first request show what the study left to Seatlab."""
    sent = [json.loads(text) for text in own["parameters"]]
    forms = (each.get("grammar_type") or each.get("response_format", {}).get("type") for each in sent)
    used = {
        "reply": ["schema" if form == "json_schema" else "json" for form in forms],
        "max_tokens": [each.get("max_tokens") or each.get("max_completion_tokens") for each in sent],
    }
    own = own.fillna({name: pd.Series(values, own.index, own[name].dtype) for name, values in used.items()})

    def either(values: Iterable[Any], phrases: Mapping[str, str] | None = None) -> str:
        return words.listed(((phrases or {}).get(value, value) for value in values), 4, "or")

    sampling = [
        f"{text} {either(own[name].astype(object).fillna('at its default'))}"
        for name, text in _PARAMETERS.items()
        if own[name].notna().any()
    ]
    yield (
        f"Sampling used {'; '.join([*sampling, 'otherwise ' * bool(sampling) + 'the provider’s defaults'])}."
    )
    memory = own["memory"].dropna().str.replace(r"last:(\d+)", r"its last \1 answered pages", regex=True)
    if len(memory):
        replies = either(own["reply"], _REPLIES)
        reasoning = either(own["reasoning"].dropna(), _REASONING)
        yield f"It saw {either(memory, _MEMORY)}, and gave each answer {reasoning}, {replies}."
    roles = [f"“{role}”" if pd.notna(role) else "Seatlab’s default" for role in own["system"].unique()]
    yield f"The role in its system message was {either(roles)}."
    if personas := own["persona"].nunique():
        yield f"It played {words.count(personas, 'persona')}{_where(own, own['persona'].notna())}."
    if (own["case"].dropna() != "as_written").any():
        yield f"Prompts were {either(own['case'].dropna(), _CASES)}."
    if own["wording"].notna().any():
        yield f"The study replaced some of its wording{_where(own, own['wording'].notna())}."
    if own["opening"].notna().any():
        yield f"Opening turns came before its first page{_where(own, own['opening'].notna())}."


def _exclusions(data: Data) -> Iterator[str]:
    sums = quality.sources(data).sum(numeric_only=True)
    yield (
        f"Of {words.count(sums['answers'], 'answer')}, {words.count(sums['timeout'], 'recorded timeout')} "
        f"and {words.count(sums['fallback'], 'fallback')} (a default in place of a failed model) were "
        "excluded."
    )
    if sums["repaired"]:
        yield f"{words.count(sums['repaired'], 'answer')} that a model gave at a later attempt stayed in."
    if sums["blind"]:
        yield f"Models gave {words.count(sums['blind'], 'answer')} without seeing the page's picture."
    for reason, count in quality.exclusions(data).groupby("reason", sort=False)["rounds"].sum().items():
        why = (
            "after a fallback in the matching group"
            if reason == rounds.AFTER_FALLBACK
            else f"by the rule {reason}"
        )
        yield f"Also excluded, {why}: {words.count(count, 'round')} of single seats."
    if sums["after_fallback"] and plan.of(data).keep_after_fallback:
        yield f"{words.count(sums['after_fallback'], 'round')} of single seats after a fallback stayed in."
