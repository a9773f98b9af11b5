"""The seat loop against a transport that deals prepared pages. test_http.py has the real server."""

import asyncio

import pytest

from llm_bots.agent import Answer
from llm_bots.errors import CannotAnswer, CannotContinue, Overtaken, UnplayablePage
from llm_bots.journal import Journal
from llm_bots.seat import Accepted, Failure, play
from llm_bots.transport import ServedPage
from tests.support.pages import NEXT, page

FORM = f'<label>Bid <input type="number" name="bid" min="0" max="9" required></label>{NEXT}'
ASK = page(FORM)
REFUSED = page(FORM, error="Not that.")
LIVE = page("<p>Market</p>", after='<script id="otree-live"></script><script>liveSend(1)</script>')
END = ServedPage("/OutOfRangeNotification/c0de", "", {})


class Dealer:
    """Gives the next prepared page, or raises it, whatever it is asked."""

    def __init__(self, *pages):
        self.pages = list(pages)
        self.calls = []

    def deal(self, call):
        self.calls.append(call)
        following = self.pages.pop(0)
        if isinstance(following, Exception):
            raise following
        return following

    async def open(self):
        return self.deal("open")

    async def submit(self, page, form, answer):
        return self.deal((dict(form), answer and answer.source))

    async def wait(self, page):
        return self.deal("wait")

    async def time_out(self, page, reason=""):
        return self.deal("time_out")

    async def wait_out(self, page, form, answer):
        return self.deal(("wait_out", dict(form), answer.source))


class Says:
    """Gives its replies in turn and then repeats the last; None stalls."""

    def __init__(self, *replies):
        self.replies = replies
        self.asked = []

    async def answer(self, screen, history):
        reply = self.replies[min(len(self.asked), len(self.replies) - 1)]
        self.asked.append((screen, history))
        if reply is None:
            await asyncio.Event().wait()
        if isinstance(reply, Exception):
            raise reply
        return Answer({"bid": reply}, "model") if isinstance(reply, str) else reply


@pytest.fixture
def log(tmp_path):
    with Journal(tmp_path / "journal") as journal:
        yield journal.seat(1)


def run(dealer, agent, log, **options):
    return asyncio.run(play(dealer, agent, log, **{"fallback": Says("1"), "attended": False} | options))


def test_only_pages_with_questions_cost_a_call(log):
    waiting = ServedPage("/p/c0de/game/Wait/2", "", {"otree-wait-page": "1"})
    dealer = Dealer(page(f"Rules{NEXT}"), waiting, page(FORM, index=3), page("Bye", index=4))
    agent, events, paced = Says("5"), [], []

    async def pace(screen, spent, left):
        paced.append((screen.index, left))

    assert run(dealer, agent, log, on_event=events.append, pace=pace).failures == ()
    assert dealer.calls == ["open", ({}, None), "wait", ({"bid": "5"}, "model")]
    assert [[turn.screen.text for turn in history] for _, history in agent.asked] == [["Rules"]]
    assert [event.turn for event in events] == log.history()
    assert [turn.screen.index for turn in log.history()] == [1, 3, 4]
    assert paced == [(1, None), (3, None)]


def test_an_answer_after_a_refusal_is_repaired(log):
    dealer, agent = Dealer(ASK, REFUSED, END), Says("5", "6")
    assert run(dealer, agent, log).failures == ()
    assert dealer.calls[1:] == [({"bid": "5"}, "model"), ({"bid": "6"}, "repaired")]
    screen, history = agent.asked[1]
    assert (screen.error, history[0].answer.values) == ("Not that.", {"bid": "5"})


def test_an_invalid_answer_is_sent_back_and_never_posted(log):
    dealer, agent = Dealer(ASK, END), Says("10", "9")
    run(dealer, agent, log)
    assert dealer.calls[1:] == [({"bid": "9"}, "repaired")]
    assert agent.asked[1][0].questions[0].error == "The number must be at most 9."


@pytest.mark.parametrize(
    ("reply", "refusals", "problem"),
    [
        (CannotAnswer("Nothing valid."), 0, "Nothing valid."),
        (KeyError("typo"), 0, "KeyError: 'typo' (test_seat.py, line"),
        (TimeoutError("own"), 0, "TimeoutError: own"),
        ({"bid": 1}, 0, "The agent returned dict"),
        ("5", 4, "4 answers were refused. Not that."),
    ],
)
def test_the_fallback_answers_under_its_own_name(log, reply, refusals, problem):
    dealer, events = Dealer(ASK, *[REFUSED] * refusals, END), []
    (failure,) = run(dealer, Says(reply), log, on_event=events.append).failures
    assert failure == Failure("game", "Choice", 1, failure.problem) and failure.problem.startswith(problem)
    assert dealer.calls[-1] == ({"bid": "1"}, "fallback")
    assert log.history()[-1].answer.reason == failure.problem
    assert [type(event) for event in events] == [Failure, Accepted]


