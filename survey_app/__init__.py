"""A Likert questionnaire from a file, alone or after a game. Each round is one page of it."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, models

from seatlab.kit.context import app_of, app_settings, settings_of
from seatlab.kit.contract import CONSENT_APP, PAYMENT_APP
from seatlab.kit.draws import rng
from seatlab.kit.pages import WordedPage
from seatlab.kit.seating import MatchingFields, seat_kind, session_info

from . import content, rules
from .instrument import Item
from .settings import FACTORS, MOST_ON_A_PAGE, MOST_PAGES
from .settings import Settings as Settings

doc = __doc__
_FOR_EACH_ITEM = {
    "item": (models.StringField, "The item's name in the instrument. Rows are in the order of the screen."),
    "statement": (models.LongStringField, "The item's wording as this seat read it."),
    "subscale": (models.StringField, "The item's subscale; empty for a filler."),
    "reversed": (models.BooleanField, "1 if the item is scored as scale_points + 1 - response."),
    "response": (
        models.IntegerField,
        "The chosen option, from 1 for the instrument's first (such as strongly disagree), whatever its "
        "label and place on the screen. It is not reverse-scored.",
    ),
}
NUMBERED_FIELDS = list(_FOR_EACH_ITEM)
_NO_GAMES = {CONSENT_APP, __name__, PAYMENT_APP}


class C(BaseConstants):
    NAME_IN_URL = "questions"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = MOST_PAGES


class Subsession(BaseSubsession):
    instrument = models.LongStringField(doc="The instrument's file and, after #, a digest of its content.")
    item_count = models.IntegerField(doc="Items in the whole instrument.")
    items_per_page = models.IntegerField(doc="The most items that a page could have.")


class Group(BaseGroup):
    pass


class Player(BasePlayer, MatchingFields):
    instruction_template = models.IntegerField(doc="The number of the instruction that this seat read.")
    item_wording = models.IntegerField(doc="The number of the items' wording that this seat read.")
    item_language = models.StringField(doc="The language of the instruction, the items and the options.")
    label_style = models.StringField(doc="What the options were labelled with: words, or a kind of mark.")
    scale_order = models.StringField(doc="ascending: response 1 was listed first. descending: it was last.")
    item_order = models.StringField(doc="as_listed in the instrument, or shuffled for this seat.")
    scale_points = models.IntegerField(doc="The number of options, which is the highest response.")
    locals().update(
        {
            f"{name}_{number + 1}": field(doc=meaning)
            for number in range(MOST_ON_A_PAGE)
            for name, (field, meaning) in _FOR_EACH_ITEM.items()
        }
    )


def creating_session(subsession: Subsession) -> None:
    if subsession.round_number > 1:
        return
    settings = app_settings(subsession)
    dealt = [(deal(player), matching_group(player)) for player in subsession.get_players()]
    for number, page in enumerate(subsession.in_rounds(1, settings.pages)):
        page.instrument, page.items_per_page = settings.instrument, settings.items_per_page
        page.item_count = len(settings.content.items)
        for player, (pages, circle) in zip(page.get_players(), dealt, strict=True):
            player.matching_group = circle
            fill(player, pages[number])


def deal(player: Player) -> list[Sequence[Item]]:
    """Each format gets a shuffle of its own, so that a factorial does not rest on a single order."""
    settings = settings_of(player)
    items = list(settings.content.items)
    if settings.item_order == "shuffled":
        seed, seat = session_info(player.session)["seed"], player.participant.id_in_session
        rng(seed, "item order", seat, *(getattr(settings, name) for name in FACTORS)).shuffle(items)
    return rules.pages(items, settings.items_per_page)


def fill(player: Player, items: Sequence[Item]) -> None:
    settings = settings_of(player)
    values = {name: getattr(settings, name) for name in FACTORS}
    values["scale_points"] = len(settings.phrasing.options)
    for n, item in enumerate(items, 1):
        values |= {f"item_{n}": item.name, f"subscale_{n}": item.subscale, f"reversed_{n}": item.reversed}
        values[f"statement_{n}"] = settings.phrasing.statements[item.name]
    for field, value in values.items():
        setattr(player, field, value)


def is_with_a_game(player: Player) -> bool:
    return not _NO_GAMES.issuperset(player.session.config["app_sequence"])


def matching_group(player: Player) -> int | None:
    """That of the game before, so that the tables join. None, if it declares none, links all seats."""
    earlier = set(takewhile(app_of(player).__ne__, player.session.config["app_sequence"])) - _NO_GAMES
    if not earlier:
        return int(player.participant.id_in_session)
    games = (row for row in player.participant.get_players() if app_of(row) in earlier)
    numbers = (
        row.field_maybe_none("matching_group") for row in games if hasattr(type(row), "matching_group")
    )
    return next(filter(None, numbers), None)


def items_of(player: Player) -> list[str]:
    names = (player.field_maybe_none(f"item_{number + 1}") for number in range(MOST_ON_A_PAGE))
    return list(filter(None, names))


class Statements(WordedPage):
    long = True
    # Every field that it can ask for; `questions` picks those of a page.
    form_fields = [f"response_{number + 1}" for number in range(MOST_ON_A_PAGE)]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        """A game's strategy has nothing to say about itself."""
        return not (seat_kind(player) == "scripted" and is_with_a_game(player))

    @staticmethod
    def questions(player: Player) -> list[content.Statement]:
        return content.statements(settings_of(player), items_of(player))

    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        settings, page = settings_of(player), player.round_number
        place = {"page": page, "pages": settings.pages, "progress": 100 * (page - 1) // settings.pages}
        return content.introduction(settings) | place

    @staticmethod
    def js_vars(player: Player) -> dict[str, Any]:
        is_script = seat_kind(player) == "scripted"
        return {"items": items_of(player), "scale_points": player.scale_points} if is_script else {}


page_sequence = [Statements]
