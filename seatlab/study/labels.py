"""A list of lab computers' labels."""

import re
import unicodedata
from pathlib import Path

from data_export.errors import SeatlabError
from data_export.files import read_table, read_text

_HEADING = re.compile(r'(^|[,;\t])\s*"?label"?\s*([,;\t]|$)', re.IGNORECASE | re.MULTILINE)
_LABEL = re.compile(r"[\w.-]{1,100}( [\w.-]+)?")


def read_labels(path: Path) -> list[str]:
    """One label on each line, as oTree has them, or a CSV or Excel table with a column named "label"."""
    if path.suffix.lower().startswith(".xls") or _HEADING.search(text := read_text(path)):
        found = [(row.line, row["label"]) for row in read_table(path, ["label"])]
    else:
        found = [(line, label.strip(' \t,;"')) for line, label in enumerate(text.splitlines(), 1)]
    labels: dict[str, str] = {}
    for line, written in found:
        label = unicodedata.normalize("NFC", written)  # as a keyboard types an accent
        if label and not _LABEL.fullmatch(label):
            raise SeatlabError(
                f'{path}, line {line}: "{label:.40}" is no label. Put one on each line, such as PC01, '
                'or put them in a column named "label".'
            )
        if label.casefold() in labels:
            raise SeatlabError(f'{path}, line {line}: the label "{label}" stands twice.')
        if label:
            labels[label.casefold()] = label
    return list(labels.values())
