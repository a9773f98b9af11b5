"""Flip a Coin or Vote: choice cells, efficiency, rationality, honesty and surplus, beside the 2021 lab's."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from data_export.analysis import compare, inference, plan, rounds, seats
from data_export.analysis.arms import assign_arms
from data_export.analysis.measured import TALLY, Measure, Measured, stack, tally
from data_export.dataset.columns import NOT_CHOSEN
from data_export.dataset.pooling import Data
from data_export.exhibits.words import PEOPLE
from data_export.game_rules import rules_of

APP = "flipvote_app"
if TYPE_CHECKING:
    from flipvote_app import rules
else:
    rules = rules_of(APP)

LAB = "Lab 2021"
EX_ANTE, NEGATIVE, POSITIVE = STAGES = ("ex_ante", "ad_interim_neg", "ad_interim_pos")
PAIRS = [" vs. ".join(pair) for pair in rules.PAIRS]
LAB_FAMILIES = 2  # the measures and the distance answer one question, so they share its 5%
CELL = ["treatment", "pair", "stage"]
_LAB_SEATS_IN_A_GROUP = 10  # on average
_COUNTED = ["arm", "cluster", "group_kind", "treatment", "item", "stage"]

# Each measure with what it counts, and the stage or sign of the valuation that it is confined to.
MEASURES = {
    Measure("Efficient choice", tested=True): ("efficient", None),
    Measure("Efficient choice, ex ante"): ("efficient", EX_ANTE),
    Measure("Efficient choice, negative valuation"): ("efficient", NEGATIVE),
    Measure("Efficient choice, positive valuation"): ("efficient", POSITIVE),
    Measure("Rational choice", tested=True, accuracy=True): ("rational", None),
    Measure("Rational choice, negative valuation"): ("rational", NEGATIVE),
    Measure("Rational choice, positive valuation"): ("rational", POSITIVE),
    Measure("Truth-telling", tested=True, accuracy=True): ("truth", None),
    Measure("Truth-telling, negative valuation"): ("truth", "negative"),
    Measure("Truth-telling, positive valuation"): ("truth", "positive"),
    Measure("True sign", tested=True, accuracy=True): ("true_sign", None),
    Measure("True sign, negative valuation"): ("true_sign", "negative"),
    Measure("True sign, positive valuation"): ("true_sign", "positive"),
    Measure("Sincere vote", tested=True, accuracy=True): ("sincere", None),
    Measure("Sincere vote, negative valuation"): ("sincere", "negative"),
    Measure("Sincere vote, positive valuation"): ("sincere", "positive"),
}
PICKS = {Measure(f"Picks {rule} when offered", tested=True): rule for rule in rules.RULES}


@dataclass(frozen=True)
class FlipVote(Measured):
    counts: pd.DataFrame  # by arm, cluster, treatment, `item` (a pair or a rule), stage and `counted`
    lab_arms: frozenset[str]  # arms whose picks are the lab's own, which no test can compare with the lab


def measure(data: Data) -> FlipVote:
    rows = rounds.kept(data, APP).dropna(subset=["treatment", "valuation"])
    custom = rows["treatment"] == rules.CUSTOM
    rows["valuations"] = seats.setting(data, rows[custom], "valuations").map(_valuations_text)
    rows, arms = assign_arms(
        data, rows, across=["treatment"], apart=["valuations"], ignored=["valuations", "ex_ante_rounds"]
    )
    # Shorter sessions play the same game, and the strata below see to the stages.
    arms["setup"] = [{k: v for k, v in setup.items() if k != "rounds"} for setup in arms["setup"]]
    counts = _counts(rows)
    # Seats decide on private valuations and are matched anew, so a group does not lock into one habit.
    actors = rows.groupby(["arm", "cluster"])["seat"].nunique().rename("actors")
    tallies = _tallies(counts).join(actors, on=["arm", "cluster"])
    known = set(_fingerprints(lab().counts))
    recorded = _fingerprints(counts).map(known.__contains__).groupby("arm").all()
    return FlipVote(
        rows,
        arms,
        [*MEASURES, *PICKS],
        tallies,
        counts,
        frozenset(recorded.index[recorded]),
        margins=plan.of(data).margins,
    )


def _fingerprints(counts: pd.DataFrame) -> pd.Series:
    """By arm and cluster, all its picks: enough to tell one of the lab's own matching groups."""
    picks = counts[counts["counted"] == "chose_first"]
    cells = pd.Series(
        list(picks[["treatment", "item", "stage", "n", "total"]].itertuples(index=False)), picks.index, object
    )
    return cells.groupby([picks["arm"], picks["cluster"]]).agg(frozenset)


