"""Own apps are shown, rounded and paid as under stock oTree, also beside the built-in games."""

import re
import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from seatlab.starter import init
from tests.support.console import Console
from tests.support.either_server import either_server
from tests.support.lab import Client, Person, play_together, seatlab, write_study

EARN = Path(__file__).parents[2] / "projects" / "money"
RATE = "real_world_currency_per_point"
STOCK = f"""
SESSION_CONFIGS, SESSION_CONFIG_DEFAULTS = [], dict({RATE}=1)
LANGUAGE_CODE, SECRET_KEY, ADMIN_USERNAME = "en", "x", "admin"
"""
LAB_FOLDER = "from seatlab.project import *\n"  # all that the first release's `seatlab init` wrote
TOKENS = """
from otree.api import DecimalUnit

class Tokens(DecimalUnit):
    storage_places, input_places, output_min_places, output_max_places = 4, 1, 0, 3
"""


def config(name, apps, **settings):
    fields = {"name": name, "app_sequence": apps, "num_demo_participants": 1, "participation_fee": 5}
    return f"SESSION_CONFIGS = [*SESSION_CONFIGS, {fields | settings}]\n"


def project(folder, *lines):
    shutil.copytree(EARN, folder, dirs_exist_ok=True)
    (folder / "tokens.py").write_text(TOKENS)
    (folder / "settings.py").write_text("\n".join(lines), encoding="utf-8")
    return folder


def words(page):
    tree = LexborHTMLParser(page.html)
    tree.strip_tags(["script", "style"])
    return " ".join(tree.css_first(".otree-body, body").text(separator=" ").split())


def earn(link, stake=99):
    """Gives the words of the two pages of `earn`, and leaves them."""
    person = Person(link).play(until="Stake")
    asked, earned = person.page, person.request(person.page.path, {"stake": stake})
    person.page = person.request(earned.path, {})
    return person, [words(asked), words(earned)]


def payments_page(server, session):
    tree = LexborHTMLParser(server.admin().request(f"/SessionPayments/{session.code}").html)
    return [[cell.text(strip=True) for cell in row.css("td")[-2:]] for row in tree.css("tbody tr")]


def paid(server, session):
    """By the console, seats.csv and payments.csv, for the newest session."""
    seats = Console(server.server).state()["sessions"][-1]["seats"]
    rows = [server.server.table(name)[-len(seats) :] for name in ("seats", "payments")]
    return [seats[0]["payment"], rows[0][0]["payment"], rows[1][0]["amount"]]


@pytest.mark.parametrize(
    ("start", "settings", "amounts", "stake", "shown", "owed"),
    [
        (LAB_FOLDER, "REAL_WORLD_CURRENCY_CODE = 'EUR'", {RATE: 0.05}, 99, "€6.65", "6.65"),
        (
            LAB_FOLDER,
            "REAL_WORLD_CURRENCY_CODE, POINTS_DECIMAL_PLACES, POINTS_CUSTOM_NAME = 'JPY', 1, 'ECU'",
            {RATE: 7, "participation_fee": 500},
            100,
            "733",
            "733",
        ),
        (
            STOCK,
            "USE_POINTS, REAL_WORLD_CURRENCY_CODE, REAL_WORLD_CURRENCY_DECIMAL_PLACES = False, 'KWD', 3",
            {},
            100,
            "38.333",
            "38.333",
        ),
        (STOCK, "CURRENCY_UNIT = 'tokens.Tokens'", {}, 100, "38.333", "38.333"),
    ],
    ids=["points", "yen", "thousandths", "unit"],
)
def test_an_own_app_is_paid_as_under_stock_otree(start, settings, amounts, stake, shown, owed, tmp_path):
    seen = {}
    for kind, beginning, last in [("stock", STOCK, []), ("seatlab", start, ["payment_app"])]:
        folder = project(tmp_path / kind, beginning, settings, config("mine", ["earn", *last], **amounts))
        with either_server(kind, tmp_path, folder, OTREE_PRODUCTION="1") as server:
            session = server.create_session("mine", 1)
            person, pages = earn(session.links[0], stake)
            [row] = server.rows(session, "earn")
            cells = [Decimal(row[name]) for name in ("player.payoff", "player.seventh", "participant.payoff")]
            pages = [page.removeprefix("Session 1 · Seat 1 ") for page in pages]
            seen[kind] = pages, cells, payments_page(server, session)[-1]
            if kind == "seatlab":
                assert re.search(rf"Total\D*{shown.lstrip('€')}\b(?!\.\d)", words(person.page))
                in_console, exact, to_pay = paid(server, session)
                assert in_console == to_pay == owed
                assert exact == ("38.3333" if "tokens" in settings else owed)
                [stored] = server.server.table("earn")
                assert [Decimal(stored["payoff"]), Decimal(stored["seventh"])] == cells[:2]
    assert seen["seatlab"] == seen["stock"]
    assert f"you get {shown}" in seen["stock"][0][1].replace("KWD", "")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    source = (init(folder / "made") / "settings.py").read_text("utf-8")
    both = f"""
dilemma = next(config for config in SESSION_CONFIGS if config["name"] == "pd")
SESSION_CONFIGS.append(dilemma | dict(name="both", app_sequence=["pd_app", "earn", "payment_app"]))
SESSION_CONFIG_DEFAULTS["{RATE}"] = 0.05
REAL_WORLD_CURRENCY_CODE = "GBP"
"""
    made = project(folder / "made", source, both, config("mine", ["earn", "payment_app"]))
    with either_server("seatlab", folder, made) as server:
        yield server


