"""Consent, and the truth about who fills the seats. It can stand in front of any oTree app."""

from collections import Counter
from typing import Any

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, models

from seatlab.kit.context import texts_of
from seatlab.kit.contract import DECLINED, KEY
from seatlab.kit.disclosure import KINDS, head_count
from seatlab.kit.pages import WordedPage
from seatlab.kit.questions import Choice
from seatlab.kit.seating import disclosure_of, seat_kind, session_info
from seatlab.kit.settings import GuestSettings

doc = __doc__
SEAT_FIELDS = ["consent"]
INTERNAL_FIELDS = [f"{kind}_seats" for kind in KINDS]


class Settings(GuestSettings):
    rehearsed_answers = {"consent": "1"}


class C(BaseConstants):
    NAME_IN_URL = "welcome"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    human_seats = models.IntegerField(doc="Seats for people when the session was created.")
    llm_seats = models.IntegerField(doc="Seats for language models when the session was created.")
    scripted_seats = models.IntegerField(doc="Seats for scripted strategies when the session was created.")


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    consent = models.IntegerField(doc="1 if the person agreed to take part, 0 if they declined.")


def creating_session(subsession: Subsession) -> None:
    players = subsession.get_players()
    counts = Counter(map(seat_kind, players))
    for kind in KINDS:
        setattr(subsession, f"{kind}_seats", counts[kind])
    for player in players:
        texts_of(player)  # refuses bad settings and wording now, not on a page


class _Disclosing(WordedPage):
    @staticmethod
    def vars_for_template(player: Player) -> dict[str, Any]:
        t, info = texts_of(player), session_info(player.session)
        exact = disclosure_of(player) == "exact"
        return {
            "fee": t.money(player.session.config["participation_fee"], cents=True),
            "has_bots": KEY in player.session.vars,  # plain oTree has none, not even as replacements
            "exact": exact,
            "debrief": info.get("debrief", False),
            "seats": head_count(t, Counter(map(seat_kind, player.subsession.get_players()))) if exact else "",
            "replacement": t(f"seats.replacement.{info['replacement']}"),
            "recipient": info["bot_earnings"],
            "hosts": ", ".join(info["providers"]),
        }


class Consent(_Disclosing):
    long = True
    form_fields = ["consent"]

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return seat_kind(player) == "human"

    @staticmethod
    def questions(player: Player) -> list[Choice]:
        t = texts_of(player)
        options = [(1, t("consent.agree")), (0, t("consent.decline"))]
        return [Choice(field="consent", label=t("consent.question"), options=options)]

    @classmethod
    def before_next_page(cls, player: Player, timeout_happened: bool) -> None:
        super().before_next_page(player, timeout_happened)
        if not player.field_maybe_none("consent"):
            player.participant.vars[DECLINED] = True


class Declined(_Disclosing):
    final = True

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return seat_kind(player) == "human" and player.participant.vars.get(DECLINED, False)


class Disclosure(_Disclosing):
    """Bots read here what people read on the consent page."""

    instructions = long = True

    @staticmethod
    def is_displayed(player: Player) -> bool:
        return seat_kind(player) != "human" and session_info(player.session)["disclosure"] != "none"


page_sequence = [Consent, Declined, Disclosure]
