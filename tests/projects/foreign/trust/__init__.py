from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models


class C(BaseConstants):
    NAME_IN_URL = "trust"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 2
    SENDER_ROLE = "Sender"
    RETURNER_ROLE = "Returner"


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    sent = models.IntegerField(label="How much do you send?", max=10)
    returned = models.IntegerField(label="How much do you return?")


class Player(BasePlayer):
    sent_by_all = models.IntegerField()


def returned_max(group):
    return 3 * group.sent


class Send(Page):
    form_model = "group"
    form_fields = ["sent"]

    @staticmethod
    def is_displayed(player):
        return player.role == C.SENDER_ROLE


class WaitForSender(WaitPage):
    body_text = "The sender is deciding."


class Return(Page):
    form_model = "group"
    form_fields = ["returned"]

    @staticmethod
    def is_displayed(player):
        return player.role == C.RETURNER_ROLE


class WaitForAll(WaitPage):
    wait_for_all_groups = True
    template_name = "trust/Waiting.html"

    @staticmethod
    def after_all_players_arrive(subsession):
        for player in subsession.get_players():
            player.sent_by_all = sum(group.sent for group in subsession.get_groups())


class Results(Page):
    pass


page_sequence = [Send, WaitForSender, Return, WaitForAll, Results]
