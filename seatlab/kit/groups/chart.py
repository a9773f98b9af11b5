"""A small bar chart. Screen readers and bots skip it, so a table with the same facts goes with it."""

import math
from collections.abc import Mapping

from ..markup import Markup, join
from ..wording import Texts
from .numbers import Number, number

_WIDTH, _TOP, _BASE, _HEIGHT = 400, 16, 106, 124
_MOST_LABELS = 12
_DIGIT = 7  # the width of one character of a label


def bars(
    t: Texts, values: Mapping[int, Number | None], *, marked: int | None = None, limit: Number | None = None
) -> Markup:
    """A bar for each key whose value is known. The `marked` one stands out, and `limit` is a dashed line."""
    highest = max(float(value or 0) for value in (*values.values(), limit)) or 1
    labels = {key: "?" if value is None else number(t, value) for key, value in values.items()}
    widest = _DIGIT * max(map(len, labels.values()))
    # The margins keep the outer labels whole: a clipped 32.7 would read 2.7.
    step, every = (_WIDTH - widest) / max(len(values), 6), math.ceil(len(values) / _MOST_LABELS)

    def top(value: Number) -> float:
        return _BASE - (_BASE - _TOP) * float(value) / highest

    shapes, written = [_line("axis", _BASE)], []
    for place, (key, value) in enumerate(values.items()):
        middle = widest / 2 + step * (place + 0.5)
        if (len(values) - 1 - place) % every == 0:
            shapes.append(_text(middle, _HEIGHT - 4, key))
        if widest <= step or key == marked or value is None:
            written.append(_text(middle, top(value or 0) - 4, labels[key]))
        if value is not None:
            bar = '<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>'
            style = "marked" if key == marked else "bar"
            shapes.append(
                Markup(bar.format(style, middle - 0.35 * step, top(value), 0.7 * step, _BASE - top(value)))
            )
    if limit is not None:
        shapes.append(_line("limit", top(limit)))
    svg = Markup('<svg class="chart" viewBox="0 0 {} {}" aria-hidden="true">{}</svg>')
    return svg.format(_WIDTH, _HEIGHT, join(*shapes, *written))


def _line(style: str, y: float) -> Markup:
    return Markup(f'<path class="{style}" d="M0 {y:.1f}H{_WIDTH}"/>')


def _text(x: float, y: float, text: object) -> Markup:
    return Markup(f'<text x="{x:.1f}" y="{y:.1f}">{{}}</text>').format(text)
