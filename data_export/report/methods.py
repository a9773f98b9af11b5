"""The methods paragraph, from what the datasets record."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from data_export.analysis import inference, quality, seats
from data_export.dataset.pooling import Data
from data_export.exhibits import words
from data_export.exhibits.content import Fragment, Section
from data_export.report import page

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
_STATISTICS = (
    "The independent unit was the matching group; groups that shared a participant counted as one. "
    "Intervals and two-sided tests use a leave-one-group-out jackknife with t distributions, and Wilson "
    "intervals at the effective sample size for shares. None is given for fewer than "
    f"{inference.FEWEST_CLUSTERS} groups. P-values carry Holm's correction within each table."
)


def section(data: Data, others: Sequence[Section]) -> Section:
    software = words.listed(f"{name} {version(name)}" for name in ("scipy", "statsmodels"))
    sentences = [
        *_design(data),
        *_models(data),
        _exclusions(data),
        _STATISTICS,
        *(each.methods for each in others),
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
        kinds = own["seat_kind"].value_counts()
        if filled := words.listed(
            f"{kinds[kind]:,} went to {text}" for kind, text in _KINDS.items() if kind in kinds
        ):
            yield f"Of its {words.count(len(own), 'seat')}, {filled}."
        if own["opening"].notna().any():
            yield "Its study gives some or all models opening turns, which come before the first page."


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
    costs, calls = quality.cost(data), seats.calls_by_model(data).drop_duplicates(["dataset", "model"])
    for row in costs.merge(calls[["dataset", "model", "parameters"]]).itertuples():
        own = data.seats[
            (data.seats["dataset"] == row.dataset) & (data.seats["model"] == row.model).fillna(False)
        ]
        dates = " to ".join(dict.fromkeys([row.first[:10], row.last[:10]]))
        where = f" in “{row.dataset}”" if len(data.manifests) > 1 else ""
        yield (
            f"The model {row.model}{where}, served as {row.served_as or 'an unnamed model'}, got "
            f"{words.count(row.requests, 'request')} ({dates}, UTC)."
        )
        if len(own):
            yield from _settings(own, json.loads(row.parameters))
    if len(costs):
        yield (
            "Models read the text of the pages that a person would get, and their answers passed the same "
            "validation. Every prompt and reply is in the dataset's calls.jsonl."
        )


def _settings(own: pd.DataFrame, sent: Mapping[str, Any]) -> Iterator[str]:
    """`sent` are the parameters of the model's first request, which show what the study left to Seatlab."""
    form = sent.get("grammar_type") or sent.get("response_format", {}).get("type")
    if own["max_tokens"].isna().all():  # a budget sets a cap
        own = own.assign(max_tokens=sent.get("max_tokens") or sent.get("max_completion_tokens"))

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
        replies = either(own["reply"].fillna("schema" if form == "json_schema" else "json"), _REPLIES)
        reasoning = either(own["reasoning"].dropna(), _REASONING)
        yield f"It saw {either(memory, _MEMORY)}, and gave each answer {reasoning}, {replies}."
    roles = [f"“{role}”" if pd.notna(role) else "Seatlab’s default" for role in own["system"].unique()]
    yield f"The role in its system message was {either(roles)}."
    if personas := own["persona"].nunique():
        yield f"It played {words.count(personas, 'persona')}."
    if (own["case"].dropna() != "as_written").any():
        yield f"Prompts were {either(own['case'].dropna(), _CASES)}."
    if own["wording"].notna().any():
        yield "The study replaced some of the wording."


def _exclusions(data: Data) -> str:
    sums = quality.sources(data).sum(numeric_only=True)
    replaced = (
        f" Bots took over {words.count(sums['replaced'], 'seat')} from people, and count as bots from then "
        "on."
        if sums["replaced"]
        else ""
    )
    repaired = (
        f" {words.count(sums['repaired'], 'answer')} that a model gave at a later attempt stayed in."
        if sums["repaired"]
        else ""
    )
    return (
        f"Of {words.count(sums['answers'], 'answer')}, {words.count(sums['timeout'], 'recorded timeout')} "
        f"and {words.count(sums['fallback'], 'fallback')} (a default in place of a failed model) were "
        f"excluded.{repaired}{replaced}"
    )
