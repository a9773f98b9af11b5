"""The two-player games: 2x2 games with Herr's biases, and the ultimatum and dictator games."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from data_export.analysis import biases, compare, dilemma, guo, inference, pairs, reference, split
from data_export.analysis.measured import Measured
from data_export.dataset.pooling import Data
from data_export.report import canvas, charts, findings, views, words
from data_export.report.content import Finding, Section
from data_export.report.shared import INTERVALS, Parts, games_title

APPS = [dilemma.APP, split.APP]

_FRAMING = "An arm pools the orders of the options and the meanings of their labels."
_BANDS = "Shades are 95% intervals."


def sections(data: Data) -> Iterator[Section]:
    if dilemma.APP in data:
        intro = (
            "Cooperation includes hunting the stag. In CC, CD, DC and DD, the seat's own move comes "
            f"first. {_FRAMING}"
        )
        yield _section(data, "pd", dilemma.measure, [dilemma.COOPERATION.name], _dilemma, intro)
    if split.APP in data:
        intro = (
            "An offer is the responder's part of the pie, and changes of offer are in points of it. "
            f"{_FRAMING}"
        )
        yield _section(data, "split", split.measure, [split.OFFER.name, split.ACCEPTANCE.name], _split, intro)


def _section(
    data: Data,
    name: str,
    measure: Callable[..., Measured],
    headlines: list[str],
    add_own_parts: Callable[[Parts, Data], None],
    intro: str,
) -> Section:
    game = measure(data)
    parts, summary = Parts(name, game), compare.summary(game)
    for headline in headlines:
        parts.findings += findings.levels(parts.players(summary), headline)
    against_people = compare.against_people(game)
    parts.three_questions(data, against_people)
    parts.measures(summary, folded=len(game.arms) > findings.MOST_ARMS)
    add_own_parts(parts, data)
    parts.against_people(against_people)
    parts.mixed_groups()
    tests = guo.tests(game)
    parts.between_arms(tests.drop(columns="p_naive"))
    naive = tests.dropna(subset="p_naive")
    columns: dict[str, views.Cell] = {"Arm": "arm", "Against": "against", "Measure": "measure"}
    columns |= {"Naive p": lambda row: words.p_value(row.p_naive), "Corrected p": views.test}
    note = (
        "The naive p is a two-proportion z-test, or a Wilcoxon rank-sum test on offers. It counts every "
        "decision as independent, so it is for comparison with Guo (2023) only."
    )
    parts.table(
        "guo_tests", "Guo's tests", naive, views.view(naive.head(views.MOST_ROWS), columns), note, folded=True
    )
    if len(pairs.failed_quiz(data)):
        passed = compare.summary(measure(data, passed_quiz=True))
        title = "All measures, without the pairs in which a seat failed the quiz"
        parts.table(
            "measures_passed_quiz",
            title,
            passed,
            views.grid(passed, "measure", "arm"),
            INTERVALS,
            folded=True,
        )
    games = game.rows["game"].unique()
    for each in games:
        parts.published(each)
    parts.planning()
    parts.arms()
    return Section(name, games_title(games), parts.blocks, parts.findings, intro)


def _curves(parts: Parts, title: str, curves: dict[str, tuple[str, pd.DataFrame, str, str]]) -> None:
    """By file name: each curve's title, frame, and column and name for the x axis."""
    drawn = {name: (parts.players(frame), along, axis) for name, frame, along, axis in curves.values()}
    cut = charts.cut_note(pd.concat(spec[0] for spec in drawn.values()), "arm", canvas.MOST_SERIES)
    parts.figure("curves", title, charts.curves(drawn), _BANDS + cut)
    for file, (name, frame, _, _) in curves.items():
        parts.table(file, name, frame)


def _dilemma(parts: Parts, data: Data) -> None:
    curve = ("Cooperation by round", dilemma.by_round(parts.game), "match_round", "Round of the match")
    _curves(parts, "Cooperation over time", {"by_round": curve})
    rows = biases.first_decisions(data)
    tests, drops = biases.tests(rows), biases.alignment(rows)
    parts.findings += _bias_findings(tests, biases.mean_drop(drops))
    tested = tests.dropna(subset="p")
    gaps = tested.assign(
        estimate=tested["difference"], bias=tested["bias"].str.capitalize() + " bias", series=""
    )
    svg = charts.dots(
        gaps,
        "arm",
        "bias",
        "series",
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
        views.view(tests, columns),
        f"{meaning} Fisher's exact test is the paper's; it takes seats as independent.",
        folded=True,
    )
    published = ", ".join(
        f"{model} {words.whole(100 * drop)}"
        for model, drop in reference.published()["alignment_drop"].items()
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
    parts.table(
        "alignment", "What the biases cost in accuracy", drops, views.view(drops, columns), note, folded=True
    )


def _bias_findings(tests: pd.DataFrame, drops: pd.DataFrame) -> list[Finding]:
    found, tested = tests[tests["p_holm"] < inference.ALPHA], tests.dropna(subset="p")
    if tested.empty:
        return []
    if found.empty:
        claim = f"No {words.listed(tested['bias'], last='or')} bias was found in first decisions."
        return [Finding(claim, findings.room(tested))]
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


def _split(parts: Parts, data: Data) -> None:
    game, by_round = parts.game, ("match_round", "Round of the match")
    curves = {
        "offers_by_round": ("Offer, % of the pie", split.offers_by_round(game), *by_round),
        "acceptance_by_round": ("Acceptance by round", split.acceptance_by_round(game), *by_round),
        "acceptance_by_offer": (
            "Acceptance by offer",
            split.acceptance_by_offer(game),
            "offer_from",
            f"Offer, from this % of the pie (bands of {split.OFFER_BAND})",
        ),
    }
    _curves(parts, "Offers and acceptance", curves)
    offers = split.offers(game)
    columns: dict[str, views.Cell] = {"Arm": "arm", "Offers": "n"}
    columns |= {title: views.decimal(title.lower()) for title in ("Mean", "SD", "Median", "Mode")}
    parts.table("offers", "Offers, in per cent of the pie", offers, views.view(offers, columns), folded=True)
