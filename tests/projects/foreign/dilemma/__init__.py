from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, WaitPage, models, widgets


class C(BaseConstants):
    NAME_IN_URL = "dilemma"
    PLAYERS_PER_GROUP = 2
    NUM_ROUNDS = 10
    PAYOFFS = {(True, True): 3, (True, False): 0, (False, True): 5, (False, False): 1}


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    cooperate = models.BooleanField(
        label="Which project do you choose?",
        choices=[[True, "Project Green"], [False, "Project Blue"]],
        widget=widgets.RadioSelect,
    )


def other(player):
    return player.get_others_in_group()[0]


class Introduction(Page):
    @staticmethod
    def is_displayed(player):
        return player.round_number == 1


class Decision(Page):
    form_model = "player"
    form_fields = ["cooperate"]

    @staticmethod
    def js_vars(player):
        earlier = other(player).in_previous_rounds()
        return {"seat": player.id_in_group, "other_cooperated": [p.cooperate for p in earlier]}


class ResultsWaitPage(WaitPage):
    @staticmethod
    def after_all_players_arrive(group):
        for player in group.get_players():
            player.payoff = C.PAYOFFS[player.cooperate, other(player).cooperate]


class Results(Page):
    @staticmethod
    def vars_for_template(player):
        return {"mine": player.field_display("cooperate"), "theirs": other(player).field_display("cooperate")}


page_sequence = [Introduction, Decision, ResultsWaitPage, Results]
