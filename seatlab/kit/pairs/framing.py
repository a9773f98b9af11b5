"""How a seat's options are named and ordered."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from data_export.errors import SeatlabError

from ..contract import SeatKind, SessionInfo
from ..draws import rng
from ..markup import Markup
from ..wording import Texts
from .settings import BALANCED, REVERSED, STANDARD, STORIES, PairSettings, check_labels

T = TypeVar("T")
_SAME_WITH_MESSAGES = ("labels", "label_meaning", "option_order", "description_order", "story")


class Arrangement(NamedTuple):
    label_meaning: str
    option_order: str


class View(NamedTuple):
    """All that decides how a game reads for one seat. It is the key of the caches of text."""

    t: Texts
    settings: Any
    arrangement: Arrangement

    def labels(self, count: int) -> tuple[str, ...]:
        """As plain text, in the standard order of what they mean."""
        return tuple(directed(_labels(self.t, self.settings.labels, count), self.arrangement.label_meaning))

    def names(self, count: int) -> list[Markup]:
        """For instance "Project Green"."""
        story = self.settings.story if self.settings.story in STORIES else STORIES[0]
        return [self.t(f"kit.pairs.option.{story}", label=label) for label in self.labels(count)]

    def ordered(self, options: Sequence[T]) -> list[T]:
        return directed(options, self.arrangement.option_order)

    def filled(self, **values: object) -> Callable[[str], Markup]:
        """A `t` with these placeholders filled, for an item of a template's loop."""
        return cache(partial(self.t, **values))

    def amount(self, amount: Any) -> Markup:
        """A payoff in the game's unit."""
        if self.settings.unit == "money":
            return self.t.money(amount)
        return Markup('<span class="amount">{}</span>').format(self.t.points(amount))


def directed(items: Sequence[T], direction: str) -> list[T]:
    return list(reversed(items) if direction == REVERSED else items)


@lru_cache(maxsize=1024)
def _labels(t: Texts, chosen: tuple[str, ...], count: int) -> tuple[str, ...]:
    if len(chosen) > 1:
        return chosen
    labels = tuple(label.strip() for label in t(f"labels.{chosen[0]}").striptags().split(","))[:count]
    if len(labels) < count:
        raise ValueError(f'The wording "labels.{chosen[0]}" must list {count} labels, with commas between.')
    check_labels(labels)
    return labels


def deal_arrangements(
    info: SessionInfo,
    wishes: Sequence[PairSettings],
    kinds: Sequence[SeatKind],
    pairs: Sequence[Sequence[int]],
    sizes: Sequence[int],
) -> list[Arrangement]:
    """One for each seat, given its settings and kind, the first round's pairs and the matching groups."""
    seed, stratified, rotation = info["seed"], info["stratified"], info.get("rotation")
    if not wishes[0].can_talk:
        # Scripts read no labels, so they must not use up the arrangements that balance the other seats.
        positions = {seat: position for pair in pairs for position, seat in enumerate(pair)}
        strata = [
            (kind == "scripted", stratified and kind == "human", positions[seat])
            for seat, kind in enumerate(kinds, 1)
        ]
        return counterbalance(seed, wishes, strata, rotation)
    # "Let us both take the first one" must mean the same to all who can meet.
    remaining = iter(wishes)
    common = [_common_wish(list(islice(remaining, size))) for size in sizes]
    arrangements = counterbalance(seed, common, [0] * len(sizes), rotation)
    return [arrangement for arrangement, size in zip(arrangements, sizes, strict=True) for _ in range(size)]


def _common_wish(wishes: Sequence[PairSettings]) -> PairSettings:
    for name in _SAME_WITH_MESSAGES:
        if len({getattr(wish, name, None) for wish in wishes}) > 1:
            raise SeatlabError(
                f"Partners who exchange messages must see the same options, but {name} differs between "
                "seats that can meet. Set it for all seats under [settings], or turn messages and chat off."
            )
    return wishes[0]


def counterbalance(
    seed: int, wishes: Sequence[PairSettings], strata: Sequence[Any], rotation: int | None = None
) -> list[Arrangement]:
    """One for each unit. Units of one stratum get the four arrangements as equally often as can be.

    Four sessions with the four rotations balance exactly, however few units each has.
    """
    rotation = rng(seed, "layouts").randrange(4) if rotation is None else rotation
    generator = rng(seed, "counterbalance")
    asked = [Arrangement(wish.label_meaning, wish.option_order) for wish in wishes]
    keys = [(wish, stratum, generator.random()) for wish, stratum in zip(asked, strata, strict=True)]
    dealt = dict(zip(sorted(range(len(keys)), key=keys.__getitem__), _deck(rotation), strict=False))
    return [
        Arrangement(
            *(drawn if own == BALANCED else own for own, drawn in zip(wish, dealt[unit], strict=True))
        )
        for unit, wish in enumerate(asked)
    ]


def _deck(rotation: int) -> Iterator[Arrangement]:
    """Any four cards in a row are the four arrangements, and the first two differ in both respects."""
    (a, b), (x, y) = ((REVERSED, STANDARD) if flip else (STANDARD, REVERSED) for flip in divmod(rotation, 2))
    while True:
        yield from (Arrangement(a, x), Arrangement(b, y), Arrangement(a, y), Arrangement(b, x))
