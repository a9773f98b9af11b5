"""Cooperation by persona group, if the seats have one."""

from collections.abc import Iterator

import pandas as pd

from data_export.analysis import dilemma, findings, inference, personas, split
from data_export.analysis.pairs import GAME_NAMES
from data_export.analysis.parts import DOTS, for_paper, is_wanted
from data_export.analysis.personas import GROUP
from data_export.dataset.pooling import Data
from data_export.exhibits import charts, views, words
from data_export.exhibits.content import Block, Figure, Finding, Section, Table

APPS, PAPERS = [dilemma.APP, split.APP], ["phelps-russell"]

_INTRO = (
    "After Phelps and Russell (2024). Cooperation is the share of cooperative moves in a match, or the "
    "part of the pie that a dictator gives. A game with a timeout or a fallback is left out. An arm pools "
    "temperatures here. A participant who plays in several conditions is one independent group."
)
_MODEL = (
    "a binomial generalised estimating equation with a logit link (statsmodels), with all interactions of "
    "persona group, partner and model, participants as clusters and bias-reduced standard errors"
)


def sections(data: Data) -> Iterator[Section]:
    games = personas.games(data)
    if games["cooperation"].isna().all():
        return
    summary, model, hypotheses = personas.summary(games), personas.model(games), personas.hypotheses(games)
    panels = model.assign(binary=True, panel=model["arm"] + ", " + model["game"])
    svg = charts.dots(panels, GROUP, "panel", "partner", axis="Cooperation")
    blocks: list[Block] = [
        Figure(
            "personas",
            "Cooperation by persona group and partner",
            svg,
            DOTS + charts.cut_note(panels, "panel", charts.MOST_PANELS),
        ),
        _summary(summary),
        *for_paper(data, PAPERS[0], [_hypotheses(hypotheses), _model(model)]),
    ]
    methods = f"Cooperation by persona group was modelled with {_MODEL}."
    found = [*_levels(summary), *(_support(hypotheses) if is_wanted(data, PAPERS[0]) else ())]
    yield Section("personas", "Persona groups", blocks, found, _INTRO, methods)


def _levels(summary: pd.DataFrame) -> Iterator[Finding]:
    for (arm, game), own in list(summary.dropna(subset="mean").groupby(["arm", "game"]))[
        : findings.MOST_ARMS
    ]:
        means = words.listed(f"{words.percent(row.mean)} for {row.persona_group}" for row in own.itertuples())
        yield Finding(
            f"In the {GAME_NAMES[game].lower()}, the cooperation of {arm} is {means} personas.",
            f"That rests on {words.count(own['n'].sum(), 'game')}, with at least "
            f"{words.groups(own['clusters'].min())} in each persona group.",
        )


def _support(hypotheses: pd.DataFrame) -> Iterator[Finding]:
    if hypotheses.empty:
        return
    counts, decided = (
        hypotheses["verdict"].value_counts(),
        hypotheses[hypotheses["verdict"] != inference.UNDECIDED],
    )
    claim = (
        f"Of {words.count(len(hypotheses), 'contrast')} for the paper's hypotheses, "
        f"{counts.get('supported', 0)} support them, {counts.get('contradicted', 0)} contradict them and "
        f"{counts.get(inference.UNDECIDED, 0)} are undecided."
    )
    named = (
        f"{name.capitalize()} at least once: {words.listed(own, 10)}."
        for name, own in decided.groupby("verdict")["hypothesis"]
    )
    yield Finding(claim, " ".join(named))


def _summary(table: pd.DataFrame) -> Table:
    columns: dict[str, views.Cell] = {
        "Arm": "arm",
        "Game": "game",
        "Persona group": GROUP,
        "Mean": lambda row: views.stacked(words.number(row.mean, 2), words.span(row.low, row.high, False)),
        **{title: views.decimal(title.lower(), 2) for title in ("SD", "Median", "IQR")},
        "Games": lambda row: views.stacked(
            words.whole(row.n),
            words.count(row.clusters, "group"),
            f"{row.left_out} left out" * bool(row.left_out),
        ),
        "Paper's mean": lambda row: words.number(
            personas.PUBLISHED.get(row.game, {}).get(row.persona_group), 2
        ),
    }
    note = "The paper's table 6, over all partners. Its means are over three versions of GPT-3.5."
    return Table("personas_summary", "Cooperation in a game", table, columns, note, len(table) > 15)


def _hypotheses(table: pd.DataFrame) -> Table:
    columns: dict[str, views.Cell] = {
        "Hypothesis": "hypothesis",
        "Arm": lambda row: f"{row.arm}, {row.game}",
        "Contrast": "contrast",
        "Expected": "expected",
        "Difference": views.difference,
        "Groups": lambda row: f"{row.clusters} and {row.other_clusters}",
        "Corrected p": views.test,
        "Verdict": "verdict",
    }
    note = (
        f"The paper's table 5 as two-sided contrasts at the {inference.ALPHA:.0%} level, with Holm's "
        "correction over all rows. Equivalence within 10 points supports “same”, and contradicts the others."
    )
    return Table("personas_hypotheses", "Hypotheses H1 to H10", table, columns, note, True)


def _model(table: pd.DataFrame) -> Table:
    columns: dict[str, views.Cell] = {
        "Arm": lambda row: f"{row.arm}, {row.game}",
        "Partner": "partner",
        "Persona group": GROUP,
        "Cooperation": views.estimate,
        "Odds ratio to control": lambda row: views.stacked(
            words.number(row.odds_ratio, 2), words.span(row.odds_low, row.odds_high, False)
        ),
        "Corrected p": views.test,
    }
    note = (
        f"From {_MODEL}. The paper fits mixed models, whose odds ratios are conditional on the participant "
        "and so lie further from 1."
    )
    return Table(
        "personas_model", "The model", table, views.view(table.assign(binary=True), columns), note, True
    )
