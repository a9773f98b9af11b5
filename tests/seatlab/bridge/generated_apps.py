"""Write small oTree apps from a seed, out of statements that use only oTree's public API."""

import textwrap
from random import Random

SEATS, ROUNDS = 4, 3

SETTINGS = """
SESSION_CONFIGS = [
    dict(name=app, app_sequence=[app], num_demo_participants=4, prizes=[1], table=dict(a=[2]))
    for app in {apps!r}
]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=0.05 if {points} else 1, participation_fee=5.0)
PARTICIPANT_FIELDS, SESSION_FIELDS = ["kept"], ["kept"]
LANGUAGE_CODE, REAL_WORLD_CURRENCY_CODE, USE_POINTS, SECRET_KEY = "en", "EUR", {points}, "x"
"""

APP = """
from functools import cached_property
from otree.api import *

SEEN = []
def see(value): SEEN.append(repr(value))

class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = {app!r}, 2, {rounds}
    BUYER_ROLE, SELLER_ROLE = "buyer", "seller"

class Grams(DecimalUnit):
    storage_places, input_places, output_min_places, output_max_places = 3, 3, 0, 3

def numbers():
    return (models.CurrencyField(initial=0), models.FloatField(initial=0),
            models.DecimalField(unit=Grams, initial=0), models.IntegerField(initial=0),
            models.BooleanField(initial=False))

class Subsession(BaseSubsession):
    money, real, grams, whole, flag = numbers()

class Group(BaseGroup):
    money, real, grams, whole, flag = numbers()

class Player(BasePlayer):
    money, real, grams, whole, flag = numbers()
    typed = models.CurrencyField()
    {loose}

class Note(ExtraModel):
    player, group = models.Link(Player), models.Link(Group)
    money, real, grams, whole, flag = numbers()

def creating_session(subsession):
    subsession.session.kept = []
    for player in subsession.get_players():
        player.participant.kept = []
    group = player.group
{creating}

class Ask(Page):
    form_model, form_fields = "player", ["typed"]

    @staticmethod
    def live_method(player, data):
{live}

    @staticmethod
    def before_next_page(player, timeout_happened):
        see(player.typed)
{answered}

class Meet(WaitPage):
    @staticmethod
    def after_all_players_arrive(group):
{met}

class Show(Page):
    @staticmethod
    def vars_for_template(player):
{shown}

class All(WaitPage):
    wait_for_all_groups = True

    @staticmethod
    def after_all_players_arrive(subsession):
{regrouped}

page_sequence = [Ask, Meet, Show, All]
"""

LOOSE = """scratch = 0

    @cached_property
    def first_seen(self):
        return self.whole"""

_VALUES = {
    "money": ["1 / 3", "7", "cu(2) / 3", "2.675", "cu(5)"],
    "real": ["1 / 3", "7", "0.1 + 0.2"],
    "grams": ["1 / 3", "7", "Grams(2) / 3"],
    "whole": ["3", "True", "-8"],
    "flag": ["1", "True", "0"],
}
# By the hook's argument: ways to reach a list of rows of each kind.
_PLAYERS = {
    "player": [
        "[player]",
        "player.get_others_in_group()",
        "player.get_others_in_subsession()",
        "player.in_all_rounds()",
        "player.in_previous_rounds()",
        "[player.in_round(C.NUM_ROUNDS)]",
        "player.in_rounds(1, C.NUM_ROUNDS)",
        "player.participant.get_players()",
    ],
    "group": [
        "group.get_players()",
        "[group.get_player_by_id(2)]",
        "[group.get_player_by_role('buyer')]",
        "group.in_round(1).get_players()",
        "group.get_player_by_id(1).in_all_rounds()",
    ],
    "subsession": [
        "subsession.get_players()",
        "subsession.get_group_matrix(objects=True)[0]",
        "subsession.get_groups()[-1].get_players()",
        "subsession.in_round(C.NUM_ROUNDS).get_players()",
    ],
}
_OTHERS = {
    "player": [
        "[player.group]",
        "[player.subsession]",
        "Note.filter(player=player)",
        "player.group.in_all_rounds()",
        "[other.group for other in player.get_others_in_subsession()]",
    ],
    "group": [
        "[group]",
        "group.in_all_rounds()",
        "Note.filter(group=group)",
        "group.subsession.get_groups()",
    ],
    "subsession": [
        "[subsession]",
        "subsession.get_groups()",
        "subsession.in_rounds(1, C.NUM_ROUNDS)",
        "[each.group for each in subsession.get_players()]",
    ],
}
_REGROUPING = [
    "subsession.set_group_matrix([[1, 3], [4, 2]])",
    "subsession.group_like_round(1)",
    "for each in subsession.get_groups(): each.set_players(each.get_players()[::-1])",
    "one, other = (each.get_player_by_id(2) for each in subsession.get_groups())\n"
    "one.group, other.group = other.group, one.group",
    "pass",
]


