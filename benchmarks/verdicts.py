"""How often the report's verdicts are wrong, and whether the groups that it asks for are enough.

Many seeded studies with a planted truth go through the analyses at once, each as a cell of one dataset.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cyclopts
import numpy as np
import pandas as pd

from benchmarks.planted import DESIGNS, SHAPES, Shape
from data_export.analysis import compare, flipvote, inference
from data_export.analysis.measured import Measure, Measured

MARGIN = inference.SHARE_MARGIN
PILOTS = [
    ("varied", 1, 8),
    ("varied", 9, 8),
    ("varied", 1, 30),
    ("all or nothing", 1, 8),
    ("steady", 1, 8),
    ("steady", 1, 30),
]
SIZES = [(4, 4), (4, 30), (8, 30), (15, 15), (30, 30), (100, 100)]


class Rates(NamedTuple):
    design: str
    false_difference: float  # where there is none
    false_equivalence: float  # where the difference is as large as the margin, in the worse direction
    found: float = np.nan  # how often that difference is found


def tallies(
    shape: Shape, random: np.random.Generator, mean: float, groups: np.ndarray, side: int
) -> pd.DataFrame:
    """`groups` has each study's number of groups."""
    study = np.repeat(np.arange(len(groups)), groups)
    cluster = 2 * np.arange(len(study)) + side
    columns = {
        "study": study,
        "cluster": cluster,
        "n": shape.n,
        "total": shape.draw(random, mean, len(study)),
    }
    scale = {"lowest": 0, "highest": 1, "margin": MARGIN}
    return pd.DataFrame(columns).assign(binary=shape.binary, stratum=0, **scale)


def shares(table: pd.DataFrame, level: float = inference.ALPHA) -> tuple[float, float]:
    """Of studies with a row each: those that find a difference, and those that are within the margin."""
    within = table[["low_90", "high_90"]].abs().max(axis="columns") < table["margin"]
    return (table["p"] < level).mean(), within.mean()


def by_shape(
    studies: int, sizes: list[tuple[int, int]], means: Sequence[float] = (0.5, 0.8)
) -> Iterator[Rates]:
    """The worst over sizes and levels, against a side of the same shape and against one that is steady."""
    random = np.random.default_rng(1)
    for name, shape in SHAPES.items():
        found = []
        for (few, many), mean, steady in [(size, m, s) for size in sizes for m in means for s in (0, 1)]:
            other = replace(SHAPES["constant"], binary=shape.binary) if steady else shape
            one = tallies(shape, random, mean, np.full(studies, few), 0)
            sides = (
                tallies(other, random, mean + gap, np.full(studies, many), 1) for gap in (0, -MARGIN, MARGIN)
            )
            null, below, above = (shares(inference.differences(one, side, ["study"])) for side in sides)
            found.append((null[0], max(below[1], above[1])))
        yield Rates(name, *np.max(found, axis=0))


def by_design(studies: int) -> Iterator[Rates]:
    for name, design in DESIGNS.items():
        random = np.random.default_rng(2)
        null, apart = (design(random, studies, gap) for gap in (0, MARGIN))
        assert len(null) == len(apart) == studies
        yield Rates(name, shares(null)[0], *shares(apart)[::-1])


def power(
    shape: Shape, studies: int, measures: int = 1, pilot_groups: int = 20
) -> tuple[float, float, float]:
    """Each study has a pilot, and then the groups that it asks for.

    Gives their median, how often a difference of ten points is found, and how often a verdict is reached
    with the groups that an undecided comparison asks for, when the truth is half the margin.
    """
    mean = 0.7
    random, few = np.random.default_rng(3), np.full(studies, pilot_groups)
    pilot = tallies(shape, random, mean, few, 0).drop(columns=["lowest", "highest", "margin"])
    pilot = pilot.assign(arm=pilot["study"].astype("str")).merge(
        pd.DataFrame({"measure": list("abcdefghi")[:measures]}), how="cross"
    )
    arms = pd.DataFrame({"arm": pilot["arm"].unique(), "seat_kind": "llm"})
    named = [Measure(name, shape.binary, tested=True, scale=(0, 1)) for name in pilot["measure"].unique()]
    game = Measured(pd.DataFrame(), arms, named, pilot)
    groups = compare.groups_needed(game, [MARGIN]).query("measure == 'a'")["groups"].to_numpy(int)

    def study(groups: np.ndarray, gap: float) -> pd.DataFrame:
        sides = tallies(shape, random, mean, groups, 0), tallies(shape, random, mean - gap, groups, 1)
        return inference.differences(*sides, ["study"], apart="study")

    found = shares(study(groups, MARGIN), inference.ALPHA / measures)[0]
    asked = study(few, MARGIN / 2)["groups_needed"].dropna().to_numpy(int)
    if not len(asked):
        return float(np.median(groups)), found, np.nan
    decided = study(asked, MARGIN / 2)["verdict"] != inference.UNDECIDED
    return float(np.median(groups)), found, decided.mean()


def against_the_lab(studies: int) -> dict[str, float]:
    """How often 15 groups are equivalent to the 2021 lab in all nine measures, at ten points."""
    random, lab = np.random.default_rng(4), flipvote.lab()
    own = lab.tested()
    groups = own["cluster"].unique()
    treatment = own.groupby("cluster")["stratum"].first().str.split().str[0][groups].to_numpy()
    # A clone draws each of its groups from the lab's groups of the same treatment.
    drawn = np.column_stack([random.choice(groups[treatment == each], studies) for each in treatment])
    picks = pd.DataFrame({"study": np.repeat(np.arange(studies), len(groups)), "cluster": drawn.ravel()})
    clones = picks.reset_index().merge(own).assign(cluster=lambda rows: rows["index"])
    coin = clones.assign(total=random.binomial(clones["n"], 0.5))
    other = pd.DataFrame({"study": range(studies)}).merge(own, how="cross")
    found = {}
    for name, side in {"clone": clones, "random": coin}.items():
        table = inference.differences(side, other, ["study", "measure"], flipvote.LAB_FAMILIES, apart="study")
        verdicts = table.groupby("study")["verdict"].agg(inference.overall)
        found[name] = (verdicts == inference.EQUIVALENT).mean()
    return found


def main(*, studies: int = 2000) -> None:
    print("Design | false difference | false equivalence")
    for rates in [*by_shape(studies, SIZES), *by_design(studies // 2)]:
        print(f"{rates.design} | {rates.false_difference:.1%} | {rates.false_equivalence:.1%}", flush=True)
    print("Groups | measures | pilot's groups | groups asked for | power | verdict reached")
    for name, measures, pilot in PILOTS:
        groups, found, decided = power(SHAPES[name], studies, measures, pilot)
        print(f"{name} | {measures} | {pilot} | {groups:.0f} | {found:.1%} | {decided:.1%}", flush=True)
    for name, share in against_the_lab(studies // 2).items():
        print(f"Equivalent to the lab, {name}: {share:.1%}")


if __name__ == "__main__":
    cyclopts.run(main)
