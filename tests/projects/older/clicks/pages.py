from otree.api import Page


class Market(Page):
    live_method = "live_report"


page_sequence = [Market]