def dilemma(server, name, until):
    """Both cooperate once, and get 2 points worth 0.0625 each."""
    session = server.create_session(name, 2, rounds=1, quiz=False, point_value=0.0625, reward=2, sucker=0)
    people = [Person(link, lambda screen: {"cooperate": True}) for link in session.links]
    for person in people:
        person.step = lambda who=person: not (who.page and until in who.page.path) and Person.step(who)
    play_together(people)
    return session, people[0]


def test_a_game_keeps_its_exact_amounts_in_a_project_with_whole_points(lab):
    session, person = dilemma(lab, "pd", "/Payment/")
    assert "Earnings +£0.125 Total, rounded to the cent £5.13" in words(person.page)
    assert paid(lab, session) == ["5.13", "5.125", "5.13"]
    assert Decimal(lab.rows(session, "pd_app")[0]["participant.payoff"]) == Decimal("0.125")


def test_a_game_and_an_own_app_in_one_sequence_each_pay_at_their_own_rate(lab):
    session, _ = dilemma(lab, "both", "/Stake/")
    person, (_, earned) = earn(session.links[0])
    assert "That makes 33 points, or £1.78. With the fee of £5.00, you get £6.78." in earned
    assert "Total £6.78" in words(person.page)
    assert paid(lab, session) == ["6.78"] * 3
    assert ["£1.78", "£6.78"] in payments_page(lab, session)


def edit(server, session, fee, rate):
    admin = server.admin()
    form = {"participation_fee": fee, RATE: rate, "label": "", "comment": "", "csrftoken": admin.token}
    return admin.request(f"/SessionEditProperties/{session.code}", form).html


def test_the_admin_form_changes_the_payment_or_says_why_not(lab):
    session = lab.create_session("mine", 1, **{RATE: 0.1})
    person, _ = earn(session.links[0])
    assert paid(lab, session) == ["8.30", "8.3", "8.30"]
    assert "have been updated" in edit(lab, session, 6, 0.2)
    assert "Total £12.60" in words(person.look())
    assert paid(lab, session) == ["12.60", "12.6", "12.60"]
    assert f'"{RATE}": 0.2' in lab.server.table("sessions")[-1]["settings"]
    assert "must be a number" in edit(lab, session, 6, "inf")

    game = lab.create_session("flipvote", 3, rounds=2)
    assert "flipvote_app does not use" in edit(lab, game, 9, 0.2)
    assert "Raise participation_fee" in edit(lab, game, 1, 0.05)
    assert Client(game.links[0]).request().path.startswith("/p/")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("pd", {RATE: 0.5}, f"pd_app does not use {RATE}"),
        ("pd", {"participation_fee": 5.125}, "would round the participation_fee"),
        ("mine", {"currency": "USD"}, "earn pays in the project"),
        ("both", {"currency": "USD"}, "earn pays in the project"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(lab, name, settings, message):
    with pytest.raises(OSError, match=message):
        lab.create_session(name, 2, **settings)


def test_a_rate_in_a_project_without_points_is_refused(tmp_path):
    project(tmp_path, STOCK, "USE_POINTS = False", config("mine", ["earn"], **{RATE: 0.05}))
    study = write_study(tmp_path, {"config": "mine", "seats": [{"agent": "scripted:random"}]})
    done = seatlab("check", study, cwd=tmp_path)
    assert done.returncode
    assert "has no points" in " ".join(done.stderr.split())
