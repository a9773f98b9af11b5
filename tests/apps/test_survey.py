"""The questionnaire in sessions: what each factor changes, after a game, and in a browser."""

import re
import shutil
from pathlib import Path

import pytest

import data_export
import seatlab
from data_export.analysis import quality, scales
from survey_app.reading import read_instrument
from tests.support import lab
from tests.support.lab import serving, table
from tests.support.standin import GARBAGE, StandIn, schema_of
from tests.support.studies import models

ROOT = Path(__file__).parents[2]
EXAMPLE = read_instrument(ROOT / "survey_app/example.csv")
TRAITS = ["agreeableness", "conscientiousness", "extraversion", "neuroticism", "openness"]


def first_options(body):
    return {key: part.get("enum", ["-"])[0] for key, part in schema_of(body)["properties"].items()}


def parts(messages):
    """A request in the parts that a factor may change."""
    system, page = (message["content"] for message in messages)
    instruction = page.split("\n\n")[2]
    key = re.findall(r"^- (\w+) = (.*)", page, re.MULTILINE)
    statements = re.findall(r"^Question \(\w+\): (.*)", page, re.MULTILINE)
    rest = re.sub(r"^(- |• |Question \(\w+\): ).*", r"\1", page.replace(instruction, ""), flags=re.MULTILINE)
    return {
        "instruction": instruction,
        "marks": ([mark for mark, _ in key], re.findall(r"^• (.*)", page, re.MULTILINE)[:5]),
        "meanings": [meaning for _, meaning in key],
        "statements": statements,
        "rest": (system, rest),
    }


def test_each_factor_changes_its_own_part_of_the_request_and_nothing_else(tmp_path):
    levels = {
        "instruction_template": (4, {"instruction"}),
        "item_wording": (3, {"statements"}),
        "item_language": ("de", {"instruction", "meanings", "statements"}),
        "label_style": ("upper_roman", {"marks"}),
        "scale_order": ("descending", {"meanings"}),
        "item_order": ("shuffled", {"statements"}),
    }
    cells = {"plain": {}, "items_per_page": {"items_per_page": 6}}
    cells |= {name: {name: level} for name, (level, _) in levels.items()}
    with StandIn(reply=first_options) as model:
        study = {
            "config": "survey",
            "settings": {"label_style": "digits", "item_order": "as_listed"},
            "seats": [models(model, 1)],
            "cells": cells,
        }
        seatlab.run(study, tmp_path, quiet=True)
    data = data_export.load(tmp_path)
    calls = data.calls.merge(data.sessions[["session", "cell"]]).groupby("cell")
    sent = {cell: list(own["messages"]) for cell, own in calls}
    seen = {cell: parts(own[0]) for cell, own in sent.items()}
    plain = seen["plain"]
    for name, (_, expected) in levels.items():
        assert {part for part in plain if seen[name][part] != plain[part]} == expected, name
    assert len({str(body | {"messages": 0, "response_format": 0}) for body in model.requests}) == 1
    assert plain["statements"] == [item.texts["text_en"] for item in EXAMPLE.items]
    assert seen["item_wording"]["statements"] == [item.texts["text_en_3"] for item in EXAMPLE.items]
    assert sorted(seen["item_order"]["statements"]) == sorted(plain["statements"])
    assert seen["scale_order"]["meanings"] == plain["meanings"][::-1]
    assert seen["label_style"]["marks"] == (["I", "II", "III", "IV", "V"],) * 2
    pages = [re.findall(r"Question \(\w+\): (.*)", each[-1]["content"]) for each in sent["items_per_page"]]
    assert pages == [plain["statements"][start : start + 5] for start in (0, 5, 10)]
    # The first option on the screen is stored as what it means.
    responses = data["survey_app"].groupby("cell")["response"].agg(set)
    assert dict(responses) == {cell: {5 if cell == "scale_order" else 1} for cell in cells}


