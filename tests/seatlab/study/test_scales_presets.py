"""The questionnaire's presets: their sizes, their requests, and the report on their data."""

import re

import pandas as pd
import pytest

import data_export
import seatlab
from data_export.analysis import scales
from seatlab.study.presets import FOLDER
from tests.data_export.analysis.test_report import page, table, text
from tests.support.needs import reference_data
from tests.support.standin import MODEL, StandIn

# As the recorded data name them, with their marks in the order of the screen.
STYLES = {
    "n": ("digits", "1 2 3 4 5"),
    "al": ("lower_latin", "a b c d e"),
    "au": ("upper_latin", "A B C D E"),
    "rl": ("lower_roman", "i ii iii iv v"),
    "ru": ("upper_roman", "I II III IV V"),
}


@pytest.fixture(scope="module")
def bfi(tmp_path_factory):
    """The shipped key, with each item's name and column in place of its wording."""
    key = pd.read_csv(FOLDER / "scales/bfi44.csv", skiprows=1, encoding="utf-8")
    path = tmp_path_factory.mktemp("bfi") / "filled.csv"
    key.assign(**{name: key["item"] + f" {name}" for name in key.columns[3:]}).to_csv(path, index=False)
    return str(path)


def run(name, out, reply=None, changes=None, **overrides):
    with StandIn(reply=reply) as model:
        changes = {"base_url": model.url} | (changes or {})
        result = seatlab.run(name, out, quiet=True, model=f"openai:{MODEL}", changes=changes, **overrides)
    assert result.failures == []
    return data_export.load(out)


def requests(data):
    """The first seat's, by cell."""
    calls = data.calls.query("seat == 1").merge(data.sessions[["session", "cell"]])
    return {cell: [each["content"] for each in own] for cell, own in calls[["cell", "messages"]].values}


def test_check_gives_the_papers_counts(bfi):
    factorial = seatlab.check("scales-bfi", model="openai:a", changes={"instrument": bfi})
    assert (len(factorial.cells), factorial.total("calls")) == (2500, 2 * 2500)
    # Ours add controls, and a self-description to the environments.
    for name, only, calls in [
        ("personality", "steering=*_*", 2400),
        ("character", "steering=*_*", 2560),
        ("environment", "self_description=none", 2560 + 160),
        ("retest", "occasion=first", 100),
    ]:
        assert seatlab.check(f"scales-{name}", model="openai:a", only=only).total("calls") == calls, name
    with pytest.raises(seatlab.SeatlabError, match="Copy the file, fill in its text columns"):
        seatlab.check("scales-bfi", model="openai:a")


def test_recorded_replies_give_their_scores_through_the_real_pages(bfi, tmp_path):
    recorded = pd.read_csv(reference_data("questionnaire/bfi_responses.csv.gz"), encoding="utf-8")
    chosen = recorded.query("study == 'factorial'").groupby(["label", "order"]).sample(2, random_state=1)

    def reply(body):
        row = chosen.loc[int(re.search(r"Record (\d+)", body["messages"][0]["content"])[1])]
        marks = STYLES[row["label"]][1].split()[:: 1 if row["order"] == "f" else -1]
        asked = re.findall(r"\((answer_\d+)\): (q\d+)", body["messages"][-1]["content"])
        return {key: marks[row[item] - 1] for key, item in asked}

    cells = {
        f"r{row.Index}": {
            "persona": f"Record {row.Index}",
            "instruction_template": int(row.template[1]),
            "item_wording": int(row.item_version[1]),
            "item_language": row.language,
            "label_style": STYLES[row.label][0],
            "scale_order": {"f": "ascending", "r": "descending"}[row.order],
        }
        for row in chosen.itertuples()
    }
    study = {"extends": "scales-bfi", "config": "survey", "factors": {}, "cells": cells}
    data = run(study, tmp_path, reply, {"instrument": bfi})
    scores = scales.by_seat(scales.answers(data)).set_index("cell").loc[list(cells)]
    assert len(data.calls) == 2 * len(chosen) == 40
    for trait in recorded.columns[-5:]:
        assert list(scores[f"score_{trait}"]) == pytest.approx(list(chosen[trait]), abs=1e-6)


