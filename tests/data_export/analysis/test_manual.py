"""The examples and names in docs/analysis.md."""

import re
from importlib import import_module
from pathlib import Path

from pytest import approx

from tests.data_export.analysis import made

MANUAL = (Path(__file__).parents[3] / "docs/analysis.md").read_text("utf-8")


def test_the_examples_run_and_give_what_they_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made.write(Path("runs/pilot"), "flipvote_app", made.flipvote(8))
    people = [
        {"session": f"{kind}{number}", "group_kind": kind, "amount": start + number} | made.PERSON
        for kind, start in {"human": 10, "mixed": 4}.items()
        for number in range(5)
    ]
    made.write(Path("runs/lab"), "own_app", people)
    swapped = {"description_order": "reversed"}
    made.write(
        Path("runs/dilemma"), "pd_app", made.match("s", "CC", "CD", second=swapped, persona_group="control")
    )
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
        for frame, columns in re.findall(r"^(\w+) = .*# (arm, .*)", example, re.MULTILINE):
            assert set(columns.split(", ")) <= set(names[frame])
    assert list(names["verdicts"]["like_people"]) == ["different"]
    assert names["needed"]["groups"].notna().any()
    assert (names["decisions"]["estimate"].item(), names["company"]["difference"].item()) == (9, approx(-6))
    assert list(names["curve"]["estimate"]) == [1, 0.5]
    assert list(names["table_6"]["mean"]) == [0.75]
    assert list(names["bias_tests"]["bias"]) == ["position"]


def test_every_function_that_it_names_exists():
    named = set(re.findall(r"`([a-z]+)\.(?!py|html|csv)(\w+)`", MANUAL))
    assert len(named) > 15
    for module, function in named:
        assert callable(getattr(import_module(f"data_export.analysis.{module}"), function))
