"""A page's text: what is seen, and how it is laid out."""

import asyncio
import html
import importlib.util
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.errors import NeedsBrowser, UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.reading import read_page, read_screen
from llm_bots.pages.styles import with_styles
from llm_bots.transport import File
from tests.support.pages import NEXT, page

LIVE = '<script id="otree-live"></script><script>liveSend(1)</script>'
UNSEEN = [
    "<p hidden>secret</p>",
    '<p style="color: red; DISPLAY : none">secret</p>',
    '<p style="visibility:hidden"><b>secret</b></p>',
    '<div class="row d-none"><p>secret</p></div>',
    '<p class="d-block d-lg-none">secret</p>',
    '<p class="invisible">secret</p>',
    "<style>/* } */ .a, #b { display: none }</style><p class=a>secret</p><p id=b>secret</p>",
    "<style>b > a { display: none !important }</style><b><a style='display:block'>secret</a></b>",
    "<style>@media print { p { color: red } } .a { display: none }</style><p class=a>secret</p>",
    '<div class="modal fade"><p>secret</p></div><div class="collapse">secret</div>',
    "<style>@media screen and (min-width: 60em) { .a { display: none } }</style><p class=a>secret</p>",
    "<style>@media print, (600px <= width < 2000px) { p { visibility: hidden } }</style><p>secret</p>",
    "<style>@media not print { @supports (display: grid) { p { display: none } } }</style><p>secret</p>",
    "<style>div { color: red; .a { display: none } }</style><div><p class=a>secret</p></div>",
    "<style>:is(.a, .b) > p { display: none }</style><div class=b><p>secret</p></div>",
    "<template><p>secret</p></template><!-- secret --><script>let secret</script><noscript>secret</noscript>",
    '<input type="hidden" name="secret" value="secret">',
]
SEEN = [
    '<p class="d-none d-md-block">shown</p>',
    '<p class="text-decoration-none" aria-hidden="true">shown</p>',
    "<style>.tab.on { display: block } .tab { display: none }</style><p class='tab on'>shown</p>",
    "<style>.a { display: none }</style><p class=a style='display: block'>shown</p>",
    "<style>@media print { p { display: none } } p::before, p:focus { display: none }</style><p>shown</p>",
    "<style>@media (max-width: 600px), (hover: none) { p { display: none } }</style><p>shown</p>",
    "<style media=print>p { display: none }</style><p>shown</p>",
    "<style>p { display: none } @media (min-width: 992px) { p { display: block } }</style><p>shown</p>",
    "<style>p:nonsense( { display: none }</style><p>shown</p>",
]


def text(content):
    return read_screen(page(content + NEXT)).text


@pytest.mark.parametrize("content", [*UNSEEN, '<span class="visually-hidden">secret</span>'])
def test_hidden_text_is_left_out(content):
    assert text(content) == ""


@pytest.mark.parametrize("content", SEEN)
def test_text_that_only_looks_hidden_is_kept(content):
    assert text(content) == "shown"


def test_imported_sheets_hide_text_too():
    class Files:
        async def static_file(self, path):
            sheets = {
                "/static/app/main.css": '@import url("parts/a.css"); @import "b.css" print;/*@import "c";*/',
                "/static/app/parts/a.css": "@import '../main.css'; .a { display: none }",
                "/static/app/b.css": ".b { display: none }",
            }
            return File(sheets[path].encode(), "text/css")

    for start in (
        '<link href="/static/app/main.css?v=2" rel=stylesheet>',
        "<style>@import url(/static/app/main.css);</style>",
    ):
        served = page(f"{start}<p class=a>secret</p><p class=b>shown</p>{NEXT}")
        assert read_screen(asyncio.run(with_styles(served, Files()))).text == "shown"


def test_chromium_shows_the_same_text(browser):
    otree = Path(importlib.util.find_spec("otree").origin).parent
    tab = browser.new_page()
    for content in UNSEEN + SEEN:
        tab.set_content(content)
        tab.add_style_tag(path=otree / "static/bootstrap5/css/bootstrap.min.css")
        assert tab.inner_text("body").strip() == text(content), content


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "<h3>A <i>b</i></h3>one\n two<br>three<p>x<sup>2</sup> <s>9</s></p>",
            "### A b\n\none two\nthree\n\nx^2 ~~9~~",
        ),
        ("<ol start=3><li>a<ul><li>b</li></ul></li><li>c</li></ol>", "3. a\n   - b\n4. c"),
        ("<dl><dt>Your value</dt><dd>7</dd><dt>Cost:</dt><dd>2</dd></dl>", "- Your value: 7\n- Cost: 2"),
        ("<blockquote><p>a<br>b</p><h1>c</h1></blockquote>", "> a\n> b\n> # c"),
        ("<table><tr><td>Bo</td><td><blockquote>a | b</blockquote></td></tr></table>", "Bo\n\n> a | b"),
        ("<pre>a  b\n  c</pre>", "a  b\n  c"),
        ('<img alt="An urn"><img alt="">', "[Image: An urn]"),
        ("<svg><title>A pie</title><text>1</text></svg>", "[Image: A pie]"),
        (
            "<table><caption>Pay</caption><tr><td></td><th colspan=2>B</th></tr>"
            "<tr><th rowspan=2>A</th><td>1|2</td><td>3<br>4</td></tr><tr><td>5</td></tr></table>",
            "Pay\n\n|  | B | B |\n|---|---|---|\n| A | 1\\|2 | 3 4 |\n| A | 5 |  |",
        ),
        ("<table><tr><th>Sent</th><td>4</td></tr><tr hidden><td>9</td></tr></table>", "| Sent | 4 |"),
    ],
)
def test_layout(content, expected):
    assert text(content) == expected


