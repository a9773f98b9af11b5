"""From a study file with [analysis] to a paper's table and figure, in apps that know nothing of Seatlab."""

import json
import re
import subprocess
from pathlib import Path
from random import Random

import docx
import pandas as pd
import pytest
from pytest import approx

import seatlab
from tests.data_export.analysis.test_report import page, table, text
from tests.support import lab, needs, studies
from tests.support.standin import MODEL, StandIn, schema_of

PROJECT = Path(__file__).parents[2] / "projects/designs"
ANALYSIS = {
    "outcomes": {"share_returned": "returned / (multiplier * sent)", "sent": "sent"},
    "margins": {"share_returned": 0.1, "sent": 20},
    "contrasts": ["multiplier", "composition"],
    "labels": {"sent": "Amount sent"},
}
random = Random(1)


def move(page, share):
    """People return 30% or 50% by the multiplier, and the model 20%. Nobody minds who the partner is."""
    sent, multiplier = re.findall(r"(?:were sent (\d+), which is )?multiplied by (\d)", page)[-1]
    if not sent:
        return random.randint(45, 55)
    return round(int(sent) * int(multiplier) * (share(multiplier) + random.uniform(-0.02, 0.02)))


def model(body):
    amount = move(body["messages"][-1]["content"], lambda _: 0.2)
    return {name: "So." if name == "reason" else amount for name in schema_of(body)["properties"]}


def person(screen):
    return dict.fromkeys(["sent", "returned"], move(screen.text, {"2": 0.3, "3": 0.5}.get))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("design")
    with StandIn(reply=model) as server:
        study = {
            "config": "invest",
            "seed": 1,
            "people_per_group": [2, 1, 1, 0],
            "seats": [{"agent": "human", "count": 24}, studies.models(server, 24)],
            "factors": {"multiplier": [2, 3]},
            "analysis": ANALYSIS,
        }
        with lab.serving(study, folder, project=PROJECT) as served:
            lab.play_together([lab.Person(link, person) for link in served.links])
            served.wait_until_complete()
    return served.out, seatlab.report(served.out, out=folder / "report")


def test_the_table_has_the_planted_means_of_those_who_decided(played):
    means = pd.DataFrame(table(played[1], "app_invest_means")).query("measure == 'share_returned'")
    found = means.set_index(["treatment_multiplier", "composition", "seat_kind"])["estimate"].astype(float)
    people = {
        (m, kind, "human"): share for m, share in (("2", 0.3), ("3", 0.5)) for kind in ("human", "mixed")
    }
    models = {(m, kind, "llm"): 0.2 for m in "23" for kind in ("bot", "mixed")}
    assert dict(found) == approx(people | models, abs=0.02)
    assert means["n"].astype(int).sum() == 2 * 24 * 2


def test_the_first_findings_answer_the_declared_contrasts(played):
    index = played[1]
    assert text(index, "#timing") == "The analysis was declared before the first session."
    claims = [node.text() for node in page(index).css(".findings strong")]
    assert (
        claims[0] == "A difference between the people under multiplier 3 and under multiplier 2 "
        "shows in share returned."
    )
    assert claims[1].startswith(
        f"Equivalence between {MODEL} under multiplier 3 and under multiplier 2 holds"
    )
    rows = table(index, "app_invest_contrasts")
    assert [row["verdict"] for row in rows].count("different") == 1
    assert {row["against"].split()[0] for row in rows if row["contrast"] == "composition"} == {
        "People",
        MODEL,
    }
    assert float(rows[0]["p_rank"]) < 0.001
    assert claims[-1].startswith("Exploratory: ")
    assert "does not record what people were told" in text(index, "#methods-text")


def test_the_regression_is_what_r_gives(played):
    script = """
        d <- subset(read.csv("app_invest_observations.csv"), measure == "share_returned")
        model <- !startsWith(d$arm, "People"); mixed <- d$composition == "mixed"
        three <- grepl("multiplier 3", d$arm)
        x <- cbind(1, model, three & !model, mixed & !model, three & model, mixed & model, d$round - 1)
        fit <- lm.fit(x, d$value); bread <- solve(crossprod(x)); g <- length(unique(d$cluster))
        v <- bread %*% crossprod(rowsum(x * fit$residuals, d$cluster)) %*% bread
        cat(fit$coefficients, sqrt(diag(v) * g / (g - 1) * (nrow(x) - 1) / (nrow(x) - ncol(x))))
    """
    command = [needs.program("Rscript"), "-e", "; ".join(script.strip().splitlines())]
    done = subprocess.run(
        command, cwd=played[1].parent / "tables", capture_output=True, text=True, check=True
    )
    rows = [row for row in table(played[1], "app_invest_regression") if row["measure"] == "share_returned"]
    ours = [float(row[name]) for name in ("coefficient", "se") for row in rows]
    assert ours == approx(list(map(float, done.stdout.split())), rel=1e-5)