def _valuations_text(setting: Any) -> str | None:
    parts = setting.split(",") if isinstance(setting, str) else setting
    return " ".join(f"{value:g}" for value in sorted(map(float, parts))) if setting else None


def _by_rules(rows: pd.DataFrame, columns: list[str], judge: Callable[..., Any]) -> pd.Series:
    """`judge(values, *columns)` for each row, asked once for each distinct case. None is missing."""
    keys = rows[["treatment", "valuations", *columns]].dropna(subset=columns).astype({"valuations": object})
    cases, answers = keys.drop_duplicates(), []
    for treatment, text, *rest in cases.values:
        values = tuple(map(Decimal, text.split())) if pd.notna(text) else rules.TREATMENTS.get(treatment)
        answers.append(judge(values, *rest) if values else None)
    found = keys.merge(cases.assign(answer=np.array(answers, dtype=float)), how="left")
    return found["answer"].set_axis(keys.index)


def _efficient(values: Any, pair: str, choice: str) -> bool | None:
    best = rules.best_rules(values, pair.split(" vs. "))
    return choice in best if len(best) == 1 else None


def _rational(values: Any, pair: str, choice: str, valuation: float) -> bool:
    return choice in rules.best_rules(values, pair.split(" vs. "), Decimal(str(valuation)))


def _counts(rows: pd.DataFrame) -> pd.DataFrame:
    names = {
        " ".join(p): name for pair, name in zip(rules.PAIRS, PAIRS, strict=True) for p in (pair, pair[::-1])
    }
    valuation, report = rows["valuation"], rows["report"]
    gains = (valuation > 0).to_numpy(bool)
    picks = rows.assign(
        item=(rows["rule_1"] + " " + rows["rule_2"]).map(names).astype("str"),
        stage=np.where(rows["stage"] == EX_ANTE, EX_ANTE, np.where(gains, POSITIVE, NEGATIVE)),
    )
    first = picks["item"].map({name: pair[0] for pair, name in zip(rules.PAIRS, PAIRS, strict=True)})
    informed = picks[picks["stage"] != EX_ANTE]
    uses = rows.assign(item=rows["group_rule"], stage=np.where(gains, "positive", "negative"))
    groups = _settled_groups(rows)
    parts = {
        "chose_first": (picks, picks["choice"] == first),
        "efficient": (picks, _by_rules(picks, ["item", "choice"], _efficient)),
        "rational": (picks, _by_rules(informed, ["item", "choice", "valuation"], _rational)),
        "truth": (uses, report == valuation),
        "true_sign": (uses, np.sign(report) == np.sign(valuation)),
        "sincere": (uses, rows["vote"] == valuation.map(rules.sincere_vote)),
        "surplus": (groups, groups["surplus"]),
    }
    counts = [tally(own, values, _COUNTED).assign(counted=name) for name, (own, values) in parts.items()]
    return pd.concat(counts, ignore_index=True).astype(dict.fromkeys(["arm", "treatment", "item"], "str"))


def _settled_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """The groups in which all three really decided. One of several arms is named after all of them."""
    decided = rows[rows["payoff"].notna() & ~rows["source"].isin(NOT_CHOSEN)].sort_values("arm")
    grouped = decided.groupby(seats.GROUP)
    first = {name: (name, "first") for name in ("cluster", "group_kind", "treatment", "group_rule")}
    groups = grouped.agg(surplus=("payoff", "sum"), size=("payoff", "size"), **first)
    named = decided.drop_duplicates([*seats.GROUP, "arm"])
    groups["arm"] = (named["arm"].astype(object) + " + ").groupby([named[key] for key in seats.GROUP]).sum()
    groups = groups[groups["size"] == rules.GROUP_SIZE].reset_index(drop=True)
    return groups.assign(arm=groups["arm"].str[:-3], item=groups["group_rule"], stage="all")


