"""A section's comparisons, as findings and tables."""

from typing import Any

import pandas as pd

from data_export.analysis import compare, design, findings, inference, pairing, questions
from data_export.analysis.arms import CELL_NAME
from data_export.analysis.measured import Measured
from data_export.analysis.parts import Parts
from data_export.analysis.plan import CELL, COMPOSITION, MODEL, SEAT_KIND
from data_export.exhibits import views, words
from data_export.exhibits.content import Cell, Finding, Line, Shown

NOTE = (
    "A difference is taken within rounds and situations that both sides share. Holm's correction is over "
    "this table's rows; the 95% intervals are not corrected."
)
COLUMNS: dict[str, Cell] = {
    "Measure": "measure",
    "Difference": views.difference,
    "Groups": lambda row: f"{row.clusters} and {row.other_clusters}",
    "Corrected p": views.test,
    "Verdict": views.verdict,
}
# By file name: the pairs, the table's title, and what they all are between.
_TABLES = {
    "between_arms": (pairing.with_baselines, "Treatments and models compared", "treatments or models"),
    "mixed_groups": (
        pairing.across_compositions,
        "Mixed groups against groups of one kind",
        "mixed and other groups",
    ),
    "against_people": (pairing.with_people, "Models against the people in these data", "models and people"),
}
_MOST_DECLARED = 8


def add(parts: Parts, game: Measured | None = None) -> pd.DataFrame:
    """The study's main contrasts come first and are corrected together. Returns models against people."""
    game = game or parts.game
    main = parts.plan.contrasts if parts.declared or not parts.plan.outcomes else []
    pairs = {name: find(game) for name, (find, _, _) in _TABLES.items()}
    tables = []
    if main:
        declared = pd.DataFrame({"contrast": main}, dtype="str").merge(pairing.every(game))
        tables.append(
            _add(parts, game, declared, "contrasts", "The main contrasts", "the main contrasts' sides")
        )
        for name in (name for name in main if name not in set(declared["contrast"])):
            parts.findings.append(Finding(f"These data have no two sides for the contrast “{name}”."))
    # A study without treatments asks first how models compare with people.
    has_treatments = (pairs["between_arms"]["contrast"] != MODEL).any()
    for name, (_, title, topic) in list(_TABLES.items())[:: 1 if has_treatments else -1]:
        tables.append(_add(parts, game, pairs[name][~pairs[name]["contrast"].isin(main)], name, title, topic))
    every = pd.concat(tables, ignore_index=True)
    return every[every["contrast"] == SEAT_KIND]


def _add(
    parts: Parts, game: Measured, pairs: pd.DataFrame, name: str, title: str, topic: str
) -> pd.DataFrame:
    table = pairs.merge(compare.contrasts(game, pairs))
    is_main = name == "contrasts"
    exploring = not is_main and bool(parts.plan.contrasts or (parts.plan.outcomes and not parts.declared))
    columns: dict[str, Cell] = {"Comparison": lambda row: _heading(parts, row), **COLUMNS}
    note = NOTE
    if game.values:
        table = design.rank_tests(game, table)
        columns["Rank test p"] = lambda row: views.stacked(words.p_value(row.p_rank), row.rank_test)
        note += " The rank test is on group means, and not corrected."
    shown = parts.labelled(table)

    def between(row: Any) -> str:
        who, first, second = _sides(parts, row)
        return f"{words.player(who)} {words.player(first)} and {words.player(second)}".strip()

    found = findings.contrasts(shown, topic, between, _MOST_DECLARED if is_main else 1 if exploring else 3)
    for each in found:
        warning = " The composition is confounded: see above." * _is_confounded(parts, table, each)
        parts.findings.append(
            Finding("Exploratory: " * exploring + each.claim, each.evidence + warning, each.verdict)
        )
    apart = pairs.merge(table[list(pairs)].drop_duplicates(), how="left", indicator=True).query(
        "_merge != 'both'"
    )
    if len(apart) and len(game.tallies):
        claim = f"There is no comparison between {words.listed(map(between, apart.itertuples()), 2, 'or')}."
        parts.findings.append(
            Finding(claim, "They never made the same decision in the same role and situation.")
        )
    folded = not is_main and (exploring or len(table) > 8 or table["p"].isna().all())
    parts.table(name, title, table, views.view(shown, columns), note, folded=folded)
    return table


