"""Habits of real research projects, each on a small page in a real browser."""

import asyncio
import contextlib

import pytest

from llm_bots.errors import UnplayablePage
from llm_bots.pages.reading import read_page
from llm_bots.scripted import RandomAgent
from llm_bots.transport import File
from tests.llm_bots.test_browser_visit import BOX, SCRIPT, Table, deal
from tests.support import needs
from tests.support.browser_seats import SCRIPTS, move
from tests.support.lab import seatlab, write_study
from tests.support.lab import table as rows_of
from tests.support.pages import NEXT, page
from tests.support.standin import StandIn
from tests.support.studies import models

__all__ = ["deal"]

ANSWERS = {"Paris": 0, "Rome": 0, "Bern": 1}
RADIOS = "".join(f"<label><input type=radio name=q value={n}>{it}</label>" for it, n in ANSWERS.items())
LIST = "<select name=q>" + "".join(f"<option value={n}>{it}" for it, n in ANSWERS.items()) + "</select>"


@pytest.mark.parametrize("control", [RADIOS, LIST])
def test_wrong_answers_that_share_a_value_are_all_offered(deal, control):
    for script in ("", SCRIPT):
        table = deal(f"<p>The capital?</p>{control}{NEXT}{script}", {"q": "Rome"})
        assert [option.label for option in table.screens[0].questions[0].options] == list(ANSWERS)
        assert table.posted[0] == {"q": "0"}


def test_a_page_plays_without_its_icons_polyfills_and_wallpaper(deal):
    lost = """<script src="https://kit.fonts.example/1.js"></script>
        <script src="https://cdn.example/polyfill.js"></script><img src="https://cdn.example/b.jpg" alt="">
        <script data-decorative>confetti()</script>"""
    assert deal(f"{BOX}{NEXT}{lost}", {"bid": 1}).posted == ({"bid": "1"}, "model")


def test_only_a_script_of_all_pages_may_miss_its_element(deal, monkeypatch):
    async def progress_bar(self, path):
        return File(b"document.getElementById('bar').style.width = 9", "text/javascript")

    monkeypatch.setattr(Table, "static_file", progress_bar)
    assert deal(f'{BOX}{NEXT}<script src="/static/global/bar.js"></script>', {"bid": 1}).posted
    with pytest.raises(UnplayablePage, match=r"/static/game/bar\.js failed"):
        deal(f'{BOX}{NEXT}<script src="/static/game/bar.js"></script>', {"bid": 1})


def test_a_live_message_may_be_meant_for_an_element_of_another_treatment(deal, monkeypatch):
    @contextlib.asynccontextmanager
    async def socket(self, path, on_message):
        on_message("Price 9")
        yield None

    monkeypatch.setattr(Table, "socket", socket, raising=False)
    script = """<p id=price></p><script>new WebSocket("/live").onmessage = ({{data}}) => {{
        price.innerText = data; {}.innerText = data }}</script>"""
    assert "Price 9" in deal(BOX + NEXT + script.format("document.getElementById('book')"), {"bid": 1}).read
    with pytest.raises(UnplayablePage, match="Chart is not defined"):
        deal(BOX + NEXT + script.format("Chart"), {"bid": 1})


def test_a_captioned_circle_is_pictured_and_dragged(deal):
    ring = "<div style='width: 90px; height: 90px; border: 1px solid; border-radius: 50%'></div>"
    table = deal(
        f"""<div id=both style="height: 120px" onmousedown="1">
        <div id=you style="position: absolute; touch-action: none">You{ring}</div>
        <div style="margin-left: 300px">Other{ring}</div></div><input type=hidden name=moved>{NEXT}<script>
        onpointerdown = (down) => onpointerup = (up) => {{
            if (you.contains(down.target)) form.moved.value = up.x - down.x
        }}
        </script>""",
        {"drag": "[1] You", "right": 60},
    )
    assert table.posted[0] == {"moved": "60"}
    assert any(block.picture for block in table.screens[0].blocks)


