"""Single pages in a real browser, dealt by a transport that keeps what is posted. The clock is a pilot's."""

import asyncio
import contextlib
import functools
import http.server
import threading

import pytest

from llm_bots.agent import Answer
from llm_bots.errors import UnplayablePage
from llm_bots.journal import Journal
from llm_bots.pages.browser.chromium import shared_chromium
from llm_bots.pages.browser.clock import PILOT_START, SessionClock
from llm_bots.pages.browser.other_hosts import OtherHosts
from llm_bots.seat import Manner, dialogue, play
from llm_bots.transport import ServedPage
from tests.support import needs
from tests.support.pages import NEXT, page

END = ServedPage("/OutOfRangeNotification/c0de", "", {})
BOX = '<label>Bid <input type="number" name="bid" required></label>'
SCRIPT = "<script>1</script>"


class Table:
    """Deals one page, and plays it with the given moves, of which the last is repeated."""

    def __init__(self, served, moves):
        self.served, self.moves = served, moves
        self.screens, self.read, self.posted = [], "", None

    async def open(self):
        return self.served

    async def submit(self, page, form, answer):
        self.posted = (dict(form), answer and answer.source)
        return END

    async def wait_out(self, page, form, answer):
        return await self.submit(page, [*form, ("timer", "1")], answer)

    async def static_file(self, path):
        return None

    async def answer(self, screen, history):
        self.screens.append(screen)
        return Answer(screen.fill(self.moves[min(len(self.screens), len(self.moves)) - 1]), "model")


@pytest.fixture(scope="module")
def deal(tmp_path_factory):
    needs.chromium()
    with asyncio.Runner() as runner:
        keeping = contextlib.AsyncExitStack()
        runner.run(keeping.enter_async_context(shared_chromium()))

        def deal(content, *moves, seconds=None, pictures="undescribed"):
            table = Table(page(content, seconds=seconds), moves)
            manner = Manner(SessionClock(PILOT_START, "").seat(1), pictures=pictures)
            with Journal(tmp_path_factory.mktemp("journal") / "journal") as journal:
                log = journal.seat(1)
                playing = play(
                    table, table, log, fallback=table, attended=False, deadlines=False, manner=manner
                )
                table.failures = runner.run(playing).failures
                table.read = "\n".join(turn.screen.text for turn in log.history())
            return table

        yield deal
        runner.run(keeping.aclose())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<script>Chart.draw()</script>", "Chart is not defined"),
        ("<script>setTimeout(() => null.x, 50)</script>", "Cannot read properties of null"),
        ('<script src="https://cdn.example/chart.js"></script>', "cdn.example/chart.js could not be loaded"),
        ("<script>fetch('https://log.example/', {method: 'POST'})</script>", "sends data to log.example"),
        ("<script>form.append(Object.assign(new Audio(), {controls: true}))</script>", "sound or video"),
        ("<canvas onmousedown='1' onmousemove='1'></canvas>", "a canvas to draw"),
    ],
)
def test_a_page_that_does_not_work_stops_the_seat_by_name(deal, content, cause):
    with pytest.raises(UnplayablePage, match=f"game/Choice.*{cause}"):
        deal(f"{BOX}{NEXT}{content}", {"bid": 1})


def test_a_form_with_a_little_script_costs_one_call(deal):
    for content in (
        f"{BOX}{NEXT}{SCRIPT}",
        f"<div oninput='go.hidden = false'>{BOX}</div><button id=go hidden>Next</button>",
        f"{BOX}<button id=go disabled>Next</button><script>setTimeout(() => go.disabled = 0, 9e3)</script>",
    ):
        table = deal(content, {"bid": 4})
        assert (table.posted, len(table.screens)) == (({"bid": "4"}, "model"), 1)


def test_a_button_that_adds_its_own_field_is_not_clicked_unasked(deal):
    script = """<script>function pick(value) {
        form.append(Object.assign(document.createElement("input"), {type: "hidden", name: "side", value}));
        form.submit();
    }</script>"""
    buttons = "".join(f"<button type=button onclick='pick(\"{it}\")'>{it}</button>" for it in "AB")
    assert deal(buttons + script, {"action": "B"}).posted == ({"side": "B"}, "model")


