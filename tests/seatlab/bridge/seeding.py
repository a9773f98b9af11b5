"""A first app without pages. On stock oTree, it tells the kit what Seatlab would have told it."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession

from seatlab.kit.contract import FILE_CONTENTS, KEY, AppSettings


class Settings(AppSettings):
    file_contents: dict

    def model_post_init(self, context):
        FILE_CONTENTS.update(self.file_contents)  # before the next apps say how many rounds they need


class C(BaseConstants):
    NAME_IN_URL = "seeding"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    pass


def creating_session(subsession):
    session = subsession.session
    session.config = session.config | {"app_sequence": session.config["app_sequence"][1:]}
    session.vars[KEY] = session.config["session_info"]
    for participant, info in zip(session.get_participants(), session.config["seat_infos"], strict=True):
        participant.vars[KEY] = info


page_sequence = []
