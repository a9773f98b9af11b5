"""The tests and published values of Guo (2023) in the report."""

import tomllib
from pathlib import Path

import pandas as pd

from data_export.analysis import guo, pairs
from data_export.analysis.parts import Parts
from data_export.exhibits import views, words

_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))


def add_tests(parts: Parts) -> None:
    tests = guo.tests(parts.game)
    naive = tests.dropna(subset="p_naive")
    columns: dict[str, views.Cell] = {"Arm": "arm", "Against": "against", "Measure": "measure"}
    columns |= {"Naive p": lambda row: words.p_value(row.p_naive), "Corrected p": views.test}
    note = (
        "The naive p is a two-proportion z-test, or a Wilcoxon rank-sum test on offers. It counts every "
        "decision as independent, so it is for comparison with Guo (2023) only."
    )
    parts.table("guo_tests", "Guo's tests", naive, columns, note, folded=True)


def add_published(parts: Parts, game: str) -> None:
    binary = {each.name: each.binary for each in parts.game.measures}
    rows = [(source, *item) for source, own in _PUBLISHED.get(game, {}).items() for item in own.items()]
    table = pd.DataFrame(rows, columns=["source", "measure", "value"])
    view = views.grid(table, "measure", "source", lambda row: words.level(row.value, binary[row.measure]))
    note = "For orientation only: the payoffs, rounds and wording of these studies may differ from yours."
    title = f"Published values: {pairs.GAME_NAMES[game].lower()}"
    parts.table(f"published_{game}", title, table, view, note, folded=True)
