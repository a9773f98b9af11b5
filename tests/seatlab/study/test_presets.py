"""The studies that come with Seatlab."""

import itertools
import json
import re
from collections import defaultdict
from random import Random

import pytest

import seatlab
from llm_bots.journal import expand_calls
from seatlab.importing import import_files
from seatlab.study.presets import FOLDER, presets
from tests.support.lab import Person, calls, play_together, serving, table
from tests.support.needs import reference_data
from tests.support.standin import MODEL, StandIn, draw, schema_of

THREE_MODELS = ["openai:a", "openai:b", "openai:c"]


def load(name, **overrides):
    seatlab.check({"config": "dictator", "seats": [{"agent": "scripted:random", "count": 2}]})
    from seatlab.study.load import load_study

    return load_study(name, **overrides)


def first_option(body):
    """The same reply to everybody, so that two cells' requests differ only by their factors."""

    class First:
        choice = staticmethod(lambda options: options[0])
        randint = staticmethod(min)

    return draw(schema_of(body), First)


def run_slice(name, out, changes=None, **overrides):
    with StandIn(reply=first_option) as model:
        changes = {"base_url": model.url} | (changes or {})
        result = seatlab.run(name, out, quiet=True, model=f"openai:{MODEL}", changes=changes, **overrides)
    assert result.failures == []
    cells = {row["session"]: row["cell"] for row in table(out, "sessions")}
    first = {}
    for call in sorted(expand_calls(calls(out)), key=lambda call: (call["seat"], call["index"])):
        first.setdefault(cells[call["session"]], call)
    assert first.keys() == set(cells.values())
    return first


def parts(call):
    """A request in the parts that a factor may change."""
    system, user = (message["content"] for message in call["messages"])
    pages, _, form = user.rpartition("Reply with")
    parameters = {key: value for key, value in call["parameters"].items() if key != "response_format"}
    return {"system": system, "pages": pages, "form": form, "parameters": parameters}


def changed(first, second):
    return {name for name, value in parts(first).items() if value != parts(second)[name]}


def test_every_preset_says_what_it_is_and_where_it_departs():
    assert {"thesis", "thesis-replay", "guo", "herr", "lab-flipvote"} <= presets().keys()
    for name in presets():
        assert re.search(r"departs|No paper ran", (FOLDER / f"{name}.toml").read_text("utf-8")), name


def test_check_gives_each_papers_own_counts():
    thesis = seatlab.check("thesis", model="openai:a")
    assert [sum(c.rows for c in thesis.cells if c.named_cell == f"run{n}") for n in range(14)] == [2700] * 14
    assert re.search(r"all of run0 .* 2,700 ", str(thesis))
    assert seatlab.check("guo", model="openai:a").total("groups") == 1200
    assert seatlab.check("phelps-russell-dilemma", model=THREE_MODELS).total("groups") == 32_400
    assert seatlab.check("phelps-russell-dictator", model=THREE_MODELS).total("groups") == 8100
    herr = seatlab.check("herr", model="openai:a")
    assert [(cell.rows, cell.calls) for cell in herr.cells] == [(100, 100)] * (16 * 2 * 4)


def test_each_thesis_run_changes_its_own_part_of_the_request(tmp_path):
    small = {"factors": {}, "count": 3, "rounds": 2}
    first = run_slice("thesis", tmp_path, small)
    expected = {1: "pages", 2: "pages", 3: "form", 4: "form"} | dict.fromkeys(range(5, 11), "system")
    for run, part in (expected | dict.fromkeys((11, 12, 13), "parameters")).items():
        assert changed(first["run0"], first[f"run{run}"]) == {part}, run
    assert len({json.dumps(parts(call)) for call in first.values()}) == 14
    assert [first[f"run{n}"]["parameters"]["temperature"] for n in (0, 11, 12, 13)] == [1, 0, 0.5, 1.5]
    assert len(parts(first["run1"])["pages"]) < 0.8 * len(parts(first["run0"])["pages"])


def test_the_thesis_replay_takes_its_personas_from_the_labs_subjects(tmp_path):
    lab = import_files(reference_data("flipvote/lab_2021.csv"), out=tmp_path / "lab").folder
    assert (
        seatlab.check("thesis-replay", model="openai:a", changes={"replay": str(lab)}, only="run8").total(
            "rows"
        )
        == 2700
    )
    first = run_slice("thesis-replay", tmp_path / "out", {"replay": str(lab)}, only="run8", scale=0.01)
    subject = table(lab, "seats")[0]
    assert (
        f"You are {subject['age']} years old, and your gender is {subject['gender']}."
        in parts(first["run8"])["system"]
    )


