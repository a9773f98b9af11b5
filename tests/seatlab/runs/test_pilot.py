"""`seatlab run`: sessions of bots alone, on the embedded oTree."""

import asyncio
import json
import random
import re
import signal
import subprocess
from collections import Counter

import pytest

import seatlab
from data_export.errors import SeatlabError
from llm_bots.agent import Answer
from llm_bots.journal import expand_calls
from seatlab.errors import SeatsFailed
from tests.support import lab
from tests.support.audit import audit_flipvote
from tests.support.closed_port import CLOSED
from tests.support.lab import calls, table, wait_until, write_study
from tests.support.standin import GARBAGE, TEXT, StandIn, error
from tests.support.studies import decided, flipvote, models

PRICE = {"input": 1, "output": 2}


def run(study, out, **overrides):
    return seatlab.run(study, out, quiet=True, **overrides)


def test_all_eighteen_rounds_with_quiz_practice_and_questionnaire(tmp_path):
    with StandIn() as model:
        study = {"config": "flipvote", "settings": {"treatment": "left_skewed"}, "seats": [models(model, 9)]}
        result = run(study, tmp_path)
    assert result.failures == []
    assert audit_flipvote(tmp_path) == 9 * 18
    decisions = table(tmp_path, "decisions")
    assert {(row["source"], row["reason"]) for row in decisions} == {("model", TEXT)}
    assert {"practice_report", "practice_vote", "quiz_7", "risk_self"} <= {row["field"] for row in decisions}
    assert "practice_vote" not in table(tmp_path, "flipvote_app")[0]
    assert all(row["quiz_attempts"] and row["risk_self"] for row in table(tmp_path, "seats"))
    assert result.calls == model.calls == len(calls(tmp_path))
    assert {call["app"] for call in calls(tmp_path)} == {"flipvote_app"}


def test_no_prompt_holds_a_valuation_that_its_page_did_not_show(tmp_path):
    """With no history and no memory, a prompt's only valuation can be the seat's own, once it is known."""
    settings = {"history": False, "rounds": 6, "ex_ante_rounds": 3}
    with StandIn() as model:
        run(flipvote(models(model, 9, memory="none"), settings=settings), tmp_path)
    own = {(row["seat"], row["round"]): row for row in table(tmp_path, "flipvote_app")}
    seen = Counter()
    for call in expand_calls(calls(tmp_path)):
        page = call["messages"][-1]["content"].rpartition("=== Page")[2]
        row = own[str(call["seat"]), re.search(r"Round (\d+) of", page)[1]]
        known = call["page"] == "ApplyRule" or row["stage"] == "ad_interim"
        shown = re.findall(r"valuation[^.\n]{0,30}?([+-])€(\d)(?![\d.]|,| or| and)", page)
        assert {int(sign + digit) for sign, digit in shown} == ({int(row["valuation"])} if known else set())
        seen[known] += 1
    assert seen[True]
    assert seen[False]


def test_a_seats_prompts_do_not_change_with_what_it_cannot_see(tmp_path, monkeypatch):
    """The same session twice, but for the others' valuations and the one behind seat 1's last pick."""
    seatlab.check(flipvote({"agent": "scripted:random", "count": 3}))  # loads the app
    import flipvote_app

    draw_session, prompts = flipvote_app.draw_session, []
    with StandIn() as model:
        seats = models(model, 1, position=1), {"agent": "scripted:random", "count": 2}
        study = flipvote(*seats, rounds=6, settings={"ex_ante_rounds": 6})
        for name, others, last_own in (("a", -3, -1), ("b", 3, 1)):

            def draw(seed, settings, seats, stratified, others=others, last_own=last_own):
                drawn = draw_session(seed, settings, seats, stratified)
                for number, each in enumerate(drawn["rounds"], 1):
                    own = last_own if number == 6 else 3
                    each["valuations"] = [own if seat.position else others for seat in seats]
                return drawn

            monkeypatch.setattr(flipvote_app, "draw_session", draw)
            run(study, tmp_path / name)
            asked = list(expand_calls(calls(tmp_path / name)))
            last_pick = [call for call in asked if call["page"] == "ChooseRule"][-1]
            prompts.append(last_pick["messages"])
    valuations = [[row["valuation"] for row in table(tmp_path / name, "flipvote_app")] for name in "ab"]
    assert valuations[0] != valuations[1]
    assert prompts[0] == prompts[1]


