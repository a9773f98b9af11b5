"""The probability of each option, from the alternatives that a server lists for each token of a reply.

A server lists them only along the reply that was drawn. So the walk follows the answer token by token, and
gives each alternative's mass to the option that it begins. An alternative that begins several options, as
"Strongly" does beside a drawn "Agree", cannot be split, and is reported as unresolved for each of them.
"""

import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from llm_bots.chat import WeighedChoice

Token = Mapping[str, Any]
Labels = frozenset[str]

_KEY = re.compile(rb'"(answer(?:_\d+)?)" ?:|^\**(answer(?:_\d+)?)\**:', re.IGNORECASE | re.MULTILINE)
_AFTER_A_LABEL = re.compile(rb'\.?(?:["\n}*]|,(?!\d)|$)')
_LONGEST_ANSWER = 100  # tokens


def probabilities_in(
    tokens: Sequence[Token], choices: Sequence[WeighedChoice], *, enforced: bool
) -> list[dict[str, Any]]:
    """A row for each option of each choice whose key the reply has.

    `enforced` says that a schema let the model write nothing but an option.
    """
    pieces = [_bytes(token) for token in tokens]
    text, ends = b"".join(pieces), list(accumulate(map(len, pieces)))
    starts = {(match[1] or match[2]).decode().lower(): match.end() for match in _KEY.finditer(text)}
    rows = []
    for choice in choices:
        if start := starts.get(choice.key):
            first = bisect_right(ends, start)
            # The end of the key may be part of the answer's first token.
            key_end = text[ends[first - 1] if first else 0 : start]
            walk = _Walk(choice, enforced)
            walk.follow(tokens[first : first + _LONGEST_ANSWER], key_end)
            rows += walk.rows()
    return rows


def _bytes(token: Token) -> bytes:
    """A token may hold part of a character. The empty one that ends a reply counts as a line's end."""
    numbers = token.get("bytes")
    return (bytes(numbers) if numbers else token["token"].encode()) or b"\n"


class _Walk:
    def __init__(self, choice: WeighedChoice, enforced: bool) -> None:
        self._choice, self._enforced = choice, enforced
        self._spelled = {
            label: self._plain((json.dumps(label, ensure_ascii=False) if enforced else label).encode())
            for label in choice.options
        }
        self._mass: dict[Labels, float] = defaultdict(float)  # by the options that a branch may lead to
        self._unlisted: dict[str, float] = defaultdict(float)  # the most that an option may have out of sight
        self._own_mass = 0.0  # that the model itself gave to options, whatever the schema then did

    def follow(self, tokens: Sequence[Token], key_end: bytes) -> None:
        written, still_open = b"", frozenset(self._spelled)
        reach = own_reach = 1.0
        for token in tokens:
            listed = {
                _bytes(each): each.get("logprob") for each in [*(token.get("top_logprobs") or ()), token]
            }
            chances = {piece: math.exp(min(log, 0)) for piece, log in listed.items() if log is not None}
            branches: dict[Labels, float] = defaultdict(float)
            for piece, chance in chances.items():
                if piece.startswith(key_end) and (labels := self._begun(written + piece[len(key_end) :])):
                    branches[labels] += chance
            # A schema spreads the rest over what it allows, token by token.
            scale = 1 / (sum(branches.values()) or 1) if self._enforced else 1
            least = sorted(chances.values())[:2][-1] if chances else 1  # the drawn token may be an outlier
            for label in still_open.difference(*branches):
                self._unlisted[label] += reach * min(scale * least, 1)
            written, key_end = written + _bytes(token)[len(key_end) :], b""
            still_open = self._begun(written)
            onward = branches.pop(still_open, 0.0)
            for labels, chance in branches.items():
                self._mass[labels] += reach * scale * chance
                self._own_mass += own_reach * chance
            reach, own_reach = reach * scale * onward, own_reach * onward
            if len(still_open) <= 1:
                break
        self._mass[still_open] += reach
        self._own_mass += own_reach

    def rows(self) -> list[dict[str, Any]]:
        total = sum(self._mass.values())
        if not total:
            return []
        shared = {labels: mass for labels, mass in self._mass.items() if len(labels) > 1}
        rows = []
        for label, value in self._choice.options.items():
            open_mass = self._unlisted[label] + sum(
                mass for labels, mass in shared.items() if label in labels
            )
            probability = self._mass.get(frozenset([label]), 0) / total
            shares = {
                "probability": probability,
                "unresolved": min(open_mass / total, 1 - probability),
                "no_option": max(0, 1 - self._own_mass),
            }
            row = {"field": self._choice.field, "value": value, "label": label}
            rows.append(row | {name: float(f"{share:.6g}") for name, share in shares.items()})
        return rows

    def _plain(self, written: bytes) -> bytes:
        return written.lstrip() if self._enforced else written.lstrip(b' \n"*').lower()

    def _begun(self, written: bytes) -> Labels:
        """The options that a reply may yet turn out to name."""
        plain = self._plain(written)
        return frozenset(
            label
            for label, spelled in self._spelled.items()
            if spelled.startswith(plain)
            or (plain.startswith(spelled) and (self._enforced or _AFTER_A_LABEL.match(plain, len(spelled))))
        )
