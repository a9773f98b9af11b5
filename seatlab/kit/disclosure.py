"""Telling a seat who its co-players are, from the real seating."""

from collections import Counter
from collections.abc import Mapping

from otree.api import BasePlayer

from .context import texts_of
from .contract import SeatKind
from .markup import Markup
from .seating import disclosure_of, seat_kind
from .wording import Texts

KINDS: tuple[SeatKind, ...] = ("human", "llm", "scripted")


def head_count(t: Texts, counts: Mapping[SeatKind, int]) -> Markup:
    """For instance "1 person and 2 language models"."""
    *others, last = [
        t(f"kit.seats.{kind}.{'one' if counts[kind] == 1 else 'many'}", count=counts[kind])
        for kind in KINDS
        if counts[kind]
    ]
    return t("kit.list", first=Markup(", ").join(others), last=last) if others else last


def co_players(player: BasePlayer) -> Markup:
    """The line for decision pages. It is read afresh each time, because a bot may take a seat over."""
    if disclosure_of(player) != "exact":
        return Markup()
    counts = Counter(seat_kind(other) for other in player.get_others_in_group())
    if not counts:
        return Markup()
    t = texts_of(player)
    return Markup('<p class="co-players">{}</p>').format(t("kit.co_players", seats=head_count(t, counts)))
