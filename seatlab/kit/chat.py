"""A live chat of fixed length before each round's decision, for a game with the setting `chat_seconds`."""

from typing import Annotated

from pydantic import Field

from . import flow, seating
from .pages import TEMPLATES

ChatSeconds = Annotated[int, Field(ge=0, le=1800)]  # 0: no chat


class WaitForChat(flow.RoundWaitPage):
    only_with = "chat_seconds"


class Discussion(flow.QuestionPage):
    """It has no button, so that nobody is left talking to an empty room."""

    only_with = "chat_seconds"
    step = "kit.chat.title"
    template_name = f"{TEMPLATES}/Chat.html"

    @staticmethod
    def is_displayed(player: flow.GamePlayer) -> bool:
        return player.is_playing() and seating.seat_kind(player) != "scripted"

    @classmethod
    def get_timeout_seconds(cls, player: flow.GamePlayer) -> int:
        return int(player.settings.chat_seconds)

    @staticmethod
    def vars_for_template(player: flow.GamePlayer) -> dict[str, object]:
        return {"nickname": player.t("kit.chat.nickname", position=player.id_in_group).striptags()}


PAGES = (WaitForChat, Discussion)