@pytest.mark.parametrize(
    ("handler", "is_asked"),
    [
        ("return (event.keyCode != 116)", False),
        ("if (event.key == `F5`) { event.preventDefault() }", False),
        ("form.side.value = event.key", True),
        ("form.submit()", True),
    ],
)
def test_keys_are_offered_unless_the_page_only_blocks_some(deal, handler, is_asked):
    buttons = "<input type=hidden name=side><button>A</button><button>B</button>"
    table = deal(f"{buttons}<script>onkeydown = (event) => {{ {handler} }}</script>", {"action": "A"})
    assert ("key" in [question.field for question in table.screens[0].questions]) == is_asked


def test_highlights_icons_and_a_bare_box_get_their_words(deal):
    table = deal(
        """<table><tr><td style="background: yellow">74<td>25</table>
        <svg class="bi bi-calculator-fill" width=30 height=30 onclick=1></svg><br>
        <button type=button disabled>Cancel</button><br><input name=bid><button>Offer</button>""",
        {"bid": "3", "action": "Offer"},
    )
    box, action = table.screens[0].questions
    assert "| 74 [on yellow] | 25 |" in table.read
    assert (box.label, action.options[0].label) == ('The box beside "Offer"', "Click [1] calculator icon")


def test_a_side_panel_offers_its_controls_only_while_it_is_open(deal):
    table = deal(
        f"""{BOX}{NEXT}
        <button type=button onclick="shade.hidden = false; side.style.visibility = ''">Help</button>
        <div id=shade hidden style="position: fixed; inset: 0"></div>
        <div id=side style="position: fixed; top: 0; left: 0; width: 300px; visibility: hidden">
        <label><input type=checkbox id=hints> Hints</label>
        <button type=button onclick="shade.hidden = side.hidden = true">Close</button></div>""",
        *({"bid": 1, "action": "Help"}, {"hints": True}, {"bid": 1}),
    )
    asked = [[question.field for question in screen.questions] for screen in table.screens]
    assert asked == [["bid", "action"], ["hints"], ["bid", "action"]]


def test_an_error_counts_until_a_script_has_sent_the_form(deal):
    button = "<button type=button onclick='{}'>Send</button>"
    assert deal(BOX + button.format("form.submit(); null.x"), {"bid": 1}).posted == ({"bid": "1"}, "model")
    with pytest.raises(UnplayablePage, match="properties of null"):
        deal(f"{BOX}{NEXT}<script>form.onsubmit = () => null.x</script>", {"bid": 1})


@pytest.mark.parametrize(("alt", "shown"), [("Oops! An error", 1), ("Figure 2", 1), ("A red urn", 0)])
def test_an_alt_text_that_describes_nothing_does_not_stand_for_its_picture(deal, alt, shown):
    image = f'<img style="display: block" width=50 height=50 alt="{alt}" src="/static/urn.png">'
    for script in ("", SCRIPT):
        table = deal(f"<p>{image}</p><hr>{BOX}{NEXT}{script}", {"bid": 1})
        assert sum(bool(block.picture) for block in table.screens[0].blocks) == shown


def test_chance_gives_a_date_where_one_is_wanted():
    screen = read_page(page(f"<label>Today <input type=date name=day required></label>{NEXT}")).screen
    assert asyncio.run(RandomAgent("").answer(screen, ())).values == {"day": "2000-01-01"}


def test_a_live_method_by_name_is_called_and_a_clocks_messages_are_not_the_seats(tmp_path):
    needs.chromium()
    clicks = iter(["Buy", "Buy", "Next"])
    with StandIn(reply=lambda body: move(body, next(clicks))) as model:
        study = write_study(tmp_path, {"config": "clicks", "seats": [models(model, 1)]})
        done = seatlab("run", study, "--out", tmp_path / "out", cwd=SCRIPTS.with_name("older"))
    assert done.returncode == 0, done.stderr
    assert rows_of(tmp_path / "out", "clicks")[0]["bought"] == "2"
    sent = {(row["value"], row["source"]) for row in rows_of(tmp_path / "out", "messages")}
    assert sent == {('"buy"', "model"), ('"tick"', "page")}