def _is_confounded(parts: Parts, table: pd.DataFrame, finding: Finding) -> bool:
    uneven = any(manifest.get("imbalances") for manifest in parts.data.manifests.values())
    return uneven and bool((table["contrast"] == COMPOSITION).any()) and "mixed" in finding.claim


def _sides(parts: Parts, row: Any) -> tuple[str, str, str]:
    """Whose behaviour is compared, if both sides are the same player, and the two sides."""
    one, other = parts.arm[row.arm], parts.arm[row.against]
    if row.contrast in (SEAT_KIND, MODEL) and one.who != other.who:
        return "", parts.player(row.arm), parts.player(row.against)
    if row.contrast == COMPOSITION:
        unmixed = f"in {composition_name(parts, 'human' if one.seat_kind == 'human' else 'bot')}"
        second = unmixed if row.arm == row.against else f"{words.player(parts.player(row.against))} {unmixed}"
        return parts.player(row.arm), "in mixed groups", second
    factor = CELL_NAME if row.contrast == CELL else row.contrast
    first, second = (parts.condition(factor, arm.parts[factor]) or "the unnamed cell" for arm in (one, other))
    first, second = (
        each if each.startswith(("with ", "without ")) else f"under {each}" for each in (first, second)
    )
    return parts.player(row.arm, set(one.parts) - {factor}), first, second


def composition_name(parts: Parts, kind: str) -> str:
    if kind == "bot" and parts.game.of_kind("scripted").empty:
        return "model groups"
    return f"{kind} groups"


def _heading(parts: Parts, row: Any) -> Shown:
    who, first, second = _sides(parts, row)
    first, second = (each.removeprefix("under ").removeprefix("in ") for each in (first, second))
    return views.stacked(who, f"{first} − {second}") if who else views.stacked(first, f"minus {second}")


def three_questions(
    parts: Parts, against_people: pd.DataFrame, distances: pd.DataFrame | None = None, people: str = "people"
) -> None:
    game = parts.game
    table = questions.three_questions(parts.data, game, against_people, distances)
    accuracy = [each.name for each in game.measures if each.accuracy]
    parts.findings += findings.accuracy(
        against_people[against_people["arm"].isin(table["arm"])], game.measures
    )
    columns: dict[str, Cell] = {
        "Model": lambda row: parts.player(row.arm),
        "Does it understand?": _understanding,
        "Is it rational?": lambda row: _rationality(row, table.loc[row.Index].reindex(accuracy).dropna()),
        "Is it like people?": _likeness,
    }
    note = f"A flag marks a measure in which the model is different from {people}." if accuracy else ""
    folded = len(table) > 6 or not accuracy
    parts.table("three_questions", "Three questions for each model", table, columns, note, folded=folded)


def _lines(*lines: str) -> tuple[Line, ...]:
    return tuple(Line(line, "line") for line in lines if line)


def _understanding(row: Any) -> Shown:
    quiz = [
        f"Quiz, right at first: {words.percent(row.quiz_right)}",
        f"Quiz passed: {words.percent(row.quiz_passed)}",
    ]
    if not row.quiz_seats:
        quiz = (
            [f"Quiz taken by {words.count(row.quiz_takers, 'seat')}, without a score"]
            if row.quiz_takers
            else []
        )
    replies = f"Invalid replies: {words.whole(row.invalid)} of {words.whole(row.replies)}"
    return _lines(*quiz, replies if row.replies else "")


def _rationality(row: Any, shares: pd.Series) -> Shown:
    flags = dict.fromkeys(row.less_accurate.split("; "), "below people")
    flags |= dict.fromkeys(row.more_accurate.split("; "), "above people")
    return tuple(
        Line(f"{name}: {words.percent(shares[name])}", "line", flags.get(name, "")) for name in shares.index
    )


def _likeness(row: Any) -> Shown:
    if row.like_people not in inference.VERDICTS:
        return _lines(
            "No people to compare with" if row.like_people == questions.NO_PEOPLE else "Not compared"
        )
    differs = row.differs_in and f"in {words.count(len(row.differs_in.split('; ')), 'measure')}"
    return (Line(row.like_people, row.like_people), *views.stacked("", differs)[1:])
