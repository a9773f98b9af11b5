"""A page's text: what is seen, and how it is laid out."""

import html
import importlib.util
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_bots.errors import UnplayablePage
from llm_bots.pages import mechanics
from llm_bots.pages.reading import read_page, read_screen
from tests.support.pages import NEXT, page

LIVE = '<script id="otree-live"></script>'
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
    "<template><p>secret</p></template><!-- secret --><script>let secret</script><noscript>secret</noscript>",
    '<input type="hidden" name="secret" value="secret">',
]
SEEN = [
    '<p class="d-none d-md-block">shown</p>',
    '<p class="text-decoration-none" aria-hidden="true">shown</p>',
    "<style>.tab.on { display: block } .tab { display: none }</style><p class='tab on'>shown</p>",
    "<style>.a { display: none }</style><p class=a style='display: block'>shown</p>",
    "<style>@media print { p { display: none } } p::before, p:focus { display: none }</style><p>shown</p>",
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
        (
            '<img alt="An urn"><img alt=""><img src="red.png">',
            "[Image: An urn] [Image without a description]",
        ),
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
    ("unplayable", "reason"),
    [
        (page("<p>Market</p>", seconds=60, after=LIVE), "live page"),
        (page("<button hidden>Next</button>", after=LIVE), "live page"),
        (page(NEXT, after='<form id="_trials-submit-form"></form>'), "trials"),
        (page(f'<input type="hidden" name="rt" required>{NEXT}'), r"\(rt\)"),
        (page(f'<div hidden><input name="step2" required></div>{NEXT}'), r"\(step2\)"),
        (page(f'<input type="file" name="cv" required>{NEXT}'), r"\(cv\)"),
        (
            page(f'<input type="hidden" name="rt">{NEXT}', error="Bitte korrigieren Sie die Fehler."),
            r"\(rt\)",
        ),
        (page(f'<input type="range"><input type="hidden" name="x" value="0">{NEXT}'), "hidden field"),
        (
            page(
                '<input type=hidden name=x><button onclick="a()">A</button><button onclick="b()">B</button>'
            ),
            "hidden",
        ),
        (page('<button type="button" onclick="go()">Go</button>'), "no submit button"),
        (page("<script>setTimeout(() => form.submit(), 500)</script>"), "no submit button"),
        (page('<input type="radio" name="x" value="1" onchange="go()">'), "no submit button"),
        (page(f'<select name="town" required><option></option></select>{NEXT}'), r"\(town\)"),
        (page("<div>" * 2000), "too deeply"),
    ],
)
def test_pages_that_need_a_browser_are_refused_by_name(unplayable, reason):
    with pytest.raises(UnplayablePage, match=f"game/Choice.*{reason}"):
        read_page(unplayable)


@pytest.mark.parametrize(
    ("playable", "can_submit"),
    [
        (page(f'<button type="button" onclick="help()">Help</button>{NEXT}', after=LIVE), True),
        (page(f'<input type="hidden" name="rt">{NEXT}'), True),
        (page(f'<input type="hidden" name="rt">{NEXT}', error="Try again."), True),
        (page("<button disabled>Next</button><script>setTimeout(enable, 5000)</script>"), True),
        (page('<input name="bid">', seconds=30), True),
        (page("<button hidden>Next</button>", seconds=30), False),
        (page('<p>Bye</p><button type="button" onclick="window.print()">Print</button>'), False),
    ],
)
def test_pages_that_merely_have_some_script_are_played(playable, can_submit):
    assert read_page(playable).can_submit is can_submit
