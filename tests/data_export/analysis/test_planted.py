"""The report's sentences against planted truths."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

import data_export
from data_export.analysis import compare, dilemma, general, split
from data_export.exhibits import canvas
from data_export.exhibits.content import Figure, Table
from data_export.report import notices, page, writing
from tests.data_export.analysis import made
from tests.data_export.analysis.made import PERSON

KNOWN_END = {"settings": {"continuation_probability": 0}}


class Report:
    """The sections, without drawing or writing anything."""

    def __init__(self, folder, app, rows, calls=(), analysis=None, about=None):
        self.data = data_export.load(made.write(folder, app, rows, calls, about), analysis=analysis)
        self.sections = writing._sections(self.data, {folder.name: folder})
        self.findings = [f"{each.claim} {each.evidence}" for own in self.sections for each in own.findings]
        self.said = "\n".join(self.findings)
        self.methods = LexborHTMLParser(self.sections[-1].blocks[0].html).text()
        self.blocks = [block for own in self.sections for block in own.blocks]
        self.shown = {each.name for each in self.blocks if isinstance(each, Table) and page.is_shown(each)}

    def seats(self):
        html = LexborHTMLParser(self.sections[-2].blocks[0].html)
        stored = json.loads(html.css_first("#seat-data").text())
        texts = stored["texts"]
        return [
            {
                "title": texts[seat["title"][1]],
                "answers": [[texts[at] for at in row] for row in seat["answers"]],
            }
            for seat in stored["seats"]
        ]


def amounts(name, values, **own):
    return [{"session": f"{name}{number}", "amount": value} | own for number, value in enumerate(values)]


def bargains(name, offers, accepts, **own):
    game = {"game": "ultimatum", "match": 1, "match_round": 1, "match_length": 1, "pie": 100, **KNOWN_END}
    for number, offer in enumerate(offers):
        for seat, role in enumerate(("proposer", "responder"), 1):
            move = {"offer": offer, "accept": accepts(offer)}
            yield {"session": f"{name}{number}", "seat": seat, "role": role} | game | move | own


def test_a_large_gap_in_few_groups_is_undecided_with_the_groups_that_it_needs(tmp_path):
    rows = [*amounts("p", [0, 10, 2, 10], **PERSON), *amounts("m", [2, 3, 1, 3])]
    first = Report(tmp_path, "own_app", rows).findings[0]
    assert first.startswith(
        "It is undecided whether there is a difference between m and the people. Amount 2.25 against 5.50"
    )
    assert "To decide at a margin of ±1 takes about" in first


def test_constant_arms_are_different_or_equivalent(tmp_path):
    rows = [
        row
        for model, offer in {"a": 50, "b": 10, "c": 50}.items()
        for row in bargains(model, [offer] * 30, lambda _: True, model=model)
    ]
    table = compare.between_arms(split.measure(made.load(tmp_path, split.APP, rows)))
    assert dict(table[table["measure"] == split.OFFER.name][["arm", "verdict"]].values) == {
        "b": "different",
        "c": "equivalent",
    }


def test_responders_with_one_rule_do_not_differ_because_their_offers_do(tmp_path):
    def accepts(offer):
        return offer >= 30

    rows = [*bargains("p", [10, 20, 40, 50] * 15, accepts, **PERSON), *bargains("m", [40, 50] * 30, accepts)]
    report = Report(tmp_path, split.APP, rows)
    table = compare.against_people(split.measure(report.data)).set_index("measure")
    assert list(table["difference"].drop(split.OFFER.name)) == [0, 0]
    assert "shows in offer, % of the pie." in report.said
    assert "than people" not in report.said


def test_defecting_is_not_called_accurate_and_no_arm_is_the_highest(tmp_path):
    rows = [row for n in range(12) for row in made.match(f"p{n}", "CC", "CC", **PERSON, **KNOWN_END)]
    for cell in "abcd":
        rows += [
            row for n in range(12) for row in made.match(f"{cell}{n}", "CD", "CD", cell=cell, **KNOWN_END)
        ]
    rows += made.match("thin", "DD", "DD", cell="e", **KNOWN_END)
    said = Report(tmp_path, dilemma.APP, rows).said
    assert "takes the selfish option more often" in said
    assert "Cooperation: 100.0% for the people (1 arm) and 50.0% for m (4 arms)." in said
    assert not any(word in said.lower() for word in ("accurate", "lowest", "highest"))


def test_players_in_other_roles_are_not_compared(tmp_path):
    rows = [
        *amounts("a", range(45, 55), model="a", role="rich"),
        *amounts("b", range(5, 15), model="b", role="poor"),
    ]
    said = Report(tmp_path, "own_app", rows).said
    assert "There is no comparison between b and a." in said
    assert "Amount as rich: 49.50 for a." in said


@pytest.mark.parametrize("keep", [False, True])
def test_rounds_after_a_fallback_are_left_out_and_counted(tmp_path, keep):
    rows = [row for n in range(3) for row in made.match(f"s{n}", "CCCC", "CCCC")]
    rows += [row | {"after_fallback": row["round"] > 1} for row in made.match("x", "C?CD", "CCDC")]
    report = Report(tmp_path, dilemma.APP, rows, analysis={"keep_after_fallback": keep})
    assert ("Cooperation: 93.5%" if keep else "Cooperation: 100.0%") in report.said
    assert ("4 of 32 rounds of single seats, which came after a fallback" in report.said) != keep
    assert (
        "after a fallback stayed in" if keep else "after a fallback in the matching group: 4"
    ) in report.methods


@pytest.mark.parametrize(("temperature", "groups"), [(0, 4), (1, 20)])
def test_copies_of_a_conversation_count_once(tmp_path, temperature, groups):
    rows = amounts("s", [1, 2, 3, 4] * 5, temperature=temperature)
    calls = [
        made.call(row["session"], prompt=f"Persona {row['amount']}", reply=row["session"]) for row in rows
    ]
    report = Report(tmp_path, "own_app", rows, calls)
    assert f"20 decisions in {groups} independent groups" in report.said
    assert ("20 model seats are copies of 4 conversations" in report.said) == (groups == 4)


def test_a_bot_that_always_says_the_same_does_not_link_the_people_whom_it_meets(tmp_path):
    rows = [
        *amounts("s", range(6), group_kind="mixed", **PERSON),
        *amounts("s", [5] * 6, seat=2, temperature=0),
    ]
    data = made.load(tmp_path, "own_app", rows, [made.call(f"s{n}", 2) for n in range(6)])
    assert set(compare.summary(general.measure(data, "own_app"))["clusters"]) == {6}


def test_a_class_with_hand_overs_is_described_as_it_was(tmp_path):
    settings = json.dumps(
        {"seat_kind": "llm", "memory": "none", "reasoning": "brief", "temperature": 0.3, "quiz_score": 1}
    )
    bot = {"replaced_by": "openai:m", "replacement": settings, "group_kind": "mixed"}
    rows = [
        {"session": "a", "seat": 1, "amount": 1, "group_kind": "mixed"} | PERSON,
        {"session": "a", "seat": 2, "replaced_why": "absent", "round": 0} | bot | PERSON,
        {"session": "a", "seat": 2, "amount": 2, "quiz_1": 1, "group_kind": "mixed"},
        {"session": "b", "seat": 1, "amount": 3, "replaced_why": "dropout"}
        | bot
        | PERSON
        | {"group_kind": "human"},
        {"session": "b", "seat": 1, "amount": 4, "round": 2, "group_kind": "bot"},
    ]
    report = Report(tmp_path, "own_app", rows, [made.call("a", 2), made.call("b", 1)])
    assert notices.facts(report.data)[1:4] == ["2 people", "1 model seat", "1 hand-over in mid-game"]
    for sentence in (
        "2 went to people and 1 was meant for",
        "From the start, m played 1 seat",
        "temperature 0.3",
    ):
        assert sentence in report.methods
    _, absent, dropout = report.seats()
    assert (absent["title"], dropout["title"]) == ("m, for a person who did not come", "a person, then m")
    assert [row[2] for row in dropout["answers"]] == ["amount", "Hand-over", "amount"]
    [questions] = (
        block.data for block in report.blocks if getattr(block, "name", "").endswith("three_questions")
    )
    assert list(questions["quiz_right"].dropna()) == [1]
    assert "taken over" not in "".join(compare.against_people(general.measure(report.data, "own_app"))["arm"])


def test_the_methods_say_where_personas_were_and_what_was_replayed_and_told(tmp_path):
    rows = [*amounts("a", [1], cell="with", persona="Kind"), *amounts("b", [1], cell="plain")]
    rows += amounts("p", [1], disclosure="possible", **PERSON)
    about = {"studies": {"made": {"replay": "data/lab-2021"}}}
    methods = Report(tmp_path, "own_app", rows, [made.call("a0"), made.call("b0")], about=about).methods
    assert "It played 1 persona in the cell “with”." in methods
    assert "replays the groups and draws of the sessions in “lab-2021”" in methods
    assert "People were told beforehand that other players might be bots" in methods


def test_changes_gaps_and_confounds_come_before_the_findings(tmp_path):
    rows = [
        *amounts("h", range(10, 15), **PERSON),
        *amounts("m", range(5), group_kind="mixed", changes="rounds was 2 and is now 3", **PERSON),
    ]
    report = Report(
        tmp_path,
        "own_app",
        rows,
        about={"lacks": ["3 calls are lost."], "imbalances": ["Endowments differ."]},
    )
    assert list(notices.notices(report.data)) == [
        "3 calls are lost.",
        "Endowments differ.",
        "5 of 10 sessions began after the study was changed: rounds was 2 and is now 3.",
    ]
    assert "The composition is confounded" in report.findings[0]


def test_a_papers_tables_are_shown_for_its_preset_or_on_request(tmp_path):
    def has_guos(name, **how):
        rows = [row for n in range(2) for row in made.match(f"s{n}", "CD", "CC")]
        return "pd_published_pd" in Report(tmp_path / name, dilemma.APP, rows, **how).shown

    assert not has_guos("plain")
    assert has_guos("preset", about={"studies": {"mine": {"name": "mine", "extends": "guo"}}})
    assert has_guos("asked", analysis={"papers": ["guo"]})


def test_a_model_keeps_its_colour_where_another_is_missing(tmp_path):
    rows = [
        *amounts("a", [1], model="a"),
        *({"session": "b", "model": "b", "amount": n, "round": n} for n in (1, 2)),
    ]
    rows[0] |= {"amount": None, "colour": "red"}
    figures = [block for block in Report(tmp_path, "own_app", rows).blocks if isinstance(block, Figure)]
    drawn = {figure.name: figure.drawing.files["svg"].decode() for figure in figures}
    first, second = canvas._COLOURS[:2]
    assert second in drawn["app_own_app_measures"]
    assert second in drawn["app_own_app_distributions"] and first not in drawn["app_own_app_distributions"]