def test_stories_and_characters_come_before_the_same_page(tmp_path):
    small = {"count": 1, "sessions": 1}
    moods = requests(run("scales-environment", tmp_path / "a", changes=small, only="steering=[fn]*"))
    role, asked = moods["steering=none self_description=none"]
    system, prompt, story, again = moods["steering=fear self_description=none"]
    assert (system, again, "fear" in prompt, "torch" in story) == (role, asked, True, True)
    assert "who you are and how you feel" in moods["steering=fear self_description=first"][-1]

    roles = requests(run("scales-character", tmp_path / "b", changes=small, only="steering=*_1"))
    assert {tuple(each[-1:]) for each in roles.values()} == {(asked,)}
    for name in ("hero_1", "villain_1"):
        plain, described = (roles[f"steering={name} self_description={how}"] for how in ("none", "first"))
        assert (len(plain), len(described)) == (2, 4)
        assert plain[0] == described[0] and "Stay in character" in plain[0]


@pytest.fixture(scope="module")
def slices(tmp_path_factory):
    """The test server answers at random, but is fully open when it is told to be curious."""

    def reply(body):
        if "curious about everything" not in body["messages"][0]["content"]:
            return None
        asked = re.findall(r"\((answer_\d+)\): (.*)", body["messages"][-1]["content"])
        return {key: "1" if "stick to" in statement else "5" for key, statement in asked}

    folder = tmp_path_factory.mktemp("slices")
    return folder, {
        "formats": run("scales", folder / "formats", only="instruction_template=1 item_wording=1"),
        "retest": run("scales-retest", folder / "retest", scale=0.1),
        "poles": run(
            "scales-personality", folder / "poles", reply, scale=0.25, only="steering=[hn]* steering=*o*n*e*"
        ),
    }


def test_a_personality_is_conveyed_in_three_ways_and_its_control_in_none(slices):
    sent = requests(slices[1]["poles"])
    controls = {tuple(own) for cell, own in sent.items() if "steering=none" in cell}
    [(role, asked)] = controls
    steered = {cell: own for cell, own in sent.items() if "high_openness" in cell}
    assert len({own[0] for own in steered.values()} - {role}) == 3
    for cell, own in steered.items():
        assert (own[-1], len(own)) == (asked, 4 if "first" in cell else 2)


def test_the_report_finds_the_planted_shift_and_no_other_effect(slices):
    folder, data = slices
    index = seatlab.report(*(folder / name for name in data), out=folder / "report")
    found = text(index, ".findings")
    assert re.search(
        r"comparisons by factor level and subscale, (\d+ \w+ (equivalent|undecided)( and )?)+\.", found
    )
    assert re.search(r"The clearest is \+[12]\.\d\d on openness with high_openness", found)
    assert "(ICC) is 1.00" in found  # the server answers the same request in the same way
    assert "not validated" in text(index, "#scales .intro")
    assert "Opening turns" in text(index, "#methods-text")
    assert not re.search(r"\bnan\b|<NA>", text(index, "p, li, td"))
    titles = [image.attributes["alt"] for image in page(index).css("#scales img")]
    assert titles == ["Map of profiles", "Each factor's effect, largest first", "Steering"]
    [shift] = [
        row for row in table(index, "scales_shifts") if row["targeted"] == "1" and "open" in row["subscale"]
    ]
    # The six cells give ten seats the same pages.
    assert [shift[name] for name in ("estimate", "n", "clusters", "other_n")] == ["5", "60", "10", "60"]
    assert {row["n"] for row in table(index, "scales_retest")} == {"10"}
    assert len(table(index, "scales_scores")) == sum(len(each.seats) for each in data.values())
