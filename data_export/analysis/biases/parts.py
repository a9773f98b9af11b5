"""The biases of Herr et al. (2024) in the report."""

from typing import Any

import pandas as pd

from data_export.analysis import biases, findings, inference
from data_export.analysis.parts import Parts, is_wanted
from data_export.dataset.pooling import Data
from data_export.exhibits import charts, views, words
from data_export.exhibits.content import Finding


def add(parts: Parts, data: Data) -> None:
    rows, first = biases.first_decisions(data), len(parts.blocks)
    tests, drops = biases.tests(rows), biases.alignment(rows)
    if is_wanted(data, "herr") or (tests["verdict"] == inference.DIFFERENT).any():
        parts.findings += _bias_findings(tests, biases.mean_drop(drops))
    tested = tests.dropna(subset="p")
    gaps = tested.assign(estimate=tested["difference"], bias=tested["bias"].str.capitalize() + " bias")
    svg = charts.dots(
        gaps,
        "arm",
        "bias",
        "arm",
        around_zero=True,
        axis="Change in the share of label A between the two set-ups, in points",
    )
    meaning = " ".join(
        f"{bias.capitalize()}: {one} against {other}." for bias, (one, other) in biases.BIASES.items()
    )
    parts.figure(
        "biases",
        "Biases in the first decision",
        svg,
        f"{meaning} Label A is the first of the seat's labels. Lines are 95% intervals.",
    )
    columns = {"Arm": "arm", "Bias": "bias", **views.sides("Label A, first set-up", "Second set-up")}
    columns["Fisher's −log₁₀ p"] = lambda row: words.number(row.minus_log10_p)
    parts.table(
        "biases",
        "The bias tests of Herr et al. (2024)",
        tests,
        columns,
        f"{meaning} Fisher's exact test is the paper's; it takes seats as independent.",
        folded=True,
    )
    published = ", ".join(
        f"{model} {words.whole(100 * drop)}" for model, drop in biases.PUBLISHED_DROPS.items()
    )
    columns = {
        "Arm": "arm",
        "Bias": "bias",
        **views.sides("Right, aligned", "Right, misaligned", tested=False),
    }
    note = (
        "A set-up is aligned if the bias favours the right action. The same data show which way a bias "
        f"leans, so chance alone gives a small drop. The paper's mean drops, in points: {published}."
    )
    parts.table("alignment", "What the biases cost in accuracy", drops, columns, note, folded=True)
    parts.keep_for("herr", first)


def _bias_findings(tests: pd.DataFrame, drops: pd.DataFrame) -> list[Finding]:
    found, tested = tests[tests["verdict"] == inference.DIFFERENT], tests.dropna(subset="p")
    if tested.empty:
        return []
    if found.empty:
        verdicts = findings.counted(list(tests["verdict"]))
        claim = f"Of {words.count(len(tests), 'test')} for a bias in first decisions, {verdicts}."
        return [Finding(claim, f"{findings.margins(tests)} {findings.needs(tests)}".strip())]
    best: Any = next(found.nsmallest(1, "p").itertuples())
    one, other = biases.BIASES[best.bias]
    evidence = (
        f"The clearest is the {best.bias} bias of {words.player(best.arm)}: label A gets "
        f"{words.percent(best.estimate)} ({one}) against {words.percent(best.other_estimate)} ({other}); "
        f"{words.p_phrase(best.p_holm)} with {words.groups(best.clusters)} against {best.other_clusters}."
    )
    for drop in drops.loc[drops["arm"] == best.arm, "drop"]:
        evidence += (
            f" Its accuracy is {words.number(100 * drop)} points lower, on average, where a bias points "
            "away from the right action."
        )
    claim = (
        f"First decisions show a {words.listed(found['bias'], last='or')} bias in {found['arm'].nunique()} "
        f"of {words.count(tested['arm'].nunique(), 'tested arm')}."
    )
    return [Finding(claim, evidence)]
