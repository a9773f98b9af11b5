"""Fill the server's own pages. Every value is escaped."""

from pathlib import Path

import minijinja

_HERE = Path(__file__).parent
_templates = minijinja.Environment(
    loader=lambda name: (_HERE / name).read_text("utf-8"), trim_blocks=True, lstrip_blocks=True
)


def render(template: str, **values: object) -> str:
    return _templates.render_template(template, **values)