def test_guos_treatment_changes_the_role_alone(tmp_path):
    first = run_slice("guo", tmp_path, scale=0.001)
    for game in ("ultimatum", "dilemma"):
        assert changed(first[f"{game} preferences=social"], first[f"{game} preferences=selfish"]) == {
            "system"
        }
    assert len(table(tmp_path, "pd_app")) == len(table(tmp_path, "split_app")) == 2 * 2 * 5


def test_each_of_herrs_factors_changes_its_own_part(tmp_path):
    first = run_slice("herr", tmp_path, {"count": 1}, scale=0.01)
    by_factor = defaultdict(set)
    for one, other in itertools.combinations(first, 2):
        differing = [(a, b) for a, b in zip(one.split(), other.split(), strict=True) if a != b]
        if len(differing) == 1:
            key = differing[0] if "method" in differing[0][0] else differing[0][0].partition("=")[0]
            by_factor[key].add(frozenset(changed(first[one], first[other])))
    for factor in ("option_order", "label_meaning", "own_goal", "other_goal", "stag_hunt"):
        assert by_factor[factor] == {frozenset({"pages"})}, factor
    assert by_factor["method=answer_only", "method=reasoning_t1"] == {frozenset({"form"})}
    assert by_factor["method=reasoning_t0", "method=reasoning_t1"] == {frozenset({"parameters"})}


@pytest.mark.parametrize("game", ["dilemma", "dictator"])
def test_each_of_phelps_and_russells_attributes_changes_its_own_part(tmp_path, game):
    name = f"phelps-russell-{game}"
    first = run_slice(name, tmp_path / "slice", {"sessions": 1}, scale=0.001)
    cold, warm = (call for cell, call in first.items() if game == "dictator" or "always_defect" in cell)
    assert changed(cold, warm) == {"parameters"}
    # The model cannot tell its partners apart before the first move.
    assert len({json.dumps(call["messages"]) for call in first.values()}) == 1

    base = {"reasoning": "none", "labels": "colours", "case": "as_written", "pronoun": "they"}
    base |= {"option_order": "standard", "label_meaning": "standard", "temperature": 0.1}
    base |= {"partner.agent": "scripted:grim"} if game == "dilemma" else {}

    def request(**levels):
        [call] = run_slice(name, tmp_path / str(levels.keys()), base | levels, scale=0.0001).values()
        return call

    plain = request()
    assert changed(plain, request(reasoning="step_by_step")) == {"form"}
    for attribute, level in {
        "labels": "digits",
        "pronoun": "she",
        "option_order": "reversed",
        "label_meaning": "reversed",
    }.items():
        assert changed(plain, request(**{attribute: level})) == {"pages"}, attribute
    assert [m["content"].upper() for m in plain["messages"]] == [
        m["content"] for m in request(case="upper")["messages"]
    ]


def test_phelps_and_russell_have_thirty_participants_for_each_persona_in_both_games():
    seats = []
    for game in ("dilemma", "dictator"):
        cell = load(f"phelps-russell-{game}", model="openai:a").cells[0]
        seats.append([cell.plan(number).seats[0] for number in range(450)])
    assert [(s.participant, s.factors) for s in seats[0]] == [(s.participant, s.factors) for s in seats[1]]
    personas = [(seat.factors["persona_group"], seat.model.persona) for seat in seats[0]]
    assert {personas.count(persona) for persona in personas} == {30}
    assert ("control", "") in personas


def pirates_plan(fields):
    """Drawn shares would never add up. Only a plan has several numbers on one page."""
    return dict.fromkeys(fields, 0) | {fields[0]: 100} if len(fields) > 1 else {}


def reply_with_plans(body):
    drawn = draw(schema_of(body), Random(0))
    return drawn | pirates_plan([name for name in drawn if name.startswith("answer_")])


def decide_with_plans(screen):
    return pirates_plan([question.field for question in screen.questions if question.kind == "integer"])


@pytest.mark.parametrize("name", [n for n in presets() if n.startswith("lab-")])
def test_a_lab_preset_seats_people_with_people_and_with_models(tmp_path, name):
    rounds = ["--set", "rounds=1"] if "rounds" in load(name, model="openai:a").cells[0].game.settings else []
    reply, decide = (reply_with_plans, decide_with_plans) if name == "lab-pirate" else (None, lambda _: {})
    with StandIn(reply=reply) as model:
        options = [
            name,
            "--model",
            f"openai:{MODEL}",
            "--set",
            f"base_url={model.url}",
            "--set",
            "pace=[0,0]",
            *rounds,
        ]
        options += ["--set", "quiz=false"] * (name != "lab-survey")
        with serving(None, tmp_path, arguments=options) as server:
            play_together(Person(link, decide) for link in server.links)
            server.wait_until_complete()
    [rounds_table] = server.out.glob("*_app.csv")
    assert "mixed" in {row["group_kind"] for row in table(server.out, rounds_table.stem)}
    assert {row["source"] for row in table(server.out, "decisions")} == {"human", "model"}