def test_a_failing_fallback_leaves_by_timeout_and_no_answer_stands(log):
    dealer = Dealer(ASK, *[REFUSED] * 20, END)
    (failure,) = run(dealer, Says(CannotAnswer("No.")), log).failures
    assert "The fallback failed too: 20 answers" in failure.problem
    assert dealer.calls[-1] == "time_out" and log.history()[-1].answer is None


def test_a_seat_with_no_way_out_stops(log):
    with pytest.raises(CannotContinue, match="stuck on game/Choice"):
        run(Dealer(ASK, None), Says(CannotAnswer("No.")), log, fallback=Says(CannotAnswer("Nor I.")))


@pytest.mark.parametrize(
    ("first", "error", "way_out"),
    [(ASK, CannotContinue, ({"bid": "1"}, "fallback")), (LIVE, UnplayablePage, "time_out")],
)
def test_a_pilot_stops_where_a_session_with_people_goes_on(log, first, error, way_out, monkeypatch):
    monkeypatch.setenv("SEATLAB_BROWSER", "none-here")
    agent = Says(CannotContinue("The budget is spent."))
    with pytest.raises(error):
        run(Dealer(first), agent, log)
    assert log.history() == []
    dealer = Dealer(first, END)
    assert len(run(dealer, agent, log, attended=True).failures) == 1
    assert dealer.calls[-1] == way_out


@pytest.mark.parametrize(
    ("value", "call"),
    [(True, ({"act": "True"}, "model")), (False, ("wait_out", {}, "model"))],
)
def test_a_timed_page_with_one_named_button_is_a_choice(log, value, call):
    dealer = Dealer(page("<button name=act value=True>Volunteer</button>", seconds=15), END)
    agent = Says(Answer({"act": str(value)}, "model"))
    assert run(dealer, agent, log).failures == ()
    (question,) = agent.asked[0][0].questions
    assert [option.label for option in question.options] == ["Volunteer", "Wait until the time is up"]
    assert dealer.calls[-1] == call


def test_people_do_not_wait_for_ever(log):
    dealer = Dealer(ASK, END)
    (failure,) = run(dealer, Says(None), log, attended=True, patience=0.01).failures
    assert (failure.problem, dealer.calls[-1]) == ("No answer came in time.", ({"bid": "1"}, "fallback"))


def test_deadlines_can_be_ignored(log):
    dealer = Dealer(page(FORM, seconds=-5), END)
    assert run(dealer, Says("5"), log, deadlines=False).failures == ()
    assert dealer.calls == ["open", ({"bid": "5"}, "model")]


@pytest.mark.parametrize(
    "pages",
    [
        (page(FORM, seconds=-5), END, END),
        (page(FORM, seconds=-5), page(FORM, seconds=-5), END, END),
        (ASK, Overtaken(), END),
    ],
    ids=["moved on", "past the deadline", "told by the transport"],
)
def test_an_overtaken_answer_does_not_stand(log, pages):
    dealer = Dealer(*pages)
    (failure,) = run(dealer, Says("5"), log).failures
    assert "closed before the answer" in failure.problem
    assert log.history()[-1].answer is None and not dealer.pages


def test_a_page_that_refuses_without_questions(log):
    held = page(f"Read this{NEXT}", seconds=30)
    dealer = Dealer(held, page(NEXT, seconds=30, error="Not yet."), END)
    assert run(dealer, Says(), log).failures == () and dealer.calls[-1] == "time_out"
    with pytest.raises(UnplayablePage, match=r"game/Choice.*Finish the task"):
        run(Dealer(page(NEXT), page(NEXT, error="Finish the task.")), Says(), log)


def test_a_restart_redoes_the_open_page_and_remembers_the_rest(tmp_path):
    second = page(FORM, index=2)
    with Journal(tmp_path / "journal") as journal, pytest.raises(CannotContinue):
        run(Dealer(ASK, second, CannotContinue("Gone.")), Says(CannotAnswer("No."), "5"), journal.seat(1))
    with Journal(tmp_path / "journal") as journal:
        log, agent = journal.seat(1), Says("6")
        assert log.history()[-1].answer.values == {"bid": "5"}, "journalled before it was posted"
        result = run(Dealer(second, END), agent, log)
        assert [turn.screen.index for turn in agent.asked[0][1]] == [1]
        assert [turn.answer.values["bid"] for turn in log.history()] == ["1", "6"]
        assert result.failures == (Failure("game", "Choice", 1, "No."),)