def _statement(draw, argument, has_loose):
    players, rows = draw.choice(_PLAYERS[argument]), draw.choice(_PLAYERS[argument] + _OTHERS[argument])
    field = draw.choice(list(_VALUES))
    value, amount = draw.choice(_VALUES[field]), draw.choice(_VALUES["money"])
    session, look = f"{argument}.session", f"see([each.{field} for each in {rows}])"
    choices = [
        look,
        f"for row in {rows}: row.{field} = {value}",
        f"for row in {rows}: row.{field} = {value}\n{look}",
        f"held = {rows}\nfor row in held: row.{field} = {value}\n{look}",
        f"for row in {rows}: row.money = row.money + {amount}",
        f"for p in {players}: p.payoff += {amount}",
        f"for p in {players}: p.participant.payoff = {amount}\n"
        f"see([p.participant.payoff for p in {players}])",
        f"see([(p.id_in_subsession, p.id_in_group, p.role, p.payoff, p.group.money) for p in {players}])",
        f"for p in {players}: Note.create(player=p, {field}={value})\n"
        f"see([note.{field} for p in {players} for note in Note.filter(player=p)])",
        f"for p in {players}: note = Note.create(player=p, {field}={value}); see(note.{field})",
        f"for p in {players}:\n    for note in Note.filter(player=p)[:1]: note.delete()",
        f"{session}.config['prizes'].append(5)\nsee({session}.config['prizes'])",
        f"{session}.config['table']['a'] = 9",
        f"see([{session}.config['prizes'], {session}.config['table']])",
        f"{session}.kept.append({amount})",
        f"for p in {players}: p.participant.kept.append({amount})",
        # Before a commit, stock oTree shares the list among those rows that happen to be still loaded.
        f"shared = []\nfor p in {players}: p.participant.kept = shared\nfor p in {players}: p.payoff += 0",
        f"for p in {players}: kept = p.participant.kept; p.payoff += 1; kept.append('after a commit')",
        f"see([len({session}.kept), *(p.participant.kept[-3:] for p in {players})])",
    ]
    if argument == "group":
        choices.append(f"Note.create(group=group, {field}={value})")
    if has_loose:
        choices += 2 * [f"for p in {players}: p.scratch += 1; see([p.scratch, p.first_seen]); p.whole += 1"]
    return draw.choice(choices)


def write_app(folder, seed):
    draw = Random(seed)
    has_loose = draw.random() < 0.3

    def body(argument, depth=2, first="pass"):
        statements = [first, *(_statement(draw, argument, has_loose) for _ in range(draw.randint(1, 5)))]
        return textwrap.indent("\n".join(statements), "    " * depth)

    folder.mkdir()
    source = APP.format(
        app=folder.name,
        rounds=ROUNDS,
        loose=LOOSE if has_loose else "",
        creating=body("subsession", 1, draw.choice(_REGROUPING[:3])),
        live=body("player"),
        answered=body("player"),
        met=body("group"),
        shown=body("player"),
        regrouped=body("subsession", first=draw.choice(_REGROUPING)),
    )
    (folder / "__init__.py").write_text(source, "utf-8")
    for page in ("Ask", "Show"):
        html = "{{ block content }}[[{{ player.money }} {{ group.grams }}]]{{ formfields }}{{ endblock }}"
        (folder / f"{page}.html").write_text(html, "utf-8")


def write_project(folder, seeds, *, points):
    apps = [f"app{seed}" for seed in seeds]
    (folder / "_static").mkdir(parents=True)
    (folder / "settings.py").write_text(SETTINGS.format(apps=apps, points=points), "utf-8")
    for app, seed in zip(apps, seeds, strict=True):
        write_app(folder / app, seed)
    return apps
