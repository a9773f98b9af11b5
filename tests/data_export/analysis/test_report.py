"""The page and its files, from real runs and from awkward data."""

import csv
import json
import re
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser

import seatlab
from data_export.dataset import columns
from data_export.dataset.writer import write_dataset
from data_export.report import methods, transcripts, write_report
from seatlab.storage.extra_tables import extra_columns
from tests.data_export.analysis import made
from tests.support import lab, studies
from tests.support.standin import MODEL, StandIn

HOSTILE = "=1+1</script><img src=x onerror=\"document.title='broken'\"> $\\frac{$ \x07{0}"


def page(index):
    return LexborHTMLParser(index.read_text("utf-8"))


def text(index, selector):
    return " ".join(node.text(separator=" ") for node in page(index).css(selector))


def table(index, name):
    return lab.table(index.parent / "tables", name)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A person and two model seats, as `seatlab demo` has them."""
    folder = tmp_path_factory.mktemp("demo")
    with StandIn() as server:
        study = studies.flipvote({"agent": "human"}, studies.models(server, 2), rounds=3)
        with lab.serving(study, folder) as served:
            [link] = served.links
            lab.Person(link).play()
            served.wait_until_complete()
    return link, write_report([served.out], folder / "report")


def test_three_seats_get_findings_and_figures_but_no_p_value_or_code(demo):
    link, index = demo
    assert "too few independent groups" in text(index, ".findings")
    assert f"{MODEL}, a test server" in text(index, ".notice")
    assert not re.search(r"p\s[=<>]|\bnan\b|<NA>|None\b", text(index, "p, li, td"))
    for path in index.parent.glob("tables/*.csv"):
        assert not any(row.get("p") for row in table(index, path.stem))
    assert len(page(index).css("img")) == len(list(index.parent.glob("figures/*.svg"))) == 3
    code = link.rstrip("/").rpartition("/")[2]
    assert not any(code.encode() in path.read_bytes() for path in index.parent.rglob("*.*"))
    assert f"served as {MODEL}" in text(index, "#methods-text")


@pytest.mark.parametrize(
    ("sent", "phrase"),
    [
        ({"grammar_type": "json_schema"}, "under a JSON schema"),
        ({"response_format": {"type": "json_schema"}}, "under a JSON schema"),
        ({}, "as JSON"),
        ({"max_completion_tokens": 4096}, "token cap 4096"),
    ],
)
def test_the_methods_state_what_the_study_left_to_seatlab(tmp_path, sent, phrase):
    rows = [{"amount": 1, "memory": "full", "reasoning": "brief"}]
    data = made.load(tmp_path, "own_app", rows, [made.call(parameters=sent)])
    assert phrase in methods.section(data, []).blocks[0].html


def test_the_search_finds_what_a_seat_saw_offline_and_on_a_phone(demo, browser):
    view, problems = browser.new_page(viewport={"width": 390, "height": 800}), []
    view.on("console", lambda message: problems.append(message.text))
    view.on("pageerror", problems.append)
    view.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url)
    )
    view.goto(demo[1].as_uri())
    assert view.inner_text("#hits") == "3 of 3 seats"
    view.fill("#search", "YOUR VALUATION")
    assert view.inner_text("#hits") == "2 of 3 seats"
    view.click("#seat-list summary")
    view.click("#seat-list details details summary")
    assert view.inner_text("#seat-list pre mark").lower() == "your valuation"
    assert view.evaluate("document.documentElement.scrollWidth") == 390
    assert problems == []


def test_the_lab_file_gives_the_two_fixed_tables(lab_folder, tmp_path):
    index = write_report([lab_folder], tmp_path)
    cells, distances = table(index, "flipvote_cells"), table(index, "flipvote_distance")
    assert list(cells[0]) == ["dataset", "treatment", "pair", "stage", "n", "chose_first"]
    assert list(cells[0].values()) == ["lab", "left_skewed", "AGV vs. NSQ", "ad_interim_neg", "26", "3"]
    assert len(cells) == 72
    stages = ["ex_ante", "ad_interim_neg", "ad_interim_pos", "all"]
    assert distances == [{"dataset": "lab", "stage": s, "mean_abs": "0", "mean_sq": "0"} for s in stages]
    assert "the 2021 lab's own choices" in text(index, ".findings")


def test_each_dataset_has_its_own_rows_and_findings(tmp_path):
    pilot = made.write(tmp_path / "pilot", "flipvote_app", made.flipvote(8))
    people = made.write(tmp_path / "class", "flipvote_app", made.flipvote(1, rounds=1, **made.PERSON))
    index = write_report([pilot, people], tmp_path / "report")
    assert Counter(row["dataset"] for row in table(index, "flipvote_cells")) == {"pilot": 18, "class": 2}
    known = [(row["dataset"], bool(row["mean_abs"])) for row in table(index, "flipvote_distance")]
    assert known == [("class", False), *[("class", True)] * 3, *[("pilot", True)] * 4]
    for sentence in (
        "The rules picked by m (pilot) differ from the lab's.",
        "over 18 of the 72 cells",
        "m (pilot) is more accurate than people are.",
        "undecided whether there is a difference between the people (class) and the 2021 lab",
    ):
        assert sentence in text(index, ".findings")


def test_real_two_player_runs_get_their_sections_and_the_same_files_twice(tmp_path):
    for config, agent in {"pd": "tit_for_tat", "ultimatum": "fair"}.items():
        study = {
            "config": config,
            "settings": {"rounds": 2},
            "seats": [{"agent": f"scripted:{agent}", "count": 8}],
        }
        seatlab.run(study, tmp_path / config, quiet=True)
    first, second = (write_report([tmp_path / "pd", tmp_path / "ultimatum"], tmp_path / out) for out in "ab")
    assert "Cooperation: 100.0% for script tit_for_tat." in text(first, ".findings")
    assert "Offer, % of the pie: 50.00 for script fair." in text(first, ".findings")
    assert "Cost" not in text(first, "h2")
    assert first.read_bytes() == second.read_bytes()


def test_text_from_seats_stays_text_everywhere(tmp_path, browser):
    row = {"amount": 1, "colour": HOSTILE[:20], "comment": HOSTILE, "reason": HOSTILE, "model": HOSTILE}
    calls = [made.call(prompt=HOSTILE + "\ud83d", reply=HOSTILE, served_model=HOSTILE)]
    index = write_report(made.write(tmp_path / "data", "own_app", [row], calls), tmp_path / "report")
    drawn = "".join(ElementTree.parse(index.parent / "figures/app_own_app_measures.svg").getroot().itertext())
    assert "$\\frac{$" in drawn
    for path in index.parent.glob("tables/*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    view = browser.new_page()
    view.goto(index.as_uri())
    view.fill("#search", "$\\frac{")
    view.click("#seat-list summary")
    assert HOSTILE in view.text_content("#seat-list table")
    assert view.locator("img[src=x]").count() == 0


@pytest.mark.parametrize("app", ["flipvote_app", "pd_app", "split_app", "own_app"])
@pytest.mark.parametrize("state", ["no rows", "nothing decided"])
def test_a_session_without_decisions_says_so(tmp_path, app, state):
    row = {"status": "playing", "source": None, "persona_group": "selfish", "role": "proposer", "pie": 4}
    row |= {"game": "pd" if app == "pd_app" else "dictator", "match": 1, "match_round": 1, "match_length": 1}
    row |= {"treatment": "symmetric", "stage": "ex_ante", "rule_1": "SM", "rule_2": "AGV", "valuation": 1}
    index = write_report(
        made.write(tmp_path / "data", app, [row] * (state != "no rows")), tmp_path / "report"
    )
    assert text(index, ".findings").strip() == "Nobody has made a decision yet."
    assert ("had not finished" in text(index, ".notice")) == (state != "no rows")
    assert not page(index).css("img")


def test_a_joined_session_is_one_cluster_and_its_apps_name_is_no_path(tmp_path):
    with write_dataset(tmp_path / "joined", {"studies": {}}) as dataset:
        dataset.declare("seats", columns.SEATS)
        dataset.declare("decisions", columns.DECISIONS)
        for number in range(1, 7):
            seat = {"session": "joined", "seat": number}
            dataset.add("seats", seat | {"seat_kind": "llm", "model": "m", "status": "finished"})
            for app in ("pd_app", "../elsewhere"):
                dataset.add(
                    "decisions", seat | {"app": app, "field": "give", "value": number, "source": "model"}
                )
            dataset.add_call(made.call("joined", number))
    index = write_report(tmp_path / "joined", tmp_path / "report")
    assert text(index, ".findings").count("Give: 3.50 for m. ") == 2
    assert "6 decisions in 1 independent group." in text(index, ".findings")
    assert "another oTree server" in text(index, "#methods-text")
    assert table(index, "app_2_measures")[0]["low"] == ""


def test_extra_models_and_participant_fields_are_not_taken_for_rounds_or_a_quiz(tmp_path):
    trade = {"links": [], "fields": [{"name": "after_fallback", "type": "boolean", "doc": ""}]}
    fields = [columns.Column(name, "text", "A participant field") for name in ("quiz_score", "quiz_passed")]
    seat = {"session": "s", "seat": 1, "seat_kind": "llm", "model": "m", "round": 1, "status": "finished"}
    with write_dataset(tmp_path / "data", {"studies": {}}) as dataset:
        dataset.declare("seats", [*columns.SEATS, *fields])
        dataset.add("seats", seat | {"quiz_score": "[1, 0]", "quiz_passed": "barely"})
        dataset.declare("decisions", columns.DECISIONS)
        dataset.add("decisions", seat | {"app": "shop", "field": "quiz_1", "value": 3, "source": "model"})
        # An ExtraModel named Rounds.
        dataset.declare("shop_rounds", extra_columns(trade))
        dataset.add("shop_rounds", seat | {"after_fallback": True})
    index = write_report(tmp_path / "data", tmp_path / "report")
    assert "Quiz 1: 3.00 for m." in text(index, ".findings")
    assert "Quiz, right" not in text(index, "#app_shop")
    assert table(index, "quality")[0]["after_fallback"] == "0"
    assert "does not analyse shop_rounds.csv: 1 row" in " ".join(text(index, "#quality").split())


def test_the_view_of_seats_stores_text_once_and_states_its_limit(tmp_path, monkeypatch):
    rows = [{"session": f"{cell}{n}", "cell": cell, "amount": n} for cell in "ab" for n in range(5)]
    calls = [made.call(row["session"], prompt=f"{row['session']}\n\nThe long instructions") for row in rows]
    monkeypatch.setattr(transcripts, "MOST_SEATS", 4)
    index = write_report(made.write(tmp_path / "data", "own_app", rows, calls), tmp_path / "report")
    assert index.read_text("utf-8").count("The long instructions") == 1
    assert "4 of the 10 seats" in text(index, "#seats .intro")
    shown = json.loads(text(index, "#seat-data"))
    assert [shown["texts"][seat["title"][2]] for seat in shown["seats"]] == ["a0", "a1", "b0", "b1"]


def test_a_new_report_removes_the_earlier_ones_files_and_no_others(tmp_path):
    out = tmp_path / "report"
    write_report(made.write(tmp_path / "a", "pd_app", made.match("s", "C", "D")), out)
    (out / "tables/pd_mine.csv").write_text("mine", "utf-8")
    write_report(made.write(tmp_path / "b", "own_app", [{"amount": 1}]), out)
    assert [path.name for path in out.rglob("pd_*")] == ["pd_mine.csv"]


def test_an_out_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(seatlab.SeatlabError, match="Choose another --out"):
        write_report(made.write(tmp_path / "a", "own_app", []), tmp_path / "file")


def test_a_report_imports_neither_otree_nor_the_bots_nor_a_game(tmp_path):
    folder = made.write(tmp_path / "a", "flipvote_app", made.flipvote(1, rounds=1), [made.call("x")])
    code = (
        "import sys; from data_export.report import write_report as w; w(*sys.argv[1:]); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, folder, tmp_path / "r"], capture_output=True, encoding="utf-8"
    )
    modules = {name.partition(".")[0] for name in done.stdout.split()}
    assert "statsmodels" in modules, done.stderr
    assert not modules & {"otree", "llm_bots", "flipvote_app", "pd_app", "split_app"}


def test_a_transcript_has_its_groups_chat_and_can_be_picked_by_session_and_seat(tmp_path, browser):
    seats = [(session, seat) for session in "ab" for seat in (1, 2, 3)]
    rows = [{"session": s, "seat": n, "group": 1 + n // 3, "amount": n} | made.PERSON for s, n in seats]
    chat = [{"session": s, "seat": n, "channel": 1 + n // 3, "value": f"From {s}{n}"} for s, n in seats]
    index = write_report(made.write(tmp_path / "data", "own_app", rows, chat=chat), tmp_path / "report")
    view = browser.new_page()
    view.route(re.compile("^(?!file:|data:)"), lambda route: route.abort())
    view.goto(index.as_uri())
    view.select_option("#session", "b")
    assert view.inner_text("#hits") == "3 of 6 seats"
    view.select_option("#seat", "Seat 2")
    view.click("#seat-list summary")
    assert re.findall(r"From \w\d", view.locator("#seat-list table").last.inner_text()) == [
        "From b1",
        "From b2",
    ]
    assert "messages" not in text(index, "#quality")