def test_traits_join_the_decisions_of_a_game_and_a_failed_page_gives_no_score(tmp_path, monkeypatch):
    def reply(body):
        text = str(body["messages"])
        return GARBAGE if "Unlucky" in text and "part 2 of 2" in text else first_options(body)

    with StandIn(reply=reply) as model:
        study = {
            "config": "pd",
            "settings": {"rounds": 1, "quiz": False, "instrument": "example", "items_per_page": 14},
            "seats": [
                models(model, 4),
                models(model, 1, persona="Unlucky"),
                {"agent": "scripted:always_defect"},
            ],
        }
        with pytest.warns(match="fallback"):
            seatlab.run(study, tmp_path / "runs/pd", quiet=True, changes={"item_order": "as_listed"})
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/questionnaires.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names := {})
    data, joined = names["data"], names["joined"]
    given = scales.answers(data)
    assert sorted(joined["seat"]) == [1, 2, 3, 4, 5] and joined["cooperate"].notna().all()
    scores = joined.set_index("seat")[[f"score_{trait}" for trait in TRAITS]]
    assert scores.loc[[1, 2, 3, 4]].to_numpy() == pytest.approx(7 / 3)  # 1, 1 and a reversed 1
    assert scores.loc[5].isna().all()
    summary = scales.summary(given)
    assert summary[["n", "left_out"]].values.tolist() == [[4, 1]] * 5
    pairs = data["pd_app"].set_index("seat")["matching_group"]
    assert summary["clusters"].tolist() == [pairs[[1, 2, 3, 4]].nunique()] * 5
    assert data["survey_app"].groupby("seat")["matching_group"].first().equals(pairs.sort_index()[:5])
    assert quality.sources(data)["after_fallback"].sum() in (1, 2)  # pages, not items
    assert list(data.decisions.query("seat == 1")["app"].unique())[-2:] == ["pd_app", "survey_app"]


def test_it_follows_a_users_own_app_and_claims_no_independence_there(tmp_path):
    project = shutil.copytree(ROOT / "tests/projects/hazards", tmp_path / "project")
    with (project / "settings.py").open("a", encoding="utf-8") as settings:
        settings.write('SESSION_CONFIGS[2]["app_sequence"].append("survey_app")\n')
    with StandIn() as model:
        study = {
            "config": "held",
            "dead_ends": {"Hold": "advance", "End": "advance"},
            "seats": [models(model, 4)],
        }
        done = lab.seatlab("run", lab.write_study(project, study), "--out", tmp_path / "out", cwd=project)
    assert done.returncode == 0, done.stderr
    data = data_export.load(tmp_path / "out")
    assert (len(data["survey_app"]), data["survey_app"]["matching_group"].nunique()) == (4 * 15, 1)
    assert set(scales.summary(scales.answers(data))["clusters"]) == {2}


def test_a_person_answers_their_own_instrument_on_a_phone(tmp_path, browser):
    hostile = "<img src=x onerror=document.title=1> & {{ x }}"
    lines = [
        "item;subscale;reversed;text_en",
        f"a;Calm;no;{hostile}",
        "b;Calm;yes;I fret.",
        "c;Calm;;I rest.",
    ]
    (tmp_path / "mine.csv").write_text("\r\n".join(lines), "utf-8-sig")
    settings = {"instrument": "mine.csv", "items_per_page": 2, "item_order": "as_listed"}
    study = {
        "config": "survey",
        "settings": settings | {"label_style": "lower_latin", "scale_order": "descending"},
        "seats": [{"agent": "human"}],
    }
    with serving(study, tmp_path) as server, browser.new_page(viewport={"width": 360, "height": 700}) as page:

        def go_on():
            with page.expect_navigation():
                page.locator(".otree-btn-next").click()

        page.goto(server.links[0])
        page.get_by_role("radio").first.check()
        go_on()
        assert "b = Somewhat agree" in page.inner_text(".scale-key")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("group", name=hostile).get_by_label("b", exact=True).check()
        go_on()
        page.get_by_role("group", name="I fret.").get_by_label("e", exact=True).check()
        page.locator(".otree-btn-next").click()
        assert "part 2 of 2" in page.inner_text("main")  # an item is still open
        page.get_by_role("group", name="I rest.").get_by_label("c", exact=True).check()
        go_on()
        assert "5.00" in page.inner_text("main")
        server.wait_until_complete()
    rows = [(row["item"], row["response"], row["source"]) for row in table(server.out, "survey_app")]
    assert rows == [("a", "4", "human"), ("b", "1", "human"), ("c", "3", "human")]
    assert list(scales.by_seat(scales.answers(data_export.load(server.out)))["score_Calm"]) == [4]
