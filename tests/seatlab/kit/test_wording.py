from decimal import Decimal
from pathlib import Path

import pytest

from data_export.errors import SeatlabError
from llm_bots.prompts.template import placeholders
from seatlab.kit.markup import facts, table
from seatlab.kit.questions import ShortText
from seatlab.kit.settings import LANGUAGES
from seatlab.kit.wording import Texts, catalogue, check_overrides

APPS = ["kit", *sorted(path.parent.name for path in Path(__file__).parents[3].glob("*_app/texts"))]


@pytest.mark.parametrize("app", APPS)
def test_all_languages_have_the_same_keys_placeholders_and_paragraphs(app):
    first, *others = (
        {key: (set(placeholders(text)), "\n" in text) for key, text in catalogue(app, language).items()}
        for language in LANGUAGES
    )
    assert first
    assert all(other == first for other in others)


@pytest.mark.parametrize(
    ("language", "currency", "amount", "options", "text"),
    [
        ("en", "EUR", "-0.125000", {}, "-€0.125"),
        ("en", "USD", "1.5", {"signed": True}, "+$1.50"),
        ("en", "EUR", "-0.000", {"signed": True}, "€0"),
        ("en", "CHF", "1E+2", {}, "100 CHF"),
        ("de", "EUR", "9", {"cents": True}, "9,00 €"),
        ("de", "GBP", "-12345.000001", {}, "-12345,000001 £"),
        ("en", "JPY", "733", {"cents": True}, "¥733"),
        ("en", "JPY", "0.5", {}, "¥0.5"),
        ("en", "KWD", "1.5", {}, "1.500 KWD"),
    ],
)
def test_money_is_written_exactly(language, currency, amount, options, text):
    assert Texts("payment_app", language, currency).money(Decimal(amount), **options).striptags() == text


def test_replacement_wording_and_values_stay_text():
    t = Texts("consent_app", "en", "EUR", {"data.sent": "<i>**{hosts}**</i> {{x}}", "kit.next": "Go"})
    assert (
        t("data.sent", hosts="<b>*{a}*") == "<p>&lt;i&gt;<strong>&lt;b&gt;*{a}*</strong>&lt;/i&gt; {x}</p>\n"
    )
    assert t("kit.next") == "Go"


def test_cells_and_answers_stay_text():
    text = '"><script>'
    question = ShortText(field="party", label=text, max_length=20)
    for html in (table(text, [text], [[text, text]]), facts([[text, text]]), question.html(text, text)):
        assert "<script>" not in html
        assert "&lt;script&gt;" in html


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"data.snet": "x"}, 'Did you mean "data.sent"'),
        ({"data.sent": "{host}"}, "{hosts}"),
        ({"data.sent": "{hosts.__class__}"}, "{hosts}"),
        ({"data.sent": "{hosts:d}"}, "{hosts}"),
        ({"data.sent": "{"}, "a brace itself"),
    ],
)
def test_replacement_wording_that_cannot_work_is_refused(overrides, message):
    with pytest.raises(SeatlabError, match=message):
        check_overrides("consent_app", overrides)