def test_thirty_seats_finish_truthfully_with_faults_on_a_third_of_calls(tmp_path):
    with StandIn(faults=1 / 3, stall=1) as model:
        result = run(flipvote(models(model, 30, request_timeout=0.5), rounds=3), tmp_path)
    assert len(model.faults_given) == 7
    assert result.failures == []
    assert audit_flipvote(tmp_path) == 90
    pages = {}
    for call in calls(tmp_path):
        pages.setdefault((call["seat"], call["index"]), []).append(call)
    truth = [
        "repaired" if any(call["reply"] == GARBAGE for call in tries) else "model"
        for _, tries in sorted(pages.items())
    ]
    assert [row["source"] for row in table(tmp_path, "decisions")] == truth
    assert "repaired" in truth


def test_a_seat_that_cannot_answer_marks_its_matching_group_and_fails_the_command(tmp_path):
    def garbled_in_round_two(body):
        last_page = [message for message in body["messages"] if "=== Page" in message["content"]][-1]
        is_pick = "Round 2 of 3: pick" in last_page["content"].rpartition("=== Page")[2].replace(
            "Pick", "pick"
        )
        return GARBAGE if body.get("temperature") and is_pick else None

    with StandIn(reply=garbled_in_round_two) as model:
        study = flipvote(
            models(model, 1, temperature=1), models(model, 5), rounds=3, settings={"matching_group_size": 3}
        )
        path = write_study(tmp_path, study)
        for _ in range(2):  # running it again must not hide the failure
            done = lab.seatlab("run", path, "--out", "out", cwd=tmp_path)
            assert done.returncode == 1
            assert "seat 1, flipvote_app/ChooseRule" in done.stderr
        with pytest.warns(SeatsFailed):
            run(path, tmp_path / "out")
    rows = table(tmp_path / "out", "flipvote_app")
    [failed] = [row for row in rows if row["source"] == "fallback"]
    assert (failed["seat"], failed["round"], failed["choice"]) == ("1", "2", "")
    for row in rows:
        spoiled = row["matching_group"] == failed["matching_group"] and row["round"] != "1"
        assert row["after_fallback"] == str(int(spoiled))


@pytest.mark.parametrize(
    ("seat", "words"),
    [
        ({"agent": "openai:x", "base_url": "https://api.openai.com/v1"}, "OPENAI_API_KEY"),
        ({"agent": "openai:x", "base_url": f"http://{CLOSED}/v1"}, "127.0.0.1"),
        ({"agent": "local:./no/such/folder"}, "no/such/folder"),
    ],
)
def test_a_model_that_is_not_there_gives_one_sentence_and_leaves_nothing(tmp_path, seat, words):
    # Should a check ever be missed, the request ends at a closed port on this computer.
    closed = {"HTTPS_PROXY": f"http://{CLOSED}", "HF_HUB_OFFLINE": "1"}
    path = write_study(tmp_path, flipvote(seat | {"count": 3}))
    done = lab.seatlab("run", path, "--out", "out", cwd=tmp_path, env=closed)
    assert done.returncode == 1
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_a_billing_stop_and_a_spent_budget_resume_without_paying_twice(tmp_path):
    with StandIn() as model:
        study = flipvote(models(model, 6, price=PRICE, max_tokens=100), rounds=4, sessions=2)
        run(study, tmp_path / "whole")
        needed = model.calls
        model.reply = lambda body: (
            error(429, "No quota.", "insufficient_quota") if model.calls > needed + 9 else None
        )
        with pytest.raises(SeatlabError, match="the same command continues"):
            run(study, tmp_path / "parts")
        model.reply = None
        with pytest.raises(SeatlabError, match="budget"):
            run(study | {"limits": {"budget_usd": 0.08}}, tmp_path / "parts")
        assert 0.02 < sum(call["cost_usd"] or 0 for call in calls(tmp_path / "parts")) <= 0.08
        run(study | {"limits": {"budget_usd": 5}}, tmp_path / "parts")
    assert sum(call["outcome"] == "ok" for call in calls(tmp_path / "parts")) == needed
    assert decided(table(tmp_path / "parts", "decisions")) == decided(table(tmp_path / "whole", "decisions"))


