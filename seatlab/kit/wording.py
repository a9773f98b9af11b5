"""An app's wording, from `<app>/texts/<language>.toml`, and amounts of money in that language.

Keys are dotted paths into the file. Wording is plain text with `{placeholders}`, `**bold**` and, where the
built-in value is a multi-line string, paragraphs and lists. HTML in wording or in a value is shown as text.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from babel import Locale
from babel.numbers import format_currency, format_decimal, get_currency_precision, get_currency_symbol
from markdown_it import MarkdownIt

from data_export.errors import SeatlabError, suggest
from data_export.files import read_toml
from llm_bots.prompts.template import fill, placeholders

from .markup import Markup, escape

KIT = "kit"
_EXACTLY: dict[str, Any] = {"decimal_quantization": False, "group_separator": False}
_MARKDOWN = MarkdownIt("zero").enable(["emphasis", "escape", "list"])


@cache
def catalogue(app: str, language: str) -> dict[str, str]:
    """An app's wording by dotted key. It does not import the app."""
    spec = find_spec(__package__ if app == KIT else app)
    path = Path(spec.origin).parent / "texts" / f"{language}.toml" if spec and spec.origin else None
    if not (path and path.exists()):
        raise SeatlabError(f"{app} has no texts/{language}.toml, so it has no wording to show or replace.")
    return dict(_flatten(read_toml(path)))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def check_overrides(app: str, overrides: Mapping[str, str]) -> None:
    """Refuses replacement wording that would otherwise be ignored, or fail on a page."""
    known = catalogue(app, "en")
    for key, text in overrides.items():
        if key not in known:
            raise SeatlabError(f'{app} has no text "{key}". {suggest(key, known)}')
        allowed = set(placeholders(known[key]))
        try:
            fits = allowed.issuperset(placeholders(text))
        except ValueError:
            fits = False
        if not fits:
            names = ", ".join(f"{{{name}}}" for name in sorted(allowed)) or "none"
            raise SeatlabError(
                f'The text "{key}" of {app} has braces that are none of its placeholders ({names}). '
                "Write {{ and }} for a brace itself."
            )


class Texts:
    """One seat's wording: `t("results.title", round=3)`. The kit's own keys begin with "kit."."""

    def __init__(
        self, app: str, language: str, currency: str | None, overrides: Mapping[str, str] | None = None
    ) -> None:
        self.language = language
        self._file = f"{app}/texts/{language}.toml"
        self._currency = currency
        shared = {f"{KIT}.{key}": text for key, text in catalogue(KIT, language).items()}
        self._built_in = shared | catalogue(app, language)
        self._overrides = overrides or {}

    def __call__(self, key: str, /, **values: object) -> Markup:
        if key not in self._built_in:
            table, _, name = key.rpartition(".")
            where = f'"{name}" under [{table}]' if table else "it above the first table"
            advice = suggest(key, self._built_in) if key.startswith(f"{KIT}.") else f"Add {where}."
            raise SeatlabError(f'{self._file} has no text "{key}". {advice}')
        built_in = self._built_in[key]
        text = self._overrides.get(key, built_in)
        html, names = _render(text, paragraphs="\n" in built_in)
        for name in names:
            if name not in values:
                advice = suggest(name, values, "Pass it to t(), or return it from vars_for_template.")
                raise SeatlabError(f'The text "{key}" in {self._file} has no value for {{{name}}}. {advice}')
        return Markup(fill(html, {name: escape(values[name]) for name in names}))

    def money(self, amount: Decimal, *, signed: bool = False, cents: bool = False) -> Markup:
        """The exact amount. A whole one has no decimals unless `cents` is set."""
        if self._currency is None:
            return escape(amount)
        return _money(Decimal(amount), self.language, self._currency, signed, cents)

    def points(self, number: Decimal | int) -> Markup:
        return self(
            "kit.pairs.one_point" if abs(number) == 1 else "kit.pairs.points", number=self.number(number)
        )

    def number(self, number: Decimal | int) -> str:
        """Exact, without trailing zeros."""
        return _number(Decimal(number), self.language)


@lru_cache(maxsize=4096)
def _render(text: str, *, paragraphs: bool) -> tuple[str, list[str]]:
    html = _MARKDOWN.render(text) if paragraphs else _MARKDOWN.renderInline(text)
    return html, placeholders(html)


@lru_cache(maxsize=4096)
def _money(amount: Decimal, language: str, currency: str, signed: bool, cents: bool) -> Markup:
    symbol = get_currency_symbol(currency, language)
    # Babel would write "CHF5".
    pattern = "#0.00 ¤" if symbol == currency else Locale.parse(language).currency_formats["standard"].pattern
    places = get_currency_precision(currency) if cents or amount % 1 else 0
    pattern = pattern.replace(".00", "." + "0" * places if places else "").replace("\xa0", " ")
    text = format_currency(abs(amount), currency, pattern, language, currency_digits=False, **_EXACTLY)
    sign = "-" if amount < 0 else "+" if signed and amount else ""
    return Markup('<span class="amount">{}{}</span>').format(sign, text)


@lru_cache(maxsize=4096)
def _number(number: Decimal, language: str) -> str:
    return format_decimal(number + 0, locale=language, **_EXACTLY)  # adding 0 drops the sign of -0
