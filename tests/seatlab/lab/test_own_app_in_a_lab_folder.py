"""An own app with points in a folder from `seatlab init`, from the first page to the payment."""

import shutil
from decimal import Decimal

from playwright.sync_api import expect

from seatlab.bridge import startup
from tests.seatlab.kit.test_payment import LAB_FOLDER, RATE, config, earn, project, words
from tests.support.console import console_page
from tests.support.lab import Client, Person, Server, seatlab, serving
from tests.support.standin import StandIn
from tests.support.studies import models

MINE = config("mine", ["consent_app", "earn", "payment_app"], **{RATE: 0.05})


def test_a_person_a_model_and_a_script_play_and_the_person_is_paid(browser, tmp_path):
    assert seatlab("init", "lab", cwd=tmp_path).returncode == 0
    lab = project(tmp_path / "lab", (tmp_path / "lab" / "settings.py").read_text("utf-8"), MINE)
    with StandIn() as model:
        seats = [{"agent": "human"}, models(model, 1), {"agent": "scripted:random"}]
        with serving({"config": "mine", "seats": seats}, lab) as server, browser.new_context() as context:
            context.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
            page = context.new_page()
            page.goto(server.links[0])
            expect(page.locator("body")).to_contain_text("€5.00")
            page.get_by_role("radio").first.check()
            page.locator(".otree-btn-next").click()
            expect(page.locator("body")).to_contain_text("You have 100 points.")
            page.fill("[name=stake]", "99")
            page.locator(".otree-btn-next").click()
            expect(page.locator("body")).to_contain_text("That makes 33 points, or €1.65.")
            page.screenshot(path=tmp_path / "earned.png")
            page.locator(".otree-btn-next").click()
            expect(page.get_by_role("row", name="Total")).to_contain_text("€6.65")
            page.screenshot(path=tmp_path / "payment.png")
            server.wait_until_complete()
            with console_page(browser, server) as console:
                expect(console.locator("[data-slot=payment]", has_text="6.65").first).to_be_attached()
                console.screenshot(path=tmp_path / "console.png")
            rounds, seats, payments = map(server.table, ("earn", "seats", "payments"))

    assert [row["amount"] for row in payments] == ["6.65"]
    assert sorted(row["source"] for row in rounds) == ["human", "model", "scripted"]
    owed = {row["seat"]: 5 + Decimal("0.05") * round(int(row["stake"]) / 3) for row in rounds}
    assert {row["seat"]: Decimal(row["payment"]) for row in seats} == owed


def test_a_session_begun_in_exact_money_goes_on_only_in_exact_money(tmp_path):
    """As the first release's lab folders began every session."""
    exact = 'CURRENCY_UNIT = "seatlab.kit.money.Money"\ndel REAL_WORLD_CURRENCY_CODE'
    mine = config("mine", ["earn", "payment_app"])
    project(tmp_path, LAB_FOLDER, mine, exact)
    with serving({"config": "mine", "seats": [{"agent": "human", "count": 2}]}, tmp_path) as server:
        earn(server.links[0], stake=7.5)
        Person(server.links[1]).look()
        before = server.table("earn"), server.table("payments")
    assert before[1][0]["amount"] == "7.50"

    server = Server(None, tmp_path)
    for ending, status in [("", 403), (exact, 200)]:
        project(tmp_path, LAB_FOLDER, mine, ending)
        try:
            server.start()
            assert (server.table("earn"), server.table("payments")) == before
            person = Client(server.links[1])
            person.request()
            assert person.status == status
            if ending:
                assert "Total €8.50" in words(earn(server.links[1], stake=10.5)[0].page)
            else:
                assert "CURRENCY_UNIT" in server.output
        finally:
            server.stop()


def test_what_is_added_to_the_checkouts_settings_counts(tmp_path, monkeypatch):
    settings = shutil.copy(startup.INSTALL_ROOT / "settings.py", tmp_path / "settings.py")
    monkeypatch.setattr(startup, "INSTALL_ROOT", tmp_path.resolve())
    monkeypatch.chdir(tmp_path)
    assert startup.find_project() is None
    settings.write_text(settings.read_text("utf-8") + MINE, "utf-8")
    assert startup.find_project() == tmp_path.resolve()