def test_the_table_comes_for_latex_and_word_and_the_figure_as_pdf(played, tmp_path):
    out = played[1].parent
    [grid] = docx.Document(out / "tables/app_invest_means.docx").tables
    rows = [[cell.text for cell in row.cells] for row in grid.rows]
    assert rows[0] == ["Treatment", "Composition", "Player", "Share returned", "Amount sent"]
    assert (rows[1][:3], len(rows)) == (["Multiplier 2", "Human groups", "People"], 9)
    assert (out / "figures/app_invest_measures.pdf").read_bytes().startswith(b"%PDF")
    drawn = (out / "figures/app_invest_measures.svg").read_text("utf-8")
    assert all(label in drawn for label in ("Share returned", "Multiplier 3", "People in mixed groups"))
    assert {"By round", "Distributions"} < {image.attributes["alt"] for image in page(played[1]).css("img")}
    inputs = "".join(f"\\input{{{path.as_posix()}}}\\clearpage" for path in out.glob("tables/*.tex"))
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs,graphicx}}\\begin{{document}}{inputs}\\end{{document}}"
    )
    command = [needs.program("pdflatex"), "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_an_analysis_can_be_changed_afterwards_and_the_report_says_so(played, tmp_path):
    later = lab.write_study(tmp_path, {"analysis": {"outcomes": {"sent": "sent"}, "exclude": ["round == 1"]}})
    index = seatlab.report(played[0], out=tmp_path / "report", analysis=later)
    assert "changed after the study was first run" in text(index, "#timing")
    assert "by the rule round == 1: 96 rounds" in text(index, "#methods-text")
    assert sum(int(row["n"]) for row in table(index, "app_invest_means")) == 48
    with pytest.raises(seatlab.SeatlabError, match=r"“snet” in \[analysis\] is not used"):
        seatlab.report(played[0], out=tmp_path / "report", analysis={"outcomes": {"sent": "snet"}})


CHECK = """
import json, sys
from seatlab.bridge.startup import load_project
load_project()
from seatlab import SeatlabError
from seatlab.study.load import load_study
for analysis in json.loads(sys.argv[1]):
    try:
        seats = [{"agent": "scripted:random", "count": 2}]
        load_study({"config": "invest", "seats": seats, "analysis": analysis})
        print("accepted")
    except SeatlabError as error:
        print(error)
"""


def test_a_faulty_analysis_is_refused_before_the_run():
    cases = {
        'no column "retruned". Did you mean "returned"?': {"outcomes": {"a": "retruned / sent"}},
        "is not allowed": {"outcomes": {"a": "sent.__class__"}},
        "role is text": {"outcomes": {"a": "role * 9"}},
        "Write == to compare": {"exclude": ["round = 1"]},
        'Did you mean "multiplier"?': {"contrasts": ["multiplyer"]},
        '"b", which is no outcome': {"outcomes": {"a": "sent"}, "margins": {"b": 1}},
        'Did you mean "outcomes"?': {"outcome": {}},
        'Did you mean "thesis"?': {"papers": ["theses"]},
        "accepted": ANALYSIS,
    }
    command = [lab.SEATLAB[0], "-c", CHECK, json.dumps(list(cases.values()))]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, encoding="utf-8")
    for expected, said in zip(cases, done.stdout.splitlines(), strict=True):
        assert expected in said


def test_seats_that_play_alone_are_independent_and_codes_are_options(tmp_path):
    def reply(body):
        way = "Middle" if body["model"] == "a" else random.choice(["Left", "Right"])
        options = {name: own.get("enum", ["So."]) for name, own in schema_of(body)["properties"].items()}
        return {name: way if way in own else random.choice(own) for name, own in options.items()}

    with StandIn(reply=reply) as server:
        seats = [studies.models(server, 12, agent=f"openai:{name}", reply="schema") for name in "ab"]
        study = {"config": "alone", "seats": seats}
        for more in ({}, {"analysis": {"exclude": ["seat == 1"]}}):
            path = lab.write_study(tmp_path, study | more)
            done = lab.seatlab("run", path, "--out", tmp_path / "out", cwd=PROJECT)
            assert done.returncode == 0, done.stderr
    index = seatlab.report(tmp_path / "out", out=tmp_path / "report")
    rows = {row["measure"]: row for row in table(index, "app_alone_between_arms")}
    assert set(rows) == {"way = Left", "way = Middle", "way = Right", "tokens"}
    assert [rows["way = Middle"][name] for name in ("verdict", "clusters", "other_clusters")] == [
        "different",
        "12",
        "11",
    ]
    assert "added after the study was first run" in text(index, "#timing")
    texts = json.loads(text(index, "#seat-data"))["texts"]
    assert {"Which way? (way)", "Middle (20)", "alone · round 1 · Pick"} < set(texts)
