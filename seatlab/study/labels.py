"""A list of lab computers' labels."""

import re
import unicodedata
from pathlib import Path

from data_export.errors import SeatlabError
from data_export.files import is_summary, read_table, read_text

_HEADING = re.compile(r'(^|[,;\t]) *+"?label"? *+([,;\t]|$)', re.IGNORECASE | re.MULTILINE)
_LABEL = re.compile(r"[\w.-]+( [\w.-]+)?")
_LONGEST = 100  # oTree's own limit


def read_labels(path: Path) -> list[str]:
    """One label on each line, as oTree has them, or a CSV or Excel table with a column named "label"."""
    if path.suffix.lower().startswith(".xls") or _HEADING.search(text := read_text(path)):
        rows = read_table(path, ["label"])
        found = [(row.line, row["label"], next(filter(None, row.cells.values()), "")) for row in rows]
    else:
        lines = (label.strip(' \t\xa0,;"') for label in text.splitlines())
        found = [(line, label, label) for line, label in enumerate(lines, 1) if label]
    labels: dict[str, str] = {}
    for line, written, caption in found:
        label = unicodedata.normalize("NFC", written[: 4 * _LONGEST])  # as a keyboard types an accent
        if summary := next(filter(is_summary, (label, caption)), None):
            raise SeatlabError(f'{path}, line {line}: the row "{summary}" names no computer. Remove it.')
        if label and not (len(label) <= _LONGEST and _LABEL.fullmatch(label)):
            raise SeatlabError(
                f'{path}, line {line}: "{label:.40}" is no label. Put one on each line, such as PC01, '
                'or put them in a column named "label".'
            )
        if label.casefold() in labels:
            raise SeatlabError(f'{path}, line {line}: the label "{label}" stands twice.')
        if label:
            labels[label.casefold()] = label
    return list(labels.values())