def test_a_run_killed_at_random_points_ends_like_an_uninterrupted_one(tmp_path):
    rng, kills = random.Random(1), 6
    with StandIn(latency=0.25) as model:
        path = write_study(tmp_path, flipvote(models(model, 6), rounds=18, sessions=2))
        run(path, tmp_path / "whole")
        needed, command = model.calls, [*lab.SEATLAB, "run", str(path), "--out", "parts"]
        for kill in range(kills):
            with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
                target = model.calls + rng.choice([3, 20, 90][: 2 + (kill == 2)])
                wait_until(lambda target=target: model.calls >= target or process.poll() is not None)
                if kill == 0:
                    with pytest.raises(SeatlabError, match="Another Seatlab command"):
                        run(path, tmp_path / "parts")
                    seatlab.export(tmp_path / "parts")
                process.send_signal(signal.SIGINT if kill == 1 else signal.SIGKILL)
                assert "Traceback" not in process.stderr.read()
        assert run(path, tmp_path / "parts").calls > 0
    assert decided(table(tmp_path / "parts", "decisions")) == decided(table(tmp_path / "whole", "decisions"))
    assert table(tmp_path / "parts", "flipvote_app") == table(tmp_path / "whole", "flipvote_app")
    outcomes = Counter(call["outcome"] for call in calls(tmp_path / "parts"))
    assert outcomes.pop("ok") == needed
    assert sum(outcomes.values()) <= 12 * kills


def test_a_changed_study_is_refused_with_what_changed(tmp_path):
    with StandIn() as model, StandIn() as moved:
        study = flipvote(models(model, temperature=0.5))
        first = run(study, tmp_path)
        for changes, words in [
            ({"temperature": 1}, "temperature of .* was 0.5 and is now 1"),
            ({"rounds": 3}, "settings.rounds was 2 and is now 3"),
            ({"seed": 2}, "seed was 1 and is now 2"),
            ({"factors.memory": ["none"]}, "the factors was"),
            ({"name": "other"}, 'holds the study "flipvote"'),
        ]:
            with pytest.raises(SeatlabError, match=words):
                run(study, tmp_path, changes=changes)
        harmless = {"sessions": 2, "base_url": moved.url, "max_concurrency": 2}
        assert run(study, tmp_path, changes=harmless).calls == moved.calls > 0
        assert model.calls == first.calls
    assert [row["replication"] for row in table(tmp_path, "sessions")] == ["1", "2"]


def test_cells_played_one_by_one_cannot_hide_a_changed_study(tmp_path):
    study = flipvote({"agent": "scripted:random", "count": 3}, factors={"history": [True, False]})
    run(study, tmp_path, only="history=true")
    with pytest.raises(SeatlabError, match=r"settings\.rounds was 2 and is now 3"):
        run(study, tmp_path, only="history=false", changes={"rounds": 3})
    run(study, tmp_path, only="history=false")
    assert [row["history"] for row in table(tmp_path, "sessions")] == ["1", "0"]