@given(
    st.text(min_size=1) | st.lists(st.sampled_from(["\n", "\r", "\u2028", "\x85", "# a", "> "])).map("".join)
)
def test_every_line_of_a_message_is_quoted(message):
    escaped = html.escape(message)
    for body in (escaped, escaped.replace("\n", "<br>"), f"<pre>{escaped}</pre>"):
        assert all(line.startswith("> ") for line in text(f"<blockquote>{body}</blockquote>").splitlines())


def test_closed_panels_are_folded():
    content = (
        "<details><summary>a</summary>b</details><details open>c</details><div class=collapse>d</div>"
        "<div class='collapse show'>e</div><div class=modal style='display:none'>f</div>"
        "<div class='tab-pane active'>g</div><div class=tab-pane>h</div>"
        "<a data-bs-toggle=modal data-bs-target='.modal, .collapse'></a>"
    )
    blocks = read_screen(page(content + NEXT)).blocks
    assert "".join(block.text for block in blocks if block.folded) == "abdfh"
    assert "".join(block.text for block in blocks if not block.folded) == "ceg"


def test_a_page_can_mark_itself_as_instructions():
    assert read_screen(page(f"<div data-instructions>Rules</div>{NEXT}")).instructions
    assert not read_screen(page(f"<p>data-instructions</p>{NEXT}")).instructions


def test_a_message_cannot_set_the_timer():
    message = "<blockquote>var remainingTimeoutSeconds = 1;</blockquote>"
    assert mechanics.seconds_left(page(message)) is None
    assert mechanics.seconds_left(page(message, seconds=-0.5)) == -0.5


@pytest.mark.parametrize(
    ("signed", "sign"),
    [
        (page("<p>Market</p>", seconds=60, after=LIVE), "a live method"),
        (page(NEXT, after=LIVE), "a live method"),
        (page(f'<div class="otree-chat"></div>{NEXT}'), "a chat"),
        (page(f'<input type="hidden" name="x" value="0">{NEXT}'), "a hidden field as its only answer"),
        (page('<button type="button" onclick="go()">Go</button>'), "a script"),
        (page(f'<a href="javascript:more()">More</a>{NEXT}'), "a script"),
        (page(f'<div hidden><input name=x ONINPUT = "go()"></div>{NEXT}'), "a script"),
        (page("<script>setTimeout(() => form.submit(), 500)</script>"), "a script"),
        (page(f'<script type=module src="/static/app/slides.js"></script>{NEXT}'), "a script"),
        (page(f'<script src="https://cdn.example/static/otree/a.js"></script>{NEXT}'), "a script"),
        (page(f'<link rel="stylesheet" href="https://cdn.example/a.css">{NEXT}'), "styles"),
        (page(f"<style>p {{ display: none }} :checked + p {{ display: block }}</style>{NEXT}"), "styles"),
        (page(f'<img src="urn.png">{NEXT}'), "a picture"),
        (page(f"<svg><rect/></svg>{NEXT}"), "a picture"),
        (page(f"<canvas></canvas><script>draw()</script>{NEXT}"), "a script and a picture"),
        (page(f'<div style="background: url(urn.png)"></div>{NEXT}'), "a picture"),
    ],
)
def test_signs_of_script_call_for_a_browser(signed, sign):
    with pytest.raises(NeedsBrowser, match=f"game/Choice has {sign}"):
        read_page(signed).require_plain()


@pytest.mark.parametrize(
    ("unplayable", "reason"),
    [
        (page(NEXT, after='<form id="_trials-submit-form"></form>'), "trials"),
        (page(f"<video></video><script>play()</script>{NEXT}"), "sound or video"),
        (page(f"<iframe></iframe>{NEXT}"), "a frame"),
        (page(f'<input type="file" name="cv" required>{NEXT}'), "an upload"),
        (page(f'<input type="hidden" name="rt" required>{NEXT}'), r"\(rt\)"),
        (page(f'<div hidden><input name="step2" required></div>{NEXT}'), r"\(step2\)"),
        (
            page(f'<input type="hidden" name="rt">{NEXT}', error="Bitte korrigieren Sie die Fehler."),
            r"\(rt\)",
        ),
        (page(f'<select name="town" required><option></option></select>{NEXT}'), r"\(town\)"),
        (page("<div>" * 2000), "too deeply"),
    ],
)
def test_pages_that_no_bot_can_play_are_refused_by_name(unplayable, reason):
    with pytest.raises(UnplayablePage, match=f"game/Choice.*{reason}") as refusal:
        read_page(unplayable).require_plain()
    assert not isinstance(refusal.value, NeedsBrowser)


@pytest.mark.parametrize(
    ("playable", "can_submit"),
    [
        (page(f'<input type="hidden" name="rt">{NEXT}'), True),
        (page(f'<input type="hidden" name="rt">{NEXT}', error="Try again."), True),
        (page(f"<blockquote>Do it once = &lt;b onclick=go()&gt;</blockquote>{NEXT}"), True),
        (page(f'<script type="application/json">[1]</script><img hidden src="a.png">{NEXT}'), True),
        (page(NEXT, after='<script id="otree-live"></script>'), True),
        (page('<input name="bid">', seconds=30), True),
        (page("<button hidden>Next</button>", seconds=30), False),
        (page("<button disabled>Next</button>"), False),
        (page('<p>Bye</p><button type="button" onclick="print()" data-decorative>Print</button>'), False),
    ],
)
def test_plain_pages_need_no_browser(playable, can_submit):
    reading = read_page(playable)
    assert (reading.needs_browser("all"), reading.can_submit) == (False, can_submit)