def _tallies(counts: pd.DataFrame) -> pd.DataFrame:
    counts = counts.assign(stratum=counts["treatment"] + " " + counts["item"] + " " + counts["stage"])
    parts = []
    for each, (counted, stage) in MEASURES.items():
        own = counts[(counts["counted"] == counted) & (counts["stage"] == stage if stage else True)]
        parts.append((own[[*TALLY, "n", "total"]], each))
    picks = counts[counts["counted"] == "chose_first"]
    for each, rule in PICKS.items():
        own = picks[picks["item"].str.contains(rule)]
        total = own["total"].where(own["item"].str.startswith(rule), own["n"] - own["total"])
        parts.append((own[[*TALLY, "n"]].assign(total=total), each))
    return stack(parts)


def lab() -> FlipVote:
    """The 2021 lab, from the counts by matching group that ship with Seatlab. It has no `rows`.

    lab_counts.csv sums over the 150 subjects of Hoffmann and Renes (2021), "Flip a coin or vote?",
    doi:10.1007/s10683-021-09724-9, from their data as published at github.com/Michielhs/Data-and-Code.
    `total` counts hits among `n` decisions, or adds up the euros of `n` groups.
    """
    counts = pd.read_csv(Path(__file__).with_name("lab_counts.csv"))
    # Below zero, so that none is taken for a cluster of the data.
    counts = counts.assign(arm=LAB, group_kind="human", cluster=-counts.pop("matching_group"))
    arms = pd.DataFrame(
        {
            "arm": [LAB],
            "dataset": LAB,
            "seat_kind": "human",
            "who": PEOPLE,
            "late": False,
            "colour": seats.YARDSTICKS_COLOUR,
        }
    )
    tallies = _tallies(counts).assign(actors=_LAB_SEATS_IN_A_GROUP)
    return FlipVote(pd.DataFrame(), arms, [*MEASURES, *PICKS], tallies, counts, frozenset([LAB]))


def against_lab(game: FlipVote) -> pd.DataFrame:
    """Each arm against the lab's people in the same treatments, pairs and stages."""
    arms = game.arms[~game.arms["arm"].isin(game.lab_arms) & ~game.arms["late"].astype(bool)]
    pairs = arms[["arm"]].assign(against=LAB, contrast=plan.SEAT_KIND)
    # Scripts are yardsticks, so they must not weaken the correction for the other arms.
    parts = (pairs[(arms["seat_kind"] == "scripted") == scripted] for scripted in (False, True))
    tables = [compare.contrasts(game, part, lab(), LAB_FAMILIES) for part in parts]
    return pd.concat(tables, ignore_index=True)


def choice_counts(game: FlipVote) -> pd.DataFrame:
    """Picks by arm, cluster and cell."""
    picks = game.counts[game.counts["counted"] == "chose_first"]
    return picks.rename(columns={"item": "pair"}).assign(binary=True)


def cells(game: FlipVote) -> pd.DataFrame:
    """For each arm and cell, the share that picked the first-named rule, with its interval."""
    table = inference.estimates(choice_counts(game), ["arm", *CELL]).sort_values(CELL)
    table.insert(6, "chose_first", (table["estimate"] * table["n"]).round().astype(int))
    return game.ordered(table)


def dataset_cells(game: FlipVote) -> pd.DataFrame:
    """Counts for each dataset as a whole: those of its models, else of its people, else of its scripts."""
    picks = choice_counts(game).merge(game.arms[["arm", "dataset", "seat_kind"]], on="arm")
    rank = picks["seat_kind"].map(["llm", "human", "scripted"].index)
    counted = picks[rank == rank.groupby(picks["dataset"]).transform("min")]
    sums = counted.groupby(["dataset", *CELL]).agg(n=("n", "sum"), chose_first=("total", "sum"))
    return sums.astype(int).reset_index()


def surplus(game: FlipVote) -> pd.DataFrame:
    """The mean payoff of a group of three by treatment and rule, and what truthful play would bring."""
    groups = game.counts[game.counts["counted"] == "surplus"].rename(columns={"item": "rule"})
    table = inference.estimates(groups.assign(binary=False), ["arm", "treatment", "rule"])
    table["expected"] = [
        float(rules.expected_surplus(rules.TREATMENTS[name], rule)) if name in rules.TREATMENTS else np.nan
        for name, rule in table[["treatment", "rule"]].values
    ]
    return game.ordered(table.sort_values(["arm", "treatment", "rule"]))