def test_cells_share_their_draws_and_replications_do_not(tmp_path):
    with StandIn() as model:
        run(flipvote(models(model, 6), rounds=3, sessions=2, factors={"temperature": [0, 1.5]}), tmp_path)
    draws = {}
    for row in table(tmp_path, "flipvote_app"):
        key = row["temperature"], row["session"][-1]
        draws.setdefault(key, []).append(
            [row[name] for name in ("seat", "valuation", "rule_1", "drawn_member")]
        )
    assert draws["0", "1"] == draws["1.5", "1"] != draws["0", "2"] == draws["1.5", "2"]
    assert Counter(body["temperature"] for body in model.requests).keys() == {0, 1.5}


def test_each_seat_has_its_own_controls_persona_and_wording(tmp_path):
    folder = tmp_path / "Étude à moi"
    (folder / "words").mkdir(parents=True)
    (folder / "people.csv").write_text("Age;Town\n21;Köln\n64;Nîmes\n", encoding="cp1252")
    (folder / "steps.txt").write_text("First count the money.", encoding="utf-16")
    (folder / "words" / "flipvote_app.toml").write_text(
        '[change]\ntitle = "Now for something new"', encoding="utf-8"
    )
    own = {"persona": "You are {age}, from {town}.", "personas": "people.csv", "persona_columns": ["town"]}
    own |= {"reasoning": "steps.txt", "wording": "words", "seed": "drawn", "params": {"top_k": 5}}
    own |= {"opening": [{"role": "user", "content": "Hello"}]}
    with StandIn() as model:
        run(
            write_study(folder, flipvote(models(model, 2, **own), models(model, 1), rounds=3)), folder / "out"
        )
    last = {call["seat"]: call for call in expand_calls(calls(folder / "out"))}
    texts = {seat: json.dumps(call["messages"], ensure_ascii=False) for seat, call in last.items()}
    assert "You are 21, from Köln." in texts[1]
    assert "You are 64, from Nîmes." in texts[2]
    for words in ("First count the money.", "Now for something new", "You are 2"):
        assert [words in texts[seat] for seat in (1, 3)] == [True, False]
    assert last[1]["parameters"]["seed"] != last[2]["parameters"]["seed"]
    assert "seed" not in last[3]["parameters"]
    assert sum("top_k" in body for body in model.requests) < model.calls
    seats = table(folder / "out", "seats")
    assert [row["persona_town"] for row in seats] == ["Köln", "Nîmes", ""]
    assert [row["steps"] for row in seats] == ["First count the money."] * 2 + [""]
    assert json.loads(seats[0]["opening"]) == own["opening"]


def test_a_models_text_stays_text_in_the_files(tmp_path):
    def formula(body):
        options = body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"]
        return {"answer": options[0], "reason": "=1+1\n<script>é</script>"}

    with StandIn(reply=formula) as model:
        run(flipvote(models(model)), tmp_path)
    assert {row["reason"] for row in table(tmp_path, "decisions")} == {"'=1+1\n<script>é</script>"}
    assert any(row["valuation"].startswith("-") for row in table(tmp_path, "flipvote_app"))


def test_an_own_agent_plays_from_a_notebook(tmp_path):
    class First:
        async def answer(self, screen, history):
            return Answer({question.field: question.options[0].value for question in screen.questions})

    async def notebook_cell():
        seatlab.register("first", First())
        return run(flipvote({"agent": "python:first", "count": 3}), tmp_path)

    assert asyncio.run(notebook_cell()).failures == []
    assert all(row["choice"] == row["rule_1"] for row in table(tmp_path, "flipvote_app"))


def test_check_estimates_what_the_run_then_does_without_a_call(tmp_path):
    with StandIn() as model:
        study = flipvote(models(model, 18, price=PRICE), rounds=12, sessions=2)
        estimate = seatlab.check(study)
        assert model.calls == 0
        result = run(study, tmp_path)
    assert estimate.first_prompt in [body["messages"] for body in model.requests]
    assert estimate.total("rows") == len(table(tmp_path, "flipvote_app"))
    assert estimate.total("calls") == pytest.approx(result.calls, rel=0.2)
    assert estimate.total("cost_usd") == pytest.approx(result.spent_usd, rel=0.35)