def test_each_seat_has_its_own_cookies_and_storage(deal):
    script = """<script>document.write(`Found [${document.cookie}] [${localStorage.mark ?? ""}]`);
        document.cookie = "mark=1; domain=localhost";
        document.cookie = "own=1"; localStorage.mark = 1</script>"""
    assert [deal(script + NEXT).read for _ in range(2)] == ["Found [] []"] * 2


def test_all_is_read_before_a_script_leaves_the_page(deal):
    table = deal(
        "<button type=button onclick='form.submit()'>Done</button><p id=more hidden>The rules</p>"
        "<button type=button onclick='more.hidden = false'>More</button>"
    )
    assert (table.posted, table.screens, "The rules" in table.read) == (({}, "page"), [], True)


@pytest.mark.parametrize(
    ("timer", "seconds", "posted"),
    [("", 10, {"timer": "1"}), ("setTimeout(() => form.submit(), 10000)", None, {"went": "0"})],
    ids=["oTree's", "a script's"],
)
def test_one_button_beside_a_timer_is_a_choice(deal, timer, seconds, posted):
    content = "<input type=hidden name=went value=0><button onclick='form.went.value = 1'>Go</button>"
    table = deal(f"{content}<script>{timer}</script>", {"action": "wait"}, seconds=seconds)
    assert (table.posted, len(table.screens)) == ((posted, "model"), 1)


def test_a_form_that_the_timer_posts_half_empty_is_a_timeout(deal):
    assert deal(f"<input name=bid>{SCRIPT}", {}, seconds=10).posted == ({"timer": "1"}, None)


def test_reaching_the_cap_on_moves_is_marked(deal, monkeypatch):
    monkeypatch.setattr(dialogue, "MOST_MOVES", 2)
    content = f"<input type=hidden name=n value=0><a href=# onclick='form.n.value++'>Pump</a>{NEXT}"
    table = deal(content, *[{"action": "Pump"}] * 2, {"action": "Next"})
    assert table.posted == ({"n": "2"}, "fallback")
    assert "made 2 moves" in table.failures[0].problem


def test_a_chart_is_read_as_its_data_and_cells_by_their_colour(deal):
    table = deal(
        f"""<div data-highcharts-chart=0><svg width=99 height=99></svg></div>{NEXT}
        <table><tr><td style="background: #d22; width: 20px; height: 20px"></td><td>x</td></tr></table>
        <script>Highcharts = {{charts: [{{options: {{}}, series: [
            {{name: "Price", visible: true, options: {{}}, points: [{{x: 1, y: 9}}]}},
            {{name: "Secret", visible: false, options: {{}}, points: [{{x: 1, y: 5}}]}},
        ]}}]}}</script>"""
    )
    assert "| Price | 1 | 9 |" in table.read and "| [red] | x |" in table.read
    assert "Secret" not in table.read


@pytest.mark.parametrize(
    ("picture", "pictures", "shown", "source"),
    [
        ("<svg width=50 height=50></svg>", "undescribed", 1, "model"),
        ("<svg width=50 height=50></svg>", "none", 0, "blind"),
        (f"<canvas></canvas>{SCRIPT}", "none", 0, "blind"),
        ("<svg width=50 height=50><title>An urn</title></svg>", "all", 1, "model"),
        ("<svg width=50 height=50><title>An urn</title></svg>", "none", 0, "model"),
    ],
)
def test_pictures_are_shown_or_their_lack_is_marked(deal, picture, pictures, shown, source):
    table = deal(f"<p>{picture}</p><hr>{BOX}{NEXT}", {"bid": 1}, pictures=pictures)
    assert sum(block.picture.startswith("iVBOR") for block in table.screens[0].blocks) == shown
    assert table.posted[1] == source


def test_a_library_of_another_host_is_fetched_once_and_only_if_the_app_names_it(deal, tmp_path, monkeypatch):
    (tmp_path / "lib.js").write_text("document.write('From the library')", "utf-8")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    monkeypatch.delenv("SEATLAB_WEB_COPIES")
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/lib.js"

        async def from_a_message():
            hosts = OtherHosts()
            try:
                return await hosts.get(address, is_apps=False)
            finally:
                await hosts.close()

        try:
            for _ in range(2):
                assert "From the library" in deal(f'<script src="{address}"></script>{NEXT}').read
            assert asyncio.run(from_a_message()) is None
        finally:
            server.shutdown()
    assert asked == ["/lib.js"]
