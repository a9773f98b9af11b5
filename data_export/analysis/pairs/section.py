"""The two-player games: 2x2 games with Herr's biases, and the ultimatum and dictator games."""

from collections.abc import Callable, Iterator

from data_export.analysis import compare, comparisons, design_parts, dilemma, pairs, split
from data_export.analysis.biases import parts as bias_parts
from data_export.analysis.guo import parts as guo_parts
from data_export.analysis.measured import Measured
from data_export.analysis.parts import INTERVALS, Parts
from data_export.dataset.pooling import Data
from data_export.exhibits import views, words
from data_export.exhibits.content import Section

APPS, PAPERS = [dilemma.APP, split.APP], ["guo", "herr"]

_FRAMING = "An arm pools the orders of the options and the meanings of their labels."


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
    parts, summary = Parts(name, game, data), compare.summary(game)
    design_parts.means(parts)
    against_people = comparisons.add(parts)
    for headline in headlines:
        parts.levels(summary, headline)
    comparisons.three_questions(parts, against_people)
    add_own_parts(parts, data)
    parts.measures(summary)
    first = len(parts.blocks)
    guo_parts.add_tests(parts)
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
        guo_parts.add_published(parts, each)
    parts.keep_for("guo", first)
    parts.planning()
    title = words.listed(pairs.GAME_NAMES[each].lower() for each in games).capitalize()
    return Section(name, title, parts.blocks, parts.findings, intro)


def _dilemma(parts: Parts, data: Data) -> None:
    curve = ("Cooperation by round", dilemma.by_round(parts.game), "match_round", "Round of the match")
    parts.curves("Cooperation over time", {"by_round": curve})
    bias_parts.add(parts, data)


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
    parts.curves("Offers and acceptance", curves)
    parts.table("offers", "Offers, in per cent of the pie", split.offers(game))
